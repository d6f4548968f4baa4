package target

import (
	"slices"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// Who is measured on a line. [Omissions] gives the reasons.
var (
	lsmPeers     = []string{driver.Pebble, driver.RocksDB, driver.Badger}
	alone        = []string{driver.Ringstone}
	pair         = []string{driver.Ringstone, driver.Pebble}
	lentLSM      = slices.Concat(alone, lsmPeers)
	lsm          = slices.Concat(lentLSM, []string{driver.RingstoneTyped})
	lentAndTyped = []string{driver.Ringstone, driver.RingstoneTyped}
	writers      = slices.Concat(lsm, []string{driver.PebbleWrites, driver.RocksDBWrites})
	blobWriters  = slices.Concat(writers, []string{driver.BadgerWrites})
	putters      = slices.Concat(writers, []string{driver.Bbolt})
	keyValue     = slices.Concat(lsm, []string{driver.Bbolt})
	all          = slices.Concat(keyValue, []string{driver.SQLite})
	leaders      = []string{driver.Ringstone, driver.RingstoneTyped, driver.Pebble, driver.RocksDB}
	ycsb         = slices.Concat(leaders, []string{driver.SQLite})
	summers      = slices.Concat(lentLSM, []string{driver.Bbolt, driver.SQLite, driver.DuckDB})
)

// Omissions explains the empty cells of the report.
const Omissions = "bbolt and SQLite are loaded in key order, so they are left out of the lines on loads, size and changed data, " +
	"though SQLite runs YCSB. Badger, which is far behind there, is left out of YCSB and the variants of the scan and sum. " +
	"Prepared gets and multi-gets are plain gets to a peer, so only Pebble and RocksDB repeat them. " +
	"Ringstone's bulk load is compared with a peer's plain load until idle, and its other lone lines with its own load. " +
	"DuckDB is the reference for the sum alone. YCSB E needs ordered rows, so it runs only on chat."

// noTarget is the bound of a ratio that is only shown.
const noTarget = 0

func against(bound float64, engines ...string) Goal {
	return Goal{Subject: driver.Ringstone, Against: engines, Bound: bound}
}

func bestLSM(bound float64) Goal { return against(bound, lsmPeers...) }
func pebble(bound float64) Goal  { return against(bound, driver.Pebble) }
func badger(bound float64) Goal  { return against(bound, driver.Badger) }

// on makes the goal compare with figures from another line.
func (g Goal) on(set string, m result.Metric) Goal {
	g.On = &Line{Set: set, Metric: m}
	return g
}

// ofOwnLoad bounds the ratio to Ringstone's plain load of sensor.
func ofOwnLoad(bound float64) Goal { return against(bound, driver.Ringstone).on("sensor", result.Load) }

// andTyped returns the goal for lent rows and the same for structs.
func (g Goal) andTyped() []Goal { return []Goal{g, g.of(driver.RingstoneTyped)} }

func (g Goal) of(subject string) Goal {
	g.Subject = subject
	return g
}

var (
	aheadOfBbolt      = against(1, driver.Bbolt)
	typedAheadOfBbolt = aheadOfBbolt.of(driver.RingstoneTyped)
	withinBudget      = Goal{Subject: driver.Ringstone, Bound: 1.25 * driver.Memory / (1 << 20)}
	// A reopen may compact a peer's tombstones away, so the comparison is with the peers before theirs,
	// while they still scan past every tombstone. Ringstone must be 100 times as fast wherever its own lie.
	beatsTombstoneScan = Goal{
		Subject: driver.Ringstone,
		Against: lsmPeers,
		On:      &Line{Set: "queue", Metric: result.Head},
		Bound:   100,
	}
)

// line shows the ratio to the best LSM peer if it is given no goal.
func line(set string, m result.Metric, engines []string, goals ...Goal) Line {
	if len(goals) == 0 {
		goals = []Goal{bestLSM(noTarget)}
	}
	return Line{Set: set, Metric: m, Engines: engines, Goals: goals}
}

// read is a line with bounds on the ratios of lent and of typed reads to the best LSM peer.
func read(set string, m result.Metric, engines []string, lent, typed float64, more ...Goal) Line {
	goals := []Goal{bestLSM(lent), bestLSM(typed).of(driver.RingstoneTyped)}
	return line(set, m, engines, append(goals, more...)...)
}

// write is a line of timed writes that is repeated, with one goal for both lent rows and structs.
func write(set string, m result.Metric, engines []string, goal Goal, more ...Goal) Line {
	return line(set, m, engines, append(goal.andTyped(), more...)...).repeated()
}

func (l Line) repeated() Line {
	l.Repeated = true
	return l
}

// Lines is everything that the benchmark measures, in the order of the report. Lines of one set and state
// are also measured in this order, so a load comes before its reads, and peak memory after them.
var Lines = []Line{
	write("sensor", result.Load, writers, bestLSM(3.5)),
	write("sensor", result.LoadIdle, writers, bestLSM(5)),
	write("sensor", result.CommitTail, writers, pebble(1)),
	write("sensor", result.BulkIdle, lentAndTyped, bestLSM(5).on("sensor", result.LoadIdle)),
	write("sensor", result.BulkMemory, lentAndTyped, withinBudget),
	line("sensor", result.LoadTables, alone, ofOwnLoad(0.7)).repeated(),
	line("sensor", result.LoadTwoWriters, alone, ofOwnLoad(noTarget)),
	read("sensor", result.Get, all, 3.25, 2.75, aheadOfBbolt, typedAheadOfBbolt),
	read("sensor", result.GetPrepared, leaders, 5, 4),
	read("sensor", result.GetLoaded, lsm, 3.25, 2.75),
	read("sensor", result.GetBesideWriter, lsm, 3.25, 2.75),
	read("sensor", result.GetAbsent, all, 4, 4),
	read("sensor", result.GetMany, leaders, noTarget, noTarget),
	read("sensor", result.GetFirst, all, noTarget, noTarget),
	read("sensor", result.Newest, all, 3.5, 2.5, aheadOfBbolt),
	read("sensor", result.Forward, all, 3.25, 1.75, aheadOfBbolt),
	read("sensor", result.Reverse, all, 3.25, 1.75, aheadOfBbolt),
	read("sensor", result.Scan, all, 3, 1.5),
	read("sensor", result.ScanLoaded, leaders, 2, noTarget),
	read("sensor", result.ScanOverwritten, leaders, 2, noTarget),
	read("sensor", result.ScanDeleted, leaders, 2, noTarget),
	line("sensor", result.Sum, summers, bestLSM(75), against(50, driver.SQLite), against(noTarget, driver.DuckDB)),
	line("sensor", result.SumPortable, []string{driver.RingstonePortable, driver.Pebble, driver.RocksDB},
		bestLSM(15).of(driver.RingstonePortable)),
	line("sensor", result.SumParallel, []string{driver.Ringstone, driver.Pebble, driver.RocksDB}),
	line("sensor", result.Disk, writers, bestLSM(0.6)),
	line("sensor", result.Written, writers, pebble(0.35).andTyped()...),
	line("sensor", result.PeakMemory, lsm, pebble(1)),
	line("sensor", result.Reopen, lsm),

	read("feed", result.Get, all, 3.25, 2.75, aheadOfBbolt, typedAheadOfBbolt),
	read("feed", result.GetPrepared, leaders, 5, 4),
	read("feed", result.GetLoaded, lsm, 3.25, 2.75),
	read("feed", result.GetBesideWriter, lsm, 3.25, 2.75),
	read("feed", result.GetAbsent, all, 4, 4),
	read("feed", result.GetMany, leaders, noTarget, noTarget),
	read("feed", result.GetFirst, all, noTarget, noTarget),
	read("feed", result.Newest, all, 3.5, 2.5),
	read("feed", result.Forward, all, 3.25, 1.75),
	read("feed", result.Reverse, all, 3.25, 1.75),
	read("feed", result.Scan, all, 3, 1.5),
	read("feed", result.ScanLoaded, leaders, 2, noTarget),
	read("feed", result.ScanOverwritten, leaders, 2, noTarget),
	read("feed", result.ScanDeleted, leaders, 2, noTarget),

	write("profile", result.Load, writers, bestLSM(1.9)),
	write("profile", result.LoadIdle, writers, bestLSM(1.3)),
	write("profile", result.CommitTail, writers, pebble(1)),
	write("profile", result.BulkIdle, lentAndTyped, bestLSM(2).on("profile", result.LoadIdle)),
	write("profile", result.BulkMemory, lentAndTyped, withinBudget),
	read("profile", result.Get, all, 2.5, 2.25, aheadOfBbolt, typedAheadOfBbolt),
	read("profile", result.GetPrepared, leaders, 3.25, 2.75),
	read("profile", result.GetLoaded, lsm, 2.5, 2.25),
	read("profile", result.GetBesideWriter, lsm, 2.5, 2.25),
	read("profile", result.GetAbsent, all, 2.25, 2.25),
	read("profile", result.GetUncached, lsm, 1.75, 1.75),
	read("profile", result.GetMany, leaders, noTarget, noTarget),
	read("profile", result.GetFirst, all, noTarget, noTarget),
	read("profile", result.Scan, all, 1.2, 0.7),
	read("profile", result.ScanLoaded, leaders, 1, noTarget),
	read("profile", result.ScanOverwritten, leaders, 1, noTarget),
	read("profile", result.ScanDeleted, leaders, 1, noTarget),
	read("profile", result.YCSBA, ycsb, 1.5, 1.5),
	read("profile", result.YCSBB, ycsb, 2.25, 2.25),
	read("profile", result.YCSBC, ycsb, 2.25, 2.25),
	read("profile", result.YCSBD, ycsb, 1.5, 1.5),
	read("profile", result.YCSBF, ycsb, 1.5, 1.5),
	line("profile", result.Disk, writers, bestLSM(1)),
	line("profile", result.Written, writers, pebble(0.75).andTyped()...),
	line("profile", result.PeakMemory, lsm, pebble(1)),

	write("chat", result.Load, writers, bestLSM(2.25)),
	write("chat", result.LoadIdle, writers, bestLSM(1.75)),
	write("chat", result.CommitTail, writers, pebble(1)),
	write("chat", result.BulkIdle, lentAndTyped, bestLSM(2.5).on("chat", result.LoadIdle)),
	write("chat", result.BulkMemory, lentAndTyped, withinBudget),
	read("chat", result.Get, all, 2.5, 2.25, aheadOfBbolt, typedAheadOfBbolt),
	read("chat", result.GetPrepared, leaders, 3.25, 2.75),
	read("chat", result.GetLoaded, lsm, 2.5, 2.25),
	read("chat", result.GetBesideWriter, lsm, 2.5, 2.25),
	read("chat", result.GetAbsent, all, 2.25, 2.25),
	read("chat", result.GetUncached, lsm, 1.75, 1.75),
	read("chat", result.GetMany, leaders, noTarget, noTarget),
	read("chat", result.GetFirst, all, noTarget, noTarget),
	read("chat", result.Newest, all, 2.25, 1.5),
	read("chat", result.Forward, all, 2, 1.4),
	read("chat", result.Reverse, all, 2, 1.4),
	read("chat", result.Scan, all, 1.2, 0.7),
	read("chat", result.ScanLoaded, leaders, 1, noTarget),
	read("chat", result.ScanOverwritten, leaders, 1, noTarget),
	read("chat", result.ScanDeleted, leaders, 1, noTarget),
	read("chat", result.YCSBA, ycsb, 1.5, 1.5),
	read("chat", result.YCSBB, ycsb, 2.25, 2.25),
	read("chat", result.YCSBC, ycsb, 2.25, 2.25),
	read("chat", result.YCSBD, ycsb, 1.5, 1.5),
	read("chat", result.YCSBE, ycsb, 1.5, 1.5),
	read("chat", result.YCSBF, ycsb, 1.5, 1.5),
	line("chat", result.Disk, writers, bestLSM(1)),
	line("chat", result.Written, writers, pebble(0.6).andTyped()...),
	line("chat", result.PeakMemory, lsm, pebble(1)),

	write("puts", result.PutBuffered, putters, bestLSM(2.25)),
	write("puts", result.PutSynced, putters, bestLSM(1)),
	write("puts", result.PutSynced64, putters, bestLSM(1.4)),

	line("overwrite", result.Overwrite, writers, bestLSM(1.5)),

	line("wide", result.Load, writers),
	read("wide", result.Get, lsm, noTarget, noTarget),
	read("wide", result.GetAbsentRow, lsm, noTarget, noTarget),

	write("blob", result.Load, blobWriters, badger(0.9), bestLSM(noTarget)),
	write("blob", result.Overwrite, blobWriters, badger(0.9), bestLSM(noTarget)),
	line("blob", result.OverwriteWritten, blobWriters),
	read("blob", result.Get, lsm, noTarget, noTarget),
	line("blob", result.Disk, blobWriters),

	line("source", result.Load, writers),
	read("source", result.Get, lsm, noTarget, noTarget),
	read("source", result.Scan, lsm, noTarget, noTarget),
	line("source", result.Disk, writers),

	line("queue", result.Head, keyValue, bestLSM(100)),
	line("queue", result.HeadReopened, keyValue, beatsTombstoneScan),

	line("archive", result.Reopen, pair, pebble(1)),

	line("growth", result.Load, alone, ofOwnLoad(1/1.5)),
	line("growth", result.PeakMemory, alone, withinBudget),
}

// Sets describes each data set at full scale, for the report.
var Sets = map[string]string{
	"sensor":    "10,000 devices x 400 readings, arriving in time order",
	"feed":      "4,000 devices x 400 readings, with a TTL and a static column",
	"profile":   "1.5 million one-row partitions in random order",
	"chat":      "2 million messages over 20,000 Zipf-weighted channels x 4 buckets",
	"puts":      "sensor rows, one a commit: 2.5 million buffered, or synced for a window that opens with a flush, in a tenth of the memory",
	"overwrite": "400,000 profiles, each overwritten twice in random order",
	"wide":      "1 million rows in 16 partitions, with random clustering keys",
	"blob":      "2,000 values of 100 KiB, 10 a commit; to overwrite them, each is written three more times in random order",
	"source":    "the Go source tree, a line a row",
	"queue":     "one partition of 500,000 rows, the first 499,000 deleted one by one",
	"archive":   "2 GiB of 1 KiB rows",
	"growth":    "sensor with 40 million rows",
}

// Once reports whether a data set is left out of all runs but the first, because it is very large or has no target.
func Once(set string) bool {
	return slices.Contains([]string{"archive", "growth", "source"}, set)
}
