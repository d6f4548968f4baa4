// Command sstdump shows, checks and salvages Ringstone's files. Run it with --help for its
// commands, each of which docs/sstdump.md shows at work.
//
// It holds flags and printing only: packages dump, inspect and salvage do the work. Each
// command is in the file of its name. Start with session.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// session is one run of a command. Commands go on past whatever cannot be read.
type session struct {
	env            env.Env
	stdout, stderr io.Writer
	failed         bool
}

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return cli.Run(ctx, rootCommand(stdout, stderr), args, nil, stdout, stderr)
}

func rootCommand(stdout, stderr io.Writer) *cobra.Command {
	s := &session{env: env.New(env.OS(), nil), stdout: stdout, stderr: stderr}
	root := s.dumpCommand()
	root.CompletionOptions.DisableDefaultCmd = true // it would be one more name that a path cannot have
	root.PersistentPostRunE = func(*cobra.Command, []string) error {
		if s.failed {
			return cli.ErrReported
		}
		return nil
	}
	root.AddCommand(s.metaCommand(), s.layoutCommand(), s.explainCommand(), s.walCommand(), s.verifyCommand(), s.salvageCommand())
	resolvePaths(root)
	resolvePaths(root.Commands()...)
	return root
}

func (s *session) say(format string, args ...any) {
	fmt.Fprintln(s.stderr, "sstdump:", humanize.Printable(fmt.Sprintf(format, args...)))
}

// report prints the errors that are not nil, and makes the command fail if there are any.
func (s *session) report(errs ...error) {
	for _, err := range errs {
		if err != nil {
			s.say("%v", err)
			s.failed = true
		}
	}
}

// timeFlags adds the flags that say how times are shown and judged.
func timeFlags(cmd *cobra.Command) *dump.Times {
	t := &dump.Times{Now: time.Now().UnixMicro()}
	cmd.Flags().BoolVarP(&t.Raw, "raw-times", "t", false, "show times as microseconds since 1970")
	cmd.Flags().Func("now", "judge expiry at `TIME`, such as 2024-05-01T12:00:00Z", func(text string) error {
		now, err := literal.Parse(keycodec.Instant, text)
		t.Now = now.Time().UnixMicro()
		overflows := time.UnixMicro(t.Now).Unix() != now.Time().Unix()
		if err != nil || overflows {
			return errors.New("want a time such as 2024-05-01T12:00:00Z")
		}
		return nil
	})
	return t
}

// separator returns a function to call before each part of the output. It prints an empty line,
// except the first time.
func (s *session) separator() func() {
	begun := false
	return func() {
		if begun {
			fmt.Fprintln(s.stdout)
		}
		begun = true
	}
}
