// Package throttle stalls writes when background work falls behind.
//
// Compaction is in debt when a table has too many sorted runs, or too many overwritten rows, as
// LevelDB is when level 0 has too many files. Writes are then limited to a fraction of its
// measured throughput, and the fraction shrinks as the debt grows. During a flush, writes slow if
// the active memtable would be full before it ends. Neither has a threshold at which latency jumps, and every wait ends
// with its context. Start with Controller.Wait.
package throttle

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Config is what a Controller works with.
type Config struct {
	Life    *lifecycle.State
	Current *version.Current
	Metrics *metrics.Counters
	Logger  *slog.Logger
	Policy  compaction.Policy
	// Memory is the whole budget, and MemtableSize the most that a memtable is filled to.
	Memory, MemtableSize int64
	// Disabled makes Wait return at once.
	Disabled bool
}

// Controller decides how long a write must stall, and when a memtable is full. It is safe for
// concurrent use.
type Controller struct {
	Config
	debt          atomic.Int32
	memtableLimit atomic.Int64
	limiter       rateLimiter
	throughput    throughput
	flush         flushPace
	unpaced       atomic.Int64 // bytes written during a flush for which no writer has yet waited
	lastLogged    atomic.Int64 // when a stall was last logged, in Unix nanoseconds
}

// New returns a controller for the current version.
func New(config Config) *Controller {
	c := &Controller{Config: config}
	c.OnVersion(config.Current.Peek().Version)
	return c
}

// Debt returns how far compaction has fallen behind, or zero; see compaction.Policy.Debt.
func (c *Controller) Debt() int { return int(c.debt.Load()) }

// MemtableLimit returns the size at which a memtable is full.
func (c *Controller) MemtableLimit() int64 { return c.memtableLimit.Load() }

// Wait stalls a write of the given size while flushing or compaction is behind.
func (c *Controller) Wait(ctx context.Context, bytes int) error {
	debt := c.Debt()
	flushing := c.Current.ImmutableCount() > 0
	if c.Disabled || (debt == 0 && !flushing) {
		return nil
	}
	if debt == 0 {
		// Reading the clock would be much of the cost of a small write, so those are paced several at a time.
		unpaced := c.unpaced.Add(int64(bytes))
		if unpaced < c.MemtableLimit()/4096 {
			return nil
		}
		bytes = int(c.unpaced.Swap(0))
	}
	start := time.Now()
	var cost time.Duration
	stalled := &c.Metrics.StalledByCompaction
	if debt > 0 {
		cost = c.throughput.cost(bytes, debt, c.compression())
	}
	if state := c.Current.Peek(); state != nil && flushing {
		limit := c.MemtableLimit()
		share := float64(bytes) / float64(limit)
		fullness := float64(state.Active().Size()) / float64(limit)
		if ofFlush := flushCost(share, fullness, c.flush.remaining(start, limit)); ofFlush > cost {
			cost = ofFlush
			stalled = &c.Metrics.StalledByFlush
		}
	}
	delay := c.limiter.delay(start, cost)
	if delay == 0 {
		return nil
	}
	err := lifecycle.Sleep(ctx, delay, c.Life.Context().Done())
	c.noteStall(stalled, time.Since(start))
	if err != nil {
		c.limiter.refund(cost)
	}
	return err
}

// compression returns how many times less room writes have taken in SSTables than in batches.
func (c *Controller) compression() float64 {
	const maxRatio = 16 // beyond this they were mostly overwritten before a flush
	ratio := float64(c.Metrics.WALBytes.Load()+c.Metrics.PackingSaved.Load()) / float64(c.Metrics.FlushedBytes.Load()+1)
	return min(max(ratio, 1), maxRatio)
}

const (
	// fileMemory is about what a small SSTable takes on the heap.
	fileMemory = 2 << 10
	// crowdedDebt is the debt at which the files that await a merge fill their share of memory.
	crowdedDebt = 24
)

// OnVersion works out the compaction debt and the memtable limit for a new version.
func (c *Controller) OnVersion(v *version.Version) {
	var worstDebt, excessFiles, files int64
	for _, t := range v.Tables {
		worstDebt = max(worstDebt, int64(c.Policy.Debt(t)))
		excessFiles += int64(c.Policy.ExcessRuns(t))
		for _, file := range t.ValueFiles {
			if file.Retired {
				files++
			}
		}
		for _, run := range t.Runs {
			files += int64(run.Files)
		}
	}
	// Among many tables it is the memory for their files that runs out first.
	filesShare := c.Memory / 16
	memoryDebt := crowdedDebt * excessFiles * fileMemory / filesShare
	c.debt.Store(int32(max(worstDebt, memoryDebt)))

	// What the files take beyond their share comes out of the memtables, up to half of each.
	overflow := max(files*fileMemory-filesShare, 0)
	c.memtableLimit.Store(max(c.MemtableSize/2, c.MemtableSize-overflow))
}

// OnCompaction measures a step of compaction that has been installed.
func (c *Controller) OnCompaction(written int64, took time.Duration) { c.throughput.add(written, took) }

// TimeFlush is called as the flush of a memtable of the given size begins, and done when it has ended.
func (c *Controller) TimeFlush(size int64) (done func()) {
	c.flush.begin(time.Now(), size)
	return func() { c.flush.end(time.Now(), size) }
}

// Hurried reports whether writers are pressing on the flush under way: they have filled a quarter of the
// active memtable, or at their rate so far would fill it all within a second.
func (c *Controller) Hurried() bool {
	state := c.Current.Peek()
	if state == nil {
		return false
	}
	const minFullness = 1.0 / 64 // less tells no rate
	fullness := float64(state.Active().Size()) / float64(c.MemtableLimit())
	elapsed := c.flush.elapsed(time.Now())
	return fullness > 0.25 || fullness > max(minFullness, elapsed.Seconds())
}

// OnFlushStall counts the time for which a writer stopped because the memtables were full.
func (c *Controller) OnFlushStall(d time.Duration) { c.noteStall(&c.Metrics.StalledByFlush, d) }

// logInterval is the least time between two reports of stalls.
const logInterval = 10 * time.Second

func (c *Controller) noteStall(total *atomic.Int64, d time.Duration) {
	total.Add(int64(d))
	now := time.Now().UnixNano()
	last := c.lastLogged.Load()
	if now-last > int64(logInterval) && c.lastLogged.CompareAndSwap(last, now) {
		c.Logger.Info("writers are being slowed",
			"by_flush", time.Duration(c.Metrics.StalledByFlush.Load()),
			"by_compaction", time.Duration(c.Metrics.StalledByCompaction.Load()))
	}
}
