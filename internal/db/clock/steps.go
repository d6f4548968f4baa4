package clock

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// The methods in this file are called with Clock.mu held.

// stepForward deals with a reading that is size more than the time passed accounts for.
func (c *Clock) stepForward(from, to, size int64) {
	// A step back that the clock did not follow is being put right.
	if offset := c.offset.Load(); offset > minStep && size >= offset/2 {
		undone := min(offset, size)
		c.offset.Store(offset - undone)
		to, size = to-undone, size-undone
	}
	if size <= minStep {
		return
	}
	// No time has passed for the earlier steps.
	c.pruneHistory(to - size)
	for i := range c.steps {
		c.steps[i].Until += size
	}
	c.holdStep(from, to)
	c.logger.Warn("the clock stepped forward; what that expired is not purged for a day, and ResetClock brings it back", logAttrs(to-size, to)...)
}

// hold keeps purging from following the clock between two readings, for a day. Some of that
// time may have passed, but the monotonic clock cannot say just how much.
func (c *Clock) holdStep(from, to int64) {
	c.pruneHistory(to)
	if n := len(c.steps); n == manifest.MaxSteps {
		// The newest two become one, so that the oldest still end on time.
		c.steps[n-1].Size += c.steps[n-2].Size
		c.steps = slices.Delete(c.steps, n-2, n-1)
	}
	c.steps = append(c.steps, manifest.Step{From: from, To: to, Size: to - from, Until: to + stepHold})
}

// forget drops the steps that have stood for a day, and the setbacks that hide nothing any
// more. It returns the clock less the steps that remain.
func (c *Clock) pruneHistory(clock int64) (trusted int64) {
	c.steps = slices.DeleteFunc(c.steps, func(s manifest.Step) bool { return s.Until <= clock })
	trusted = clock
	for _, s := range c.steps {
		trusted -= s.Size
	}
	passed := func(b row.Rollback) bool { return b.Peak <= min(trusted, c.last.Load()) }
	if rollbacks := *c.rollbacks.Load(); slices.ContainsFunc(rollbacks, passed) {
		c.rollbacks.Store(new(slices.DeleteFunc(slices.Clone(rollbacks), passed)))
	}
	return trusted
}

// stepBack deals with a wall clock that has gone back. The clock follows it as far as that
// takes back a step, and makes up the rest with its offset.
func (c *Clock) stepBack(wall int64) {
	from := c.last.Load()
	c.pruneHistory(from)
	if c.rollBack(wall + c.offset.Load()) {
		c.logger.Warn("the clock stepped back after a step forward; ResetClock brings back what that expired", logAttrs(from, wall)...)
	} else {
		c.logger.Warn("the clock stepped back; expiry runs on from the earlier time, until ResetClock", logAttrs(from, wall)...)
	}
	c.offset.Store(c.last.Load() - wall)
}

// rollBack moves the clock towards a reading, into the first held step that ends after it.
// It reports whether there is one.
func (c *Clock) rollBack(reading int64) bool {
	rollbacks := *c.rollbacks.Load()
	i := slices.IndexFunc(c.steps, func(s manifest.Step) bool {
		// Below an earlier setback, new writes would pass for ones that it hides.
		return s.To > reading && !slices.ContainsFunc(rollbacks, func(b row.Rollback) bool { return b.From > s.From })
	})
	if i < 0 || len(rollbacks) == manifest.MaxRollbacks {
		return false
	}
	step := c.steps[i]
	peak := c.last.Load()
	clock := max(reading, step.From+1)
	rollback := row.Rollback{From: step.From, To: step.To, Written: c.written.Load(), Peak: peak}
	// Writes made during earlier steps may lie within this one, and stay expired too. So do
	// those that row.Now.Wall has put just after them.
	rollbacks = slices.Clone(rollbacks)
	for i := range rollbacks {
		rollbacks[i].Peak = max(rollbacks[i].Peak, peak)
		rollbacks[i].Written++
	}
	c.rollbacks.Store(new(append(rollbacks, rollback)))
	c.last.Store(clock)
	c.written.Store(clock)

	// What is left of the step is held as before, and the later ones have gone.
	step.Size -= step.To - clock
	step.To = clock
	c.steps = c.steps[:i]
	if step.Size > minStep {
		c.steps = append(c.steps, step)
	}
	for i := range c.steps {
		c.steps[i].Until = min(c.steps[i].Until, clock+stepHold)
	}
	return true
}
