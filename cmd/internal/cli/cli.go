// Package cli is what the two commands have in common: exit statuses and errors, --version,
// the flags that both have, and the progress bar.
//
// Scripts depend on the statuses and the flags, so they are fixed for good. Each command's
// testdata/commands.golden lists its own. Start with [Run].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// The exit statuses.
const (
	Succeeded = iota
	Failed
	Misused
)

// ErrReported ends a command whose errors have been printed already.
var ErrReported = errors.New("failed")

type usageError struct{ error }

// UsageErrorf returns an error for a mistake on the command line that only a command itself can see.
func UsageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run runs the command that args name, prints its error, and returns the exit status.
func Run(ctx context.Context, root *cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	started := false // cobra has accepted the command line
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	root.SilenceErrors = true
	root.SilenceUsage = true
	addVersion(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return Succeeded
	}
	if errors.Is(err, ErrReported) {
		return Failed
	}
	message := root.Name() + ": " + err.Error()
	if errors.Is(err, context.Canceled) {
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	for line := range strings.SplitSeq(message, "\n") {
		fmt.Fprintln(stderr, humanize.Printable(strings.ReplaceAll(line, "\t", "  "))) // cobra indents with tabs
	}
	if _, misused := errors.AsType[usageError](err); started && !misused {
		return Failed
	}
	fmt.Fprintf(stderr, "Usage: %s\nRun '%s --help' for more.\n", cmd.UseLine(), cmd.CommandPath())
	return Misused
}

// RequireArgs returns a check that there are from minArgs to maxArgs arguments. A maxArgs of zero
// means no limit. The error asks the user to give what.
func RequireArgs(minArgs, maxArgs int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		tooMany := maxArgs > 0 && len(args) > maxArgs
		if len(args) < minArgs || tooMany {
			return errors.New("give " + what)
		}
		return nil
	}
}

// Interruptible makes Ctrl-C end the context of cmd, which can then clear up. A second one
// ends the process, which may be waiting for a pipe.
func Interruptible(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
	return cmd
}
