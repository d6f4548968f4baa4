package row

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// The generators draw from few values, so that ties are the usual case. A test
// that fails prints its seed, for -rapid.seed.

var testColumns = []Column{{ID: 1, Form: Word}, {ID: 2, Form: Bytes}, {ID: 9, Form: Double}, {ID: 300, Form: Bytes}}

func drawStamp(t *rapid.T) Stamp {
	return Stamp{
		Time: rapid.Int64Range(-1, 2).Draw(t, "time"),
		Wall: rapid.Int64Range(10, 12).Draw(t, "wall"),
		TTL:  rapid.Int64Range(0, 2).Draw(t, "ttl"),
	}
}

func drawWideStamp(t *rapid.T) Stamp {
	if rapid.Bool().Draw(t, "narrow") {
		return drawStamp(t)
	}
	return Stamp{rapid.Int64().Draw(t, "time"), rapid.Int64().Draw(t, "wall"), rapid.Int64Min(0).Draw(t, "ttl")}
}

func drawCell(t *rapid.T, column Column, s Stamp) Cell {
	c := Cell{Stamp: s, Column: column.ID, State: rapid.SampledFrom([]State{Live, Live, Deleted, Expired}).Draw(t, "state")}
	if c.State == Expired && s.TTL == 0 {
		c.State = Live
	}
	switch {
	case c.State != Live:
	case column.Form == Bytes:
		c.IsBytes = true
		c.Bytes = []byte(rapid.SampledFrom([]string{"", "a", "a\x00", "\xFF"}).Draw(t, "bytes"))
	default:
		c.Word = rapid.SampledFrom([]uint64{0, 1, math.MaxUint64, 1<<48 - 1, 1 << 48, 1 << 63}).Draw(t, "word")
	}
	return c
}

// drawRow returns a row that keeps no cell which its deletion covers.
func drawRow(t *rapid.T, stamps func(*rapid.T) Stamp) *Row {
	usual := stamps(t)
	mixed := rapid.Bool().Draw(t, "mixed")
	stamp := func() Stamp {
		if mixed && rapid.Bool().Draw(t, "own") {
			return stamps(t)
		}
		return usual
	}
	has := func() bool { return rapid.IntRange(0, 3).Draw(t, "has") < 3 }
	r := new(Row)
	if !has() {
		r.Deletion = Cell{State: Deleted, Stamp: stamp()}
	}
	kept := func(s Stamp) bool { return has() && (r.Deletion.State == Absent || s.Time > r.Deletion.Time) }
	if s := stamp(); kept(s) {
		r.Marker = Cell{State: Live, Stamp: s}
	}
	for _, column := range testColumns {
		if s := stamp(); kept(s) {
			r.Cells = append(r.Cells, drawCell(t, column, s))
		}
	}
	return r
}

func drawLayout(t *rapid.T) *Layout {
	dropped := func(Column) bool { return rapid.IntRange(0, 4).Draw(t, "dropped") == 4 }
	return &Layout{Columns: slices.DeleteFunc(slices.Clone(testColumns), dropped)}
}

// describeCell prints the fields of c that mean something in its state.
func describeCell(c *Cell) string {
	switch {
	case c.State == Absent:
		return "-"
	case c.State == Deleted:
		return fmt.Sprintf("%d:deleted@%d,wall=%d", c.Column, c.Time, c.Wall)
	case c.TTL == 0:
		return fmt.Sprintf("%d:%x%q@%d", c.Column, c.Word, c.Bytes, c.Time)
	case c.State == Expired:
		return fmt.Sprintf("%d:expired@%d,wall=%d,ttl=%d", c.Column, c.Time, c.Wall, c.TTL)
	}
	return fmt.Sprintf("%d:%x%q@%d,wall=%d,ttl=%d", c.Column, c.Word, c.Bytes, c.Time, c.Wall, c.TTL)
}

func describe(r *Row) string {
	parts := []string{describeCell(&r.Marker), describeCell(&r.Deletion)}
	for i := range r.Cells {
		parts = append(parts, describeCell(&r.Cells[i]))
	}
	return strings.Join(parts, " ")
}

func mustEqual(t interface{ Fatalf(string, ...any) }, what string, got, want *Row) {
	if describe(got) != describe(want) {
		t.Fatalf("%s:\n got %s\nwant %s", what, describe(got), describe(want))
	}
}

func merged(a, b *Row) *Row {
	r := new(Row)
	r.Merge(a, b)
	return r
}

// project returns a copy of r with only the layout's columns.
func project(r *Row, layout *Layout) *Row {
	p := new(Row)
	p.Set(r)
	p.Cells = slices.DeleteFunc(p.Cells, func(c Cell) bool {
		return !slices.ContainsFunc(layout.Columns, func(l Column) bool { return l.ID == c.Column })
	})
	return p
}

// batchOf returns a column batch whose one row is r.
func batchOf(r *Row, layout *Layout) *ColumnBatch {
	batch, w := new(ColumnBatch), new(Row)
	w.Set(r)
	batch.Reset(layout)
	batch.SetRow(batch.AddKey([]byte("p"), nil), w)
	return batch
}
