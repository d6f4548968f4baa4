package engine_test

import (
	"errors"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/sstable"
)

// This file runs sstdump's verify and salvage on whatever a history leaves on disk.

// verify requires that inspect.Verify finds no corruption in dir.
func (s *sim) verify(fs *crashfs.FS, dir string) {
	v, err := inspect.Verify(s.envOf(fs), dir, nil)
	s.must(err)
	s.must(errors.Join(v.Errors...))
	if len(v.Problems) > 0 {
		s.failf("verify finds in %s %+v", dir, v.Problems)
	}
	if len(v.Doubts) > 0 && s.injected == 0 {
		s.failf("though the disk was never full, verify doubts in %s %+v", dir, v.Doubts)
	}
}

// verifyAndSalvage checks that verify does not mistake a crash for corruption, and that
// salvage recovers every row if only pages without rows are corrupt.
func (s *sim) verifyAndSalvage() {
	s.logf("verify and salvage")
	image := s.fs.Kill()
	s.verify(image, simDir)
	s.verify(image.Crash(s.rand.Uint64()), simDir)
	s.corruptMetadataPages(image)
	_, err := salvage.Run(simCtx, s.envOf(image), simDir, "salvaged", salvage.Options{Prefix: true})
	s.must(err)
	s.verify(image, "salvaged")
	options := &engine.Options{Memory: 4 << 20, ReadOnly: true}
	db, err := engine.OpenWith("salvaged", options, func(c *store.Config) { c.Env = s.envOf(image) })
	s.must(err)
	allowed := s.afterCrash(false)
	s.findState("salvaged", s.dump(db), allowed.candidates(), db.Store().Clock.Now().Clock)
	s.must(db.Close())
}

// corruptMetadataPages corrupts an index, filter, directory or footer in about half of the SSTables.
func (s *sim) corruptMetadataPages(fs *crashfs.FS) {
	fs.SetCapacity(crashfs.Unlimited)
	source, err := dump.Open(s.envOf(fs.Kill()), simDir)
	s.must(err)
	defer source.Close()
	var paths []string
	for _, sst := range source.SSTs {
		paths = append(paths, sst.Path)
	}
	for _, t := range source.Tables() {
		for _, f := range t.ValueFiles {
			paths = append(paths, f.Path)
		}
	}
	for _, path := range paths {
		pageMap, err := source.FileCache.MapPages(path)
		s.must(err)
		b, err := fs.ReadFile(path)
		s.must(err)
		pages := slices.DeleteFunc(pageMap.Pages, func(p *sstable.Page) bool {
			return !slices.Contains([]string{"index", "filter", "directory", "footer"}, p.Kind())
		})
		p := simPick(s, pages...)
		if s.oneIn(2) {
			b[p.Offset+s.rand.Int64N(p.Size)]++
			s.must(fs.WriteFile(path, b))
		}
	}
}
