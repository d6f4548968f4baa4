package main

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/ringstone/ringstone/engine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestState(t *testing.T, dir string, skew time.Duration) *state {
	t.Helper()
	s, err := openState(dir, func() time.Time { return time.Now().Add(skew) })
	must(t, err)
	t.Cleanup(func() { s.db.Close() })
	return s
}

// put returns an entry of term 1 that s has sealed.
func put(t *testing.T, s *state, index uint64, m Message) *raft.Log {
	t.Helper()
	b := s.db.NewBatch()
	must(t, s.messages.In(b).Put(t.Context(), m))
	sealed, err := b.Seal()
	must(t, err)
	return &raft.Log{Index: index, Term: 1, Data: entry(1, sealed)}
}

func rowsOf(t *testing.T, s *state) []storedMessage {
	t.Helper()
	rows, err := s.read(t.Context(), s.messages.Scan())
	must(t, err)
	return rows
}

// save stores a snapshot of s, and returns its bytes too.
func save(t *testing.T, s *state, meanwhile func()) (raft.SnapshotStore, []byte) {
	t.Helper()
	store := raft.NewInmemSnapshotStore()
	sink, err := store.Create(1, s.applied.Load(), 1, raft.Configuration{}, 0, nil)
	must(t, err)
	pinned, err := s.Snapshot()
	must(t, err)
	defer pinned.Release()
	meanwhile()
	must(t, pinned.Persist(sink))
	_, r, err := store.Open(sink.ID())
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	return store, data
}

func TestRestoreReplacesTheStateOrIsRunAgain(t *testing.T) {
	dir := t.TempDir()
	leader := openTestState(t, t.TempDir(), 0)
	lagging := openTestState(t, dir, -5*time.Hour)
	// The leader has deleted this row, and purged its tombstone.
	must(t, lagging.apply(put(t, leader, 1, Message{"c", 1, "stale"})))
	must(t, leader.apply(put(t, leader, 7, Message{"c", 2, "kept"})))
	want := rowsOf(t, leader)
	store, data := save(t, leader, func() { must(t, leader.apply(put(t, leader, 8, Message{"c", 3, "too late"}))) })

	// restart reports whether raft would then skip the restore.
	restart := func() bool {
		must(t, lagging.db.Close())
		lagging = openTestState(t, dir, -5*time.Hour)
		covers, err := lagging.covers(store)
		must(t, err)
		return covers
	}
	for range 2 { // the second time, over a state that is as new as the snapshot
		if lagging.restore(io.MultiReader(bytes.NewReader(data[:len(data)/2]), iotest.ErrReader(io.ErrClosedPipe))) == nil || restart() {
			t.Fatal("half a restore passes for a whole one")
		}
		must(t, lagging.restore(bytes.NewReader(data)))
		if got := rowsOf(t, lagging); !reflect.DeepEqual(got, want) || lagging.applied.Load() != 7 || !restart() {
			t.Fatalf("restored %v up to entry %d, want %v up to 7", got, lagging.applied.Load(), want)
		}
	}

	must(t, lagging.apply(put(t, lagging, 8, Message{"c", 2, "by a slow clock"})))
	if got := rowsOf(t, lagging); got[0].Text != "by a slow clock" {
		t.Errorf("a write after the restore lost to %v", got)
	}

	// This stops a restore at the point where the messages are gone.
	must(t, lagging.db.DropTable(t.Context(), "messages"))
	if lagging.restore(bytes.NewReader(data)) == nil || restart() {
		t.Error("the applied index outlives the messages")
	}
}

func TestEntryIsAppliedOnceAndOnlyInItsTerm(t *testing.T) {
	s := openTestState(t, t.TempDir(), 0)
	must(t, s.apply(put(t, s, 5, Message{"c", 1, "first"})))
	must(t, s.apply(put(t, s, 5, Message{"c", 1, "an index that has been applied"})))
	late := put(t, s, 6, Message{"c", 1, "sealed in term 1"})
	late.Term = 3
	if err, _ := s.Apply(late).(error); !errors.Is(err, errStale) {
		t.Errorf("got %v, want errStale", err)
	}
	if err := s.apply(&raft.Log{Index: 7, Term: 1, Data: late.Data[:20]}); !errors.Is(err, engine.ErrCorrupt) {
		t.Errorf("got %v, want ErrCorrupt", err)
	}
	if got := rowsOf(t, s); got[0].Text != "first" || s.applied.Load() != 5 {
		t.Errorf("got %v up to entry %d", got, s.applied.Load())
	}
}

// A node can become the leader before it has applied its predecessor's last entries.
func TestNewLeaderCatchesUpBeforeItSeals(t *testing.T) {
	old := openTestState(t, t.TempDir(), 0)
	n := &node{state: openTestState(t, t.TempDir(), -5*time.Hour)}
	conf := config(1)
	entries := raft.NewInmemStore()
	snapshots := raft.NewInmemSnapshotStore()
	addr, transport := raft.NewInmemTransport("")
	must(t, raft.BootstrapCluster(conf, entries, entries, snapshots, transport, raft.Configuration{Servers: []raft.Server{{ID: conf.LocalID, Address: addr}}}))
	must(t, entries.StoreLog(put(t, old, 2, Message{"c", 1, "old"})))

	held := heldState{n.state, make(chan struct{})}
	var err error
	n.raft, err = raft.NewRaft(conf, held, entries, entries, snapshots, transport)
	must(t, err)
	defer func() { must(t, n.raft.Shutdown().Error()) }()
	// Entry 3 begins the term. The next is the write's, or what it puts before itself.
	go func() {
		for n.raft.LastIndex() < 4 && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		close(held.release)
	}()
	<-n.raft.LeaderCh()
	must(t, n.write(func(in *engine.Table[Message]) error { return in.Put(t.Context(), Message{"c", 1, "new"}) }))
	if got := rowsOf(t, n.state); got[0].Text != "new" {
		t.Errorf("the acknowledged write lost to %v", got)
	}
}

// heldState applies nothing until it is released.
type heldState struct {
	*state
	release chan struct{}
}

func (h heldState) Apply(l *raft.Log) any {
	<-h.release
	return h.state.Apply(l)
}
