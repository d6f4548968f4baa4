package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
)

var needPaths = cli.RequireArgs(1, 0, "a .sst file or a database's folder")

// open reports what it cannot open, and returns nil if that is everything.
func (s *session) open(path string) *dump.Source {
	source, err := dump.Open(s.env, path)
	s.report(err)
	if err == nil {
		s.report(source.Faults...)
	}
	return source
}

type (
	fileVisitor  func(fileCache *dump.FileCache, path string)
	tableVisitor func(fileCache *dump.FileCache, t *version.Table)
)

// visit calls onTable for each wanted table if path is a database's directory, and otherwise onFile.
func (s *session) visit(path string, filter *tableFilter, onFile fileVisitor, onTable tableVisitor) {
	if dump.IsFolder(s.env, path) {
		s.visitTables(path, filter, onTable)
	} else {
		s.visitFile(path, filter, onFile)
	}
}

func (s *session) visitTables(dir string, filter *tableFilter, onTable tableVisitor) {
	source := s.open(dir)
	if source == nil {
		return
	}
	defer source.Close()
	for _, t := range source.Tables() {
		if filter.admits(t.Schema) {
			onTable(source.FileCache, t)
		}
	}
}

func (s *session) visitFile(path string, filter *tableFilter, onFile fileVisitor) {
	fileCache, err := dump.NewFileCache(s.env)
	if err = errors.Join(err, dump.CheckName(path)); err != nil {
		s.report(err)
		return
	}
	defer fileCache.Close()
	// A file that is too corrupt to open is passed on too: onFile reports that, and shows what it can.
	if r, err := fileCache.Open(path); err != nil || filter.admits(r.Table) {
		onFile(fileCache, path)
	}
}

// tableFilter is the flag --table.
type tableFilter struct {
	name string
	seen bool
}

func tableFlag(cmd *cobra.Command) *tableFilter {
	f := new(tableFilter)
	cmd.Flags().StringVar(&f.name, "table", "", "only the table `NAME`")
	return f
}

// admits reports whether t is wanted, and notes for check that the name has been seen.
func (f *tableFilter) admits(t *schema.Table) bool {
	f.seen = f.seen || t.Name == f.name
	return f.name == "" || t.Name == f.name
}

// check refuses a name that no table has had, unless some could not be read.
func (f *tableFilter) check(s *session) error {
	if f.name != "" && !f.seen && !s.failed {
		return cli.UsageErrorf("there is no table %q", f.name)
	}
	return nil
}
