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
	// The scan reads Keys, except those in Gap. A gap represents a token range that wraps around the
	// ring.
	Keys, Gap row.Range
	// Partition or Route, if not nil, is the partition or routing key that all of Keys begin with.
	Partition, Route []byte
	Reverse          bool

	// Limit is the maximum number of rows, and PerPartition the maximum for each partition.
	Limit, PerPartition int
	// Resumed is the partition that an earlier part of this query stopped in, if
	// any, after returning Taken of its rows.
	Resumed []byte
	Taken   int

	// Statics asks for each partition's static row. With StaticOnly, a partition
	// that has one and no other row counts as one row.
	Statics, StaticOnly bool
	// RowPerPartition is set if each row is its own partition and there is no per-partition limit. A batch then
	// covers many partitions, and the Scanner's Partition, Static and Taken are not set.
	RowPerPartition bool

	// Copies asks for values that stay valid even after the sources are unpinned.
	Copies bool

	// Dead is the ranges that the scan may skip. At is the commit that it reads at, which decides
	// which of them are valid.
	Dead DeadRanges
	At   version.CommitID
}

// Scanner returns the visible rows of a query, one batch at a time. Its zero value is ready to
// Open, and it reuses its memory across scans. It is for one goroutine at a time.
type Scanner struct {
	// The current batch is rows [From, To) of Batch. If Batch is nil, it is a single row that stands
	// for a partition with only a static row.
	Batch    *row.ColumnBatch
	From, To int
	// Partition is the partition key of the batch, and NewPartition is set for a partition's first batch.
	// Static holds the partition's static row, or is nil.
	Partition    []byte
	NewPartition bool
	Static       *row.ColumnBatch
	// Taken counts the partition's rows up to the end of the batch.
	Taken int

	ctx       context.Context
	sources   *version.Sources
	now       row.Now
	query     Query
	afterGap  row.Range // the keys on the far side of Query.Gap, until they are opened
	remaining int       // how many more rows the limit allows
	started   bool      // a batch has been returned

	rows    visibleIter
	statics visibleIter // used only with Query.StaticOnly
	getter  Getter      // looks up each partition's static row
	point   row.Point
	buf     []byte
}

// Open begins a scan, without I/O. The sources must stay unchanged until Close.
func (s *Scanner) Open(ctx context.Context, sources *version.Sources, q *Query, now row.Now) {
	s.ctx = ctx
	s.sources = sources
	s.now = now
	s.query = *q
	s.remaining = q.Limit
	s.started = false
	for _, v := range [...]*visibleIter{&s.rows, &s.statics} {
		v.dead.ranges = q.Dead
		v.dead.at = q.At
		v.collectDead = true
		v.found = nil
	}
	s.Partition = append(s.Partition[:0], q.Resumed...)
	s.Taken = q.Taken
	s.Static = nil
	s.From = 0
	s.To = 0
	if !sources.Schema.HasStatics() {
		s.query.Statics = false
		s.query.StaticOnly = false
	}
	first := q.Keys
	s.afterGap = row.Range{}
	if !q.Gap.Empty() {
		first = q.Keys.Intersect(row.Range{Lo: q.Keys.Lo, Hi: q.Gap.Lo})
		s.afterGap = q.Keys.Intersect(row.Range{Lo: q.Gap.Hi, Hi: q.Keys.Hi})
		upperFirst := q.Reverse && !s.afterGap.Empty()
		if first.Empty() || upperFirst {
			first, s.afterGap = s.afterGap, first
		}
	}
	s.openRange(first)
}

// openRange starts reading one contiguous range of keys.
func (s *Scanner) openRange(keys row.Range) {
	q := &s.query
	layouts := &s.sources.Schema.Layouts
	s.rows.scan = row.Scan{
		Range:     keys,
		Layout:    layouts[row.Rows],
		Reverse:   q.Reverse,
		Partition: q.Partition,
		Route:     q.Route,
		Bulk:      q.Partition == nil && q.Route == nil,
		Copies:    q.Copies,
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

// Next advances to the next batch and reports whether there is one. The previous batch is then no
// longer valid.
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
			found, err := s.nextStaticOnlyPartition()
			if err != nil {
				return false, err
			}
			if found {
				return true, nil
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
	if s.query.RowPerPartition {
		s.From, s.To = s.rows.take(s.remaining, s.now)
		s.remaining -= s.To - s.From
		s.started = true
		s.NewPartition = false
		return true, nil
	}
	if err := s.enterPartition(s.rows.partition()); err != nil {
		return false, err
	}
	if s.Taken >= s.query.PerPartition {
		// A partition that was skipped has reappeared. Reads do not otherwise verify a file's key order.
		return false, fmt.Errorf("table %.100q: stored keys are out of order at %.64x: %w",
			s.sources.Schema.Name, s.Partition, errs.ErrCorrupt)
	}
	limit := min(s.remaining, s.query.PerPartition-s.Taken)
	s.From, s.To = s.rows.take(s.rows.inPartition(limit), s.now)
	s.remaining -= s.To - s.From
	s.Taken += s.To - s.From
	return true, nil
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
	if s.NewPartition && s.query.Statics {
		s.point = row.Point{Section: row.Statics, Layout: s.sources.Schema.Layouts[row.Statics], Copies: s.query.Copies}
		s.point.SetKey(s.Partition, len(s.Partition))
		s.Static, err = s.getter.Get(s.sources, &s.point, s.now)
	}
	return err
}

// nextStaticOnlyPartition looks for a partition that has only a static row and comes before the
// next regular row. If there is one, it makes that the current batch and reports true.
func (s *Scanner) nextStaticOnlyPartition() (bool, error) {
	for {
		if err := s.statics.peek(s.ctx, s.now); err != nil || s.statics.done {
			return false, err
		}
		partition := s.statics.partition()
		if !s.rows.done {
			order := bytes.Compare(partition, s.rows.partition())
			comesLater := (order > 0) != s.query.Reverse
			if order == 0 || comesLater {
				return false, nil
			}
		}
		s.statics.take(1, s.now)
		if !bytes.Equal(partition, s.Partition) {
			err := s.enterPartition(partition)
			// A partition that has only a static row counts as one row.
			s.Batch = nil
			s.From = 0
			s.To = 1
			s.Taken = 1
			s.remaining--
			return true, err
		}
	}
}

// Found returns the dead ranges that the scan has discovered.
func (s *Scanner) Found() []DeadRange { return append(s.rows.found, s.statics.found...) }

// Close unpins the scan's blocks. Its rows are then no longer valid.
func (s *Scanner) Close() {
	s.rows.merger.Close()
	s.statics.merger.Close()
	s.getter.Release()
	s.ctx = nil
	s.remaining = 0
}

// Remaining returns how many more rows the query's limit allows.
func (s *Scanner) Remaining() int { return s.remaining }
