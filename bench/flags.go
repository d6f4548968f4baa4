package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/target"
)

type options struct {
	args        []string
	lines       []target.Line
	engines     []driver.Engine
	runs        int
	rounds      int
	writeRounds int
	scale       float64
	window      time.Duration

	merge                                    []string
	dir, keep, profiles, save, markdown, svg string
	check, list                              bool
}

func parseFlags(args []string) (*options, error) {
	o := &options{args: args, engines: engines}
	var names, sets, only []string
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	list := func(into *[]string, name, usage string) {
		flags.Func(name, usage, func(s string) error {
			*into = append(*into, strings.Split(s, ",")...)
			return nil
		})
	}
	quick := flags.Bool("quick", false, "change the defaults to -rounds 7 -write-rounds 1 -scale 0.1 -window 100ms")
	flags.BoolVar(&o.check, "check", false, "fail if a target is missed, and name it last")
	flags.BoolVar(&o.list, "list", false, "list the selected lines and stop")
	flags.IntVar(&o.runs, "runs", 1, "how often each set is loaded and measured; 0 only reports what -merge reads")
	flags.IntVar(&o.rounds, "rounds", 13, "slices of each read for each engine; whole scans get a third as many")
	flags.IntVar(&o.writeRounds, "write-rounds", 3, "rounds of timed writes; after the first, only Ringstone and the peer to beat run")
	flags.Float64Var(&o.scale, "scale", 1, "size of the data sets, as a `fraction` of the full size")
	flags.DurationVar(&o.window, "window", 500*time.Millisecond, "how long synced puts are timed, and how long gets warm a cache")
	list(&names, "engines", "comma-separated `engines` to measure (default "+strings.Join(engineNames(), ",")+")")
	list(&sets, "data", "comma-separated data `sets` (default all)")
	list(&only, "only", "comma-separated `lines`, each a metric or set/metric (default all)")
	list(&o.merge, "merge", "comma-separated `files` of saved results to start from; a later series replaces an earlier one")
	flags.StringVar(&o.save, "save", "", "write the raw results to this JSON `file`")
	flags.StringVar(&o.markdown, "markdown", "", "write the table to this `file`")
	flags.StringVar(&o.svg, "svg", "", "write the chart to this `file`")
	flags.StringVar(&o.profiles, "cpuprofile", "", "write a CPU profile of Ringstone on each line to this `directory`")
	flags.StringVar(&o.keep, "keep", "", "keep the loaded databases in this `directory`, and reuse those that are there")
	flags.StringVar(&o.dir, "dir", os.TempDir(), "`directory` for the databases, on the disk to be measured")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if *quick {
		given := map[string]bool{}
		flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
		for name, value := range map[string]string{"rounds": "7", "write-rounds": "1", "scale": "0.1", "window": "100ms"} {
			if given[name] {
				continue
			}
			if err := flags.Set(name, value); err != nil {
				return nil, err
			}
		}
	}

	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.runs < 0, o.runs == 0 && len(o.merge) == 0:
		return nil, errors.New("-runs must be at least 1, or 0 with -merge")
	case !(o.scale > 0 && o.scale <= 50):
		return nil, errors.New("-scale must be above 0 and at most 50")
	case o.rounds < 1:
		return nil, errors.New("-rounds must be at least 1")
	case o.writeRounds < 1:
		return nil, errors.New("-write-rounds must be at least 1")
	case o.window <= 0:
		return nil, errors.New("-window must be above 0")
	}
	for _, name := range names {
		if _, err := engineNamed(name); err != nil {
			return nil, err
		}
	}
	for peer, tuned := range driver.WriteTuned {
		if slices.Contains(names, peer) {
			names = append(names, tuned)
		}
	}
	if len(names) > 0 {
		o.engines = slices.DeleteFunc(slices.Clone(engines), func(e driver.Engine) bool { return !slices.Contains(names, e.Name) })
	}
	var err error
	o.lines, err = target.Select(sets, only)
	return o, err
}
