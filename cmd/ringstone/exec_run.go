package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// statementRunner runs statements and prints what comes of them. It is their cql.Output.
type statementRunner struct {
	resultPrinter
	session *cql.Session
	stderr  io.Writer
}

func newStatementRunner(db *engine.DB, printer resultPrinter, stderr io.Writer) *statementRunner {
	return &statementRunner{resultPrinter: printer, session: cql.NewSession(db, time.Now), stderr: stderr}
}

func (r *statementRunner) Note(text string) {
	fmt.Fprintln(r.stderr, "note:", humanize.Printable(text))
}

var errStatementInterrupted = errors.New("interrupted")

// runAll returns cli.ErrReported if a statement failed, and otherwise the error of the input or
// the output. Ctrl-C ends it, whatever keepGoing says.
func (r *statementRunner) runAll(ctx context.Context, input *syntax.Splitter, keepGoing bool) (outcome error) {
	for {
		source, failure := input.Next()
		if errors.Is(failure, io.EOF) {
			return outcome
		}
		if _, isSyntaxError := errors.AsType[*syntax.Error](failure); failure != nil && !isSyntaxError {
			return failure
		}
		interrupted := false
		if failure == nil {
			interrupted, failure = r.runOne(ctx, source)
		}
		if err := r.End(failure); err != nil {
			return err
		}
		if failure != nil {
			fmt.Fprintln(r.stderr, "error:", humanize.Printable(failure.Error()))
			outcome = cli.ErrReported
		}
		stopsHere := failure != nil && !keepGoing
		if interrupted || stopsHere {
			return cli.ErrReported
		}
	}
}

// runOne catches Ctrl-C only while the statement runs. At any other time all is synced and
// printed, and nothing is lost if the process ends.
func (r *statementRunner) runOne(ctx context.Context, source syntax.Source) (interrupted bool, _ error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	err := r.session.Run(ctx, source, r)
	if errors.Is(err, context.Canceled) && !errors.Is(err, engine.ErrOutcomeUnknown) {
		err = source.Locate(errStatementInterrupted)
	}
	return ctx.Err() != nil, err
}
