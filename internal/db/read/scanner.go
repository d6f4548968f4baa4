package read

import (
	"bytes"
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

// Scanner returns the visible rows of a query, one batch at a time. It is a part of a Reader,
// and reuses its memory across scans.
type Scanner struct {
	// The current batch is rows [From, To) of Batch, which may be brief (see row.Brief). If Batch is
	// nil, it is a single row that stands for a partition with only a static row.
	Batch    *row.ColumnBatch
	From, To int
	// Partition is the partition key of the batch, and NewPartition is set for a partition's first batch.
	// Static holds the partition's static row, or is nil.
	Partition    []byte
	NewPartition bool
	Static       *row.ColumnBatch
	// Taken counts the partition's rows up to the end of the batch.
	Taken int

	ctx     context.Context
	now     row.Now
	pinned  *view
	query   *Query
	columns [row.Sections]*row.Layout // those of the query, and any that the filter needs
	// withStatics and staticOnly are the query's Statics and StaticOnly, if the table has static columns.
	withStatics, staticOnly bool
	afterGap                row.Range // the keys on the far side of Query.Gap, until they are opened
	remaining               int       // how many more rows the limit allows
	started                 bool      // a batch has been returned

	rows    visibleIter
	statics visibleIter // used only with Query.StaticOnly
	head    headStart
	// mayHeadStart is set until head has been tried, and merging once rows and statics are open.
	mayHeadStart, merging bool

	getter    Getter // looks up each partition's static row
	brief     bool   // the scan takes every row that the merge gives, up to its limit, so batches may be brief
	filter    filter
	total     total.Request // its Total is nil unless the scan can use it
	staticKey row.Point
	seekKey   []byte
	buf       []byte
}

// open begins a scan of a view, without I/O. The view and the query must stay unchanged until close.
func (s *Scanner) open(ctx context.Context, v *view, q *Query) {
	s.ctx = ctx
	s.pinned = v
	s.now = *v.clock.read()
	s.query = q
	s.columns = v.sources.Schema.Layouts
	if q.Projections != nil {
		s.columns[row.Rows] = q.Projections[row.Rows].Layout
		s.columns[row.Statics] = q.Projections[row.Statics].Layout
	}
	s.remaining = q.Limit
	s.started = false
	s.withStatics = q.Statics && v.sources.Schema.HasStatics()
	s.staticOnly = q.StaticOnly && v.sources.Schema.HasStatics()
	if len(q.Where) > 0 {
		s.filter.reset(v.sources.Schema, q.Where, &s.columns)
	}
	s.brief = q.PerPartition == Unlimited && len(q.Where) == 0 && !s.staticOnly
	s.chooseTotal()
	s.rows.found = nil
	s.statics.found = nil
	s.Partition = append(s.Partition[:0], q.Resumed...)
	s.Taken = q.Taken
	s.Static = nil
	s.From = 0
	s.To = 0
	first := q.Keys
	s.afterGap = row.Range{}
	if q.Gap.Hi != nil && !q.Gap.Empty() {
		first = q.Keys.Intersect(row.Range{Lo: q.Keys.Lo, Hi: q.Gap.Lo})
		s.afterGap = q.Keys.Intersect(row.Range{Lo: q.Gap.Hi, Hi: q.Keys.Hi})
		upperFirst := q.Reverse && !s.afterGap.Empty()
		if first.Empty() || upperFirst {
			first, s.afterGap = s.afterGap, first
		}
	}
	s.setScan(first)
	s.merging = false
	s.head.active = false
	s.mayHeadStart = q.Partition != nil && s.brief && s.total.Total == nil && q.Gap.Hi == nil
	if !s.mayHeadStart {
		s.openMerge()
	}
}

// chooseTotal sets s.total if the query has one that sources can add to. They know nothing of limits,
// partitions or static rows, and filter only by ranges.
func (s *Scanner) chooseTotal() {
	q := s.query
	s.total.Total = nil
	if q.Total == nil || q.Limit != Unlimited || q.PerPartition != Unlimited || q.Reverse || s.staticOnly {
		return
	}
	if len(q.Where) == 0 {
		s.total = total.Request{Total: q.Total, Horizon: s.now.Horizon()}
	} else if len(s.filter.others) == 0 {
		s.total = total.Request{Total: q.Total, Where: s.filter.ranges, Horizon: s.now.Horizon()}
	}
}

// setScan readies the scan of one contiguous range of keys.
func (s *Scanner) setScan(keys row.Range) {
	q := s.query
	scan := &s.rows.scan
	scan.Range = keys
	scan.Layout = s.columns[row.Rows]
	scan.Reverse = q.Reverse
	scan.Partition = q.Partition
	scan.Route = q.Route
	scan.Bulk = q.Partition == nil && q.Route == nil
	scan.Copies = q.Copies
	scan.Horizon = s.now.Horizon()
	scan.KeyWords = q.KeyWords
	scan.KeyFlip = q.KeyFlip
}

// openMerge opens the merge of all the sources, for the scan that has been set.
func (s *Scanner) openMerge() {
	s.merging = true
	for _, iter := range [...]*visibleIter{&s.rows, &s.statics} {
		iter.dead.ranges = s.pinned.dead.DeadRanges
		iter.dead.at = s.pinned.point.CommitID()
		iter.collectDead = s.total.Total == nil // it would take the totalled rows for dead
	}
	expected := min(s.remaining, s.query.PerPartition)
	s.statics.done = true
	if s.staticOnly {
		s.statics.scan = s.rows.scan
		s.statics.scan.Section = row.Statics
		s.statics.scan.Layout = s.columns[row.Statics]
		s.statics.open(&s.pinned.sources, expected)
	}
	s.rows.open(&s.pinned.sources, expected)
	if s.total.Total != nil {
		s.rows.merger.Total = &s.total
	}
}

// next advances to the next batch and reports whether there is one. The previous batch is then no
// longer valid. The new one is empty if none of its rows meets the query's conditions.
func (s *Scanner) next() (bool, error) {
	if s.remaining <= 0 {
		return false, nil
	}
	if !s.merging {
		more, err := s.nextOfHeadStart()
		if !s.merging {
			return more, err
		}
	}
	if s.Taken >= s.query.PerPartition {
		s.rows.skipPartition(s.Partition, &s.buf)
	}
	for {
		if s.brief {
			s.rows.merger.BriefRows = s.remaining
		}
		if err := s.rows.peek(s.ctx, s.now); err != nil {
			return false, err
		}
		if s.staticOnly {
			found, err := s.nextStaticOnlyPartition()
			if err != nil {
				return false, err
			}
			if found {
				return true, nil
			}
		}
		if !s.rows.done {
			if s.query.Clustering.Hi != nil && s.skipToClusteringRange() {
				continue
			}
			break
		}
		if s.afterGap.Empty() {
			return false, nil
		}
		s.setScan(s.afterGap)
		s.openMerge()
		s.afterGap = row.Range{}
	}
	s.Batch = s.rows.slice.Batch
	if s.query.AcrossPartitions {
		s.NewPartition = false
		err := s.take(s.remaining)
		return err == nil, err
	}
	if err := s.enterPartition(s.rows.partition()); err != nil {
		return false, err
	}
	if s.Taken >= s.query.PerPartition {
		// A partition that was skipped has reappeared. Reads do not otherwise verify a file's key order.
		return false, fmt.Errorf("table %.100q: stored keys are out of order at %.64x: %w",
			s.pinned.sources.Schema.Name, s.Partition, errs.ErrCorrupt)
	}
	err := s.take(min(s.remaining, s.query.PerPartition-s.Taken))
	s.Taken += s.To - s.From
	return err == nil, err
}

// take makes up to limit of the next rows the current batch.
func (s *Scanner) take(limit int) (err error) {
	filtered := len(s.query.Where) > 0
	candidates := limit
	if filtered {
		candidates = row.MaxRows
	}
	if !s.query.AcrossPartitions {
		candidates = s.rows.inPartition(candidates)
	}
	s.From, s.To = s.rows.take(candidates, s.now)
	if filtered {
		s.To, err = s.filter.keep(s.Batch, s.Static, s.From, s.To)
		s.To = s.From + min(s.To-s.From, limit)
	}
	s.remaining -= s.To - s.From
	return err
}

// enterPartition records the partition of the next batch, and loads its static row if it is a new
// one.
func (s *Scanner) enterPartition(partition []byte) (err error) {
	same := bytes.Equal(partition, s.Partition)
	s.NewPartition = !same || !s.started
	s.started = true
	if !same {
		s.Partition = append(s.Partition[:0], partition...)
		s.Taken = 0
	}
	if s.NewPartition && s.withStatics {
		s.staticKey.Section = row.Statics
		s.staticKey.Layout = s.columns[row.Statics]
		s.staticKey.Copies = s.query.Copies
		s.staticKey.SetKey(s.Partition, len(s.Partition))
		s.Static, err = s.getter.Get(&s.pinned.sources, &s.staticKey, s.now)
	}
	return err
}

// foundDead returns the dead ranges that the scan has discovered.
func (s *Scanner) foundDead() []DeadRange { return append(s.rows.found, s.statics.found...) }

// close unpins the scan's blocks. Its rows are then no longer valid.
func (s *Scanner) close() {
	s.head.start.Release()
	if s.merging {
		s.rows.merger.Close()
	}
	if s.staticOnly {
		s.statics.merger.Close()
	}
	s.getter.Release()
	s.ctx = nil
	s.remaining = 0
}
