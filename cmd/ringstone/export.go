package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/transfer"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

const exportHelp = `Write one snapshot of TABLE of the database in DIR, to standard output or to a file.

The format is CSV, unless --format or the name of the file says otherwise. A name that ends
in .gz or .zst is compressed, as Parquet always is. The file appears only once it is whole.

Import gives back every value exactly, and a value that the format cannot hold is refused.
Write times and expiries are left out.`

const exportExamples = `  ringstone export data readings > readings.csv
  ringstone export data readings --out readings.jsonl.zst --read-only
  ringstone export data readings --out readings.parquet
  ringstone export data users --format cqlsh --null NULL --out users.csv
  ringstone export data users --format dynamodb --out users.json.gz`

const rawTextUsage = "put no apostrophe before CSV text such as =1+2, which a spreadsheet would run"

func exportCommand() *cobra.Command {
	var (
		o      opener
		export transfer.Export
		out    string
	)
	cmd := &cobra.Command{
		Use:     "export DIR TABLE",
		Short:   "Write a table as a CSV, JSON, Parquet, cqlsh or DynamoDB file",
		Long:    exportHelp,
		Example: exportExamples,
		Args:    cli.RequireArgs(2, 2, "a database's folder and a table"),
	}
	cli.ChoiceFlag(cmd, &export.Format, "format", formatsByName(), "the `FORMAT` to write")
	cmd.Flags().StringVar(&out, "out", transfer.StandardStream, "the `FILE` to write, or - for standard output")
	cmd.Flags().BoolVar(&export.RawText, "raw-text", false, rawTextUsage)
	cmd.Flags().StringVar(&export.Null, "null", "", "with --format cqlsh, the `TEXT` for null, in place of an empty field")
	o.addReadOnlyFlag(cmd)
	o.addMemoryFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		export.Format = cmp.Or(export.Format, transfer.FormatOf(out))
		export.Memory = o.memory
		toStandardOutput := isStandardOutput(cmd, out)
		switch {
		case export.Null != "" && export.Format != record.CQLSH:
			return cli.UsageErrorf("--null is for --format cqlsh: the others tell null from empty text without it")
		case export.Format == record.Parquet && transfer.IsCompressed(out):
			return cli.UsageErrorf("a Parquet file is compressed within, and could not be read as .gz or .zst; end its name in .parquet")
		case export.Format == record.Parquet && toStandardOutput && cli.IsTerminal(cmd.OutOrStdout()):
			return cli.UsageErrorf("Parquet is not text; send it to a file or a pipe")
		}
		return o.with(args[0], func(db *engine.DB) error {
			table := cql.TableName(db, args[1])
			var rows int64
			var notes []string
			err := writeOutput(cmd, out, transfer.CompressedAs(out, func(w io.Writer) (err error) {
				rows, notes, err = export.Run(cmd.Context(), db, table, w)
				return err
			}))
			if err != nil {
				return err
			}
			for _, note := range notes {
				cmd.PrintErrln("note:", note)
			}
			if !toStandardOutput {
				cmd.PrintErrf("%s: %s written to %s\n", humanize.Name(table), humanize.Count(rows, "row"), humanize.Name(out))
			}
			return nil
		})
	}
	return cli.Interruptible(cmd)
}
