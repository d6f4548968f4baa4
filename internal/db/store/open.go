package store

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Open opens the database in c.Dir, or makes one. It needs no free disk to open
// one that exists.
func Open(c Config) (*Store, error) {
	if err := c.Env.Check(); err != nil {
		return nil, err
	}
	if c.ReadOnly {
		return openBeside(c)
	}
	locked, err := manifest.LockFolder(c.Env.FS(), c.Dir)
	if err != nil {
		return nil, err
	}
	c.Env = c.Env.WithFS(locked)
	s := newStore(c)
	s.folder = locked
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, s.release())
	}
	if !c.Manual {
		s.startBackground()
	}
	return s, nil
}

func newStore(c Config) *Store {
	token := func() chan struct{} { return make(chan struct{}, 1) }
	s := &Store{
		config: c, logger: c.Logger, budget: memory.NewBudget(c.Memory), gate: commit.NewGate(),
		compacting: token(), flushing: token(), manifest: manifest.Writer{FS: c.Env.FS(), Dir: c.Dir},
		background: background{flush: token(), compact: token(), keep: token(), step: token()},
	}
	s.alive, s.stop = context.WithCancel(context.Background())
	return s
}

// recover loads the database, removes what a crash left over, and flushes its log.
func (s *Store) recover() error {
	c := &s.config
	names, err := c.Env.FS().List(c.Dir)
	if err != nil {
		return err
	}
	m, err := s.readOrCreateManifest(names)
	if err != nil {
		return err
	}
	replayed, err := s.load(c.Env, m, wholeLog)
	if err != nil {
		return err
	}
	if err := s.makeWorkers(); err != nil {
		return err
	}
	s.budget.Charge(2 * c.workerMemory())
	segments, err := s.clearOut(names)
	if err != nil {
		return err
	}
	f := &frozen{segments: segments, segmentsSize: s.sizeOnDisk(segments)}
	s.manifest.Resume(m, f.segmentsSize)
	if m.Log == 0 {
		return nil
	}
	if err := s.retire(f); err != nil {
		return err
	}
	if err := s.flushFrozen(context.Background()); err != nil {
		s.logger.Error("cannot flush the recovered log; writes resume once it can be", "error", err)
		f.synced = !slices.ContainsFunc(replayed, func(path string) bool { return c.Env.FS().SyncFile(path) != nil })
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

func (s *Store) makeWorkers() (err error) {
	if s.flusher, err = s.newWorker(); err == nil {
		s.compactor, err = s.newWorker()
	}
	return err
}

func (s *Store) newWorker() (*compaction.Worker, error) {
	return compaction.NewWorker(s.config.Env, compaction.Output{
		Dir: s.config.Dir, Options: s.config.Files, FileCache: s.fileCache,
		Number: func() uint64 { return s.lastFile.Add(1) },
	})
}

func (s *Store) readOrCreateManifest(names []string) (*manifest.Manifest, error) {
	if slices.Contains(names, manifest.Name) {
		return s.manifest.Adopt()
	}
	if err := readonly.CheckHoldsNoData(s.config.Dir, names); err != nil {
		return nil, err
	}
	now := s.config.Env.Now()
	m := &manifest.Manifest{Counters: manifest.Counters{Clock: now, Time: now - 1}}
	return m, s.manifest.Write(m, 0)
}

// CheckExists returns ErrNoDatabase if dir is missing or holds no database.
func CheckExists(disk env.FS, dir string) error {
	_, err := readonly.ReadManifest(disk, dir)
	return err
}

// errReplayed ends a replay early.
var errReplayed = errors.New("replayed enough")

// load opens a manifest's files, which are in e, and replays its log into the active
// memtable, up to and with the commit upTo.
func (s *Store) load(e env.Env, m *manifest.Manifest, upTo uint64) (replayed []string, err error) {
	c := &s.config
	s.saved = m.Counters
	s.clock = commit.NewClock(c.Env, c.Logger, m.Counters)
	defer s.clock.Start()
	s.timestamps = commit.NewTimestamps(c.Env, m)
	s.seq.Store(m.Seq)
	s.lastFile.Store(m.LastFile)
	s.lastLog.Store(max(m.LastLog, m.Log))
	if s.fileCache, err = sstable.NewFileCache(e, s.budget, c.OpenFiles); err != nil {
		return replayed, err
	}
	if s.active, err = memtable.New(c.Env, s.budget, 1); err != nil {
		return replayed, err
	}
	defer s.active.Unref()
	v, err := version.Load(s.fileCache, c.Dir, m.Tables)
	if err != nil {
		return replayed, err
	}
	s.publish(v, s.active)
	s.noteLag(v)
	v.Unref()
	if m.Log == 0 {
		return replayed, nil
	}
	var checker batch.Checker
	var last uint64
	var uses []batch.Use
	replayed, err = wal.Replay(e, c.Dir, m.Log, func(r wal.Record) error {
		h, ops, ok := batch.Split(r.Data)
		if ok && h.Seq > upTo {
			return errReplayed
		}
		if !ok || last != 0 && h.Seq != last+1 || !checker.Check(&h, ops, v.Schema) {
			return errs.Damaged(r.File, r.Offset, "commit is malformed")
		}
		last = h.Seq
		// The manifest's counters cover the commits up to its own last one.
		if h.Seq > m.Seq {
			s.seq.Store(h.Seq)
			s.clock.Replay(h.Wall)
			uses = batch.AppendUses(uses[:0], ops)
			s.timestamps.Replay(&h, uses)
		}
		s.active.Apply(&h, ops, v)
		if c.ReadOnly {
			s.counters.logged.Add(int64(len(r.Data)))
		}
		return nil
	})
	s.active.Publish(s.active.Snapshot())
	if errors.Is(err, errReplayed) {
		err = nil
	}
	return replayed, err
}

// clearOut removes the files that the manifest has no use for, and returns those of
// its log.
func (s *Store) clearOut(names []string) (segments []string, err error) {
	live := map[uint64]bool{}
	for f := range s.state.Load().Files {
		live[f.Number] = true
	}
	var unused []string
	for _, name := range names {
		path := filepath.Join(s.config.Dir, name)
		if number, ok := wal.ParseName(name); ok {
			s.lastLog.Store(max(s.lastLog.Load(), number))
			if s.saved.Log != 0 && number >= s.saved.Log {
				segments = append(segments, path)
			} else {
				unused = append(unused, path)
			}
		} else if number, ok := sstable.ParseName(name); ok && !live[number] {
			s.lastFile.Store(max(s.lastFile.Load(), number))
			unused = append(unused, path)
		} else if name == readonly.UnfinishedName {
			unused = append(unused, path)
		} else if name == manifest.JournalName {
			s.manifest.FoundJournal()
		}
	}
	// A killed process may have left the manifest visible but not yet durable. Both the
	// removals and a later Sync rely on it.
	if err := s.config.Env.FS().SyncDir(s.config.Dir); err != nil {
		return nil, err
	}
	for _, path := range unused {
		s.remove(path)
	}
	return segments, nil
}
