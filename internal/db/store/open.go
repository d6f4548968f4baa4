package store

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Open opens the database in c.Dir, or makes one. It needs no free disk to open one that exists.
func Open(c Config) (*Store, error) {
	if err := c.Env.Check(); err != nil {
		return nil, err
	}
	if c.ReadOnly {
		return openReadOnly(c)
	}
	folder, err := manifest.LockFolder(c.Env.FS(), c.Dir)
	if err != nil {
		return nil, err
	}
	s := newStore(c, folder)
	if err := s.recover(); err != nil {
		s.release()
		return nil, errors.Join(err, folder.Close())
	}
	if !c.Manual {
		s.Scheduler.Start()
		s.Idle.Start()
	}
	return s, nil
}

// CheckExists returns ErrNoDatabase if dir is missing or holds no database.
func CheckExists(disk env.FS, dir string) error {
	_, err := readonly.ReadManifest(disk, dir)
	return err
}

func newStore(c Config, folder env.Folder) *Store {
	c.Env = c.Env.WithFS(folder)
	c.Files.Symbols = new(block.Library)
	return &Store{config: c, folder: folder, life: lifecycle.New(c.Dir, c.ReadOnly), Budget: memory.NewBudget(c.Memory)}
}

// recover loads the manifest, replays the WAL, deletes what a crash left over, and flushes.
func (s *Store) recover() error {
	c := &s.config
	names, err := s.folder.List(c.Dir)
	if err != nil {
		return err
	}
	writer := &manifest.Writer{FS: s.folder, Dir: c.Dir}
	m, err := s.readOrCreateManifest(writer, names)
	if err != nil {
		return err
	}
	if err := s.assemble(c.Env, writer, m); err != nil {
		return err
	}
	replayed, err := s.replay(m)
	if err != nil {
		return err
	}
	segments := s.noteFiles(m, names)
	if err := s.deleteObsoleteFiles(m, names); err != nil {
		return err
	}
	recovered := &version.Immutable{Segments: segments, Reserved: s.sizeOnDisk(segments) + replayed.saved}
	writer.Resume(m, recovered.Reserved)
	if m.Log == 0 {
		return nil
	}
	return s.flushRecovered(recovered, replayed.segments)
}

func (s *Store) readOrCreateManifest(writer *manifest.Writer, names []string) (*manifest.Manifest, error) {
	if slices.Contains(names, manifest.Name) {
		return writer.Adopt()
	}
	if err := readonly.CheckHoldsNoData(s.config.Dir, names); err != nil {
		return nil, err
	}
	now := s.config.Env.Now()
	m := &manifest.Manifest{Counters: manifest.Counters{Clock: now, Time: now - 1}}
	return m, writer.Write(m, 0)
}

// replayed is what a replay has read.
type replayed struct {
	segments []string
	saved    int64 // bytes, by the packing of commits
}

// replay applies the WAL to the active memtable, and then starts the clock.
func (s *Store) replay(m *manifest.Manifest) (read replayed, err error) {
	defer s.Clock.Start()
	if m.Log == 0 {
		return read, nil
	}
	state := s.Current.Peek()
	active := state.Active()
	var checker batch.Checker
	read.segments, err = wal.Replay(s.config.Env, s.config.Dir, m.Log, func(record wal.Record) error {
		header, ops, ok := checker.Next(record.Data, state.Schema)
		if !ok {
			return malformedCommit(record)
		}
		contents := batch.ContentsOf(ops)
		read.saved += int64(max(len(ops)-len(record.Data), 0))
		// The manifest's counters cover the commits up to its own last one.
		if header.Seq > m.Seq {
			s.Versions.LastSequence.Store(header.Seq)
			s.Clock.Replay(header.Wall)
			s.Timestamps.Replay(&header, contents.Tables)
		}
		active.Begin(&header, contents, state.Version).Apply()
		return nil
	})
	active.Publish(active.Snapshot())
	return read, err
}

func malformedCommit(record wal.Record) error {
	return errs.Corrupt(record.File, record.Offset, "commit is malformed")
}

// noteFiles keeps the numbers of the files in the folder from being given out again, and returns
// the segments of the manifest's WAL.
func (s *Store) noteFiles(m *manifest.Manifest, names []string) (segments []string) {
	numbers := &s.Versions.Numbers
	for _, name := range names {
		if number, ok := sstable.ParseName(name); ok {
			numbers.LastFile.Store(max(numbers.LastFile.Load(), number))
		}
		if number, ok := wal.ParseName(name); ok {
			numbers.LastSegment.Store(max(numbers.LastSegment.Load(), number))
			if m.Replays(number) {
				segments = append(segments, filepath.Join(s.config.Dir, name))
			}
		}
		if name == manifest.JournalName {
			s.Versions.Manifest.FoundJournal()
		}
	}
	return segments
}

// deleteObsoleteFiles deletes the files that the manifest has no use for.
func (s *Store) deleteObsoleteFiles(m *manifest.Manifest, names []string) error {
	// A killed process may have left the manifest visible but not yet durable. Both the
	// deletions and a later Sync rely on it.
	if err := s.folder.SyncDir(s.config.Dir); err != nil {
		return err
	}
	obsolete := slices.Concat(version.Obsolete(m, names))
	if slices.Contains(names, readonly.UnfinishedName) {
		obsolete = append(obsolete, readonly.UnfinishedName)
	}
	for _, name := range obsolete {
		s.Versions.Folder.Delete(filepath.Join(s.config.Dir, name))
	}
	return nil
}

// sizeOnDisk returns the sum of the lengths of those files that can be measured.
func (s *Store) sizeOnDisk(paths []string) (sum int64) {
	for _, path := range paths {
		file, err := s.folder.Open(path)
		if err != nil {
			continue
		}
		if size, err := file.Size(); err == nil {
			sum += size
		}
		_ = file.Close() // it was not even read
	}
	return sum
}

// flushRecovered flushes the memtable that replay has filled from some segments. If that fails,
// as on a full disk, the database opens all the same, and can be read. The segments are then
// synced, since the process that wrote them may have been killed before it did so.
func (s *Store) flushRecovered(recovered *version.Immutable, segments []string) error {
	ctx := context.Background()
	err := s.Pipeline.Exclusive(ctx, func(appender *commit.Appender) error { return appender.SwapMemtable(recovered) })
	if err != nil {
		return err
	}
	if err := s.Flusher.FlushImmutables(ctx); err != nil {
		s.config.Logger.Error("cannot flush the recovered log; writes resume once it can be", "error", err)
		syncFails := func(path string) bool { return s.folder.SyncFile(path) != nil }
		recovered.Synced = !slices.ContainsFunc(segments, syncFails)
	}
	return nil
}
