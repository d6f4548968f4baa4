package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/inspect"
)

func (s *session) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain DIR TABLE VALUE...", Short: "Tell why a row is there, or is not",
		Args: cli.RequireArgs(3, 0, "a database's folder, a table, and a value for each column of its key"),
		Long: `Tell what each memtable and file has of one row: what the filter said, which pages were
read, which versions and tombstones are there, and which of them win.

Give one VALUE for each partition column and then each clustering column. The partition
columns alone name the static row. Put -- before the first that begins with a minus.

The exit status is 0 whether or not the row is there.`,
		Example: "  sstdump explain data readings dev-1 2024-05-01T12:00:00Z\n  sstdump explain data accounts -- -7",
	}
	times := timeFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		source := s.open(args[0])
		if source == nil {
			return nil
		}
		defer source.Close()
		if source.Folder == nil {
			return cli.UsageErrorf("%s is a file; give the database's folder", args[0])
		}
		tables := source.Tables()
		i := slices.IndexFunc(tables, func(t *version.Table) bool { return t.Schema.Name == args[1] })
		if i < 0 {
			return cli.UsageErrorf("there is no table %q", args[1])
		}
		point, err := inspect.PointOf(tables[i].Schema, args[2:])
		if err != nil {
			return cli.UsageErrorf("%w", err)
		}
		if !source.HasAllOf(tables[i]) {
			return errors.New("a file of the table does not open, so none of its rows can be explained")
		}
		return inspect.Explain(s.stdout, source, tables[i], point, *times)
	}
	return cmd
}
