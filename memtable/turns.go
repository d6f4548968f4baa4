package memtable

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/env"
)

// maxWriters is the most commits that are applied at once.
const maxWriters = stripes

// stripeSet has a bit for each stripe, which stands for that stripe of every table.
type stripeSet uint32

const allStripes stripeSet = 1<<stripes - 1

// turns lets several commits be applied at once, with the same result as one after another. A commit
// writes to a stripe only once all earlier commits are done with it. Each goes through its stripes in
// ascending order, so they follow one another as in a pipeline. They end in order too.
type turns struct {
	env     env.Env
	slots   int    // how many of claims may be used
	begun   uint32 // the number of the last commit to begin; only begin changes it
	applied atomic.Uint32

	// claims has a slot for each commit under way, which is zero while it is free.
	claims [maxWriters]atomic.Uint64

	sleepers atomic.Int32
	mu       sync.Mutex
	progress sync.Cond // broadcast when a claim shrinks or a commit ends, if there are sleepers
}

// claim is a commit's number, and the stripes that it may yet write to.
type claim uint64

func claimOf(commit uint32, s stripeSet) claim { return claim(commit)<<32 | claim(s) }
func (c claim) commit() uint32                 { return uint32(c >> 32) }
func (c claim) stripes() stripeSet             { return stripeSet(c) }

func (t *turns) init(e env.Env) {
	t.env = e
	// With more than one for each core, most would only be asleep behind one that is not running.
	t.slots = min(max(runtime.GOMAXPROCS(0), 2), maxWriters)
	t.progress.L = &t.mu
}

// begin numbers a commit, which claims every stripe. It waits for a free slot.
func (t *turns) begin() (slot int, commit uint32) {
	slot = t.freeSlot()
	if slot < 0 {
		t.await(func() bool { return t.freeSlot() >= 0 })
		slot = t.freeSlot()
	}
	t.begun++
	t.claims[slot].Store(uint64(claimOf(t.begun, allStripes)))
	return slot, t.begun
}

// freeSlot returns the first free slot, or -1. So a lone writer always has the same one.
func (t *turns) freeSlot() int {
	for slot := range t.slots {
		if t.claims[slot].Load() == 0 {
			return slot
		}
	}
	return -1
}

// narrow says that a commit will write to no stripes but the given ones.
func (t *turns) narrow(slot int, commit uint32, s stripeSet) {
	t.claims[slot].Store(uint64(claimOf(commit, s)))
	t.wake()
}

// awaitStripes waits until no commit before the given one may write to any of some stripes.
func (t *turns) awaitStripes(commit uint32, s stripeSet) {
	if t.applied.Load() != commit-1 {
		t.await(func() bool { return !t.claimedBefore(commit, s) })
	}
}

func (t *turns) claimedBefore(commit uint32, s stripeSet) bool {
	for slot := range t.slots {
		if c := claim(t.claims[slot].Load()); c.commit() < commit && c.stripes()&s != 0 {
			return true
		}
	}
	return false
}

// awaitApplied waits until a commit has ended.
func (t *turns) awaitApplied(commit uint32) {
	if t.applied.Load() < commit {
		t.await(func() bool { return t.applied.Load() >= commit })
	}
}

// awaitEnd waits until a commit that has written all its rows is the next to end.
func (t *turns) awaitEnd(slot int, commit uint32) {
	if t.applied.Load() != commit-1 {
		t.narrow(slot, commit, 0)
		t.awaitApplied(commit - 1)
	}
}

// end frees the slot of a commit, after awaitEnd, and counts the commit as applied.
func (t *turns) end(slot int, commit uint32) {
	t.claims[slot].Store(0)
	t.applied.Store(commit)
	t.wake()
}

// await returns once ready does. The commit that it waits for is as a rule running on another core,
// and a few microseconds from done, so it polls for about that long before it sleeps.
func (t *turns) await(ready func() bool) {
	const polls = 2000
	for poll := 0; !ready(); poll++ {
		if !t.env.Switch() && poll >= polls {
			t.sleep(ready)
		}
	}
}

func (t *turns) sleep(ready func() bool) {
	t.sleepers.Add(1)
	defer t.sleepers.Add(-1)
	t.mu.Lock()
	defer t.mu.Unlock()
	for !ready() {
		t.progress.Wait()
	}
}

func (t *turns) wake() {
	if t.sleepers.Load() > 0 {
		t.mu.Lock()
		t.progress.Broadcast()
		t.mu.Unlock()
	}
}
