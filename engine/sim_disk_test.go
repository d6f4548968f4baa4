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

// This file injects crashes, I/O errors and full disks, through a hook on the file system.

// simDisk is the state of the hook that sees each call of the file system.
type simDisk struct {
	// diskRand is separate from the generator of the current step, so that checking a crash
	// does not change what the history goes on to do.
	diskRand *rand.Rand

	calls      int    // calls of the file system that could have been failed
	trace      uint64 // a hash of every change to the disk, which TestSimReplay compares
	recoveries int    // crash images that were opened and checked
	injected   int    // errors and full disks

	// The scheduled fault: of the calls that failing selects, failIn pass and then failFor fail.
	failing         func(crashfs.Op) bool
	failIn, failFor int

	faultsOff bool // no error is injected for now
	full      bool // the disk's capacity is limited
	wasFull   bool // the open database may have met a full disk

	// The scheduled crash: image is taken after crashIn more changes to the disk. Once the
	// current step ends, the history goes on from it.
	crashIn int
	image   *simImage

	working      simWork // the flush or compaction under way, if an operation may interrupt it
	interleaving bool    // such an operation is running
}

// simImage is a crash image: a copy of the disk as a crash left it.
type simImage struct {
	fs      *crashfs.FS
	allowed simHistory // the states that it may recover to
	how     string     // the crash, for messages
	killed  bool       // the process was killed, and unsynced data is still there
}

// mount makes fs the disk of the history.
func (s *sim) mount(fs *crashfs.FS) {
	s.fs = fs
	s.wasFull = s.full
	if !s.background {
		fs.SetHook(s.hook)
	}
}

// hook runs before each call of the file system. If it returns an error, the call fails.
func (s *sim) hook(op crashfs.Op) (err error) {
	if op.Kind.Mutates() && op.Kind != crashfs.Remove && strings.HasSuffix(op.Name, ".sst") {
		s.scheduler.Switch()
	}
	s.scheduler.Atomically(func() { err = s.beforeCall(op) })
	return err
}

// beforeCall may crash, interleave or fail.
func (s *sim) beforeCall(op crashfs.Op) error {
	if op.Kind.Mutates() {
		s.trace = s.trace*1099511628211 + uint64(op.Kind) + uint64(op.Offset)<<8 + uint64(op.Bytes)<<32
		if s.crashEvery > 0 && s.diskRand.IntN(s.crashEvery) == 0 {
			s.recoverImage(s.takeImage(s.fs, s.afterCrash(false), op), 0)
		}
		s.crashIn--
		if s.crashIn == 0 {
			s.image = new(s.takeImage(s.fs, s.afterCrash(false), op))
		}
	}
	// A flush or compaction holds no mutex while it writes an SSTable, so another operation can run here.
	writing := (op.Kind == crashfs.Create || op.Kind == crashfs.Sync) && strings.HasSuffix(op.Name, ".sst")
	if writing && s.working != simNoWork && !s.interleaving && s.oneIn(4) {
		s.interleave()
	}
	return s.inject(op)
}

// inject returns an error if the plan or the scheduled fault says that this call fails.
func (s *sim) inject(op crashfs.Op) error {
	if s.faultsOff {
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
	if op.Kind == crashfs.Write && op.Bytes > 0 && s.diskRand.IntN(2) == 0 {
		return crashfs.ShortWrite(s.diskRand.Int64N(op.Bytes))
	}
	return crashfs.ErrInjected
}

// withoutFaults runs fn without injecting errors.
func (s *sim) withoutFaults(fn func()) {
	faultsOff := s.faultsOff
	s.faultsOff = true
	fn()
	s.faultsOff = faultsOff
}

// try makes a call of the API and returns its error. The history fails unless the simulator
// caused that error, by a fault or by an interleaved operation.
func (s *sim) try(call func() error) error {
	before := s.injected
	err := call()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, crashfs.ErrInjected) && s.injected > before:
	case errors.Is(err, engine.ErrNoSpace) && s.full && !s.faultsOff:
		s.injected++
	case errors.Is(err, context.Canceled) && s.interleaving:
		// It would have waited for the flush that it interrupted. See writeContext.
	case errors.Is(err, engine.ErrNoTable) && s.working == simCompacting && !s.interleaving:
		// An interleaved operation dropped the table.
	default:
		s.must(err)
	}
	s.logf("  error: %v", err)
	return err
}

// tryRead is try for a read, which must work on a full disk.
func (s *sim) tryRead(call func() error) {
	if err := s.try(call); errors.Is(err, engine.ErrNoSpace) {
		s.failf("a read needs free disk: %v", err)
	}
}

// scheduleFault makes a few coming calls of the file system fail, of one kind or of any.
func (s *sim) scheduleFault() {
	if s.noIOErrors {
		return
	}
	kind := simPick(s, crashfs.Sync, crashfs.Sync, crashfs.SyncDir, crashfs.Write, crashfs.Read, crashfs.Rename, crashfs.Remove)
	s.failing = func(op crashfs.Op) bool { return op.Kind == kind }
	s.failIn = s.rand.IntN(4)
	s.failFor = simPick(s, 1, 1, 1, 2, 6)
	if s.oneIn(2) {
		s.failing = func(crashfs.Op) bool { return true }
		s.failIn = s.rand.IntN(40)
	}
}

// resizeDisk frees a full disk, or may leave a free one with little or no room.
func (s *sim) resizeDisk() {
	capacity := int64(crashfs.Unlimited)
	s.full = !s.full && s.oneIn(2)
	if s.full {
		capacity = s.fs.Used() + simPick[int64](s, 0, 100, 1000, 10_000)
		s.injected++
		s.wasFull = true
	}
	s.fs.SetCreateCost(0)
	if s.full && s.diskRand.IntN(2) == 0 {
		s.fs.SetCreateCost(500)
	}
	s.logf("the disk is limited: %v", s.full)
	s.fs.SetCapacity(capacity)
}

// takeImage copies fs as a kill or a power loss would leave it. before names the next call.
func (s *sim) takeImage(fs *crashfs.FS, allowed simHistory, before any) simImage {
	if s.diskRand.IntN(3) == 0 {
		return simImage{fs: fs.Kill(), allowed: allowed, how: fmt.Sprintf("kill before %v", before), killed: true}
	}
	// One time in four the seed is zero, which loses all that is not synced.
	seed := s.diskRand.Uint64N(1<<32) * min(s.diskRand.Uint64N(4), 1)
	return simImage{fs: fs.Crash(seed), allowed: allowed.afterCrash(true), how: fmt.Sprintf("power loss %d before %v", seed, before)}
}

// recoverImage opens an image, and checks that it holds an allowed state. It may crash the
// recovery too; depth counts the recoveries that have crashed so far.
func (s *sim) recoverImage(image simImage, depth int) {
	s.recoveries++
	if depth < 2 && !s.background && s.diskRand.IntN(4) == 0 {
		image.fs.SetHook(func(op crashfs.Op) error {
			if op.Kind.Mutates() && s.diskRand.IntN(12) == 0 {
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
	found := s.findState(image.how, s.dump(db), image.allowed.candidates(), db.Store().Clock.Now().Clock)
	if image.killed && s.diskRand.IntN(2) == 0 && db.Sync(simCtx) == nil {
		// What the killed process left must now be durable.
		synced := simHistory{states: image.allowed.candidates()[found:][:1]}
		s.recoverImage(simImage{fs: image.fs.Crash(0), allowed: synced, how: image.how + ", then Sync and a power loss"}, 2)
	}
	s.must(db.Close())
	if !s.full && s.diskRand.IntN(16) == 0 {
		s.checkFiles(image.fs, false)
	}
}

// crashNow checks an image taken between two calls, wherever the background has got to.
func (s *sim) crashNow() { s.recoverImage(s.takeImage(s.fs, s.afterCrash(false), "the next call"), 0) }

func (s *sim) scheduleCrash() { s.crashIn = 1 + s.rand.IntN(30) }

// crashIfDue abandons the running database and restarts from the scheduled image, if that
// has been taken.
func (s *sim) crashIfDue() {
	image := s.image
	if image == nil || s.ambiguous {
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
