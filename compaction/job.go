package compaction

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Job is a merge of some of a table's memtables and sorted runs, within a range of keys.
type Job struct {
	// Inputs are merged. Others must be every source of the table that is not an input: a
	// tombstone is kept if it may hide a value in one of those.
	Inputs, Others version.Sources
	Keys           row.Range
	// Now is the time up to which data may be treated as dead.
	Now int64
	// KeepTombstones forbids purging.
	KeepTombstones bool
	// Evict is as in Plan.
	Evict map[uint64]bool
	// Hurried, if not nil, is asked before a large value is compressed. While it reports true, that is left
	// to a later compaction.
	Hurried func() bool

	mustPass []byte // as in Plan
}

// Job returns the job that carries out a Rewrite, given all the table's sources.
func (p *Plan) Job(all *version.Sources, now int64) *Job {
	j := &Job{
		Inputs:   version.Sources{Schema: all.Schema, RangeTombstones: true},
		Others:   version.Sources{Schema: all.Schema, Memtables: all.Memtables},
		Keys:     p.Keys,
		Now:      now,
		Evict:    p.Evict,
		mustPass: p.mustPass,
	}
	for _, r := range all.Runs {
		if r.ID == p.Into || slices.Contains(p.From, r.ID) {
			j.Inputs.Runs = append(j.Inputs.Runs, r)
		} else {
			j.Others.Runs = append(j.Others.Runs, r)
		}
	}
	return j
}

// Result is what a job did.
type Result struct {
	// Keys is the part of the job's keys that it merged. It begins where they do.
	Keys row.Range
	// File is open and synced, but its directory is not. It is nil if nothing in Keys was kept.
	File *version.File
	// Purged says where tombstones were purged. The result is stale, and must not be installed, if
	// the newest of them may hide a value that was written since the job began: see Horizon.MayHide.
	Purged purged.Map
}

// largestStream returns the stream that has the most bytes in the input files.
func (j *Job) largestStream() sstable.Stream {
	var sizes [sstable.Streams]int64
	for _, r := range j.Inputs.Runs {
		for _, sst := range r.Overlapping(j.Keys) {
			for stream, size := range sst.Stats.Bytes {
				sizes[stream] += size
			}
		}
	}
	return sstable.Stream(slices.Index(sizes[:], slices.Max(sizes[:])))
}

// wantsRowFilter reports whether the output's bloom filter should hold each row's key, and not
// only each partition's. A flush decides by how the rows were written, and merges inherit that.
func (j *Job) wantsRowFilter() bool {
	if len(j.Inputs.Memtables) > 0 && j.Inputs.Memtables[0].Scattered() {
		return true
	}
	return mostRowsFiltered(j.Inputs.Runs, j.Keys)
}

// RowFiltered reports whether most of a table's rows are in their files' bloom filters.
func RowFiltered(t *version.Table) bool { return mostRowsFiltered(t.Runs, row.Everything) }

func mostRowsFiltered(runs []*version.SortedRun, keys row.Range) bool {
	var filtered, unfiltered int64
	for _, r := range runs {
		for _, sst := range r.Overlapping(keys) {
			if sst.Stats.RowFilter {
				filtered += sst.Stats.Entries[sstable.RowStream]
			} else {
				unfiltered += sst.Stats.Entries[sstable.RowStream]
			}
		}
	}
	return filtered > unfiltered
}
