package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
)

var needPaths = cli.Needs(1, 0, "a .sst file or a database's folder")

// open reports what it cannot open, and returns nil if that is everything.
func (s *session) open(path string) *dump.Source {
	source, err := dump.Open(s.env, path)
	s.report(err)
	if err == nil {
		s.report(source.Faults...)
	}
	return source
}

// visit calls table for each wanted table of a folder. For a file, which may be too
// damaged to open, it calls file.
func (s *session) visit(path string, filter *tableFilter, file func(*dump.FileCache), table func(*dump.FileCache, *version.Table)) {
	if dump.IsFolder(s.env, path) {
		if source := s.open(path); source != nil {
			defer source.Close()
			for _, t := range source.Tables() {
				if filter.admits(t.Schema) {
					table(source.FileCache, t)
				}
			}
		}
		return
	}
	fileCache, err := dump.NewFileCache(s.env)
	if err = errors.Join(err, dump.CheckName(path)); err != nil {
		s.report(err)
		return
	}
	defer fileCache.Close()
	if r, err := fileCache.Open(path); err != nil || filter.admits(r.Table) { // file meets the error again
		file(fileCache)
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

func (f *tableFilter) admits(t *schema.Table) bool {
	f.seen = f.seen || t.Name == f.name
	return f.name == "" || t.Name == f.name
}

// check refuses a name that no table has had, unless some could not be read.
func (f *tableFilter) check(s *session) error {
	if f.name != "" && !f.seen && !s.failed {
		return cli.Misusef("there is no table %q", f.name)
	}
	return nil
}
