package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// simDisk is the state of the hook that sees each call of the file system.
type simDisk struct {
	// dice is apart from the steps' generator, so that a crash point does not change what
	// the history goes on to do.
	dice *rand.Rand
	// calls counts those of the file system, and trace sums them up.
	calls int
	trace uint64
	// recoveries counts the images that were opened and checked, and injected the errors.
	recoveries, injected int

	// Of the calls that failing picks, failFor fail after failIn more have passed.
	failing         func(crashfs.Op) bool
	failIn, failFor int
	calm, full      bool
	// wasFull is set if the database may have met a full disk.
	wasFull bool

	// image is taken after crashIn more changes, and the history goes on from it.
	crashIn int
	image   *simImage

	working   simWork
	intruding bool
}

// simImage is a disk as a crash left it, and what it may hold.
type simImage struct {
	fs      *crashfs.FS
	allowed simHistory
	how     string
	killed  bool
}

func (s *sim) mount(fs *crashfs.FS) {
	s.fs = fs
	s.wasFull = s.full
	if !s.background {
		fs.SetHook(s.hook)
	}
}

func (s *sim) hook(op crashfs.Op) error {
	if op.Kind.Mutates() {
		s.trace = s.trace*1099511628211 + uint64(op.Kind) + uint64(op.Offset)<<8 + uint64(op.Bytes)<<32
		if s.crashEvery > 0 && s.dice.IntN(s.crashEvery) == 0 {
			s.recoverImage(s.takeImage(s.fs, s.promise(false), op), 0)
		}
		s.crashIn--
		if s.crashIn == 0 {
			s.image = new(s.takeImage(s.fs, s.promise(false), op))
		}
	}
	// No lock is held while a table's file is being written.
	writing := (op.Kind == crashfs.Create || op.Kind == crashfs.Sync) && strings.HasSuffix(op.Name, ".sst")
	if writing && s.working != simNoWork && !s.intruding && s.oneIn(4) {
		s.intrude()
	}
	return s.inject(op)
}

func (s *sim) inject(op crashfs.Op) error {
	if s.calm {
		return nil
	}
	s.calls++
	switch {
	case s.calls == s.failAt:
	case s.failFor == 0 || !s.failing(op):
		return nil
	case s.failIn > 0:
		s.failIn--
		return nil
	default:
		s.failFor--
	}
	s.injected++
	s.logf("  fail %v", op)
	if op.Kind == crashfs.Write && op.Bytes > 0 && s.dice.IntN(2) == 0 {
		return crashfs.ShortWrite(s.dice.Int64N(op.Bytes))
	}
	return crashfs.ErrInjected
}

// quietly runs fn without injecting errors.
func (s *sim) quietly(fn func()) {
	calm := s.calm
	s.calm = true
	fn()
	s.calm = calm
}

// try makes a call, which may fail only for a reason that it was given while it ran.
func (s *sim) try(call func() error) error {
	before := s.injected
	err := call()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, crashfs.ErrInjected) && s.injected > before:
	case errors.Is(err, engine.ErrNoSpace) && s.full && !s.calm:
		s.injected++
	case errors.Is(err, context.Canceled) && s.intruding:
	case errors.Is(err, engine.ErrNoTable) && s.working == simCompacting && !s.intruding:
	default:
		s.must(err)
	}
	s.logf("  error: %v", err)
	return err
}

func (s *sim) tryRead(call func() error) {
	if err := s.try(call); errors.Is(err, engine.ErrNoSpace) {
		s.failf("a read needs free disk: %v", err)
	}
}

func (s *sim) scheduleFault() {
	if s.soundDisk {
		return
	}
	kind := simPick(s, crashfs.Sync, crashfs.Sync, crashfs.SyncDir, crashfs.Write, crashfs.Read, crashfs.Rename, crashfs.Remove)
	s.failing, s.failIn = func(op crashfs.Op) bool { return op.Kind == kind }, s.rand.IntN(4)
	s.failFor = simPick(s, 1, 1, 1, 2, 6)
	if s.oneIn(2) {
		s.failing, s.failIn = func(crashfs.Op) bool { return true }, s.rand.IntN(40)
	}
}

func (s *sim) resizeDisk() {
	capacity := int64(crashfs.Unlimited)
	if s.full = !s.full && s.oneIn(2); s.full {
		capacity = s.fs.Used() + simPick[int64](s, 0, 100, 1000, 10_000)
		s.injected++
		s.wasFull = true
	}
	s.fs.SetCreateCost(0)
	if s.full && s.dice.IntN(2) == 0 {
		s.fs.SetCreateCost(500)
	}
	s.logf("the disk is limited: %v", s.full)
	s.fs.SetCapacity(capacity)
}

func (s *sim) takeImage(fs *crashfs.FS, allowed simHistory, before any) simImage {
	if s.dice.IntN(3) == 0 {
		return simImage{fs.Kill(), allowed, fmt.Sprintf("kill before %v", before), true}
	}
	seed := s.dice.Uint64N(1<<32) * min(s.dice.Uint64N(4), 1)
	return simImage{fs.Crash(seed), allowed.promise(true), fmt.Sprintf("power loss %d before %v", seed, before), false}
}

// recoverImage opens an image, crashing that too, and checks what it holds.
func (s *sim) recoverImage(image simImage, depth int) {
	s.recoveries++
	if depth < 2 && !s.background && s.dice.IntN(4) == 0 {
		image.fs.SetHook(func(op crashfs.Op) error {
			if op.Kind.Mutates() && s.dice.IntN(12) == 0 {
				again := s.takeImage(image.fs, image.allowed, op)
				again.how = image.how + ", then " + again.how
				s.recoverImage(again, depth+1)
			}
			return nil
		})
	}
	db, err := s.open(image.fs, false)
	if err != nil {
		s.failf("%s: %v", image.how, err)
	}
	found := s.match(image.how, s.dump(db), image.allowed.candidates(), db.Store().Clock.Now().Clock)
	if image.killed && s.dice.IntN(2) == 0 && db.Sync(simCtx) == nil {
		// What the killed process left must now be durable.
		synced := simHistory{states: image.allowed.candidates()[found:][:1]}
		s.recoverImage(simImage{fs: image.fs.Crash(0), allowed: synced, how: image.how + ", then Sync and a power loss"}, 2)
	}
	s.must(db.Close())
	if !s.full && s.dice.IntN(16) == 0 {
		s.checkFiles(image.fs, false)
	}
}

// crashNow checks an image taken between two calls, wherever the background has got to.
func (s *sim) crashNow() { s.recoverImage(s.takeImage(s.fs, s.promise(false), "the next call"), 0) }

func (s *sim) scheduleCrash() { s.crashIn = 1 + s.rand.IntN(30) }

// crashIfDue gives up the running database for the image, if one has been taken.
func (s *sim) crashIfDue() {
	image := s.image
	if image == nil || s.ended {
		return
	}
	s.logf("go back to the %s", image.how)
	s.closeReaders()
	s.fs.SetHook(nil)
	_ = s.db.Close() // that process is dead, and its disk is no longer ours
	s.image = nil
	s.pages = nil
	s.simHistory = image.allowed
	s.mount(image.fs)
	if s.faults > 0 && s.oneIn(2) {
		s.scheduleFault()
	}
	s.recoveries++
	s.restart(image.allowed)
}
