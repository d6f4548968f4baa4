package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/wal"
)

func (s *session) walCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wal PATH...", Short: "Print the log's commits", Args: cli.RequireArgs(1, 0, "a database's folder or a .log file"),
		Long: `Print the commits in a database's log, or in one segment of it, with each of their
operations. It goes on past damage, and says which commits that has cost.

The log names tables and columns by number. With neither MANIFEST nor RESERVE beside it,
keys and rows are shown as bytes.`,
		Example: "  sstdump wal data\n  sstdump wal data/000007.log",
	}
	times := timeFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		for _, path := range paths {
			s.report(s.printLog(path, *times))
		}
		return nil
	}
	return cmd
}

func (s *session) printLog(path string, times dump.Times) error {
	dir := path
	segment, isSegment := wal.ParseName(filepath.Base(path))
	if isSegment {
		dir = filepath.Dir(path)
	} else if _, err := s.env.FS().List(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("give a database's folder or a .log file: %w", err)
	}
	folder, err := dump.Pin(s.env, dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	switch {
	case isSegment:
		folder.Segments = []uint64{segment}
		if folder.Manifest == nil && folder.Spare == nil {
			s.say("%s: no manifest can be read beside it, so rows are shown as bytes", path)
		}
	case folder.ManifestErr != nil:
		s.report(folder.ManifestErr)
	case len(folder.Segments) == 0:
		s.say("%s has no log: every commit is in a file", path)
	}
	damage, err := dump.PrintLog(s.stdout, folder, times)
	s.report(damage...)
	return err
}
