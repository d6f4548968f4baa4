package clock

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// The methods in this file are called with Clock.mu held.

// stepForward handles a jump of the clock between two readings, of which size is not explained by
// elapsed time.
func (c *Clock) stepForward(from, to, size int64) {
	// If this reverses a step back that the clock did not follow, take it out of the offset.
	if offset := c.offset.Load(); offset > minStep && size >= offset/2 {
		undone := min(offset, size)
		c.offset.Store(offset - undone)
		to -= undone
		size -= undone
	}
	if size <= minStep {
		return
	}
	// The step is not elapsed time, so it must not shorten the hold on earlier steps.
	c.pruneHistory(to - size)
	for i := range c.steps {
		c.steps[i].Until += size
	}
	c.holdStep(from, to)
	c.logger.Warn("the clock stepped forward; what that expired is not purged for a day, and ResetClock brings it back",
		logAttrs(to-size, to)...)
}

// holdStep records a step between two readings, which purging ignores for a day. Part of it may be
// elapsed time, but the monotonic clock cannot say exactly how much, so all of it is held.
func (c *Clock) holdStep(from, to int64) {
	c.pruneHistory(to)
	if n := len(c.steps); n == manifest.MaxSteps {
		// Merge the newest two, so that the older holds still end on time.
		c.steps[n-1].Size += c.steps[n-2].Size
		c.steps = slices.Delete(c.steps, n-2, n-1)
	}
	c.steps = append(c.steps, manifest.Step{From: from, To: to, Size: to - from, Until: to + stepHold})
}

// pruneHistory drops the steps whose hold has ended, and the rollbacks that no longer hide
// anything. It returns clock less the steps that are still held.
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

// stepBack handles a wall clock that has gone back. The clock follows it as far as that reverses a
// held step, and c.offset makes up the rest.
func (c *Clock) stepBack(wall int64) {
	from := c.last.Load()
	c.pruneHistory(from)
	if c.rollBack(wall + c.offset.Load()) {
		c.logger.Warn("the clock stepped back after a step forward; ResetClock brings back what that expired",
			logAttrs(from, wall)...)
	} else {
		c.logger.Warn("the clock stepped back; expiry runs on from the earlier time, until ResetClock", logAttrs(from, wall)...)
	}
	c.offset.Store(c.last.Load() - wall)
}

// rollBack moves the clock back towards reading, but no further than the start of the first held
// step that ends after it. It reports false, and does nothing, if it can undo no such step.
func (c *Clock) rollBack(reading int64) bool {
	rollbacks := *c.rollbacks.Load()
	i := slices.IndexFunc(c.steps, func(s manifest.Step) bool {
		// Never go back past an earlier rollback: it would hide new writes, taking them for old ones.
		return s.To > reading && !slices.ContainsFunc(rollbacks, func(b row.Rollback) bool { return b.From > s.From })
	})
	if i < 0 || len(rollbacks) == manifest.MaxRollbacks {
		return false
	}
	step := c.steps[i]
	peak := c.last.Load()
	clock := max(reading, step.From+1)
	rollback := row.Rollback{From: step.From, To: step.To, Written: c.written.Load(), Peak: peak}
	// Extend the earlier rollbacks. Writes made during their steps may lie within this step, and
	// must stay expired too, as must those that row.Now.Wall stamped just after them.
	rollbacks = slices.Clone(rollbacks)
	for i := range rollbacks {
		rollbacks[i].Peak = max(rollbacks[i].Peak, peak)
		rollbacks[i].Written++
	}
	c.rollbacks.Store(new(append(rollbacks, rollback)))
	c.last.Store(clock)
	c.written.Store(clock)

	// The remainder of this step is still held. The later steps have been undone entirely.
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
