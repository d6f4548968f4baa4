package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// holdSyncs makes each sync wait for its result on the channel.
func holdSyncs(fs *crashfs.FS) chan<- error {
	results := make(chan error)
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Sync {
			return <-results
		}
		return nil
	})
	return results
}

// startCommits starts n synced commits, and returns once all are waiting.
func startCommits(w *Writer, n int, outcomes chan<- error) {
	for range n {
		go func() {
			p, err := w.Append(nil, []byte("record"))
			outcomes <- errors.Join(err, w.Wait(p, Synced))
		}()
	}
	synctest.Wait()
}

func TestWaitersShareOneSync(t *testing.T) {
	for _, second := range []error{nil, crashfs.ErrInjected} {
		synctest.Test(t, func(t *testing.T) {
			const followers = 63
			m := newModel(t, 0)
			before := m.fs.Count(crashfs.Sync)
			results := holdSyncs(m.fs)
			outcomes := make(chan error, 1+followers)
			startCommits(m.w, 1, outcomes)
			startCommits(m.w, followers, outcomes)
			ok(t, m.put(1, Written)) // a sync in flight does not hold up a write
			results <- nil
			synctest.Wait()
			if len(outcomes) != 1 {
				t.Fatalf("the first sync released %d commits, want 1", len(outcomes))
			}
			ok(t, <-outcomes)
			results <- second
			for range followers {
				wantError(t, <-outcomes, second)
			}
			if n := m.fs.Count(crashfs.Sync) - before; n != 2 {
				t.Errorf("%d syncs, want 2", n)
			}
		})
	}
}

func TestRetireDuringAFailingSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t, 0)
		ok(t, m.put(1, Written), m.w.Rotate())
		results := holdSyncs(m.fs)
		outcomes := make(chan error, 2)
		startCommits(m.w, 1, outcomes)
		go func() { outcomes <- m.w.Retire(2) }()
		synctest.Wait()
		results <- crashfs.ErrInjected
		results <- nil
		ok(t, <-outcomes, <-outcomes, m.w.Err())
		if got, err := readAll(m.fs.Crash(0), 2); err != nil || len(got) != 1 {
			t.Errorf("%d records, %v", len(got), err)
		}
	})
}

// race runs writers of numbered records, in every mode, concurrently with rotations and marks.
type race struct {
	*model
	order           sync.Mutex // guards next
	next            uint64
	written, synced atomic.Uint64 // records promised
}

func (r *race) write(random *rand.Rand) error {
	switch random.IntN(60) {
	case 0:
		return r.w.Rotate()
	case 1:
		return r.w.Mark()
	}
	r.order.Lock()
	p, err := r.w.Append(le.AppendUint64(nil, r.next), zeros[:random.IntN(300)])
	if err == nil {
		r.next++
	}
	count := r.next
	r.order.Unlock()
	d := Durability(random.IntN(3))
	if err == nil {
		err = r.w.Wait(p, d)
	}
	// Any count that was promised is a lower bound, so the last store may win.
	if err == nil && d != Buffered {
		r.written.Store(count)
	}
	if err == nil && d == Synced {
		r.synced.Store(count)
	}
	return err
}

func (r *race) check(fs *crashfs.FS, minRecords uint64) {
	r.t.Helper()
	got, err := readAll(fs, 1)
	if err != nil || uint64(len(got)) < minRecords {
		r.t.Errorf("%d records, %v; want at least %d", len(got), err, minRecords)
	}
	for i, record := range got {
		if n := le.Uint64(record); n != uint64(i) {
			r.t.Errorf("record %d is number %d", i, n)
			return
		}
	}
}

func TestWritersRaceWithReplayCrashAndClose(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := &race{model: newModel(t, 0)}
			r.fs.SetHook(func(crashfs.Op) error { runtime.Gosched(); return nil })
			var group sync.WaitGroup
			var steps atomic.Int64
			for writer := range uint64(32) {
				group.Go(func() {
					random := rand.New(rand.NewPCG(seed, writer))
					var err error
					for err == nil {
						switch steps.Add(1) % 1000 {
						case 150, 350, 550, 750:
							r.check(r.fs, r.written.Load())
							minRecords := r.synced.Load()
							r.check(r.fs.Crash(seed), minRecords)
						case 0:
							err = r.w.Close()
						default:
							err = r.write(random)
						}
					}
					if !errors.Is(err, errs.ErrClosed) {
						t.Error(err)
					}
				})
			}
			group.Wait()
			r.check(r.fs.Crash(0), r.next)
			if n := r.fs.OpenFiles(); n != 0 {
				t.Errorf("%d files are open", n)
			}
		})
	}
}

// The Writer moves on before one call of Replay, each in turn, so that Replay
// finds proof of a sync past a frame that was not there when it looked.
func TestReplayWhileTheWriterAppends(t *testing.T) {
	for n, overtaken := 1, true; overtaken; n++ {
		m := newModel(t, 8)
		ok(t, m.put(10, Written), m.w.Rotate())
		due := crashfs.FailOnce(n)
		overtaken = false
		m.fs.SetHook(func(op crashfs.Op) error {
			if due(op) != nil {
				overtaken = true
				ok(t, m.put(minStep, Synced), m.w.Rotate(), m.put(10, Synced), m.mark())
			}
			return nil
		})
		m.check(m.fs, 1, fmt.Sprint("seed 8, overtaken at call ", n))
	}
}
