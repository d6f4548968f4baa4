package store

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	config     Config
	logger     *slog.Logger
	folder     env.Folder // config.Env's file system; locked unless read-only
	budget     *memory.Budget
	fileCache  *sstable.FileCache
	clock      *commit.Clock
	timestamps *commit.Timestamps
	pacer      commit.Pacer
	gauge      commit.Gauge
	gate       *commit.Gate
	deadRanges deadRanges // updated under commitMu

	// creating is held by an import that makes tables, from its start to its end.
	creating atomic.Pointer[chan struct{}]

	// Whoever has put a token in one of these may use the worker beside it.
	compacting, flushing chan struct{}
	compactor, flusher   *compaction.Worker

	commitMu   commit.Lock
	log        *wal.Writer        // guarded by commitMu; nil until a write needs one
	active     *memtable.Memtable // guarded by commitMu; empty while log is nil
	lastSynced wal.Position       // guarded by commitMu: where in log the last synced commit ends
	header     []byte             // guarded by commitMu
	seq        atomic.Uint64      // written under commitMu: the last commit's number

	manifestMu sync.Mutex
	manifest   manifest.Writer   // guarded by manifestMu
	saved      manifest.Counters // guarded by manifestMu: those of the last manifest, and the ids that imports have taken
	edges      map[uint64]bool   // guarded by manifestMu: files that drops have clipped; replaced, never changed
	orphans    []string          // guarded by manifestMu: files that an uncertain manifest may name
	unsettled  atomic.Bool       // such a manifest may hold a change of schema
	lastFile   atomic.Uint64     // the last number given to a file or a run
	lastLog    atomic.Uint64     // written under commitMu: that of the last segment

	viewMu sync.Mutex
	state  atomic.Pointer[version.ReadState] // written under viewMu; nil once closed
	frozen []*frozen                         // guarded by viewMu: from old to new

	folderMu sync.RWMutex // held to remove a file
	left     bool         // guarded by folderMu: the folder may be another's by now

	// lag is the steps by which compaction has fallen behind, and waiting the number of
	// frozen memtables.
	lag, waiting atomic.Int32
	// memtableSize is the size at which a memtable is full.
	memtableSize atomic.Int64

	background background
	snapshots  snapshots
	cursors    cursors
	watches    watches
	counters   counters
	dropped    sync.Map // of table id to name, for errors

	// alive ends when Close begins.
	alive   context.Context
	stop    context.CancelFunc
	closing sync.Once
}

// Budget returns the memory budget. Unlike Stats it pins nothing, so a test can watch it
// from inside a call of the file system.
func (s *Store) Budget() *memory.Budget { return s.budget }

// Pin returns the database as of its last commit, which may still be waiting for its sync.
// The caller must Unpin it.
func (s *Store) Pin() (version.ReadPoint, error) { return s.pin(false) }

// PinVisible is Pin as of the last commit that reads may see.
func (s *Store) PinVisible() (version.ReadPoint, error) { return s.pin(true) }

func (s *Store) pin(onlyVisible bool) (m version.ReadPoint, _ error) {
	for {
		v := s.state.Load()
		if v == nil {
			return version.ReadPoint{}, s.closedError()
		}
		if !v.Pin() {
			continue
		}
		if onlyVisible {
			m = v.VisibleReadPoint()
		} else {
			m = v.ReadPoint()
		}
		// A commit made under a later schema must not be read under this one.
		if s.state.Load() == v {
			return m, nil
		}
		v.Unpin()
	}
}

// Now reads the expiry clock.
func (s *Store) Now() int64 { return s.clock.Now().Clock }

// MayExpire reports whether a table may hold a value with a TTL.
func (s *Store) MayExpire(id uint32) bool {
	v := s.state.Load()
	return v != nil && v.MayExpire(id)
}

func (s *Store) closedError() error {
	return fmt.Errorf("database %s: %w", s.config.Dir, errs.ErrClosed)
}

// checkWritable returns what stops a change from being begun.
func (s *Store) checkWritable(ctx context.Context) error {
	switch {
	case s.alive.Err() != nil:
		return s.closedError()
	case s.config.ReadOnly:
		return fmt.Errorf("database %s was opened %w", s.config.Dir, errs.ErrReadOnly)
	}
	return ctx.Err()
}

// acquire puts a token in sem.
func (s *Store) acquire(ctx context.Context, sem chan struct{}) error {
	select {
	case sem <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.alive.Done():
		return s.closedError()
	}
}

// publish replaces the view. The caller holds viewMu, and must Unpin the result,
// which is the old view, once it has let go: that may remove files.
func (s *Store) publish(v *version.Version, active *memtable.Memtable) *version.ReadState {
	memtables := []*memtable.Memtable{active}
	for i := range s.frozen {
		memtables = append(memtables, s.frozen[len(s.frozen)-1-i].memtable)
	}
	s.waiting.Store(int32(len(s.frozen)))
	old := s.state.Swap(version.NewReadState(v, memtables))
	s.cursors.watchAll()
	return old
}

// NoTable returns the error for a table that does not exist.
func NoTable(name string) error { return fmt.Errorf("table %.100q: %w", name, errs.ErrNoTable) }

// Tables returns the tables as they are now. Their files must not be read.
func (s *Store) Tables() (*version.Version, error) {
	v := s.state.Load()
	if v == nil {
		return nil, s.closedError()
	}
	return v.Version, nil
}
