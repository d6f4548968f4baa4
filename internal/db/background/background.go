// Package background flushes memtables and compacts SSTables.
//
// Package compaction decides what to merge and writes the files. This package runs those jobs
// against a database that goes on changing. A job pins a read point, writes its files with no
// lock held, and is then validated against the writes made meanwhile and installed with one
// manifest. At most one flush and one compaction run at a time.
//
// LevelDB needs no such validation, since a later write always wins there. Here a write may carry
// a user timestamp, and be older than a tombstone that the job has just purged; or a range that
// the job is merging may be dropped. The job is then stale: its files are discarded, and it is
// done again.
//
// Start with Flusher, then Compactor. Both finish with validateAndInstall. Scheduler and
// IdleMonitor decide when they run, and Reclaimer gives back room on a full disk.
package background

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/throttle"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
)

// Config is what the background's parts work with.
type Config struct {
	Logger   *slog.Logger
	Life     *lifecycle.State
	Metrics  *metrics.Counters
	Clock    *clock.Clock
	Current  *version.Current
	Versions *version.Set
	Watches  *watch.Registry
	Throttle *throttle.Controller
	Pipeline *commit.Pipeline

	Policy       compaction.Policy
	MemtableSize int64
	// IdleAfter is the time without a commit after which the database is idle.
	IdleAfter time.Duration
	// Hurried, if not nil, reports whether writers will soon be waiting for the flush under way. It must be
	// safe for concurrent use.
	Hurried func() bool

	// lastFlushHurried is what Hurried reported at the end of the last flush.
	lastFlushHurried atomic.Bool
}
