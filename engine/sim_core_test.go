package engine_test

// The simulator runs a random history against the engine and against package model.
// To add an operation, write a method of sim and list it in sim.ops. One that changes
// the database goes through sim.change, and crashes and faults then cover it too.

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/sstable"
)

var simLogLines = flag.Int("sim.log", 40, "how many steps of a failed history to show")

const (
	simDir    = "db"
	simSecond = int64(1e6)
	simEpoch  = 1_800_000_000 * simSecond
)

var simCtx = context.Background()

// simShape is the kind of data in a history.
type simShape uint8

const (
	simMixed     simShape = iota // a few rows in each of a few partitions
	simQueue                     // stretches of dead rows at the ends of a partition
	simScattered                 // hundreds of rows of one partition, out of order
	simSpread                    // hundreds of small partitions
)

// simPlan is what a history is to include.
type simPlan struct {
	shape      simShape
	background bool // real goroutines do the background work, so it does not replay exactly
	// crashEvery is the mean number of changes to the disk between two images that are
	// recovered, or zero.
	crashEvery int
	faults     int  // how common I/O errors, full disks and restarts are: 0, or from 1 to about 5
	soundDisk  bool // the faults are only full disks
	failAt     int  // the one call of the file system to fail, counting from 1
}

// exact reports whether the model knows each commit's timestamp. A commit that is lost
// or refused may use one up.
func (p simPlan) exact() bool { return p.crashEvery == 0 && p.faults == 0 && p.failAt == 0 }

type sim struct {
	simPlan
	seed  uint64
	rand  *rand.Rand // for the current step
	tune  func(*store.Config)
	modes []engine.Durability
	log   []func() string

	db   *engine.DB
	fs   *crashfs.FS
	wall atomic.Int64
	now  int64 // the expiry clock
	// elapsed is the monotonic clock, in microseconds.
	elapsed atomic.Int64

	simHistory
	simDisk
	simReaders
	simMoves
	// stamps are timestamps worth a tie. The model does not rank a caller's timestamp
	// against those in shared, each of which is that of several writes.
	stamps []int64
	shared map[int64]bool
	// hidden is set while the last commit waits for a flush to become visible.
	hidden bool
	// ended is set when a recovery has left more than one state possible.
	ended bool

	backedUp *engine.DB // the opening that last made a backup
}

type simOp struct {
	weight int
	run    func(*sim)
}

// featureOps are the operations that a feature's own file adds, in its init function.
var featureOps []simOp

func (s *sim) ops() []simOp {
	ops := []simOp{
		{60, (*sim).writeOne}, {14, (*sim).writeBatch}, {8, (*sim).update}, {6, (*sim).contend}, {5, (*sim).alter},
		{40, (*sim).readOne}, {3, (*sim).readAll}, {4, (*sim).takeSnapshot}, {6, (*sim).readSnapshot},
		{3, (*sim).openCursor}, {6, (*sim).advanceCursor}, {12, (*sim).turnPage},
		{8, (*sim).stepClock}, {10, (*sim).flush}, {10, (*sim).compactStep}, {2, (*sim).compactAll},
		{2, (*sim).compactRoute}, {2, (*sim).rotate}, {2, (*sim).idle}, {2, (*sim).comeToRest},
		{2, (*sim).sync}, {2, (*sim).reopen}, {2, (*sim).openReadOnly}, {1, (*sim).crashNow}, {1, (*sim).resetClock},
		{1, (*sim).glitchClock},
	}
	ops = append(ops, featureOps...)
	switch s.shape {
	case simQueue:
		ops = append(ops, simOp{20, (*sim).writeMany}, simOp{50, (*sim).peek})
	case simScattered, simSpread:
		ops = append(ops, simOp{5, (*sim).writeMany})
	}
	if s.crashEvery > 0 {
		ops = append(ops, simOp{6 + 4*s.faults, (*sim).scheduleCrash})
	}
	n := s.faults
	return append(ops, simOp{12 * n, (*sim).scheduleFault}, simOp{5 * n, (*sim).resizeDisk}, simOp{2 * n, (*sim).reopen}, simOp{3 * n, (*sim).sync})
}

func (s *sim) do(ops []simOp) {
	total := 0
	for _, op := range ops {
		total += op.weight
	}
	n := s.rand.IntN(total)
	for _, op := range ops {
		if n -= op.weight; n < 0 {
			op.run(s)
			return
		}
	}
}

// simFailure is the panic that ends a history.
type simFailure string

func (s *sim) failf(format string, args ...any) { panic(simFailure(fmt.Sprintf(format, args...))) }

func (s *sim) logf(format string, args ...any) {
	s.log = append(s.log, func() string { return fmt.Sprintf(format, args...) })
}

func (s *sim) must(err error) {
	if err != nil {
		s.failf("unexpected error: %v", err)
	}
}

func (s *sim) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

func simPick[T any](s *sim, from ...T) T { return from[s.rand.IntN(len(from))] }

// simSteps returns the steps of a history that depends on its seed alone.
func simSteps(seed uint64, n int) []uint64 {
	steps := make([]uint64, n)
	for i := range steps {
		steps[i] = seed<<16 + uint64(i)
	}
	return steps
}

// simRun runs a history. Each step is the seed of one operation.
func simRun(plan simPlan, seed uint64, steps []uint64) (s *sim, err error) {
	s = &sim{simPlan: plan, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), shared: map[int64]bool{}}
	defer func() {
		if r := recover(); r != nil {
			err = s.report(r)
		}
	}()
	s.begin()
	ops := s.ops()
	for i, step := range steps {
		s.rand = rand.New(rand.NewPCG(seed, step+1))
		if len(s.state().Tables) == 0 {
			s.createTable()
		} else if i == 1 && s.shape != simMixed {
			s.writeMany()
		} else {
			s.do(ops)
		}
		s.crashIfDue()
		if s.ended {
			break
		}
	}
	s.finish()
	return s, nil
}

func (s *sim) report(cause any) error {
	var b strings.Builder
	for i := max(0, len(s.log)-*simLogLines); i < len(s.log); i++ {
		fmt.Fprintf(&b, "%4d %s\n", i, s.log[i]())
	}
	if _, ours := cause.(simFailure); !ours {
		cause = fmt.Sprintf("panic: %v\n%s", cause, debug.Stack())
	}
	return fmt.Errorf("seed %d, %+v:\n%sFAILED: %v", s.seed, s.simPlan, &b, cause)
}

func (s *sim) begin() {
	files := sstable.Options{
		BlockSize: simPick(s, 64, 128, 256, 4096), FileSize: simPick[int64](s, 256, 1024, 4096, 1<<20),
		FilterKeys: simPick(s, 16, 64, 1024), Codec: simPick(s, sstable.S2, sstable.S2, sstable.Uncompressed, sstable.Zstd),
	}
	memtable := simPick[int64](s, 1<<10, 4<<10, 16<<10, 1<<20)
	base := simPick[int64](s, 512, 4096)
	open := simPick(s, 1, 3, 128)
	if s.shape != simMixed {
		files.FileSize = 4 * files.FileSize
		files.FilterKeys = 4 * files.FilterKeys
		memtable = 64 * memtable
	}
	s.tune = func(c *store.Config) {
		c.Files = files
		c.MemtableSize = memtable
		c.OpenFiles = open
		c.Policy.FileSize = files.FileSize
		c.Policy.LevelBase = base
		c.Manual = !s.background
		c.IdleAfter = time.Millisecond
	}
	s.modes = simPick(s, []engine.Durability{engine.Synced}, []engine.Durability{engine.Synced, engine.Written, engine.Buffered},
		[]engine.Durability{engine.Synced, engine.Written, engine.Written, engine.Buffered, engine.Buffered, engine.Buffered})
	s.logf("files %+v, memtable %d, level base %d, open files %d", files, memtable, base, open)
	s.now = cmp.Or(s.now, simEpoch)
	s.states = []*simState{{DB: model.DB{}}}
	s.wall.Store(s.now)
	s.dice = rand.New(rand.NewPCG(s.seed, 1<<63))
	s.mount(crashfs.New())
	s.start()
}

func (s *sim) open(fs *crashfs.FS, readOnly bool) (*engine.DB, error) {
	return engine.OpenWith(simDir, &engine.Options{Memory: 4 << 20, ReadOnly: readOnly}, func(c *store.Config) {
		c.Env = s.envOf(fs)
		s.tune(c)
	})
}

// start opens the database, however many tries the injected errors take.
func (s *sim) start() {
	for {
		var err error
		if s.try(func() error { s.db, err = s.open(s.fs, false); return err }) == nil {
			return
		}
		if errors.Is(err, engine.ErrNoSpace) {
			s.failf("Open needs free disk: %v", err)
		}
	}
}

// finish checks that the database, once left in peace, is right, works and leaks nothing.
func (s *sim) finish() {
	s.calm, s.crashIn = true, 0
	s.fs.SetCapacity(crashfs.Unlimited)
	if !s.ended {
		s.readAll()
		s.createTable()
		s.writeOne()
		s.comeToRest()
		s.readAll()
	}
	s.dismissPeer()
	s.stop()
	s.checkFiles(s.fs, s.injected > 0)
}
