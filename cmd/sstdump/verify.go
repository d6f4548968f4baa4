package main

import (
	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/tool/inspect"
)

func (s *session) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify PATH...", Short: "Check every byte of a file or a database", Args: needPaths,
		Long: `Check a .sst file or a database: every checksum, the order of keys, the indexes, filter
and statistics against the data, the manifest against its files, and the log. Each problem
is given with its file, its offset and the keys affected. A writer may have the database open.

The exit status is 0 if all is sound, 1 if something is damaged, looks cut short or could not
be read, and 2 for wrong usage.`,
		Example: "  sstdump verify data\n  sstdump verify data/000012.sst",
	}
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		for _, path := range paths {
			bar := cli.NewBar(s.stderr, "verifying")
			verdict, err := inspect.Verify(s.env, path, bar.Set)
			bar.Clear()
			if err != nil {
				s.report(err)
				continue
			}
			printErr := verdict.Print(s.stdout)
			s.report(verdict.Errors...)
			s.report(printErr)
			s.failed = s.failed || verdict.Failed()
		}
		return nil
	}
	return cmd
}
