package engine_test

import (
	"errors"
	"slices"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/sstable"
)

// This file holds sstdump's verify and salvage to whatever a history leaves on disk.

func init() { featureOps = append(featureOps, simOp{1, (*sim).verifyAndSalvage}) }

func (s *sim) envOf(fs *crashfs.FS) env.Env {
	e := env.New(fs, func() time.Time { return time.UnixMicro(s.wall.Load()) })
	return e.WithMonotonic(func() time.Duration { return time.Duration(s.elapsed.Load()) * time.Microsecond })
}

func (s *sim) wantSound(fs *crashfs.FS, dir string) {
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

// verifyAndSalvage wants no crash to pass for damage, and the loss of pages that hold no
// data to change nothing that a salvage gives.
func (s *sim) verifyAndSalvage() {
	s.logf("verify and salvage")
	image := s.fs.Kill()
	s.wantSound(image, simDir)
	s.wantSound(image.Crash(s.rand.Uint64()), simDir)
	s.spoilAllButData(image)
	_, err := salvage.Run(simCtx, s.envOf(image), simDir, "salvaged", salvage.Options{Prefix: true})
	s.must(err)
	s.wantSound(image, "salvaged")
	db, err := engine.OpenWith("salvaged", &engine.Options{Memory: 4 << 20, ReadOnly: true}, func(c *store.Config) { c.Env = s.envOf(image) })
	s.must(err)
	allowed := s.promise(false)
	s.match("salvaged", s.dump(db), allowed.candidates(), db.Store().Clock.Now().Clock)
	s.must(db.Close())
}

func (s *sim) spoilAllButData(fs *crashfs.FS) {
	fs.SetCapacity(crashfs.Unlimited)
	source, err := dump.Open(s.envOf(fs.Kill()), simDir)
	s.must(err)
	defer source.Close()
	for _, sst := range source.Pieces {
		pageMap, err := source.FileCache.MapPages(sst.Path)
		s.must(err)
		b, err := fs.ReadFile(sst.Path)
		s.must(err)
		pages := slices.DeleteFunc(pageMap.Pages, func(p *sstable.Page) bool {
			return !slices.Contains([]string{"index", "filter", "directory", "footer"}, p.Kind())
		})
		if p := simPick(s, pages...); s.oneIn(2) {
			b[p.Offset+s.rand.Int64N(p.Size)]++
			s.must(fs.WriteFile(sst.Path, b))
		}
	}
}
