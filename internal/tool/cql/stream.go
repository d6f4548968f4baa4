package cql

import (
	"cmp"
	"container/heap"
	"context"
	"math"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// maxMergedPartitions bounds the cursors that are open at once.
const maxMergedPartitions = 4096

// each calls fn with a cursor at each row that q selects, in order, until fn fails.
func (q *selection) each(ctx context.Context, rows *engine.Table[engine.Row], fn func(*engine.Cursor) error) error {
	// Without ORDER BY one key follows another, which is a merge of one stream at a time.
	width := 1
	if q.order != nil {
		width = len(q.keys)
	}
	streams := make(streams, width)
	for i := range streams {
		streams[i] = new(stream)
	}
	for first := 0; first < len(q.keys); first += width {
		for i, s := range streams {
			*s = stream{selection: q, ctx: ctx, rows: rows, keyIndex: first + i}
		}
		if err := streams.merge(fn); err != nil {
			return err
		}
	}
	return nil
}

// stream is the rows of one of a selection's keys that pass its filters and its limit on
// each partition.
type stream struct {
	*selection
	ctx      context.Context
	rows     *engine.Table[engine.Row]
	keyIndex int // in keys

	cursor *engine.Cursor // over the current slice, or nil between slices
	slice  int            // the index of the next slice to open
	// last is the key of the current group, of which taken rows have been counted. current is scratch space.
	last, current tuple
	taken         int64
}

// next moves to the next row, and reports whether there is one.
func (s *stream) next() (bool, error) {
	for s.scope != scopePartitions || s.taken < s.perGroup {
		if s.cursor == nil {
			if s.slice == len(s.slices) {
				break
			}
			s.cursor = s.query().Cursor(s.ctx)
			s.slice++
		}
		if !s.cursor.Next() {
			err := s.cursor.Err()
			s.cursor = nil
			if err != nil {
				return false, err
			}
		} else if row := s.cursor.Row(); allHold(s.filters, row) && s.countInGroup(row) {
			return true, nil
		}
	}
	return false, nil
}

// countInGroup counts row in its group, and reports whether it is within the limit.
func (s *stream) countInGroup(row engine.Row) bool {
	if s.perGroup == unlimited {
		return true
	}
	s.current = s.current[:0].pick(row, s.group)
	if compareTuples(s.current, s.last) != 0 {
		s.last = tuple(engine.Row(s.current).Clone())
		s.taken = 0
	}
	s.taken++
	return s.taken <= s.perGroup
}

// query returns the engine's query for the next slice.
func (s *stream) query() (q engine.Query[engine.Row]) {
	switch key := s.keys[s.keyIndex].arguments(); {
	case s.scope == scopeRing:
		// From is exclusive. MinToken-1 wraps to MaxToken, and a range from a token to itself is the whole ring.
		q = s.rows.Tokens(keycodec.TokenRange{From: s.low - 1, To: s.high})
	case s.scope == scopeRoutes:
		q = s.rows.Route(key...).Query
	case !s.sliced:
		q = s.rows.Partition(key...).Query
	case s.reverse:
		q = s.slices[len(s.slices)-1-s.slice].of(s.rows.Partition(key...)).Query
	default:
		q = s.slices[s.slice].of(s.rows.Partition(key...)).Query
	}
	if s.reverse {
		q = q.Reverse()
	}
	if s.distinct {
		return q.Partitions()
	}
	if s.staticRows {
		q = q.StaticRows()
	}
	// With no filter, the engine can leave those past a limit unread.
	if len(s.filters) == 0 && s.perGroup < math.MaxInt32 {
		q = q.LimitPerPartition(int(s.perGroup))
	}
	if len(s.filters) == 0 && s.limit < math.MaxInt32 && !s.aggregating {
		q = q.Limit(int(s.limit))
	}
	return q
}

// streams is a heap, by ORDER BY and then by key.
type streams []*stream

func (h streams) merge(fn func(*engine.Cursor) error) error {
	defer h.close()
	var live streams
	for _, s := range h {
		more, err := s.next()
		if err != nil {
			return err
		}
		if more {
			live = append(live, s)
		}
	}
	heap.Init(&live)
	for len(live) > 0 {
		if err := fn(live[0].cursor); err != nil {
			return err
		}
		more, err := live[0].next()
		switch {
		case err != nil:
			return err
		case !more:
			heap.Pop(&live)
		case len(live) > 1:
			heap.Fix(&live, 0)
		}
	}
	return nil
}

func (h streams) close() {
	for _, s := range h {
		if s.cursor != nil {
			s.cursor.Close()
		}
	}
}

func (h streams) Less(i, j int) bool {
	a := h[i]
	b := h[j]
	order := 0
	for _, c := range a.order {
		order = cmp.Or(order, c.compareStored(a.cursor.Row()[c.index], b.cursor.Row()[c.index]))
	}
	if a.reverse {
		order = -order
	}
	return cmp.Or(order, a.keyIndex-b.keyIndex) < 0
}

func (h streams) Len() int      { return len(h) }
func (h streams) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *streams) Push(s any)   { *h = append(*h, s.(*stream)) }

func (h *streams) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
