package main

import (
	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
)

func (s *session) metaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "meta PATH...", Short: "Describe files: schema, counts, sizes, filter, dead data", Args: needPaths,
		Long: `Describe a .sst file, or each file of a database: its schema, token and time ranges,
counts, bytes and encodings by column, the filter's size and measured error rate, the
sizes of its partitions, and what could be purged. It reads all of each file.

A partition's size is its share, by rows, of the blocks that it lies in, plus its large
values. Dead data is purgeable once its grace is over, unless it hides something elsewhere.`,
		Example: "  sstdump meta data/000012.sst\n  sstdump meta --table readings data",
	}
	times := timeFlags(cmd)
	filter := tableFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		separate := s.separator()
		describe := func(fileCache *dump.FileCache, path string, table *version.Table) {
			separate()
			damage, err := inspect.Meta(s.stdout, fileCache, path, table, *times)
			s.report(append(damage, err)...)
		}
		describeTable := func(fileCache *dump.FileCache, t *version.Table) {
			seen := map[uint64]bool{} // a file may have several virtual SSTables
			for sst := range t.SSTs {
				if !seen[sst.Number] {
					seen[sst.Number] = true
					describe(fileCache, sst.Path, t)
				}
			}
		}
		describeFile := func(fileCache *dump.FileCache, path string) { describe(fileCache, path, nil) }
		for _, path := range paths {
			s.visit(path, filter, describeFile, describeTable)
		}
		return filter.check(s)
	}
	return cmd
}
