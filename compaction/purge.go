package compaction

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// sweeper removes what is dead from the rows and spans of one job.
//
// What a deletion among the inputs covers always goes. A tombstone or an expired
// cell itself goes only under the purge rule: its grace is over, and no memtable
// or other file can hold a value that it hides.
type purger struct {
	job *Job
	// Nothing that died after graceOver is purged. memory and files bound the timestamps of
	// the values in the other sources of each kind. What is stamped at or above memory
	// stays, and for what is below files no file need be asked.
	graceOver, memory, files int64
	// graceless is set if the table has no grace period.
	graceless bool
	purged    purged.Builder

	prober prober
	point  row.Point
	finder sstable.Finder
	err    error
}

func (s *purger) reset(job *Job) {
	s.job, s.err = job, nil
	s.purged.Reset()
	s.graceless = job.Inputs.Schema.GracePeriod() == 0
	s.prober.seen = 0
	s.prober.probes = 0
	s.prober.hides = 0
	s.graceOver = job.Now - job.Inputs.Schema.GracePeriod()
	s.memory = OldestInMemory(&job.Others)
	s.files = row.Forever
	if job.KeepTombstones {
		s.memory = row.Never
	}
	for _, r := range job.Others.Runs {
		for _, sst := range r.Overlapping(job.Keys) {
			s.files = min(s.files, sst.Stats.MinLive)
		}
	}
}

// OldestInMemory bounds the timestamps of the values in the sources' memtables.
func OldestInMemory(s *version.Sources) int64 {
	oldest := row.Forever
	for _, part := range s.Memory {
		oldest = min(oldest, part.Oldest())
	}
	return oldest
}

// inGrace reports whether a tombstone written at wall must still be kept. With no grace
// period the clock has no say, so that no step of it holds up an erasure.
func (s *purger) inGrace(wall int64) bool { return !s.graceless && wall > s.graceOver }

// untouched reports, at little cost, that sweeping would leave a row as it is.
func (s *purger) untouched(batch *row.ColumnBatch, i int, cover int64) bool {
	flags := batch.Flags[i]
	return batch.Time[i] > cover && (batch.TTL[i] == 0 || s.job.Now < batch.Stamp(i).Expiry()) &&
		(flags == row.Marked || flags == row.Marked|row.HasNull)
}

// purgeRow sweeps row i of run, and reports whether anything is left of it.
func (s *purger) purgeRow(section row.Section, batch *row.ColumnBatch, i int, cover int64) bool {
	if batch.Flags[i]&row.Mixed == 0 && batch.Time[i] <= cover {
		return false
	}
	w := batch.Row(i)
	// The nulls that a put wrote take no room, and stay with its marker. So a table that has
	// had no delete knows of no purge, and takes any back-dated write.
	marker := w.Marker
	lives := marker.Visible(cover, row.Now{Clock: s.job.Now})
	oldest, asked := row.Never, false
	w.Filter(func(c *row.Cell) bool {
		if c.Time <= cover {
			return false
		}
		kept := c.DeadAt() > s.graceOver
		if c.State == row.Deleted {
			kept = s.inGrace(c.Wall) || lives && c.Time == marker.Time
		}
		if kept || c.Time >= s.memory {
			return true
		}
		if c.Time >= s.files && !asked {
			oldest = s.oldestElsewhere(section, batch, i)
			asked = true
		}
		if c.Time >= max(s.files, oldest) {
			return true
		}
		s.purged.Add(batch.Key(i), c.Time)
		return false
	})
	for c := range w.Cells {
		if cell := &w.Cells[c]; cell.State == row.Live && cell.Expiry() <= s.job.Now {
			*cell = row.Cell{Stamp: cell.Stamp, Column: cell.Column, State: row.Expired}
		}
	}
	if section == row.Rows && w.Deletion.State != row.Absent && len(s.job.Others.Runs) > 0 {
		s.prober.note(&s.job.Others, batch, i)
	}
	batch.SetRow(i, w)
	return !w.Empty()
}

// oldestElsewhere bounds the timestamps of the values that other files may have
// for row i of run.
func (s *purger) oldestElsewhere(section row.Section, batch *row.ColumnBatch, i int) int64 {
	s.point.Section = section
	s.point.Locate(batch.Key(i), int(batch.Split[i]))
	oldest := row.Forever
	for _, r := range s.job.Others.Runs {
		if sst := r.Holding(s.point.Key); sst != nil && sst.Stats.MinLive < oldest && s.may(sst.MayHold(&s.point)) {
			oldest = sst.Stats.MinLive
		}
	}
	return oldest
}

// may takes a filter's answer, and errs on the side of yes.
func (s *purger) may(answer bool, err error) bool {
	if err != nil {
		s.err = err
	}
	return answer || err != nil
}

// sweepRangeTombstone reports whether a span must be kept, and about how many bytes of other
// files it hides.
func (s *purger) sweepRangeTombstone(tombstone row.RangeTombstone) (keep bool, hides int64) {
	keep = s.inGrace(tombstone.Wall) || tombstone.Time >= s.memory
	defer s.finder.Release()
	for _, r := range s.job.Others.Runs {
		for _, sst := range r.Overlapping(tombstone.Range) {
			if sst.Stats.MinLive <= tombstone.Time && s.mayHaveUnder(sst, tombstone) {
				n, err := s.finder.Measure(sst.Reader, tombstone.Intersect(sst.Range))
				if n == 0 {
					n = withinBlock(&sst.Stats, tombstone)
				}
				keep = s.may(true, err)
				hides += n
			}
		}
	}
	if !keep {
		s.purged.Add(tombstone.Lo, tombstone.Time)
	}
	return keep, hides
}

// withinBlock guesses what a span hides if it begins and ends in one block. Ranges in
// a large partition cross the ends of blocks as often as they should to add up, but a
// small partition never does.
func withinBlock(s *sstable.Stats, tombstone row.RangeTombstone) int64 {
	const blockSize = 4 << 10
	partition := s.Bytes[sstable.RowStream] / max(s.Partitions, 1)
	switch {
	case tombstone.Extent != row.OfRange:
		return min(partition, blockSize)
	case partition <= blockSize:
		return partition / 2
	}
	return 0
}

func (s *purger) mayHaveUnder(sst version.VirtualSST, tombstone row.RangeTombstone) bool {
	owner := tombstone.Lo[:tombstone.Owner]
	stats := &sst.Stats
	scan := row.Scan{Partition: owner}
	switch tombstone.Extent {
	case row.OfRoute:
		scan = row.Scan{Route: owner}
	case row.OfRange:
		rows := row.Range{Lo: slices.Concat(owner, stats.Clustering.Lo), Hi: slices.Concat(owner, stats.Clustering.Hi)}
		return rows.Overlaps(tombstone.Range) && s.may(sst.MayServe(&scan))
	}
	if s.may(sst.MayServe(&scan)) {
		return true
	}
	scan.Section = row.Statics
	return s.may(sst.MayServe(&scan))
}
