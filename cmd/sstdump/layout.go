package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
)

func (s *session) layoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "layout PATH...", Short: "Show a file's pages and indexes, or a database's levels", Args: needPaths,
		Long: `For a .sst file, list each page with its offset, the sections of its directory, and its
indexes. With -k, show the row index of a partition.

For a database's folder, draw each table's runs across the token ring:

  [===]   a file            |   a file narrower than a column, or two that meet
  [---]   a clipped file    .   tokens that the run does not have

A level is a size of run, which follows from the memory budget: give the writer's as --memory.
` + cli.KeyHelp,
		Example: "  sstdump layout data/000012.sst\n  sstdump layout -k dev-1 data/000012.sst\n  sstdump layout data",
	}
	var q dump.Query
	filter := tableFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&q.Keys, "key", "k", nil, "show where the partition `KEY` lies in each file; may be repeated")
	width := flags.Int("width", 48, "draw the ring in `N` columns")
	var memory int64
	cli.MemoryFlag(cmd, &memory, "the writer's memory budget")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if *width < 16 || *width > 1000 {
			return cli.UsageErrorf("--width is from 16 to 1000")
		}
		var tables []*schema.Table
		separate := s.separator()
		showFile := func(fileCache *dump.FileCache, path string) {
			pageMap, err := fileCache.MapWithValues(path)
			if err != nil {
				s.report(err)
				return
			}
			defer pageMap.Close()
			var partitions []row.Range
			if pageMap.Described && len(q.Keys) > 0 {
				tables = append(tables, pageMap.Table)
				partitions = q.Select(pageMap.Table).Ranges
				if partitions == nil {
					return
				}
			}
			separate()
			damage, err := inspect.Layout(s.stdout, pageMap, partitions)
			s.report(append(damage, err)...)
		}
		showTable := func(fileCache *dump.FileCache, t *version.Table) {
			tables = append(tables, t.Schema)
			if len(q.Keys) == 0 {
				separate()
				s.report(inspect.Ring(s.stdout, t, inspect.Levels(memory), *width))
				return
			}
			for sst := range t.SSTs {
				if slices.ContainsFunc(q.Select(t.Schema).Ranges, sst.Overlaps) {
					showFile(fileCache, sst.Path)
				}
			}
		}
		for _, path := range paths {
			s.visit(path, filter, showFile, showTable)
		}
		if err := q.Check(tables); err != nil {
			return cli.UsageErrorf("%w", err)
		}
		return filter.check(s)
	}
	return cmd
}
