package store

import (
	"errors"
	"io/fs"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// change is what one new manifest brings about.
type change struct {
	// tables replaces all the tables, unless it is nil.
	tables []*version.Table
	// created, if not nil, is a new table, and the only change to the tables.
	created *schema.Table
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
	old := s.state.Load().Version // replaced only under manifestMu
	if c.tables == nil {
		c.tables = old.Tables
	}
	err := s.checkNotEmptied(old)
	if err == nil {
		err = s.writeManifest(c)
	}
	if err != nil {
		s.discard(c.added, errors.Is(err, manifest.ErrUncertain))
		return err
	}
	s.unsettled.Store(false)
	for _, path := range s.orphans {
		s.remove(path)
	}
	s.orphans = nil
	if c.created != nil {
		s.swapVersion(old.WithNew(c.created), false)
	} else {
		s.show(version.New(c.tables), old, c.flushed)
	}
	return nil
}

// writeManifest makes a change durable, and updates s.saved.
func (s *Store) writeManifest(c change) error {
	if c.created != nil && s.manifest.CanAppend() {
		counters := s.countersAfter(c, s.timestamps.SaveChanged)
		err := s.manifest.AppendTable(counters, c.created)
		if err == nil {
			s.saved = counters
		}
		if err == nil || errors.Is(err, manifest.ErrUncertain) {
			return err
		}
		// The journal cannot be added to, as when a copy of the folder shares it by a hard link.
	}
	m := manifest.Manifest{Counters: s.countersAfter(c, s.timestamps.Save), Tables: version.Describe(c.tables)}
	if c.created != nil {
		m.Tables = append(m.Tables, manifest.Table{Schema: c.created})
		c.need |= manifest.AddsTable
	}
	if len(c.added) > 0 {
		c.need |= manifest.NewFiles
	}
	if err := s.manifest.Write(&m, c.need); err != nil {
		return err
	}
	s.saved = m.Counters
	return nil
}

// countersAfter returns the counters of the manifest that makes a change.
func (s *Store) countersAfter(c change, saveTimestamps func(*manifest.Counters)) manifest.Counters {
	counters := s.nextCounters(saveTimestamps)
	if c.count != nil {
		c.count(&counters)
	}
	counters.BranchIfRestored()
	return counters
}

// nextCounters returns the counters of a manifest written now. The caller holds manifestMu.
func (s *Store) nextCounters(saveTimestamps func(*manifest.Counters)) manifest.Counters {
	c := s.saved
	c.Seq = s.seq.Load()
	c.LastFile = s.lastFile.Load()
	c.LastLog = s.lastLog.Load()
	s.clock.Save(&c)
	saveTimestamps(&c)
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
	s.swapVersion(next, flushed)
	wake(s.background.compact)
}

// swapVersion is show for a version that has the files of the last.
func (s *Store) swapVersion(next *version.Version, flushed bool) {
	s.viewMu.Lock()
	if flushed {
		s.frozen = s.frozen[1:]
	}
	state := s.publish(next, s.state.Load().Memtables[0])
	s.viewMu.Unlock()
	state.Unpin()
	next.Unref()
}

// discard closes files that never became live, and removes them unless a manifest
// may name them, in which case the caller holds manifestMu.
func (s *Store) discard(files []*version.File, maybeNamed bool) {
	for _, f := range files {
		f.Close()
		if maybeNamed {
			s.orphans = append(s.orphans, f.Path)
		} else {
			s.remove(f.Path)
		}
	}
}

// remove removes a file that nothing needs. If it cannot, the next Open does.
// So too for a read that ends after Close, or after a restore into the folder: the name may by then be another's.
func (s *Store) remove(path string) {
	s.folderMu.RLock()
	defer s.folderMu.RUnlock()
	if s.left || s.manifest.CheckOwn() != nil {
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
