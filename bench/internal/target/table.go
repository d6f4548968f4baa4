package target

import (
	"slices"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// Who is measured on a line.
var (
	lsmPeers = []string{driver.Pebble, driver.RocksDB, driver.Badger}
	lsm      = slices.Concat([]string{driver.Ringstone, driver.RingstoneTyped}, lsmPeers)
	all      = slices.Concat(lsm, []string{driver.Bbolt})
	alone    = []string{driver.Ringstone}
	pair     = []string{driver.Ringstone, driver.Pebble}
)

func bestLSM(bound float64) Goal {
	return Goal{Subject: driver.Ringstone, Against: lsmPeers, Bound: bound}
}
func pebble(bound float64) Goal {
	return Goal{
		Subject: driver.Ringstone,
		Against: []string{driver.Pebble},
		Bound:   bound,
	}
}

var (
	aheadOfBbolt = Goal{Subject: driver.Ringstone, Against: []string{driver.Bbolt}, Bound: 1}
	typedIsClose = Goal{Subject: driver.RingstoneTyped, Against: alone, Bound: 1 / 1.5}
	loadScales   = Goal{Subject: driver.Ringstone, Against: alone, On: &Line{Set: "sensor", Metric: result.Load}, Bound: 1 / 1.5}
	withinBudget = Goal{Subject: driver.Ringstone, Bound: 1.25 * driver.Memory / (1 << 20)}
	// A reopen may compact a peer's tombstones away, so the comparison is with the peers before theirs,
	// while they still scan past every tombstone. Ringstone must be 100 times as fast wherever its own lie.
	beatsTombstoneScan = Goal{
		Subject: driver.Ringstone,
		Against: lsmPeers,
		On:      &Line{Set: "queue", Metric: result.Head},
		Bound:   100,
	}
)

func line(set string, m result.Metric, engines []string, goals ...Goal) Line {
	return Line{Set: set, Metric: m, Engines: engines, Goals: goals}
}

// Lines is everything that the benchmark measures, in the order of the report.
var Lines = []Line{
	line("sensor", result.Load, lsm, bestLSM(3), typedIsClose),
	line("sensor", result.LoadIdle, lsm, bestLSM(2)),
	line("sensor", result.Get, all, bestLSM(2.5), aheadOfBbolt, typedIsClose),
	line("sensor", result.GetAbsent, all, bestLSM(1.5)),
	line("sensor", result.Newest, all, bestLSM(2.5), aheadOfBbolt),
	line("sensor", result.Forward, all, bestLSM(2), aheadOfBbolt),
	line("sensor", result.Reverse, all, bestLSM(2), aheadOfBbolt),
	line("sensor", result.Scan, all, bestLSM(2), aheadOfBbolt),
	line("sensor", result.ScanDeleted, lsm, bestLSM(2)),
	line("sensor", result.Mixed, lsm, bestLSM(1.5)),
	line("sensor", result.Disk, lsm, bestLSM(0.6)),
	line("sensor", result.Written, lsm, pebble(0.75)),
	line("sensor", result.CommitTail, lsm, pebble(1)),
	line("sensor", result.PeakMemory, lsm, pebble(1)),
	line("sensor", result.Reopen, lsm),

	line("feed", result.Newest, all, bestLSM(2.5), aheadOfBbolt),

	line("profile", result.Load, lsm, bestLSM(2), typedIsClose),
	line("profile", result.LoadIdle, lsm, bestLSM(1.25)),
	line("profile", result.Get, all, bestLSM(2), aheadOfBbolt, typedIsClose),
	line("profile", result.GetAbsent, all, bestLSM(1.5)),
	line("profile", result.GetUncached, lsm, bestLSM(1.5)),
	line("profile", result.Scan, all, bestLSM(1)),
	line("profile", result.ScanDeleted, lsm, bestLSM(1.5)),
	line("profile", result.Disk, lsm, bestLSM(1)),
	line("profile", result.Written, lsm, pebble(0.75)),
	line("profile", result.CommitTail, lsm, pebble(1)),
	line("profile", result.PeakMemory, lsm, pebble(1)),

	line("chat", result.Load, lsm, bestLSM(2), typedIsClose),
	line("chat", result.LoadIdle, lsm, bestLSM(1.25)),
	line("chat", result.Get, all, bestLSM(2), aheadOfBbolt, typedIsClose),
	line("chat", result.GetAbsent, all, bestLSM(1.5)),
	line("chat", result.GetUncached, lsm, bestLSM(1.5)),
	line("chat", result.Newest, all, bestLSM(2)),
	line("chat", result.Forward, all, bestLSM(1.5)),
	line("chat", result.Reverse, all, bestLSM(1.5)),
	line("chat", result.Scan, all, bestLSM(1.5)),
	line("chat", result.ScanDeleted, lsm, bestLSM(1.5)),
	line("chat", result.Disk, lsm, bestLSM(1)),
	line("chat", result.Written, lsm, pebble(0.75)),
	line("chat", result.CommitTail, lsm, pebble(1)),
	line("chat", result.PeakMemory, lsm, pebble(1)),

	line("puts", result.PutBuffered, all, bestLSM(2), typedIsClose),
	line("puts", result.PutSynced, all, bestLSM(1)),
	line("puts", result.PutSynced64, all, bestLSM(1)),

	line("overwrite", result.Overwrite, lsm, bestLSM(1.5)),

	line("wide", result.Load, lsm),
	line("wide", result.Get, lsm, bestLSM(1.5)),
	line("wide", result.GetAbsentRow, lsm, bestLSM(1.5)),

	line("blob", result.Load, lsm),
	line("blob", result.Get, lsm),
	line("blob", result.Disk, lsm),

	line("source", result.Load, lsm),
	line("source", result.Get, lsm),
	line("source", result.Scan, lsm),
	line("source", result.Disk, lsm),

	line("queue", result.Head, all, bestLSM(100)),
	line("queue", result.HeadReopened, all, beatsTombstoneScan),

	line("archive", result.Reopen, pair, pebble(1)),

	line("growth", result.Load, alone, loadScales),
	line("growth", result.PeakMemory, alone, withinBudget),
}

// Sets describes each data set at full scale, for the report.
var Sets = map[string]string{
	"sensor":    "10,000 devices x 400 readings, arriving in time order",
	"feed":      "4,000 devices x 400 readings, with a TTL and a static column",
	"profile":   "1.5 million one-row partitions in random order",
	"chat":      "2 million messages over 20,000 Zipf-weighted channels x 4 buckets",
	"puts":      "sensor rows, one a commit, into an empty database",
	"overwrite": "400,000 profiles, each overwritten twice in random order",
	"wide":      "1 million rows in 16 partitions, with random clustering keys",
	"blob":      "2,000 values of 100 KiB, 10 a commit, in one run only",
	"source":    "the Go source tree, a line a row, in one run only",
	"queue":     "one partition of 500,000 rows, the first 499,000 deleted one by one",
	"archive":   "2 GiB of 1 KiB rows, in one run only",
	"growth":    "sensor with 40 million rows, in one run only",
}

// Once reports whether a data set is left out of all runs but the first, because it is very large or has no target.
func Once(set string) bool {
	return slices.Contains([]string{"archive", "growth", "blob", "source"}, set)
}
