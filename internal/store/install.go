package store

import (
	"errors"
	"io/fs"

	"github.com/ringstone/ringstone/internal/manifest"
	"github.com/ringstone/ringstone/internal/version"
)

// change is what one new manifest brings about.
type change struct {
	// tables replaces all the tables, unless it is nil.
	tables []*version.Table
	// added are the new files among them. If the change fails they are discarded.
	added []*version.File
	// flushed is set if the oldest frozen memtable is in them.
	flushed bool
	// count, if not nil, changes the new manifest's counters.
	count func(*manifest.Counters)
	need  manifest.Need
}

// install writes a manifest and then shows the change to readers. After an error
// they see nothing of it. The caller holds manifestMu.
func (s *Store) install(c change) error {
	old := s.view.Load().Version // replaced only under manifestMu
	if c.tables == nil {
		c.tables = old.Tables
	}
	m := manifest.Manifest{Counters: s.nextCounters(), Tables: version.Describe(c.tables)}
	if c.count != nil {
		c.count(&m.Counters)
	}
	m.BranchIfRestored()
	if len(c.added) > 0 {
		c.need |= manifest.NewFiles
	}
	err := s.checkNotEmptied(old)
	if err == nil {
		err = s.manifest.Write(&m, c.need)
	}
	if err != nil {
		s.discard(c.added, errors.Is(err, manifest.ErrUncertain))
		return err
	}
	s.saved = m.Counters
	s.unsettled.Store(false)
	for _, path := range s.orphans {
		s.remove(path)
	}
	s.orphans = nil
	s.show(version.New(c.tables), old, c.flushed)
	return nil
}

// nextCounters returns the counters of a manifest written now. The caller holds manifestMu.
func (s *Store) nextCounters() manifest.Counters {
	c := s.saved
	c.Seq, c.LastFile, c.LastLog = s.seq.Load(), s.lastFile.Load(), s.lastLog.Load()
	s.clock.Save(&c)
	s.timestamps.Save(&c)
	return c
}

// show makes next the version that readers see, and takes over its reference. The files
// that only old has are removed once their last reader is done.
func (s *Store) show(next, old *version.Version, flushed bool) {
	live := map[*version.File]bool{}
	for f := range next.Files {
		live[f] = true
	}
	for f := range old.Files {
		if !live[f] {
			f.Remove = s.remove
		}
	}
	s.noteLag(next)

	s.viewMu.Lock()
	if flushed {
		s.frozen = s.frozen[1:]
	}
	view := s.publish(next, s.view.Load().Memtables[0])
	s.viewMu.Unlock()
	view.Unpin()
	next.Unref()
	wake(s.background.compact)
}

// discard closes files that never became live, and removes them unless a manifest
// may name them, in which case the caller holds manifestMu.
func (s *Store) discard(files []*version.File, maybeNamed bool) {
	for _, f := range files {
		if f.Close(); maybeNamed {
			s.orphans = append(s.orphans, f.Path)
		} else {
			s.remove(f.Path)
		}
	}
}

// remove removes a file that nothing needs. If it cannot, the next Open does.
// So too for a read that ends after Close: the name may by then be another's.
func (s *Store) remove(path string) {
	s.folderMu.RLock()
	defer s.folderMu.RUnlock()
	if s.left {
		return
	}
	if err := s.config.Env.FS().Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.logger.Warn("cannot remove a file that is no longer used", "error", err)
	}
}

// settle writes the manifest again as readers see it.
func (s *Store) settle() error {
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	return s.install(change{need: manifest.FreesSpace})
}
