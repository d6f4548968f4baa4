package merge_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"weak"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
)

const keys = 40

var layout = &row.Layout{}

// key makes keys of which some differ in their first eight bytes and some only later.
func key(k int) []byte { return []byte{byte(k / 8), 0, 0, 0, 0, 0, 0, 0, byte(k)} }

type version struct {
	key  int
	time int64
}

// source hands out markers, a few at a time, and counts how often it is read.
type source struct {
	rows          []version // in the order of reading
	reverse       bool
	bound         []byte
	maxRows       int
	fills, closed int
	newest        int64
	err           error
}

func newSource(rows []version, reverse bool, maxRows int) *source {
	s := &source{rows: slices.Clone(rows), reverse: reverse, bound: key(0), maxRows: maxRows}
	for _, v := range rows {
		s.newest = max(s.newest, v.time)
	}
	if reverse {
		slices.Reverse(s.rows)
		s.bound = key(keys)
	}
	return s
}

func (s *source) Bound() ([]byte, bool) { return s.bound, len(s.rows) > 0 }
func (s *source) Close()                { s.closed++ }

func (s *source) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(layout)
	for s.fills++; len(s.rows) > 0 && batch.Len < min(limit, s.maxRows); s.rows = s.rows[1:] {
		s.bound = key(s.rows[0].key)
		batch.SetRow(batch.AddKey(s.bound, nil), &row.Row{Marker: row.Cell{State: row.Live, Stamp: row.Stamp{Time: s.rows[0].time}}})
		if !s.reverse {
			s.bound = append(s.bound, 0)
		}
	}
	return s.err
}

func (s *source) Skip(to []byte, newest int64) bool {
	if s.newest > newest {
		return false
	}
	s.bound = bytes.Clone(to)
	s.rows = slices.DeleteFunc(s.rows, func(v version) bool { return bytes.Compare(key(v.key), to) < 0 != s.reverse })
	return true
}

func open(c *merge.Cursor, reverse bool, expected int, tombstones row.RangeTombstoneSet, sources ...*source) {
	c.Reset(&row.Scan{Range: row.Everything, Layout: layout, Reverse: reverse}, expected)
	for _, s := range sources {
		c.Add(s)
	}
	tombstones.AddTo(&c.RangeTombstones)
}

func rangeTombstone(lo, hi int, time int64) row.RangeTombstone {
	return row.RangeTombstone{Range: row.Range{Lo: key(lo), Hi: key(hi)}, Time: time}
}

func TestMergeGivesEachKeyOnceWithItsCover(t *testing.T) {
	var c merge.Cursor
	rapid.Check(t, func(t *rapid.T) {
		reverse := rapid.Bool().Draw(t, "reverse")
		var newest, cover [keys]int64
		var sources []*source
		for range rapid.IntRange(0, 5).Draw(t, "sources") {
			var rows []version
			for _, k := range slices.Compact(slices.Sorted(slices.Values(rapid.SliceOf(rapid.IntRange(0, keys-1)).Draw(t, "keys")))) {
				v := version{k, rapid.Int64Range(1, 6).Draw(t, "time")}
				rows = append(rows, v)
				newest[k] = max(newest[k], v.time)
			}
			sources = append(sources, newSource(rows, reverse, rapid.IntRange(1, 20).Draw(t, "maxRows")))
		}
		var tombstones row.RangeTombstoneSet
		for range rapid.IntRange(0, 4).Draw(t, "range tombstones") {
			lo := rapid.IntRange(0, keys-1).Draw(t, "lo")
			time := rapid.Int64Range(1, 6).Draw(t, "time")
			hi := rapid.IntRange(lo+1, keys).Draw(t, "hi")
			for tombstones = tombstones.With(rangeTombstone(lo, hi, time)); lo < hi; lo++ {
				cover[lo] = max(cover[lo], time)
			}
		}
		var want []version
		for k := range keys {
			if newest[k] > cover[k] {
				want = append(want, version{k, newest[k]})
			}
		}
		if reverse {
			slices.Reverse(want)
		}

		open(&c, reverse, rapid.IntRange(0, 20).Draw(t, "expected"), tombstones, sources...)
		for {
			if rapid.IntRange(0, 9).Draw(t, "skip") == 9 {
				bound := rapid.IntRange(0, keys).Draw(t, "bound")
				c.SkipTo(key(bound))
				want = slices.DeleteFunc(want, func(v version) bool { return v.key < bound != reverse })
			}
			s, err := c.Next(context.Background())
			if err != nil || s.From == s.To {
				break
			}
			for i := s.From; i < s.To; i++ {
				got := version{int(s.Batch.Key(i)[8]), s.Batch.Time[i]}
				if max(s.Cover, 0) != cover[got.key] {
					t.Fatalf("%v has the cover %d, want %d", got, s.Cover, cover[got.key])
				}
				if got.time > s.Cover {
					if len(want) == 0 || got != want[0] {
						t.Fatalf("got %v, want the first of %v", got, want)
					}
					want = want[1:]
				}
			}
		}
		c.Close()
		if len(want) > 0 || slices.ContainsFunc(sources, func(s *source) bool { return s.closed != 1 }) {
			t.Fatalf("%v are missing, or a source was not closed once", want)
		}
	})
}

func TestSourcesAreReadOnlyWhenNeeded(t *testing.T) {
	near := newSource([]version{{1, 9}, {2, 9}, {3, 9}}, false, 9)
	covered := newSource([]version{{1, 4}, {5, 5}}, false, 9)
	far := newSource([]version{{30, 9}}, false, 9)
	far.bound = key(20)
	far.err = errors.New("unreadable")
	var c merge.Cursor
	open(&c, false, 9, row.RangeTombstoneSet{}.With(rangeTombstone(0, 10, 5)), near, covered, far)
	if s, err := c.Next(context.Background()); err != nil || s.To-s.From != 3 || far.fills != 0 {
		t.Errorf("got %d rows, %v, after %d reads of the far source; want one slice of 3", s.To-s.From, err, far.fills)
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := c.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if _, err := c.Next(context.Background()); !errors.Is(err, far.err) || covered.fills != 0 {
		t.Errorf("got %v, after %d reads of the covered source; want the far source's error", err, covered.fills)
	}
}

// valueSource hands out one row, with a value in a stamp of its own if mixed.
type valueSource struct {
	source
	value []byte
	mixed bool
}

var textLayout = &row.Layout{Columns: []row.Column{{ID: 1, Form: row.Bytes}}}

func (l *valueSource) Fill(batch *row.ColumnBatch, _ int) error {
	w := row.Row{Cells: []row.Cell{{Column: 1, State: row.Live, IsBytes: true, Bytes: l.value}}}
	if l.mixed {
		w.Marker = row.Cell{State: row.Live, Stamp: row.Stamp{Time: 1}}
	}
	batch.Reset(textLayout)
	batch.SetRow(batch.AddKey(l.bound, nil), &w)
	l.rows, l.value = nil, nil
	return nil
}

// A compaction's cursor lives as long as its database.
func TestClosedCursorKeepsNoValueOfACompaction(t *testing.T) {
	var c merge.Cursor
	c.Reset(&row.Scan{Range: row.Everything, Layout: textLayout, Bulk: true, BypassCache: true}, 1)
	var values []weak.Pointer[byte]
	for i := range 3 {
		value := bytes.Repeat([]byte{byte(i)}, 100)
		values = append(values, weak.Make(&value[0]))
		c.Add(&valueSource{*newSource(make([]version, 1), false, 1), value, i > 0})
	}
	if s, err := c.Next(t.Context()); s.To != 1 || err != nil {
		t.Fatalf("got %d rows, %v; want 1", s.To, err)
	}
	c.Close()
	runtime.GC()
	for i, value := range values {
		if value.Value() != nil {
			t.Errorf("the value of source %d is kept", i)
		}
	}
	runtime.KeepAlive(&c)
}
