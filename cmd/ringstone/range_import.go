package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer"
)

const rangeImportHelp = `Merge a parcel into the database in DIR, which is made if there is none. FILE is - for
standard input. If it holds several parcels end to end, each is imported in turn.

Of two versions of a value the later wins, so a parcel may be imported twice. Missing
tables are created. A parcel that is cut short or damaged, or whose tables do not fit
those in DIR, changes nothing.`

func rangeImportCommand() *cobra.Command {
	o := opener{create: true}
	cmd := &cobra.Command{
		Use:     "import DIR FILE",
		Short:   "Merge a parcel into a database",
		Long:    rangeImportHelp,
		Example: "  ringstone range import data acme.parcel",
		Args:    cli.RequireArgs(2, 2, "a database's folder and a parcel"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return readParcels(cmd.InOrStdin(), args[1], func(r *bufio.Reader, name string) error {
				return o.with(args[0], func(db *engine.DB) error { return importParcels(cmd, db, r, name) })
			})
		},
	}
	o.addMemoryFlag(cmd)
	return cmd
}

func importParcels(cmd *cobra.Command, db *engine.DB, r *bufio.Reader, name string) error {
	place := name // for errors
	for n := 1; ; n++ {
		receipt, err := db.ImportRange(cmd.Context(), r)
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if err := reportParcel(cmd.OutOrStdout(), "Imported", receipt); err != nil || atEnd(r) {
			return err
		}
		place = fmt.Sprintf("%s, after parcel %d, which is imported", name, n)
	}
}

// readParcels calls use with a file or standard input, and its name for errors.
func readParcels(stdin io.Reader, path string, use func(r *bufio.Reader, name string) error) error {
	if path == transfer.StandardStream {
		return use(bufio.NewReader(stdin), "standard input")
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // it was only read
	return use(bufio.NewReader(f), path)
}

// atEnd reports whether nothing is left to read. Any other error is left for the next read.
func atEnd(r *bufio.Reader) bool {
	_, err := r.Peek(1)
	return errors.Is(err, io.EOF)
}
