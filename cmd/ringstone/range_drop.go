package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
)

const rangeDropHelp = `Forget a range of the named tables. That leaves no tombstone, so the range can be imported
again. Only the files at its edges are rewritten.

With --exported, nothing is dropped unless the parcel is whole and the range has not been
written since it was exported. The tables and the range are then the parcel's, and need
not be given.

` + cli.KeyHelp

const rangeDropExamples = `  ringstone range drop data --exported acme.parcel
  ringstone range drop data readings --from=-100 --to=4611686018427387904`

func rangeDropCommand() *cobra.Command {
	var o opener
	var flags rangeFlags
	cmd := &cobra.Command{
		Use:     "drop DIR (TABLE... " + rangeUsage + " | --exported FILE)",
		Short:   "Forget a range",
		Long:    rangeDropHelp,
		Example: rangeDropExamples,
	}
	exported := cmd.Flags().String("exported", "", "drop only if the range is still what the parcel in `FILE` holds")
	flags.add(cmd, "exported")
	o.addMemoryFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("exported") {
			return cli.RequireArgs(1, 0, "a database's folder")(cmd, args)
		}
		return cli.RequireArgs(2, 0, "a database's folder, and then the tables to drop from or --exported")(cmd, args)
	}
	cmd.RunE = o.runE(func(cmd *cobra.Command, db *engine.DB, tables []string) error {
		tables = tableNames(db, tables)
		if !cmd.Flags().Changed("exported") {
			what, err := flags.resolve(db, tables)
			if err != nil {
				return err
			}
			return db.DropRange(cmd.Context(), what)
		}
		return readParcels(cmd.InOrStdin(), *exported, func(r *bufio.Reader, name string) error {
			if err := dropExported(cmd.Context(), db, r, &flags, tables); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
	})
	return cmd
}

// dropExported drops a parcel's range, if whatever else the command line says agrees with it.
func dropExported(ctx context.Context, db *engine.DB, r *bufio.Reader, flags *rangeFlags, tables []string) error {
	receipt, err := engine.ReadReceipt(ctx, r)
	if err != nil {
		return err
	}
	if !atEnd(r) {
		return errors.New("more follows the parcel, and --exported takes only one")
	}
	held := receipt.Range()
	asSet := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	if len(tables) > 0 && !slices.Equal(asSet(tables), asSet(held.Tables)) {
		return fmt.Errorf("the parcel is of the tables %.100q, and the command names others", held.Tables)
	}
	if flags.given() {
		named, err := flags.resolve(db, held.Tables)
		if err != nil {
			return err
		}
		if !sameRange(named, held) {
			flags := asFlags(held, routingOf(db, held.Tables)...)
			return fmt.Errorf("the parcel was exported with %s, and the command names another range", flags)
		}
	}
	return db.DropExported(ctx, receipt)
}
