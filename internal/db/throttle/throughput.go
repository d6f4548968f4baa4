package commit

import (
	"math"
	"sync"
	"time"
)

// Gauge follows how fast compaction writes, so that writers can be held to a share of
// that. A fixed limit would be too harsh on one machine and of no effect on another. The
// zero value is ready.
type Gauge struct {
	mu             sync.Mutex
	bytes, seconds float64 // guarded by mu: sums that fade
}

const (
	// recall is the time of work over which a measurement fades.
	recall = 10 * time.Second
	// The sums start from a guess, which weighs little.
	guessedBytes, guessedSeconds = 4 << 20, 0.1
	// At a lag of quarterAt steps writers get a quarter of compaction's speed. The share
	// falls with the square of the lag, not by a factor for each step: a deep lag swings by
	// several steps as each merge begins and ends, and that must not make a cliff.
	quarterAt = 10
	leastRate = 1 << 20 // bytes a second
)

// Note takes the measure of one step of compaction. One that wrote nothing, however long it
// spent on dead rows, tells nothing of how fast the next will write.
func (g *Gauge) Note(written int64, took time.Duration) {
	if written == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	kept := math.Exp(-float64(took) / float64(recall))
	g.bytes = g.bytes*kept + float64(written)
	g.seconds = g.seconds*kept + took.Seconds()
}

// Cost returns the cost of a write while compaction lags by some steps. Writes take
// shrinkage times less room in files than in the log.
func (g *Gauge) Cost(bytes, steps int, shrinkage float64) time.Duration {
	g.mu.Lock()
	speed := (g.bytes + guessedBytes) / (g.seconds + guessedSeconds)
	g.mu.Unlock()
	depth := 1 + float64(steps)/quarterAt
	rate := max(leastRate, speed*shrinkage/(depth*depth))
	return time.Duration(float64(bytes) / rate * float64(time.Second))
}
