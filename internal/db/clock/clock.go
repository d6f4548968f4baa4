// Package clock provides the database's two notions of time. Clock is the time against which
// TTLs expire. Timestamps issues the commit timestamps that decide which of two writes wins.
//
// Both follow the wall clock, which an operator or NTP can step: set forward or back by more
// than a minute. No step may lose, revive or reorder data. Times are in microseconds since the
// Unix epoch.
//
// Start with Clock, then steps.go, then Timestamps.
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
	// minStep is the threshold above which a change of the wall clock, in either direction, is a step.
	minStep = int64(time.Minute / time.Microsecond)
	// maxDowntime is how long a database can be closed before the gap is treated as a step forward.
	maxDowntime = int64(time.Hour / time.Microsecond)
	// stepHold is how long after a step forward the values that it expired are kept from purging.
	stepHold = int64(manifest.StepHold / time.Microsecond)
)

// Clock is the expiry clock. It follows the wall clock, and distinguishes a step from elapsed
// time by comparing that with the monotonic clock. No step loses or revives a value:
//
//   - After a step forward, reads use the new time. The step is "held" for a day, during which
//     purging uses the old time, so that a mistaken step destroys nothing.
//   - If a held step is reversed, the clock rolls back too. A row.Rollback keeps the values that
//     the step expired hidden, until Reset or their true expiry.
//   - After any other step back, the clock continues from where it was, ahead of the wall clock.
//
// It is safe for concurrent use.
type Clock struct {
	env    env.Env
	logger *slog.Logger

	// last is the highest reading since the last rollback, and written the highest used by a commit.
	last, written atomic.Int64
	offset        atomic.Int64                   // written under mu: how far it is ahead of the wall clock
	rollbacks     atomic.Pointer[[]row.Rollback] // written under mu, before last goes back

	mu    sync.Mutex
	steps []manifest.Step // guarded by mu: the forward steps that are held, oldest first
	// This clock read anchor when the monotonic clock read anchoredAt. Guarded by mu.
	anchor, anchoredAt int64
}

// New returns a clock that resumes from the state in a manifest. The caller must Replay the later
// commits, and then call Start.
func New(e env.Env, logger *slog.Logger, from manifest.Counters) *Clock {
	c := &Clock{env: e, logger: logger, steps: slices.Clone(from.Steps)}
	c.last.Store(from.Clock)
	c.written.Store(from.Clock)
	c.rollbacks.Store(&from.Rollbacks)
	return c
}

// Replay advances the clock to that of a commit recovered from the WAL. The WAL does not record
// how much time really passed between commits, so a long gap is treated as a step.
func (c *Clock) Replay(wall int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.last.Load()
	// After a rollback, row.Now.Wall may stamp a commit with a time that the clock never read.
	isSynthetic := func(b row.Rollback) bool { return wall == b.Written+1 }
	switch {
	case slices.ContainsFunc(*c.rollbacks.Load(), isSynthetic):
		return
	case wall > last+minStep:
		c.holdStep(last, wall)
	case wall < last-minStep:
		c.rollBack(wall)
	}
	c.advanceTo(wall)
	c.written.Store(max(c.written.Load(), wall))
}

// Start takes the first reading. A downtime of more than maxDowntime is treated as a step.
func (c *Clock) Start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall := c.env.Now()
	last := c.last.Load()
	switch {
	case wall > last+maxDowntime:
		c.holdStep(last, wall)
		c.logger.Warn("the clock is well past its last reading; what expired meanwhile is not purged for a day",
			logAttrs(last, wall)...)
	case wall < last-minStep:
		c.stepBack(wall)
	}
	c.anchor = c.advanceTo(wall + c.offset.Load())
	c.anchoredAt = c.env.Monotonic()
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

// Last returns the latest reading, without consulting the wall clock.
func (c *Clock) Last() row.Now {
	clock := c.last.Load()
	return row.Now{Clock: clock, Rollbacks: *c.rollbacks.Load()}
}

// Reading holds the times that a commit needs.
type Reading struct {
	// Expiry is the commit's row.Stamp.Wall.
	Expiry int64
	// Wall is the wall clock. Steady is the same, except that it pauses instead of going back by less
	// than minStep.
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

// read returns the expiry clock and the wall clock. It takes no lock unless the reading is more
// than minStep from the previous one.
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

// readAfterGap is the slow path of read. It uses the monotonic clock to decide whether the wall
// clock has stepped, or the database was merely idle.
func (c *Clock) readAfterGap() (clock, wall int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Read again: another goroutine may have handled a step since the caller's reading.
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

// advanceTo raises c.last to at least clock, and returns its new value.
func (c *Clock) advanceTo(clock int64) int64 {
	for {
		last := c.last.Load()
		if clock <= last || c.last.CompareAndSwap(last, clock) {
			return max(clock, last)
		}
	}
}

// PurgeTime returns the time up to which expired data may be purged: the clock, less the held steps.
func (c *Clock) PurgeTime() int64 {
	c.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pruneHistory(c.last.Load())
}

// Reset sets the clock to the wall clock, even if that is earlier, and discards all held steps and
// rollbacks.
func (c *Clock) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.anchor = c.env.Now()
	c.anchoredAt = c.env.Monotonic()
	c.steps = nil
	c.offset.Store(0)
	c.rollbacks.Store(new([]row.Rollback))
	c.last.Store(c.anchor)
	c.written.Store(c.anchor)
}

// Adopt gives c the state of another clock, which has been started and is not used again. It reports
// whether values that had expired may show again. A difference of less than a step does not set c back.
func (c *Clock) Adopt(other *Clock) (wentBack bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := other.last.Load()
	rollbacks := other.rollbacks.Load()
	wentBack = last < c.last.Load()-minStep || !slices.Equal(*rollbacks, *c.rollbacks.Load())
	c.steps = other.steps
	c.anchor = other.anchor
	c.anchoredAt = other.anchoredAt
	c.offset.Store(other.offset.Load())
	c.rollbacks.Store(rollbacks)
	c.written.Store(other.written.Load())
	if wentBack {
		c.last.Store(last)
	} else {
		c.advanceTo(last)
	}
	return wentBack
}

// Format formats a time for an error message.
func Format(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
