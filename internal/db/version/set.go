package version

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// SetConfig is what a Set works with.
type SetConfig struct {
	// Manifest writes the manifests. Others may use its reserve, and CheckOwnership.
	Manifest   *manifest.Writer
	Current    *Current
	Folder     *Folder
	Clock      *clock.Clock
	Timestamps *clock.Timestamps
	// BeforePublish and AfterPublish are called, with the Set locked, around the publishing of
	// a version whose files may differ from the last one's.
	BeforePublish func(*Version)
	AfterPublish  func()
}

// Set is the only way from one version to the next, like LevelDB's VersionSet. It writes a
// manifest, publishes the version, and has the obsolete files deleted once nothing reads
// them. It is safe for concurrent use.
type Set struct {
	SetConfig
	Numbers

	mu sync.Mutex
	// saved is the counters of the last manifest, and the table ids reserved since. Guarded by mu.
	saved manifest.Counters
	// excised has the files that drops have left partly in use. Guarded by mu; replaced, never changed.
	excised map[uint64]bool
	// orphans are files that a manifest may list, though its write failed. They can be deleted
	// once another has been written. Guarded by mu.
	orphans []string
	// uncertain is set if a manifest whose write failed may be on disk with an unlogged change.
	uncertain atomic.Bool

	droppedNames sync.Map // from table id to name, for errors
}

// NewSet returns a set that goes on from the counters of the manifest on disk.
func NewSet(config SetConfig, from manifest.Counters) *Set {
	s := &Set{SetConfig: config, saved: from}
	s.load(from)
	return s
}

// Apply makes the change that decide returns for the latest version: first durable, and then
// visible. After an error reads see nothing of it. decide runs with the Set locked.
func (s *Set) Apply(decide func(*Version) (Change, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest, err := s.Current.Version()
	if err != nil {
		return err
	}
	change, err := decide(latest)
	if err != nil {
		return err
	}
	return s.apply(change)
}

// ApplyUnlogged is Apply for a change to schemas or rows that is in no WAL. The caller holds the
// commit lock and has synced the WAL, which gives the change a place in the order of commits.
// If a crash may yet bring a failed one about, the error is ErrOutcomeUnknown.
func (s *Set) ApplyUnlogged(decide func(*Version) (Change, error)) error {
	return s.Apply(func(latest *Version) (Change, error) {
		change, err := decide(latest)
		change.unlogged = true
		return change, err
	})
}

// Rewrite writes a manifest of the version that reads see, with the counters as they are now. It
// works on a full disk.
func (s *Set) Rewrite() error {
	return s.Apply(func(*Version) (Change, error) { return Change{Flags: manifest.FreesSpace}, nil })
}

// Follow is how a read-only database moves on: it takes the counters and the version that its writer
// has made, and a memtable with the commits that they lack. The read state takes its own references.
func (s *Set) Follow(counters manifest.Counters, v *Version, active *memtable.Memtable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = counters
	s.load(counters)
	if state := s.Current.Peek(); state.Version != v || state.Active() != active {
		s.Current.replace(v, active)
	}
}

// Uncertain reports whether the manifest on disk may hold an unlogged change that reads do not
// see. No commit may be made until Rewrite has succeeded.
func (s *Set) Uncertain() bool { return s.uncertain.Load() }

// BeginWAL records that replay starts at a new segment. If it fails with manifest.ErrUncertain,
// the segment must be left on disk, and the Set deletes it later.
func (s *Set) BeginWAL(segment uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.apply(Change{firstSegment: segment})
	if errors.Is(err, manifest.ErrUncertain) {
		s.orphans = append(s.orphans, filepath.Join(s.Manifest.Dir, wal.Name(segment)))
	}
	return err
}

// apply is Apply with s.mu held.
func (s *Set) apply(c Change) error {
	old := s.Current.Peek().Version
	if c.Tables == nil {
		c.Tables = old.Tables
	}
	if err := s.Folder.checkNotEmptied(old); err != nil {
		return s.abandon(c, err)
	}
	if err := s.writeManifest(c); err != nil {
		return s.abandon(c, err)
	}
	// Had these moved ahead for a change that failed, later commits would win over newer writes
	// from another database.
	for table, timestamp := range c.NewestTimestamps {
		s.Timestamps.Accept(table, timestamp)
	}
	s.uncertain.Store(false)
	for _, path := range s.orphans {
		s.Folder.Delete(path)
	}
	s.orphans = nil
	s.noteExcised(old, c.Excised)
	s.publish(old, c)
	if c.OnApplied != nil {
		c.OnApplied()
	}
	return nil
}

// abandon cleans up after a change whose manifest could not be written, and returns its error.
func (s *Set) abandon(c Change, err error) error {
	if !errors.Is(err, manifest.ErrUncertain) {
		s.Folder.Discard(c.Added)
		return err
	}
	// The manifest may be on disk after all, so its files must stay until another replaces it.
	for _, f := range c.Added {
		f.Close()
		s.orphans = append(s.orphans, f.Path)
	}
	if !c.unlogged {
		return err
	}
	// A read-only open may have seen that manifest, so the next must have another count of changes.
	s.saved.Changes += 2
	s.uncertain.Store(true)
	return errs.UnknownOutcome{Cause: err}
}

// writeManifest makes a change durable, and updates s.saved.
func (s *Set) writeManifest(c Change) error {
	if c.Created != nil && s.Manifest.CanAppend() {
		// A new table is appended to the manifest's journal, which takes constant time.
		counters := s.counters(s.Timestamps.SaveChanged)
		c.update(&counters)
		err := s.Manifest.AppendTable(counters, c.Created)
		if err == nil {
			s.saved = counters
			return nil
		}
		if errors.Is(err, manifest.ErrUncertain) {
			return err
		}
		// The journal cannot be added to, as when a copy of the folder shares it by a hard link.
	}
	saveTimestamps := func(to *manifest.Counters) { s.Timestamps.SaveAccepting(to, c.NewestTimestamps) }
	m := manifest.Manifest{Counters: s.counters(saveTimestamps), Tables: Describe(c.Tables)}
	c.update(&m.Counters)
	if c.Created != nil {
		m.Tables = append(m.Tables, manifest.Table{Schema: c.Created})
		c.Flags |= manifest.AddsTable
	}
	if len(c.Added) > 0 {
		c.Flags |= manifest.NewFiles
	}
	if err := s.Manifest.Write(&m, c.Flags); err != nil {
		return err
	}
	s.saved = m.Counters
	return nil
}

// counters returns the counters of a manifest written now. s.mu must be held.
func (s *Set) counters(saveTimestamps func(*manifest.Counters)) manifest.Counters {
	counters := s.saved
	s.save(&counters)
	s.Clock.Save(&counters)
	saveTimestamps(&counters)
	return counters
}

// publish shows a change to reads. The files that only old has are deleted once their last
// reader is done.
func (s *Set) publish(old *Version, c Change) {
	if c.Created != nil {
		s.Current.setVersion(old.WithNew(c.Created), false)
		return
	}
	next := New(c.Tables)
	live := map[*File]bool{}
	for f := range next.Files {
		live[f] = true
	}
	for f := range old.Files {
		if !live[f] {
			f.Remove = s.Folder.Delete
		}
	}
	s.BeforePublish(next)
	s.Current.setVersion(next, c.Flushed != nil)
	s.AfterPublish()
}

// noteExcised adds to s.excised, and forgets the files that v no longer has.
func (s *Set) noteExcised(v *Version, numbers []uint64) {
	if len(numbers) == 0 {
		return
	}
	excised := map[uint64]bool{}
	for f := range v.Files {
		if s.excised[f.Number] {
			excised[f.Number] = true
		}
	}
	for _, number := range numbers {
		excised[number] = true
	}
	s.excised = excised
}

// ExcisedFiles returns the numbers of the files that may still hold rows of a range that has
// been dropped since Open. The caller must not change it.
func (s *Set) ExcisedFiles() map[uint64]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.excised
}

// Types returns the named types, which the caller must not change.
func (s *Set) Types() usertype.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved.Types
}

// NextTableID returns the id for a new table. The caller holds the commit lock until it has
// created the table or called ReserveTableID.
func (s *Set) NextTableID() uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved.LastTable + 1
}

// ReserveTableID takes an id for a table whose files are written before it exists.
func (s *Set) ReserveTableID(id uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved.LastTable = id
}

// PinWithCounters returns the database as of its last commit, with the counters that a
// manifest of it would have. The caller holds the commit lock, and must Unpin the result.
func (s *Set) PinWithCounters() (ReadPoint, manifest.Counters, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	point, err := s.Current.Pin()
	s.Clock.Now() // what has expired by now stays expired under these counters
	return point, s.counters(s.Timestamps.Save), err
}

// RewriteIfStale is Rewrite, if a clean Close should not leave the manifest as it is: it is
// Uncertain, has a journal, or has an old reading of the expiry clock.
func (s *Set) RewriteIfStale() error {
	s.mu.Lock()
	// Rows that were seen to expire must stay expired if the wall clock is then set back.
	expiring := slices.ContainsFunc(s.Current.Peek().Tables, (*Table).Expiring)
	clockMoved := expiring && s.Clock.Last().Clock != s.saved.Clock
	stale := s.Uncertain() || s.Manifest.HasJournal() || clockMoved
	s.mu.Unlock()
	if !stale {
		return nil
	}
	return s.Rewrite()
}

// CheckFolder fails if the database has been removed from disk while open, since no commit is
// then durable, however well it was synced. It looks for the manifest, which goes whether the
// folder is removed or only emptied.
func (s *Set) CheckFolder() error {
	if err := s.Manifest.CheckOwnership(); err != nil {
		return err
	}
	if s.Folder.checkManifestPresent() == nil {
		return nil
	}
	// On Windows the name may be missing for a moment while the manifest is replaced.
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Folder.checkManifestPresent()
}

// NoteDropped remembers the name of a table that is being dropped, for DroppedError.
func (s *Set) NoteDropped(t *schema.Table) { s.droppedNames.Store(t.ID, t.Name) }

// DroppedError returns the error for a table id that no longer has a table.
func (s *Set) DroppedError(id uint32) error {
	name, _ := s.droppedNames.Load(id)
	return fmt.Errorf("table %.100q has been dropped: %w", name, errs.ErrNoTable)
}

// NoTable returns the error for a name that no table has.
func NoTable(name string) error { return fmt.Errorf("table %.100q: %w", name, errs.ErrNoTable) }
