package throttle

import (
	"math"
	"sync"
	"time"
)

// throughput measures how fast compaction writes, so that writers can be held to a share of
// that. A fixed limit would be too harsh on one machine and of no effect on another. The zero
// value is ready.
type throughput struct {
	mu             sync.Mutex
	bytes, seconds float64 // guarded by mu: sums that decay exponentially
}

const (
	// decayTime is the time of work over which a measurement loses weight by a factor of e.
	decayTime = 10 * time.Second
	// The sums start from a guess, which weighs little.
	guessedBytes, guessedSeconds = 4 << 20, 0.1
	// At a debt of quarterSpeedDebt, writers get a quarter of compaction's speed. The share
	// falls with the square of the debt, not exponentially: a deep debt swings by several
	// steps as each merge begins and ends, and that must not make a cliff.
	quarterSpeedDebt = 10
	minRate          = 1 << 20 // bytes a second
)

// add measures one step of compaction. One that wrote nothing, however long it spent on dead
// rows, tells nothing of how fast the next will write.
func (t *throughput) add(written int64, took time.Duration) {
	if written == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := math.Exp(-float64(took) / float64(decayTime))
	t.bytes = t.bytes*kept + float64(written)
	t.seconds = t.seconds*kept + took.Seconds()
}

// cost returns the cost of a write at some compaction debt. Writes take compression times less
// room in SSTables than in batches.
func (t *throughput) cost(bytes, debt int, compression float64) time.Duration {
	t.mu.Lock()
	speed := (t.bytes + guessedBytes) / (t.seconds + guessedSeconds)
	t.mu.Unlock()
	depth := 1 + float64(debt)/quarterSpeedDebt
	rate := max(minRate, speed*compression/(depth*depth))
	return time.Duration(float64(bytes) / rate * float64(time.Second))
}
