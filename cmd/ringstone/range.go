package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

const rangeHelp = `Move a token range, or one route such as a tenant, from one database to another.

Export writes a parcel, which keeps timestamps, expiries and tombstones. Import merges it
into the other database. Drop then forgets the range at its source.`

const rangeExamples = `  ringstone range export old orders --route=acme --out acme.parcel
  ringstone range import new acme.parcel
  ringstone range drop old --exported acme.parcel`

func rangeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:                   "range COMMAND",
		Short:                 "Move a token range or a route between databases",
		Long:                  rangeHelp,
		Example:               rangeExamples,
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
		RunE: func(*cobra.Command, []string) error {
			return cli.UsageErrorf("range needs a command: export, import, drop or split")
		},
	}
	cmd.AddCommand(rangeExportCommand(), rangeImportCommand(), rangeDropCommand(), rangeSplitCommand())
	return cmd
}

func reportParcel(w io.Writer, verb string, r engine.Receipt) error {
	rows := humanize.Count(r.Rows(), "row")
	tables := humanize.Count(len(r.Range().Tables), "table")
	_, err := fmt.Fprintf(w, "%s %s of %s, %s.\n", verb, rows, tables, humanize.Size(r.Size()))
	return err
}

const rangeSplitHelp = `Cut the ring into N ranges in which a table has about equal bytes, and print each as the
flags that export and drop take. A writer may have DIR open.`

func rangeSplitCommand() *cobra.Command {
	o := opener{readOnly: true}
	return &cobra.Command{
		Use:     "split DIR TABLE N",
		Short:   "Print ranges that divide a table evenly",
		Long:    rangeSplitHelp,
		Example: "  ringstone range split data readings 4",
		Args:    cli.RequireArgs(3, 3, "a database's folder, a table, and the number of ranges"),
		RunE: func(cmd *cobra.Command, args []string) error {
			n, err := strconv.Atoi(args[2])
			if err != nil {
				return cli.UsageErrorf("the number of ranges is %.100q, and must be a whole number", args[2])
			}
			return o.with(args[0], func(db *engine.DB) error {
				table, err := db.Table(cql.TableName(db, args[1]))
				if err != nil {
					return err
				}
				ranges, err := table.Split(cmd.Context(), n)
				for i := 0; i < len(ranges) && err == nil; i++ {
					_, err = fmt.Fprintln(cmd.OutOrStdout(), asFlags(engine.Range{Tokens: ranges[i], WholeRing: n == 1}))
				}
				return err
			})
		},
	}
}
