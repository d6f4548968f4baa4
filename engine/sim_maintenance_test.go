package engine_test

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// This file has the operations that must change no answer, and the steps of the clock.

// stepClock moves the clock: mostly by seconds, sometimes back, and sometimes by days.
func (s *sim) stepClock() {
	step := simPick[int64](s, 1, 1, 1, 2, 2, 4, 10, -2, -20) * simSecond / 2
	if s.oneIn(12) {
		step = simPick[int64](s, 1, 11*24, 11*24, 400*24) * 3600 * simSecond
	} else if s.knowsTimestamps() && s.oneIn(6) {
		step += simPick[int64](s, -1, 1)
	}
	s.setClock(s.wall.Load() + step)
}

// setClock lets time pass or sets the clock back. It goes back by less than a minute, so the
// expiry clock only waits for it to catch up.
func (s *sim) setClock(wall int64) {
	wall = max(wall, s.now-50*simSecond)
	s.elapsed.Add(max(0, wall-s.wall.Load()))
	s.wall.Store(wall)
	s.now = max(s.now, wall)
	s.logf("clock %d, expiry clock %d", s.wall.Load()-simEpoch, s.now-simEpoch)
	if got := s.db.Store().Clock.Now().Clock; got != s.now {
		s.failf("the expiry clock is %d, want %d", got, s.now)
	}
}

// simWork is the kind of background work that other operations may interrupt.
type simWork uint8

const (
	simNoWork simWork = iota
	simFlushing
	simCompacting
)

// work makes a call of maintenance. Unless kind is simNoWork, the disk's hook may interrupt it.
func (s *sim) work(what string, kind simWork, call func(context.Context) error) error {
	s.logf("%s", what)
	if !s.background && !s.interleaving {
		s.working = kind
		defer func() {
			s.working = simNoWork
			if s.commitHidden {
				s.syncUntilDone()
			}
		}()
	}
	return s.try(func() error { return call(simCtx) })
}

// interleave runs an operation in the middle of a flush or compaction.
func (s *sim) interleave() {
	if len(s.state().Tables) == 0 || s.commitHidden {
		return
	}
	ops := []simOp{{10, (*sim).writeOne}, {3, (*sim).writeBatch}, {3, (*sim).alter}, {3, (*sim).readOne}, {2, (*sim).stepClock}}
	// On a full disk, a drop of a range would wait for the very compaction that it has interrupted.
	if !s.wasFull || s.working != simCompacting {
		ops = append(ops, simOp{2, (*sim).dropAnyRange}, simOp{2, (*sim).moveFromPeer})
	}
	if s.working == simCompacting {
		ops = append(ops, simOp{3, (*sim).flush})
	}
	s.logf("meanwhile:")
	s.interleaving = true
	s.do(ops)
	s.interleaving = false
}

// simNoWaitContext is a context that ends as soon as anyone would wait on it.
type simNoWaitContext struct {
	context.Context
	cancel func()
}

func (c simNoWaitContext) Done() <-chan struct{} {
	c.cancel()
	return c.Context.Done()
}

// writeContext keeps a write from waiting for the very flush that it has interrupted.
func (s *sim) writeContext() context.Context {
	if s.working != simFlushing {
		return simCtx
	}
	ctx, cancel := context.WithCancel(simCtx)
	return simNoWaitContext{Context: ctx, cancel: cancel}
}

func (s *sim) flush() {
	before := s.state()
	if s.work("flush", simFlushing, s.db.Flush) == nil && s.state() == before {
		s.acknowledge(engine.Synced)
	}
}

// flushAlone flushes with no interleaved operation.
func (s *sim) flushAlone() { _ = s.work("flush", simNoWork, s.db.Flush) }

// resetClock leaves out the case in which the clock goes back: which rows return then
// depends on what has been purged.
func (s *sim) resetClock() {
	if s.wall.Load() == s.now {
		_ = s.work("reset the clock", simNoWork, s.db.ResetClock)
	}
}

// glitchClock compacts while the wall clock is weeks ahead, and then corrects it. No row may be lost.
func (s *sim) glitchClock() {
	const glitch = 20 * 24 * 3600 * simSecond
	if !s.knowsTimestamps() || s.background || s.wall.Load() != s.now {
		return
	}
	s.logf("the clock is wrong for a moment")
	s.wall.Add(glitch)
	s.must(s.db.Compact(simCtx))
	s.wall.Add(-glitch)
	s.must(s.db.ResetClock(simCtx))
}

func (s *sim) sync() {
	if s.work("sync", simNoWork, s.db.Sync) == nil {
		s.acknowledge(engine.Synced)
	}
}

func (s *sim) rotate() { _ = s.work("rotate", simNoWork, s.db.Store().Pipeline.Rotate) }

func (s *sim) idle() { _ = s.work("idle", simNoWork, s.db.Store().Idle.EnterIdle) }

func (s *sim) compactStep() {
	_ = s.work("compaction step", simCompacting, func(ctx context.Context) error {
		_, err := s.db.Store().Compactor.Step(ctx)
		return err
	})
}

// compact flushes first, so that an interleaved operation is known to interrupt a compaction.
func (s *sim) compact(what string, call func(context.Context) error) {
	if s.work("flush", simNoWork, s.db.Flush) == nil {
		_ = s.work(what, simCompacting, call)
	}
}

func (s *sim) compactAll() {
	name := s.anyTable().Name
	s.compact("compact "+name, func(ctx context.Context) error { return s.db.Compact(ctx, name) })
}

func (s *sim) compactRoute() {
	t := s.anyTable()
	s.compact("compact a route of "+t.Name, simRoute(s.handle(nil, t.Name), t, s.drawKey(t, 0)).Compact)
}

// drainCompaction checks that compaction runs out of work.
func (s *sim) drainCompaction() {
	_ = s.work("drain compaction", simNoWork, func(ctx context.Context) error {
		bound := 50
		for _, t := range s.db.Stats().Tables {
			bound += 20*t.Files + int(t.Entries)
		}
		for range bound {
			if worked, err := s.db.Store().Compactor.Step(ctx); !worked || err != nil {
				return err
			}
		}
		s.failf("compaction has not ended in %d steps", bound)
		return nil
	})
}

// stop closes the database, and checks that it leaves no file open.
func (s *sim) stop() {
	s.closeReaders()
	if s.try(s.db.Close) == nil {
		s.acknowledge(engine.Synced)
	}
	if n := s.fs.OpenFiles(); n != 0 {
		s.failf("%d files are open after Close", n)
	}
}

// checkFiles checks that a closed database has no file that it does not use. Only
// after an error may it take an Open to remove them.
func (s *sim) checkFiles(fs *crashfs.FS, afterErrors bool) {
	fs = fs.Kill()
	names, err := fs.List(simDir)
	s.must(err)
	db, err := s.open(fs, !afterErrors)
	s.must(err)
	if afterErrors {
		s.must(db.Close())
		s.checkFiles(fs, false)
		return
	}
	v, err := db.Store().Current.Version()
	s.must(err)
	for f := range v.Files {
		names = slices.DeleteFunc(names, func(name string) bool { return name == filepath.Base(f.Path) })
	}
	for _, name := range names {
		_, table := sstable.ParseName(name)
		_, segment := wal.ParseName(name)
		if table || segment {
			s.failf("%s is left over", name)
		}
	}
	s.must(db.Close())
}

// reopen closes the database and opens it again.
func (s *sim) reopen() {
	s.logf("close and open")
	s.stop()
	if s.knowsTimestamps() {
		s.checkFiles(s.fs, false)
		s.openReadOnly()
	}
	allowed := s.afterCrash(false)
	before := s.now
	s.restart(allowed)
	if s.knowsTimestamps() && s.now != before {
		// The clock may have gone back, but nothing that had expired has returned.
		s.findState("after the clock went back", s.dump(s.db), allowed.states, before)
	}
}

// openReadOnly reads the database as another process would, while the writer has it open.
func (s *sim) openReadOnly() {
	s.logf("open read-only")
	s.tryRead(func() error {
		db, err := s.open(s.fs, true)
		if err == nil {
			s.withoutFaults(func() {
				allowed := s.afterCrash(false)
				s.findState("read-only", s.dump(db), allowed.candidates(), db.Store().Clock.Now().Clock)
				s.must(db.Close())
			})
		}
		return err
	})
}
