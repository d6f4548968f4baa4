package compaction

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// purger removes what is dead from the rows and range tombstones of one job.
//
// A cell that a tombstone among the inputs covers is always dropped, and an expired cell loses its
// value. The tombstone or expired cell itself is dropped only if Horizon.CanPurge says so.
//
// In its methods, deletedAt is the timestamp of the range tombstone over a row, or row.Never.
type purger struct {
	job *Job
	// memtableHorizon counts only the other memtables. What it cannot purge must stay.
	memtableHorizon Horizon
	// jobHorizon also counts every other file that overlaps the job's keys. What it can purge
	// may go. For the rest, the files' bloom filters decide: see rowHorizon.
	jobHorizon Horizon
	noGrace    bool           // the table has no grace period
	purged     purged.Builder // what has been purged, for Result.Purged

	prober prober
	point  row.Point
	finder sstable.Finder
	err    error // from reading another file; it fails the job
}

func (p *purger) reset(job *Job) {
	p.job = job
	p.err = nil
	p.purged.Reset()
	p.prober.reset()
	p.noGrace = job.Inputs.Schema.GracePeriod() == 0

	p.memtableHorizon = NewHorizon(job.Inputs.Schema, job.Now).Including(OldestInMemory(&job.Others))
	if job.KeepTombstones {
		p.memtableHorizon.OldestElsewhere = row.Never // as if every tombstone hid something
	}
	p.jobHorizon = p.memtableHorizon
	for _, r := range job.Others.Runs {
		for _, sst := range r.Overlapping(job.Keys) {
			p.jobHorizon = p.jobHorizon.Including(sst.Stats.MinValueTime)
		}
	}
}

// graceStart returns the time from which the grace period of a tombstone written at wall counts.
// With no grace period the clock is ignored, so that a clock that steps cannot delay an erasure.
func (p *purger) graceStart(wall int64) int64 {
	if p.noGrace {
		return row.Never
	}
	return wall
}

// isPlainLive is the fast path before purgeRow. It reports whether row i was written by one put,
// and is neither covered nor expired, so that purgeRow would leave it as it is.
func (p *purger) isPlainLive(batch *row.ColumnBatch, i int, deletedAt int64) bool {
	onePut := batch.Flags[i]&^row.HasNull == row.Marked
	if !onePut || batch.Time[i] <= deletedAt {
		return false
	}
	return batch.TTL[i] == 0 || p.job.Now < batch.Stamp(i).Expiry()
}

// purgeRow removes what is dead from row i, in place, and reports whether anything is left.
func (p *purger) purgeRow(section row.Section, batch *row.ColumnBatch, i int, deletedAt int64) (keep bool) {
	oneTimestamp := batch.Flags[i]&row.Mixed == 0
	if oneTimestamp && batch.Time[i] <= deletedAt {
		return false
	}
	r := batch.Row(i)
	marker := r.Marker
	markerLives := marker.Visible(deletedAt, row.Now{Clock: p.job.Now})
	horizon := p.jobHorizon
	askedFilters := false
	r.Filter(func(c *row.Cell) (keep bool) {
		if c.Time <= deletedAt {
			return false
		}
		diedAt := c.DeadAt()
		if c.State == row.Deleted {
			// The nulls that a put wrote take no room, and stay as long as its row marker. So a
			// table that has had no delete records no purge, and takes any back-dated write.
			if markerLives && c.Time == marker.Time {
				return true
			}
			diedAt = p.graceStart(c.Wall)
		}
		if !p.memtableHorizon.CanPurge(diedAt, c.Time) {
			return true
		}
		if !askedFilters && horizon.MayHide(c.Time) {
			horizon = p.rowHorizon(section, batch, i)
			askedFilters = true
		}
		if !horizon.CanPurge(diedAt, c.Time) {
			return true
		}
		p.purged.Add(batch.Key(i), c.Time)
		return false
	})
	dropExpiredValues(r, p.job.Now)
	if section == row.Rows && r.Deletion.State != row.Absent && len(p.job.Others.Runs) > 0 {
		p.prober.noteRowTombstone(&p.job.Others, batch, i)
	}
	batch.SetRow(i, r)
	return !r.Empty()
}

// dropExpiredValues frees the values that have expired by now. Their cells stay, since each still
// hides older versions as a tombstone does.
func dropExpiredValues(r *row.Row, now int64) {
	for i := range r.Cells {
		cell := &r.Cells[i]
		if cell.State == row.Live && cell.Expiry() <= now {
			*cell = row.Cell{Stamp: cell.Stamp, Column: cell.Column, State: row.Expired}
		}
	}
}

// rowHorizon returns the horizon for row i alone. Of the other files it counts only those whose
// bloom filters may hold the row.
func (p *purger) rowHorizon(section row.Section, batch *row.ColumnBatch, i int) Horizon {
	p.point.Section = section
	p.point.SetKey(batch.Key(i), int(batch.PartitionLen[i]))
	oldest := row.Forever
	for _, r := range p.job.Others.Runs {
		sst := r.Containing(p.point.Key)
		if sst == nil || sst.Stats.MinValueTime >= oldest {
			continue
		}
		if p.trueOnError(sst.MayContainRow(&p.point)) {
			oldest = sst.Stats.MinValueTime
		}
	}
	return p.memtableHorizon.Including(oldest)
}

// trueOnError takes a bloom filter's answer. It records an error and counts it as a match, so
// that nothing is purged because of it.
func (p *purger) trueOnError(match bool, err error) bool {
	if err != nil {
		p.err = err
		return true
	}
	return match
}

// purgeRangeTombstone reports whether a range tombstone must be kept, and about how many bytes of
// other files it hides. The picker later finds that number in the file's statistics.
func (p *purger) purgeRangeTombstone(tombstone row.RangeTombstone) (keep bool, hiddenBytes int64) {
	defer p.finder.Release()
	horizon := p.memtableHorizon
	for _, r := range p.job.Others.Runs {
		for _, sst := range r.Overlapping(tombstone.Range) {
			mayHide := Horizon{OldestElsewhere: sst.Stats.MinValueTime}.MayHide(tombstone.Time)
			if !mayHide || !p.mayHaveKeysUnder(sst, tombstone) {
				continue
			}
			horizon = horizon.Including(sst.Stats.MinValueTime)
			hiddenBytes += p.measureUnder(sst, tombstone)
		}
	}
	if !horizon.CanPurge(p.graceStart(tombstone.Wall), tombstone.Time) {
		return true, hiddenBytes
	}
	p.purged.Add(tombstone.Lo, tombstone.Time)
	return false, hiddenBytes
}

// mayHaveKeysUnder asks an SSTable's clustering bounds and bloom filter whether it may have a row
// or a static row within a range tombstone.
func (p *purger) mayHaveKeysUnder(sst version.VirtualSST, tombstone row.RangeTombstone) bool {
	owner := tombstone.Lo[:tombstone.PrefixLen] // the key of its partition, or of its route
	scan := row.Scan{Partition: owner}
	switch tombstone.Extent {
	case row.OfRoute:
		scan = row.Scan{Route: owner}
	case row.OfRange: // which covers no static row
		clustering := sst.Stats.Clustering
		rows := row.Range{Lo: slices.Concat(owner, clustering.Lo), Hi: slices.Concat(owner, clustering.Hi)}
		return rows.Overlaps(tombstone.Range) && p.trueOnError(sst.MayContainPartition(&scan))
	}
	if p.trueOnError(sst.MayContainPartition(&scan)) {
		return true
	}
	scan.Section = row.Statics
	return p.trueOnError(sst.MayContainPartition(&scan))
}

// measureUnder returns about how many bytes of an SSTable lie within a range tombstone, going by
// its index. If it is mostly large values, of which one block can refer to many, it adds those up instead.
func (p *purger) measureUnder(sst version.VirtualSST, tombstone row.RangeTombstone) int64 {
	keys := tombstone.Intersect(sst.Range)
	if values := &sst.LargeValues; values.Own+values.Linked > sst.SizeWithValues()/2 {
		// An estimate must not fail a flush, and whoever needs a block that cannot be read will report it.
		size, _ := sst.LargeValueBytesIn(keys)
		return size
	}
	size, err := p.finder.EstimateSize(sst.Reader, keys)
	if err != nil {
		p.err = err
	}
	if size == 0 {
		return guessWithinBlock(&sst.Stats, tombstone)
	}
	return size
}

// guessWithinBlock guesses how many bytes a range tombstone hides if it begins and ends in one
// block, where the index measures nothing. In large partitions no guess is needed: other ranges
// cross the end of a block and count all of it, which evens out. In small ones none does.
func guessWithinBlock(s *sstable.Stats, tombstone row.RangeTombstone) int64 {
	const blockSize = 4 << 10
	partitionSize := s.Bytes[sstable.RowStream] / max(s.Partitions, 1)
	switch {
	case tombstone.Extent != row.OfRange:
		return min(partitionSize, blockSize)
	case partitionSize <= blockSize:
		return partitionSize / 2
	}
	return 0
}
