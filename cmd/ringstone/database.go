package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
)

// opener holds the flags that say how a command opens its database.
type opener struct {
	readOnly bool
	// create lets the command make the database if there is none.
	create bool
	memory int64 // zero for the default
}

func (o *opener) addMemoryFlag(cmd *cobra.Command) {
	cli.MemoryFlag(cmd, &o.memory, "the memory budget")
}

// addReadOnlyFlag is for the commands that are of use without writing.
func (o *opener) addReadOnlyFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.readOnly, "read-only", false, "read one snapshot and change nothing; works beside a writer")
}

// with opens the database in dir, calls use, and closes it.
func (o *opener) with(dir string, use func(*engine.DB) error) error {
	db, err := engine.Open(dir, &engine.Options{ReadOnly: o.readOnly, MustExist: !o.create, Memory: o.memory})
	if errors.Is(err, engine.ErrLocked) {
		return fmt.Errorf("%s: %w; exec, shell and export can read beside it with --read-only", dir, engine.ErrLocked)
	}
	if errors.Is(err, engine.ErrCorrupt) {
		return fmt.Errorf("%w; sstdump verify tells what is affected, and sstdump salvage saves the rest", err)
	}
	if err != nil {
		return err
	}
	err = use(db)
	closeErr := db.Close()
	if closeErr == nil {
		return err
	}
	if errors.Is(err, cli.ErrReported) {
		return closeErr
	}
	return errors.Join(err, closeErr)
}

// runE returns the body of a command that needs nothing before it opens its first argument.
// Use is given the others.
func (o *opener) runE(use func(cmd *cobra.Command, db *engine.DB, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return o.with(args[0], func(db *engine.DB) error { return use(cmd, db, args[1:]) })
	}
}

var needFolder = cli.RequireArgs(1, 1, "a database's folder")
