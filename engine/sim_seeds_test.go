package engine_test

import (
	"flag"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	simSeed     = flag.Uint64("sim.seed", 0, "the seed of the history that TestSimReplay runs")
	soakCrashes = flag.Int64("soak.crashes", 0, "run TestSoak until it has checked this many crash recoveries")
	soakFrom    = flag.Uint64("soak.from", 0, "the first seed of TestSoak; by default it follows from the time")
)

// simSeeded derives a plan and a length from a seed, and runs that history.
func simSeeded(seed uint64) (*sim, error) {
	plan := simPlan{crashEvery: 2, faults: int(seed % 2)}
	steps := 120
	switch seed % 25 {
	case 0:
		plan.shape = simQueue
		plan.crashEvery = 20
		steps = 60
	case 1:
		plan.shape = simScattered + simShape(seed/25%2)
		plan.crashEvery = 100
		steps = 30
	case 2, 3, 4, 5, 6:
		plan = simPlan{}
		steps = 300
	case 7:
		plan = simPlan{shape: simQueue}
	case 8, 9, 10, 11, 12, 13:
		plan.crashEvery = 4
		plan.faults = 5
		steps = 200
	case 14, 15:
		plan.crashEvery = 8
		plan.faults = 5
		plan.noIOErrors = true
		steps = 200
	case 22, 23:
		plan = simPlan{dwellsOnTypes: true}
		steps = 1000
	case 24:
		plan.dwellsOnTypes = true
		plan.crashEvery = 10
		steps = 300
	}
	return simRun(plan, seed, simSteps(seed, steps))
}

// simCheckSeed runs a seed's history, and says how to replay it if it fails.
func simCheckSeed(t *testing.T, seed uint64) *sim {
	s, err := simSeeded(seed)
	if err != nil {
		t.Errorf("%v\nreplay with: go test ./engine -run TestSimReplay -sim.seed %d -sim.log 1000", err, seed)
	}
	return s
}

// simReduceGC allocates ballast, so that the garbage collector runs less often.
// Unlike a higher GOGC it keeps the heap's size steady, so no pages go back to the system.
func simReduceGC(t *testing.T) {
	ballast := make([]byte, 48<<20)
	t.Cleanup(func() { runtime.KeepAlive(ballast) })
}

// TestSimCrashes runs forty fixed seeds, and checks that they reach enough crashes, errors and moves.
func TestSimCrashes(t *testing.T) {
	simReduceGC(t)
	recoveries := 0
	injected := 0
	valueFileSteps := 0
	moves := simMoves{}
	var switches, overlapped, bulkLoads int
	var fieldsAdded, keyFieldsAdded, partsEdited int
	var typed simTypedTables
	for seed := uint64(1); seed <= 40 && !t.Failed(); seed++ {
		s := simCheckSeed(t, seed)
		recoveries += s.recoveries
		injected += s.injected
		switches += s.scheduler.Switches
		overlapped += s.overlapped
		bulkLoads += s.bulkLoads
		fieldsAdded += s.fieldsAdded
		keyFieldsAdded += s.keyFieldsAdded
		partsEdited += s.partsEdited
		typed.typedWrites += s.typedWrites
		typed.typedRows += s.typedRows
		typed.typedExtensions += s.typedExtensions
		valueFileSteps += s.valueFileSteps
		moves.imported += s.imported
		moves.merged += s.merged
		moves.dropped += s.dropped
		moves.refused += s.refused
	}
	t.Logf("%d switches among parallel tasks, %d overlapping commits, %d bulk loads", switches, overlapped, bulkLoads)
	if !t.Failed() && min(switches, overlapped, bulkLoads) < 20 {
		t.Error("want at least 20 of each")
	}
	t.Logf("%d fields added outside keys and %d in them, %d edits of parts", fieldsAdded, keyFieldsAdded, partsEdited)
	if !t.Failed() && min(fieldsAdded, keyFieldsAdded, partsEdited) < 5 {
		t.Error("want at least 5 of each")
	}
	t.Logf("%d structs written and %d read, %d tables extended by one", typed.typedWrites, typed.typedRows, typed.typedExtensions)
	if !t.Failed() && (min(typed.typedWrites, typed.typedRows) < 100 || typed.typedExtensions == 0) {
		t.Error("want at least 100 structs written and 100 read, and a table that one has extended")
	}
	t.Logf("%+v", moves)
	if !t.Failed() && min(moves.imported, moves.merged, moves.dropped, moves.refused) == 0 {
		t.Error("want moves with each outcome")
	}
	t.Logf("%d steps with value files", valueFileSteps)
	if !t.Failed() && valueFileSteps < 200 {
		t.Error("want at least 200")
	}
	t.Logf("%d crash recoveries, %d injected errors", recoveries, injected)
	if !t.Failed() && (recoveries < 5000 || injected < 100) {
		t.Error("want at least 5,000 recoveries and 100 errors")
	}
}

// TestSimReplay checks that a seed decides a history's every write to the disk.
func TestSimReplay(t *testing.T) {
	seeds := []uint64{8, 16, 24}
	if *simSeed != 0 {
		seeds = []uint64{*simSeed}
	}
	for _, seed := range seeds {
		first := simCheckSeed(t, seed)
		if t.Failed() {
			return
		}
		again := simCheckSeed(t, seed)
		if first.trace != again.trace || first.calls != again.calls {
			t.Errorf("seed %d: %d calls with the sum %x, and then %d with %x", seed, first.calls, first.trace, again.calls, again.trace)
		}
	}
}

func TestSimCrashAtEveryIO(t *testing.T) {
	recoveries := 0
	for _, seed := range []uint64{1, 2, 3, 4} {
		s, err := simRun(simPlan{crashEvery: 1}, seed, simSteps(seed, 100))
		if err != nil {
			t.Fatal(err)
		}
		recoveries += s.recoveries
	}
	t.Logf("%d crash recoveries", recoveries)
	if recoveries < 1000 {
		t.Error("want at least 1,000")
	}
}

// simStepsWithin returns as many of a seed's first 35 steps as make no more than the given calls of the file system.
func simStepsWithin(t *testing.T, seed uint64, calls int) []uint64 {
	steps := simSteps(seed, 35)
	for ; ; steps = steps[:len(steps)-1] {
		s, err := simRun(simPlan{failAt: -1}, seed, steps)
		if err != nil {
			t.Fatal(err)
		}
		if s.calls <= calls {
			t.Logf("seed %d: %d steps make %d calls", seed, len(steps), s.calls)
			return steps
		}
	}
}

// TestSimErrorAtEveryIO runs a history once for each of its calls, so its time grows with their square.
func TestSimErrorAtEveryIO(t *testing.T) {
	simReduceGC(t)
	points := 0
	for _, seed := range []uint64{1, 2, 3, 4, 5} {
		steps := simStepsWithin(t, seed, 650)
		for at := 1; ; at++ {
			s, err := simRun(simPlan{failAt: at}, seed, steps)
			if err != nil {
				t.Fatal(err)
			}
			if s.injected == 0 {
				break
			}
			points++
		}
	}
	t.Logf("%d calls failed, one in each run", points)
	if points < 500 {
		t.Error("want at least 500")
	}
}

// TestSoak runs histories on all cores:
//
//	go test ./engine -run TestSoak -v -soak.crashes 1000000 -timeout 0
func TestSoak(t *testing.T) {
	if *soakCrashes == 0 {
		t.Skip("give -soak.crashes to run it")
	}
	simReduceGC(t)
	start := time.Now()
	first := *soakFrom
	if first == 0 {
		first = uint64(start.Unix()) * 1000
	}
	var histories, recoveries, injected, reported atomic.Int64
	report := func() {
		t.Logf("%v: %d crash recoveries and %d injected errors in %d histories from seed %d",
			time.Since(start).Round(time.Second), recoveries.Load(), injected.Load(), histories.Load(), first)
	}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for recoveries.Load() < *soakCrashes && !t.Failed() {
				s := simCheckSeed(t, first+uint64(histories.Add(1)-1))
				recoveries.Add(int64(s.recoveries))
				injected.Add(int64(s.injected))
				period := int64(time.Since(start) / (10 * time.Second))
				if reported.Swap(period) < period {
					report()
				}
			}
		})
	}
	workers.Wait()
	report()
}
