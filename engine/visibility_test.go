package engine_test

import (
	"errors"
	"path"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// holdSyncs makes each sync of the log wait for a value, which is its result, until the
// channel is closed.
func (r *rig) holdSyncs() chan error {
	results := make(chan error)
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Sync && path.Ext(op.Name) == ".log" {
			return <-results
		}
		return nil
	})
	return results
}

// start begins a write, and returns once that waits or is done.
func start(write func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- write() }()
	synctest.Wait()
	return done
}

func TestSyncedCommitIsInvisibleUntilDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.fill(r.a, "q", 1)
		syncs := r.holdSyncs()
		release := sync.OnceFunc(func() { close(syncs) })
		defer release()
		put := start(func() error { return r.a.Put(ctx, item{P: "p", C: 1, V: 1}) })
		deleted := start(func() error { return r.a.Partition("q").DeleteAll(ctx) })
		behind := start(func() error { return r.b.Put(ctx, item{P: "p"}, engine.Buffered) })
		r.holds(r.a, "q0=0")
		r.holds(r.b, "")
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error { r.holds(r.a.In(tx), "q0=0"); return nil }, engine.Buffered))
		snapshot := try(r.db.Snapshot()).in(r)
		defer snapshot.Close()

		syncs <- nil
		r.ok(<-put)
		r.holds(r.a, "p1=1 q0=0")
		release()
		r.ok(errors.Join(<-deleted, <-behind))
		r.holds(r.a, "p1=1")
		r.holds(r.b, "p0=0")
		r.flush()
		r.holds(r.a.In(snapshot), "q0=0")
	})
}

func TestCommitWhoseSyncFailsIsInvisibleUntilDurable(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.fs.SetHook(crashfs.FailOnce(1, crashfs.Sync))
	r.is(r.a.Put(ctx, item{P: "p", C: 2, V: 2}), engine.ErrOutcomeUnknown)
	r.rotate()
	r.holds(r.a, "p1=1")
	r.ok(r.db.Sync(ctx))
	r.holds(r.a, "p1=1 p2=2")
	r.crash()
	r.holds(r.a, "p1=1 p2=2")
}

func TestReadOnlyOpenShowsOnlyWhatIsDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.put(r.a, "p", 1, 1)
		syncs := r.holdSyncs()
		defer close(syncs)
		start(func() error { return r.a.Put(ctx, item{P: "p", C: 2, V: 2}) })
		r.visit(r.fs, func(reader *rig) {
			seen := formatItems(try(reader.a.Scan().All(ctx)).in(r))
			r.visit(r.fs.Crash(0), func(survivor *rig) { survivor.holds(survivor.a, seen) })
		}, readOnly)
	})
}

func TestWritersOfOneRowShareASync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writers = 20
		r := newRig(t)
		sessions := try(engine.OpenTable[session](r.db, "sessions", nil)).in(t)
		add := func() error { return errOf(sessions.Row("t", 1).Add(ctx, "hits", 1)) }
		r.ok(add())
		syncs := r.holdSyncs()
		before := r.fs.Count(crashfs.Sync)
		var all []chan error
		for range writers {
			all = append(all, start(add))
		}
		close(syncs)
		for _, done := range all {
			r.ok(<-done)
		}
		same(r, try(sessions.Get(ctx, "t", 1)).in(r).Hits, writers+1)
		atMost(r, "syncs", r.fs.Count(crashfs.Sync)-before, 2)
	})
}
