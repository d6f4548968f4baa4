package read

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Unlimited is the Limit or PerPartition of a query that has none.
const Unlimited = math.MaxInt

// Query says which rows a Scanner returns. Its bytes must stay unchanged until
// the scan is closed.
type Query struct {
	// Keys, less those in Gap, are read.
	Keys, Gap row.Range
	// Partition or Route, if not nil, holds all of Keys.
	Partition, Route []byte
	Reverse          bool

	Limit, PerPartition int
	// Resumed is the partition that an earlier part of this query stopped in, if
	// any, after returning Taken of its rows.
	Resumed []byte
	Taken   int

	// Statics asks for each partition's static row. With StaticOnly, a partition
	// that has one and no other row counts as one row.
	Statics, StaticOnly bool
	// Lone says that each row is a partition, and that nothing is asked of partitions. A
	// stretch then has many, and the Scanner says nothing of them.
	Lone bool

	// Copies asks for values that stay valid though the sources are let go.
	Copies bool

	// Dead is ranges to pass over, and At the place of the scan's sources in the order of commits.
	Dead DeadRanges
	At   version.CommitID
}

// Scanner returns the visible rows of a query, a stretch at a time. Its zero
// value is ready to Open, and it keeps its memory for the next time.
type Scanner struct {
	// The stretch is rows [From, To) of Batch. If Batch is nil it is one row, which
	// stands for a partition that has only a static row.
	Batch    *row.ColumnBatch
	From, To int
	// Partition is the stretch's partition, and Entered is set if it is the first
	// stretch of it. Static is a run of its static row, or nil.
	Partition []byte
	Entered   bool
	Static    *row.ColumnBatch
	// Taken counts the partition's rows up to the end of the stretch.
	Taken int

	ctx       context.Context
	sources   *version.Sources
	now       row.Now
	query     Query
	afterGap  row.Range // the keys beyond the gap, until they are opened
	remaining int       // rows
	started   bool

	rows, statics visibleIter
	getter        Getter
	point         row.Point
	buf           []byte
}

// Open begins a scan, without I/O. The sources must stay unchanged until Close.
func (s *Scanner) Open(ctx context.Context, sources *version.Sources, q *Query, now row.Now) {
	s.ctx = ctx
	s.sources = sources
	s.now = now
	s.query = *q
	s.remaining, s.started = q.Limit, false
	for _, v := range [...]*visibleIter{&s.rows, &s.statics} {
		v.dead.ranges, v.dead.at = q.Dead, q.At
		v.collectDead, v.found = true, nil
	}
	s.Partition = append(s.Partition[:0], q.Resumed...)
	s.Taken = q.Taken
	s.Static = nil
	s.From = 0
	s.To = 0
	if !sources.Schema.HasStatics() {
		s.query.Statics, s.query.StaticOnly = false, false
	}
	first := q.Keys
	s.afterGap = (row.Range{})
	if !q.Gap.Empty() {
		first = q.Keys.Intersect(row.Range{Lo: q.Keys.Lo, Hi: q.Gap.Lo})
		if s.afterGap = q.Keys.Intersect(row.Range{Lo: q.Gap.Hi, Hi: q.Keys.Hi}); first.Empty() || q.Reverse && !s.afterGap.Empty() {
			first, s.afterGap = s.afterGap, first
		}
	}
	s.openRange(first)
}

func (s *Scanner) openRange(keys row.Range) {
	q, layouts := &s.query, &s.sources.Schema.Layouts
	s.rows.scan = row.Scan{
		Range: keys, Layout: layouts[row.Rows], Reverse: q.Reverse,
		Partition: q.Partition, Route: q.Route, Bulk: q.Partition == nil && q.Route == nil, Copies: q.Copies,
	}
	s.statics.scan = s.rows.scan // before open narrows it
	expected := min(s.remaining, q.PerPartition)
	s.rows.open(s.sources, expected)
	s.statics.done = true
	if q.StaticOnly {
		s.statics.scan.Section = row.Statics
		s.statics.scan.Layout = layouts[row.Statics]
		s.statics.open(s.sources, expected)
	}
}

// Next moves to the next stretch, which ends the loan of the last, and reports
// whether there is one.
func (s *Scanner) Next() (bool, error) {
	if s.remaining <= 0 {
		return false, nil
	}
	if s.Taken >= s.query.PerPartition {
		s.rows.skipPartition(s.Partition, &s.buf)
	}
	for {
		if err := s.rows.peek(s.ctx, s.now); err != nil {
			return false, err
		}
		if s.query.StaticOnly {
			if alone, err := s.nextStaticOnlyPartition(); alone || err != nil {
				return err == nil, err
			}
		}
		if !s.rows.done {
			break
		}
		if s.afterGap.Empty() {
			return false, nil
		}
		s.openRange(s.afterGap)
		s.afterGap = row.Range{}
	}
	s.Batch = s.rows.slice.Batch
	if s.query.Lone {
		s.From, s.To = s.rows.take(s.remaining, s.now)
		s.remaining -= (s.To - s.From)
		s.started = true
		s.Entered = false
		return true, nil
	}
	if err := s.enterPartition(s.rows.partition()); err != nil {
		return false, err
	}
	if s.Taken >= s.query.PerPartition {
		// A partition that was left has come back. Only a file's checksum vouches for its order.
		return false, fmt.Errorf("table %.100q: stored keys are out of order at %.64x: %w", s.sources.Schema.Name, s.Partition, errs.ErrCorrupt)
	}
	s.From, s.To = s.rows.take(s.rows.inPartition(min(s.remaining, s.query.PerPartition-s.Taken)), s.now)
	s.remaining -= (s.To - s.From)
	s.Taken = s.Taken + s.To - s.From
	return true, nil
}

// enter notes that the next stretch is of the given partition.
func (s *Scanner) enterPartition(partition []byte) (err error) {
	same := bytes.Equal(partition, s.Partition)
	s.Entered, s.started = !same || !s.started, true
	if !same {
		s.Partition = append(s.Partition[:0], partition...)
		s.Taken = 0
	}
	if s.Entered && s.query.Statics {
		s.point = row.Point{Section: row.Statics, Layout: s.sources.Schema.Layouts[row.Statics], Copies: s.query.Copies}
		s.point.Locate(s.Partition, len(s.Partition))
		s.Static, err = s.getter.Get(s.sources, &s.point, s.now)
	}
	return err
}

// nextStaticOnlyPartition makes the next static row the stretch, if its partition comes
// before the next row's and has had no row.
func (s *Scanner) nextStaticOnlyPartition() (bool, error) {
	for {
		if err := s.statics.peek(s.ctx, s.now); err != nil || s.statics.done {
			return false, err
		}
		partition := s.statics.partition()
		if !s.rows.done {
			order := bytes.Compare(partition, s.rows.partition())
			if order == 0 || order > 0 != s.query.Reverse {
				return false, nil
			}
		}
		s.statics.take(1, s.now)
		if !bytes.Equal(partition, s.Partition) {
			err := s.enterPartition(partition)
			s.Batch = nil
			s.From = 0
			s.To = 1
			s.Taken = 1
			s.remaining--
			return true, err
		}
	}
}

// Found returns the long stretches of dead rows that the scan has passed.
func (s *Scanner) Found() []DeadRange { return append(s.rows.found, s.statics.found...) }

// Close ends the loan of every row.
func (s *Scanner) Close() {
	s.rows.merger.Close()
	s.statics.merger.Close()
	s.getter.Release()
	s.ctx, s.remaining = nil, 0
}

// Left returns how many more rows the query's limit allows.
func (s *Scanner) Left() int { return s.remaining }
