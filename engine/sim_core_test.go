package engine_test

// The simulator is a deterministic, model-based test. It runs a random history of operations
// against the engine and against package model, and requires the same answers from both. The
// model keeps every write and never flushes or compacts, so it is easy to see that it is right.
//
// A history is a plan (simPlan), a seed and a list of steps. The seed chooses the sizes of
// blocks, files and memtables, mostly so small that a few rows reach every level. Each step seeds
// a generator of its own, which draws one operation from sim.ops and then its arguments. So
// TestModel can shrink a failure by removing steps, without reseeding those that remain.
//
// The engine runs on a disk in memory (crashfs) and on a simulated clock. Unless the plan
// asks for background goroutines, flushes and compactions are operations like any other, and
// a seed decides every write to the disk. To keep old seeds replaying, do not reorder random
// draws or the list of operations.
//
// sim.hook sees each call of the file system before it happens, and may do three things:
//
//   - Crash. It copies the disk as a kill or a power loss would leave it, recovers the copy,
//     and compares that with the model. Now and then the history goes on from such a copy.
//   - Interleave. In the middle of a flush or compaction it runs another operation, which
//     stands in for a second goroutine.
//   - Fail. It returns an I/O error. A call of the API may fail only if a fault was injected.
//
// Work that is parallel in production, such as the parts of a flush or two commits, runs as coroutines of
// a seeded scheduler. That switches among them at their writes to SSTables, and between their rows.
//
// A crash may lose commits that were not synced, so there is more than one right answer.
// simHistory keeps the model's state after each commit since the last sync, and a recovered
// database must equal one of them: a prefix of whole commits, with all that were durable.
//
// Read simRun below, then sim.commit, sim.change and sim.hook. The files, each sim_*_test.go:
//
//	seeds                       the tests that run histories (and TestModel, in model_random_test.go)
//	history, disk               the states that a crash may leave; crashes and faults
//	data                        random schemas, keys and values, in the model and in the engine
//	write, transaction, schema  operations that change the database
//	read, maintenance           reads; flushes, compactions, restarts and the clock
//	backup, edit, parallel, range, salvage, sealed   the operations of one feature each
//	follow                      renames, and a read-only database that catches up
//	large_values                when values are stored apart; ties between them
//
// To add an operation, write a method of sim and list it in sim.ops. If it changes the
// database, make the call through sim.change, so that crashes and faults cover it too.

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
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/internal/testing/scheduler"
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
	simQueue                     // long ranges of deleted rows at the ends of a partition
	simScattered                 // hundreds of rows of one partition, out of order
	simSpread                    // hundreds of small partitions
)

// simPlan says what a history includes. The zero value has mixed data, and no crashes or faults.
type simPlan struct {
	shape simShape
	// background lets real goroutines flush and compact, so the history does not replay exactly.
	background bool
	// crashEvery is the mean number of changes to the disk between two crash images that are
	// recovered and checked. Zero means none.
	crashEvery int
	// faults scales how often I/O errors, full disks and restarts occur: 0, or from 1 to about 5.
	faults int
	// noIOErrors leaves out the I/O errors, and keeps the full disks.
	noIOErrors bool
	// failAt is the one call of the file system to fail, counting from 1.
	failAt int
}

// knowsTimestamps reports whether the model knows each commit's timestamp. It does not if
// there are crashes or faults, since a commit that is lost or refused may use a timestamp up.
func (p simPlan) knowsTimestamps() bool { return p.crashEvery == 0 && p.faults == 0 && p.failAt == 0 }

// sim is one running history. One goroutine drives it; the clocks are atomic because the
// engine's background goroutines read them. Times are in microseconds.
type sim struct {
	simPlan
	seed      uint64
	rand      *rand.Rand // the generator of the current step
	configure func(*store.Config)
	modes     []engine.Durability // the durabilities from which each write draws its own
	log       []func() string     // lines that are formatted only if the history fails

	db      *engine.DB
	fs      *crashfs.FS
	wall    atomic.Int64 // the wall clock, which can go back
	elapsed atomic.Int64 // the monotonic clock
	now     int64        // the expiry clock, which waits while the wall clock is behind it

	simHistory
	simDisk
	simReaders
	simMoves
	simParallel
	scheduler *scheduler.Seeded
	// separatesValues is set if some values are large enough to be stored apart.
	separatesValues bool
	// valueFileSteps counts the steps after which some file was kept only for its large values.
	valueFileSteps int

	// timestamps lists those used so far. New user timestamps are drawn near them, to cause ties.
	timestamps []int64
	// sharedTimestamps holds the timestamps that several writes have. The model cannot rank a user
	// timestamp against one of these, so none is drawn.
	sharedTimestamps map[int64]bool
	// commitHidden is set while the last commit waits for a flush to become visible.
	commitHidden bool
	// ambiguous is set when a recovered database matches several states of the model. The history
	// then stops, because later answers could differ between those states.
	ambiguous bool
	// backedUp is the DB that made the last backup. It differs from db after a restart.
	backedUp *engine.DB
}

// simOp is an operation, which is drawn with a chance in proportion to its weight.
type simOp struct {
	weight int
	run    func(*sim)
}

// ops returns the operations that the plan allows.
func (s *sim) ops() []simOp {
	ops := []simOp{
		// Writes.
		{60, (*sim).writeOne}, {14, (*sim).writeBatch}, {8, (*sim).update}, {6, (*sim).contend}, {5, (*sim).alter},
		// Reads.
		{40, (*sim).readOne}, {3, (*sim).readAll}, {4, (*sim).takeSnapshot}, {6, (*sim).readSnapshot},
		{3, (*sim).openCursor}, {6, (*sim).advanceCursor}, {12, (*sim).nextPage},
		// The clock, maintenance and restarts.
		{8, (*sim).stepClock}, {10, (*sim).flush}, {10, (*sim).compactStep}, {2, (*sim).compactAll},
		{2, (*sim).compactRoute}, {2, (*sim).rotate}, {2, (*sim).idle}, {2, (*sim).drainCompaction},
		{2, (*sim).sync}, {2, (*sim).reopen}, {2, (*sim).openReadOnly}, {1, (*sim).crashNow}, {1, (*sim).resetClock},
		{1, (*sim).glitchClock},
		// Features with a file of their own.
		{2, (*sim).backUp}, {2, (*sim).openAmidChanges},
		{8, (*sim).editCells},
		{4, (*sim).moveToPeer}, {4, (*sim).moveFromPeer}, {1, (*sim).dropAnyRange},
		{1, (*sim).verifyAndSalvage},
		{5, (*sim).commitSealed},
		{6, (*sim).overlapCommits}, {3, (*sim).bulkLoad},
		{2, (*sim).rename},
		{2, (*sim).follow},
	}
	switch s.shape {
	case simQueue:
		ops = append(ops, simOp{20, (*sim).writeMany}, simOp{50, (*sim).peek})
	case simScattered, simSpread:
		ops = append(ops, simOp{5, (*sim).writeMany})
	}
	if s.separatesValues && !s.keepsGraceAtZero() {
		ops = append(ops, simOp{6, (*sim).writeTie})
	}
	if s.crashEvery > 0 {
		ops = append(ops, simOp{6 + 4*s.faults, (*sim).scheduleCrash})
	}
	return append(ops,
		simOp{12 * s.faults, (*sim).scheduleFault},
		simOp{5 * s.faults, (*sim).resizeDisk},
		simOp{2 * s.faults, (*sim).reopen},
		simOp{3 * s.faults, (*sim).sync},
	)
}

// do draws one of ops, and runs it.
func (s *sim) do(ops []simOp) {
	total := 0
	for _, op := range ops {
		total += op.weight
	}
	n := s.rand.IntN(total)
	for _, op := range ops {
		n -= op.weight
		if n < 0 {
			op.run(s)
			return
		}
	}
}

// keepsGraceAtZero reports whether the history avoids all that would start a table's grace
// period: user timestamps, sealed batches and imports. One history in three does.
func (s *sim) keepsGraceAtZero() bool { return s.seed%3 == 0 }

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

// simRun runs a history. Each step is the seed of one operation. If the engine and the model
// disagree, the error has the end of the log.
func simRun(plan simPlan, seed uint64, steps []uint64) (s *sim, err error) {
	s = &sim{simPlan: plan, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), sharedTimestamps: map[int64]bool{}}
	defer func() {
		if r := recover(); r != nil {
			err = s.report(r)
		}
	}()
	s.begin()
	ops := s.ops()
	for i, step := range steps {
		s.rand = rand.New(rand.NewPCG(seed, step+1))
		switch {
		case len(s.state().Tables) == 0:
			s.createTable()
		case i == 1 && s.shape != simMixed:
			s.writeMany()
		default:
			s.do(ops)
		}
		s.crashIfDue()
		s.countValueFiles()
		if s.ambiguous {
			break
		}
	}
	s.finish()
	return s, nil
}

// report turns the panic that ended a history into an error.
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

// begin draws the configuration, and opens an empty database.
func (s *sim) begin() {
	files := sstable.Options{
		BlockSize:  simPick(s, 64, 128, 256, 4096),
		FileSize:   simPick[int64](s, 256, 1024, 4096, 1<<20),
		FilterKeys: simPick(s, 16, 64, 1024),
		Codec:      simPick(s, sstable.S2, sstable.S2, sstable.Uncompressed, sstable.Zstd),
	}
	memtable := simPick[int64](s, 1<<10, 4<<10, 16<<10, 1<<20)
	base := simPick[int64](s, 512, 4096)
	open := simPick(s, 1, 3, 128)
	if s.shape != simMixed {
		files.FileSize *= 4
		files.FilterKeys *= 4
		memtable *= 64
	}
	workers := simPick(s, 1, 2, 4)
	s.commitsOverlap = s.oneIn(2)
	s.scheduler = scheduler.New(s.seed)
	var hurried func() bool
	files.LargeValues, hurried = s.drawLargeValues()
	s.separatesValues = files.LargeValues.MinSize > 0
	s.configure = func(c *store.Config) {
		c.Workers = workers
		c.MinPartSize = memtable / 16
		if s.commitsOverlap {
			c.MinParallelRows = 0
		}
		c.Files = files
		c.Hurried = hurried
		c.MemtableSize = memtable
		c.OpenFiles = open
		c.Policy.FileSize = files.FileSize
		c.Policy.LevelBase = base
		c.Manual = !s.background
		c.IdleAfter = time.Millisecond
	}
	s.modes = simPick(s,
		[]engine.Durability{engine.Synced},
		[]engine.Durability{engine.Synced, engine.Written, engine.Buffered},
		[]engine.Durability{engine.Synced, engine.Written, engine.Written, engine.Buffered, engine.Buffered, engine.Buffered},
	)
	s.logf("files %+v, memtable %d, level base %d, open files %d, workers %d", files, memtable, base, open, workers)
	s.now = cmp.Or(s.now, simEpoch)
	s.states = []*simState{{DB: model.DB{}}}
	s.wall.Store(s.now)
	s.diskRand = rand.New(rand.NewPCG(s.seed, 1<<63))
	s.mount(crashfs.New())
	s.start()
}

// envOf returns an environment with the given disk and the simulated clocks.
func (s *sim) envOf(fs *crashfs.FS) env.Env {
	e := env.New(fs, func() time.Time { return time.UnixMicro(s.wall.Load()) })
	if !s.background {
		e = e.WithScheduler(s.scheduler)
	}
	return e.WithMonotonic(func() time.Duration { return time.Duration(s.elapsed.Load()) * time.Microsecond })
}

func (s *sim) open(fs *crashfs.FS, readOnly bool) (*engine.DB, error) {
	return engine.OpenWith(simDir, &engine.Options{Memory: 4 << 20, ReadOnly: readOnly}, func(c *store.Config) {
		c.Env = s.envOf(fs)
		s.configure(c)
	})
}

// start opens the database, however many tries the injected errors take.
func (s *sim) start() {
	for {
		err := s.try(func() (err error) {
			s.db, err = s.open(s.fs, false)
			return err
		})
		if err == nil {
			return
		}
		if errors.Is(err, engine.ErrNoSpace) {
			s.failf("Open needs free disk: %v", err)
		}
	}
}

// finish checks that, once the faults stop, the database is right, takes writes and leaks no file.
func (s *sim) finish() {
	s.faultsOff = true
	s.crashIn = 0
	s.fs.SetCapacity(crashfs.Unlimited)
	if !s.ambiguous {
		s.readAll()
		s.createTable()
		s.writeOne()
		s.drainCompaction()
		s.readAll()
	}
	s.closePeer()
	s.stop()
	s.checkFiles(s.fs, s.injected > 0)
}
