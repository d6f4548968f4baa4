package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/sstable"
)

// Stats describes the state of a database. Counts are since Open, and sizes are in bytes. It can
// be marshaled as JSON, and so published with [expvar.Func].
type Stats struct {
	// Memory is how much of the budget is in use. It includes Memtables and Cache.
	Memory, Memtables, Cache int64
	// CacheHitRate is the fraction of block cache lookups that were hits.
	CacheHitRate float64
	// Logged is the bytes committed to the write-ahead log, and Read the bytes read from tables'
	// files. In a ReadOnly database, Logged counts the commits that had not been flushed.
	Logged, Read int64
	// WriteAmplification is the total bytes written divided by Logged.
	WriteAmplification float64

	// ThrottledByFlush and ThrottledByCompaction are the total time that writers have been stalled
	// waiting for each.
	ThrottledByFlush, ThrottledByCompaction time.Duration
	// Busy is set while a flush or compaction is running or due.
	Busy bool
	// BackgroundError is the error with which flushes or compactions are failing, if any. They are
	// retried automatically.
	BackgroundError string

	// Snapshots and Cursors count those that are open, which keep PinnedMemory and PinnedDisk from
	// being freed. OldestSnapshot is when the oldest open snapshot was taken.
	Snapshots, Cursors       int
	OldestSnapshot           time.Time
	PinnedMemory, PinnedDisk int64

	// Tables are in order of name.
	Tables []TableStats
}

// TableStats describes one table's files. What is only in a memtable is not counted.
type TableStats struct {
	// Name is the table's name.
	Name string
	FileStats
	// Rows estimates the live rows, and DeadBytes what a full compaction would free once
	// every grace period is over.
	Rows, DeadBytes int64
	// Levels lists the levels that have a sorted run, lowest first.
	Levels []LevelStats
	// LargestPartitions lists a few of the largest partitions, among those larger than a block.
	LargestPartitions []PartitionStats

	// Gets counts single-row reads, and ReadAmplification is the mean number of files read by each.
	Gets              int64
	ReadAmplification float64
	// FilterHitRate is the fraction of the files without the wanted row that their filters ruled out.
	FilterHitRate float64
	// Flushed and Compacted are the bytes written by flushes and by compactions. WriteAmplification is
	// their sum divided by Flushed.
	Flushed, Compacted int64
	WriteAmplification float64
}

// FileStats summarizes a set of files. A scan merges one input for each sorted run.
type FileStats struct {
	// Runs counts the sorted runs that the Files form.
	Runs, Files int
	// Bytes is their size. A table's Files and Bytes include the older files that are kept for their large
	// values. A level's Bytes include the large values that its rows have in those.
	Bytes int64
	// Entries counts rows, static rows and tombstones, live or not.
	Entries int64
}

// LevelStats describes the sorted runs of one level, which are of about the same size.
type LevelStats struct {
	// Level is 0 for the smallest runs.
	Level int
	FileStats
}

// PartitionStats is the size of one partition in the files where it is among the largest.
type PartitionStats struct {
	// Key has the partition columns' values as text.
	Key []string
	// Rows and Bytes are as stored: a row counts in each file that has a version of it.
	Rows, Bytes int64
}

// ratio returns part/whole, or zero if whole is not positive.
func ratio(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Stats returns the database's current statistics. It does no I/O. After Close it returns the zero
// Stats.
func (db *DB) Stats() Stats {
	if db.check() != nil {
		return Stats{}
	}
	s, err := db.store.Stats()
	if err != nil {
		return Stats{}
	}
	stats := Stats{
		Memory:                s.Memory,
		Memtables:             s.Memtables,
		Cache:                 s.Cache,
		CacheHitRate:          ratio(s.Lookups-s.Misses, s.Lookups),
		Logged:                s.WALBytes,
		Read:                  s.BytesRead,
		ThrottledByFlush:      s.ThrottledByFlush,
		ThrottledByCompaction: s.ThrottledByCompaction,
		Busy:                  s.Busy,
		Snapshots:             s.Pinned.Snapshots,
		Cursors:               s.Pinned.Cursors,
		PinnedMemory:          s.Pinned.Memory,
		PinnedDisk:            s.Pinned.Disk,
	}
	if s.Failure != nil {
		stats.BackgroundError = s.Failure.Error()
	}
	if s.Pinned.Snapshots > 0 {
		stats.OldestSnapshot = time.UnixMicro(s.Pinned.OldestSnapshot).UTC()
	}
	for _, t := range s.Tables {
		stats.Tables = append(stats.Tables, tableStats(t))
	}
	stats.WriteAmplification = ratio(s.WALBytes+s.SSTableBytes, s.WALBytes)
	slices.SortFunc(stats.Tables, func(a, b TableStats) int { return strings.Compare(a.Name, b.Name) })
	return stats
}

func tableStats(t store.TableStats) TableStats {
	u := t.Metrics
	gets, asked, read := u.Gets.Totals()
	falsePositives := u.FalsePositives.Load()
	s := TableStats{
		Name:          t.Schema.Name,
		Rows:          int64(t.Rows),
		DeadBytes:     int64(min(t.Bytes, max(t.Shadowed, t.Excised)+t.Dead+t.Garbage)),
		Gets:          gets,
		Flushed:       u.Flushed.Load(),
		Compacted:     u.Compacted.Load(),
		FilterHitRate: ratio(asked-read, asked-read+falsePositives),
	}
	s.ReadAmplification = ratio(read, s.Gets)
	s.WriteAmplification = ratio(s.Flushed+s.Compacted, s.Flushed)
	for i, r := range t.Runs {
		at, found := slices.BinarySearchFunc(s.Levels, t.Levels[i], func(l LevelStats, level int) int { return l.Level - level })
		if !found {
			s.Levels = slices.Insert(s.Levels, at, LevelStats{Level: t.Levels[i]})
		}
		for _, sum := range []*FileStats{&s.FileStats, &s.Levels[at].FileStats} {
			sum.Runs++
			sum.Files += r.Files
			sum.Bytes += r.Size
			for _, n := range r.Entries {
				sum.Entries += n
			}
		}
	}
	s.Files, s.Bytes = t.OnDisk()
	for _, p := range t.Largest() {
		s.LargestPartitions = append(s.LargestPartitions, partitionStats(t.Schema, p))
	}
	return s
}

func partitionStats(t *schema.Table, p sstable.Partition) PartitionStats {
	s := PartitionStats{Rows: p.Rows, Bytes: p.Bytes}
	values, _, _, _ := t.Codec.DecodePartition(nil, nil, p.Key) // a bad key has no values
	for i, v := range values {
		s.Key = append(s.Key, t.Partition[i].Type.Format(v))
	}
	return s
}
