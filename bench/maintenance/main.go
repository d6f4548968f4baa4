// Command maintenance measures how an engine manages its disk, its memory and its
// tombstones, and holds Ringstone to its targets. It runs on Linux.
//
// Each engine takes each line in a process and a directory of its own. Start with lines.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

type options struct {
	lines         []line
	scale         float64
	dir, markdown string
	peers, check  bool

	// self and lean are this program, with the peers and without.
	self, lean string
}

func main() {
	var err error
	if task := os.Getenv(taskVariable); task != "" {
		err = serve(task)
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, os.Args[1:], os.Stdout, os.Stderr)
		stop()
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "maintenance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	o, err := parseFlags(args, progress)
	if err != nil {
		return err
	}
	if o.dir, err = os.MkdirTemp(o.dir, "maintenance-"); err != nil {
		return err
	}
	defer os.RemoveAll(o.dir)
	if err := o.findPrograms(ctx, o.dir); err != nil {
		return err
	}
	jobs := runAll(ctx, o, progress)
	table, missed := report(o, jobs)
	_, err = io.WriteString(out, table)
	if o.markdown != "" {
		err = errors.Join(err, os.WriteFile(o.markdown, []byte(table), 0o644))
	}
	for _, j := range jobs {
		// That a peer fails is a result.
		if j.engine == 0 && j.err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", j.line.name, j.err))
		}
	}
	if o.check && len(missed) > 0 {
		err = errors.Join(err, fmt.Errorf("missed: %s", strings.Join(missed, "; ")))
	}
	return err
}

func parseFlags(args []string, usage io.Writer) (*options, error) {
	var names []string
	for _, l := range lines {
		names = append(names, l.name)
	}
	o := &options{}
	flags := flag.NewFlagSet("maintenance", flag.ContinueOnError)
	flags.SetOutput(usage)
	only := flags.String("only", "", "comma-separated `lines`, or their first words: "+strings.Join(names, ", "))
	flags.Float64Var(&o.scale, "scale", 1, "size of the data and length of the loads, as a `fraction`; the targets are set for 1")
	flags.BoolVar(&o.check, "check", false, "fail if a target is missed, and name it last")
	flags.BoolVar(&o.peers, "peers", true, "measure the peers too")
	flags.StringVar(&o.markdown, "markdown", "", "write the table to this `file` too")
	flags.StringVar(&o.dir, "dir", os.TempDir(), "`directory` for the databases, on a real disk with 8 GB free")
	switch err := flags.Parse(args); {
	case err != nil:
		return nil, err
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; -only selects lines", flags.Arg(0))
	case !(o.scale > 0 && o.scale <= 10):
		return nil, fmt.Errorf("-scale is %v, and must be above 0 and at most 10", o.scale)
	}
	words := strings.Split(*only, ",")
	selects := func(word, name string) bool { return *only == "" || word == name || strings.HasPrefix(name, word+"-") }
	for _, word := range words {
		if !slices.ContainsFunc(names, func(name string) bool { return selects(word, name) }) {
			return nil, fmt.Errorf("no line is named %q; there are %s", word, strings.Join(names, ", "))
		}
	}
	for _, l := range lines {
		if slices.ContainsFunc(words, func(word string) bool { return selects(word, l.name) }) {
			o.lines = append(o.lines, l)
		}
	}
	return o, nil
}
