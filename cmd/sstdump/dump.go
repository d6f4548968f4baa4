package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/keycodec"
)

const dumpHelp = `Print the partitions, rows and tombstones in each PATH, which is a .sst file or a
database's folder, as one JSON array. Nothing is changed, and a writer may have the
database open. Files are shown one by one and not merged, so a partition can appear
several times, with values that another file overwrites or deletes. Of a folder, only
what its manifest lists is shown, and not the commits that are still only in the log.

The shape is that of Cassandra's sstabledump, with these additions:

  table, file       where each element is from
  partition.token   as a string
  position          is the offset of a block, which many rows share
  route             in place of partition and rows: the delete of a whole route
  "ttl": 0          a cell that does not expire, in a row that does
  no value          an expired cell whose value has been thrown away
  {"bytes": ...}    a bound in a text column that is not UTF-8
  incomplete        a partition that damage has cut short

` + cli.KeyHelp + `
A PATH that is the name of a command needs ./ before it.

The exit status is 0 on success, 1 for damage or another error, and 2 for wrong usage.`

func (s *session) dumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sstdump PATH...", Long: dumpHelp, Args: needPaths, SuggestionsMinimumDistance: 2,
		Example: `  sstdump data/000012.sst
  sstdump -d -k dev-1 --table readings data
  sstdump -l -o --from=0 --to=4611686018427387904 data`,
	}
	var o dump.Options
	// Without --from or --to, that end of the range is the end of the ring.
	q := dump.Query{Tokens: keycodec.TokenRange{From: keycodec.MaxToken, To: keycodec.MaxToken}}
	flags := cmd.Flags()
	times := timeFlags(cmd)
	table := tableFlag(cmd)
	flags.StringArrayVarP(&q.Keys, "key", "k", nil, "only the partition `KEY`, found through the index; may be repeated")
	flags.StringArrayVarP(&q.Excluded, "exclude", "x", nil, "leave out the partition `KEY`; may be repeated")
	flags.StringArrayVarP(&q.Routes, "route", "r", nil, "only the partitions of the routing `KEY`; may be repeated")
	cli.TokenFlags(cmd, &q.Tokens)
	flags.BoolVarP(&o.Keys, "keys-only", "e", false, "print only the partition keys")
	flags.BoolVarP(&o.Rows, "rows", "d", false, "print a line of text for each row and tombstone")
	flags.BoolVarP(&o.Lines, "lines", "l", false, "print JSON lines: a partition a line, and no array")
	flags.BoolVarP(&o.Tombstones, "tombstones", "o", false, "print only tombstones and expired cells")
	cmd.MarkFlagsMutuallyExclusive("rows", "lines")
	cmd.MarkFlagsMutuallyExclusive("rows", "keys-only")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if meant := cmd.SuggestionsFor(paths[0]); len(meant) > 0 && len(paths) > 1 {
			if _, err := os.Stat(paths[0]); err != nil {
				return cli.UsageErrorf("there is no file or command %q; did you mean %s?", paths[0], meant[0])
			}
		}
		o.Times = *times
		return s.dump(paths, table, &q, o)
	}
	return cmd
}

// dump opens every path before it prints, so that a key that fits no table is a mistake
// in usage and not an empty answer.
func (s *session) dump(paths []string, table *tableFilter, q *dump.Query, o dump.Options) error {
	var sources []*dump.Source
	var tables []*schema.Table
	for _, path := range paths {
		if source := s.open(path); source != nil {
			defer source.Close()
			sources = append(sources, source)
			tables = append(tables, source.Schemas()...)
			if source.Unflushed {
				s.say("%s: the log holds commits that are not yet in a file, and are not shown", path)
			}
		}
	}
	tables = slices.DeleteFunc(tables, func(t *schema.Table) bool { return !table.admits(t) })
	if err := table.check(s); err != nil {
		return err
	}
	if err := q.Check(tables); err != nil {
		return cli.UsageErrorf("%w", err)
	}
	out := dump.NewPrinter(s.stdout, o)
	for _, source := range sources {
		for _, sst := range source.SSTs {
			current := source.TableOf(sst)
			if !table.admits(current) || out.Failed() {
				continue
			}
			err := out.Add(sst, q.Select(current))
			if !out.Failed() { // a write error is reported once, by Close
				s.report(err)
			}
		}
	}
	if err := out.Close(); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}
