// Package clock says when a write happens. Clock tells the time by which values expire,
// and Timestamps gives each commit the timestamp by which it wins or loses against others.
//
// Both follow the wall clock, and neither lets a step of it lose, revive or reorder data.
// Times are in microseconds since the Unix epoch. Start with Clock.
package clock

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Times are in microseconds.
const (
	// minStep is the change of the wall clock, either way, up to which it is only adjusted.
	minStep = int64(time.Minute / time.Microsecond)
	// maxDowntime is the time since a database was last open up to which the clock is believed.
	maxDowntime = int64(time.Hour / time.Microsecond)
	stepHold    = int64(manifest.StepHold / time.Microsecond)
)

// Clock is the expiry clock. It follows the wall clock, and tells a step of that from time
// passing by comparing it with the monotonic clock. No step loses or revives a value:
//
//   - After a step forward, reads go by the new time. Purging goes by the old one, for a day.
//   - If the step is taken back within that day, the clock goes back too. What the step
//     expired stays hidden by a row.Setback, until Reset or its true expiry.
//   - After any other step back, the clock runs on from where it was, ahead of the wall clock.
//
// It is safe for concurrent use.
type Clock struct {
	env    env.Env
	logger *slog.Logger

	// last is the highest reading since the last setback, and written the highest of a commit.
	last, written atomic.Int64
	offset        atomic.Int64                   // written under mu: how far it is ahead of the wall clock
	rollbacks     atomic.Pointer[[]row.Rollback] // written under mu, before last goes back

	mu    sync.Mutex
	steps []manifest.Step // guarded by mu
	// The clock read anchor when the monotonic clock read anchoredAt. Guarded by mu.
	anchor, anchoredAt int64
}

// New returns a clock that goes on from the manifest's. The caller must Replay the
// later commits and then Start it.
func New(e env.Env, logger *slog.Logger, from manifest.Counters) *Clock {
	c := &Clock{env: e, logger: logger, steps: slices.Clone(from.Steps)}
	c.last.Store(from.Clock)
	c.written.Store(from.Clock)
	c.rollbacks.Store(&from.Rollbacks)
	return c
}

// Replay notes the clock of a commit that was found in the log. Nothing says how much time
// passed between two of those, so a long gap counts as a step.
func (c *Clock) Replay(wall int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.last.Load()
	switch {
	case slices.ContainsFunc(*c.rollbacks.Load(), func(b row.Rollback) bool { return wall == b.Written+1 }):
		return // row.Now.Wall made it up
	case wall > last+minStep:
		c.holdStep(last, wall)
	case wall < last-minStep:
		c.rollBack(wall)
	}
	c.advanceTo(wall)
	c.written.Store(max(c.written.Load(), wall))
}

// Start takes the first reading. A long time since the last counts as a step.
func (c *Clock) Start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall := c.env.Now()
	last := c.last.Load()
	switch {
	case wall > last+maxDowntime:
		c.holdStep(last, wall)
		c.logger.Warn("the clock is well past its last reading; what expired meanwhile is not purged for a day", logAttrs(last, wall)...)
	case wall < last-minStep:
		c.stepBack(wall)
	}
	c.anchor, c.anchoredAt = c.advanceTo(wall+c.offset.Load()), c.env.Monotonic()
}

func logAttrs(from, to int64) []any {
	return []any{"from", time.UnixMicro(from).UTC(), "to", time.UnixMicro(to).UTC()}
}

// Save puts the clock's state in a manifest.
func (c *Clock) Save(to *manifest.Counters) {
	c.mu.Lock()
	defer c.mu.Unlock()
	to.Clock = c.last.Load()
	c.pruneHistory(to.Clock)
	to.Steps = slices.Clone(c.steps)
	to.Rollbacks = *c.rollbacks.Load()
}

// Now reads the clock.
func (c *Clock) Now() row.Now {
	now, _ := c.read()
	return now
}

// Last returns the last reading.
func (c *Clock) Last() row.Now {
	clock := c.last.Load()
	return row.Now{Clock: clock, Rollbacks: *c.rollbacks.Load()}
}

// Reading is the clocks as a commit needs them.
type Reading struct {
	// Expiry is the commit's row.Stamp.Wall.
	Expiry int64
	// Wall is the wall clock, and Steady the same but that it waits out a small step back.
	Wall, Steady int64
}

// ForCommit reads the clock for a write.
func (c *Clock) ForCommit() Reading {
	now, wall := c.read()
	if now.Clock > c.written.Load() {
		c.written.Store(now.Clock)
	}
	return Reading{Expiry: now.Wall(), Wall: wall, Steady: now.Clock - c.offset.Load()}
}

func (c *Clock) read() (_ row.Now, wall int64) {
	wall = c.env.Now()
	for {
		last := c.last.Load()
		clock := wall + c.offset.Load()
		if clock > last+minStep || clock < last-minStep {
			clock, wall = c.readAfterGap()
		} else if clock <= last {
			clock = last
		} else if !c.last.CompareAndSwap(last, clock) {
			continue
		}
		return row.Now{Clock: clock, Rollbacks: *c.rollbacks.Load()}, wall
	}
}

// readAfterGap takes a reading that is far from the last one.
func (c *Clock) readAfterGap() (clock, wall int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The caller's reading may be from before a step that another has dealt with.
	last := c.last.Load()
	wall = c.env.Now()
	monotonic := c.env.Monotonic()
	expected := max(last, c.anchor+monotonic-c.anchoredAt)
	switch clock := wall + c.offset.Load(); {
	case clock > expected+minStep:
		c.stepForward(last, clock, clock-expected)
	case clock < last-minStep:
		c.stepBack(wall)
	}
	c.anchor = c.advanceTo(wall + c.offset.Load())
	c.anchoredAt = monotonic
	return c.anchor, wall
}

func (c *Clock) advanceTo(clock int64) int64 {
	for {
		last := c.last.Load()
		if clock <= last || c.last.CompareAndSwap(last, clock) {
			return max(clock, last)
		}
	}
}

// Trusted returns the time up to which data may be treated as dead for good.
func (c *Clock) Trusted() int64 {
	c.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pruneHistory(c.last.Load())
}

// Reset sets the clock to the wall clock, even if that is earlier, and believes it.
func (c *Clock) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.anchor, c.anchoredAt = c.env.Now(), c.env.Monotonic()
	c.steps = nil
	c.offset.Store(0)
	c.rollbacks.Store(new([]row.Rollback))
	c.last.Store(c.anchor)
	c.written.Store(c.anchor)
}

// Format spells a time for an error message.
func Format(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
