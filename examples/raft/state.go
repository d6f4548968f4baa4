package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/ringstone/ringstone/engine"
)

// Message is a row of the replicated table.
type Message struct {
	Channel string `ringstone:"channel,partition"`
	ID      int64  `ringstone:"id,clustering"`
	Text    string
}

// progress is the one row that says how much of raft's log the database holds.
type progress struct {
	Log   string `ringstone:"log,partition"`
	Index uint64
}

const logName = "raft"

// tables are the state. Restore needs progress to be the first.
var tables = []string{"progress", "messages"}

// state is raft's state machine. Its database holds the entries up to the index in its
// progress table, or else has no such row and a snapshot is waiting to be restored.
type state struct {
	db       *engine.DB
	messages *engine.Table[Message]
	progress *engine.Table[progress]

	applied  atomic.Uint64 // as in progress
	restores atomic.Int64  // since it was opened
	// restoreMu is locked during a restore and read-locked to begin a read, so that no read sees the emptied tables.
	restoreMu sync.RWMutex
}

func openState(dir string, clock func() time.Time) (*state, error) {
	// Raft has synced each entry, and hands over again whatever a crash loses here.
	db, err := engine.Open(dir, &engine.Options{Durability: engine.Buffered, Memory: 32 << 20, Clock: clock})
	if err != nil {
		return nil, err
	}
	s := &state{db: db}
	if s.messages, err = engine.OpenTable[Message](db, "messages", nil); err == nil {
		s.progress, err = engine.OpenTable[progress](db, "progress", nil)
	}
	if err == nil {
		err = s.loadProgress()
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *state) loadProgress() error {
	p, err := s.progress.Get(context.Background(), logName)
	s.applied.Store(p.Index)
	if errors.Is(err, engine.ErrNotFound) {
		return nil
	}
	return err
}

// covers reports whether the database is as new as the newest snapshot, so that raft need
// not restore that on starting. It is not if a crash cut a restore short, or lost commits.
func (s *state) covers(snapshots raft.SnapshotStore) (bool, error) {
	all, err := snapshots.List()
	return len(all) == 0 || s.applied.Load() >= all[0].Index, err
}

// entry returns the data of an entry: a batch, after the term in which it was sealed.
func entry(term uint64, sealed []byte) []byte {
	return append(binary.BigEndian.AppendUint64(nil, term), sealed...)
}

// errStale refuses an entry whose node lost the lead and won it back after sealing it. Its
// timestamp may be below those of the writes in between.
var errStale = errors.New("the leader changed during the write")

// Apply implements raft.FSM. A node that cannot apply an entry must not go on without it.
func (s *state) Apply(l *raft.Log) any {
	err := s.apply(l)
	if err != nil && !errors.Is(err, errStale) {
		log.Fatalf("entry %d: %v", l.Index, err)
	}
	return err
}

func (s *state) apply(l *raft.Log) error {
	switch {
	case l.Index <= s.applied.Load():
		return nil // after a restart raft goes over the entries since its snapshot
	case len(l.Data) < 8:
		return errors.New("it is cut short")
	case binary.BigEndian.Uint64(l.Data) != l.Term:
		return errStale
	}
	ctx := context.Background()
	b := s.db.NewBatch()
	if err := b.AddSealed(l.Data[8:]); err != nil {
		return err
	}
	if err := s.progress.In(b).Put(ctx, progress{Log: logName, Index: l.Index}); err != nil {
		return err
	}
	if err := b.Commit(ctx); err != nil {
		return err
	}
	s.applied.Store(l.Index)
	return nil
}

// Snapshot implements raft.FSM. It only pins the state, which is exported while later
// entries are applied.
func (s *state) Snapshot() (raft.FSMSnapshot, error) {
	pinned, err := s.db.Snapshot()
	return snapshot{pinned}, err
}

type snapshot struct{ pinned *engine.Snapshot }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := s.pinned.ExportRange(context.Background(), sink, engine.Range{Tables: tables, WholeRing: true}); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (s snapshot) Release() { s.pinned.Close() }

// Restore implements raft.FSM. After an error raft would go on applying entries, to tables
// that may be empty, so the node stops.
func (s *state) Restore(r io.ReadCloser) error {
	if err := s.restore(r); err != nil {
		log.Fatalf("restoring a snapshot: %v", err)
	}
	log.Printf("restored a snapshot, up to entry %d", s.applied.Load())
	return nil
}

// restore replaces the state. An import merges, and would keep the rows whose tombstones
// the snapshot no longer has, so the tables are emptied first. Each step is atomic and
// synced, and progress goes first and comes back last: after a crash in between, covers
// is false, and raft restores its stored copy of the snapshot again.
func (s *state) restore(r io.Reader) error {
	s.restoreMu.Lock()
	defer s.restoreMu.Unlock()
	ctx := context.Background()
	for _, table := range tables {
		if err := s.db.Truncate(ctx, table); err != nil {
			return fmt.Errorf("emptying %s: %w", table, err)
		}
	}
	if _, err := s.db.ImportRange(ctx, r); err != nil {
		return err
	}
	s.restores.Add(1)
	return s.loadProgress()
}

// storedMessage is a message as it is stored.
type storedMessage struct {
	Message
	Written time.Time
	Expires time.Time `json:",omitzero"`
}

// read returns a query's messages, with the times of their texts.
func (s *state) read(ctx context.Context, q engine.Query[Message]) ([]storedMessage, error) {
	s.restoreMu.RLock()
	cursor := q.Cursor(ctx)
	s.restoreMu.RUnlock()
	all := []storedMessage{}
	for cursor.Next() {
		row := cursor.Row()
		info, _ := cursor.Info(2)
		message := Message{Channel: string(row[0].Bytes()), ID: row[1].Int64(), Text: string(row[2].Bytes())}
		all = append(all, storedMessage{Message: message, Written: info.Written, Expires: info.Expires})
	}
	return all, cursor.Err()
}
