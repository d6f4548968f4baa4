package row

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSetBodyIsDecodeThenSetRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRow(t, drawWideStamp)
		base := drawWideStamp(t)
		layout := drawLayout(t)
		body := r.Append(nil, base)
		got := batchOf(drawRow(t, drawStamp), layout)
		want := batchOf(decoded(t, body, base), layout)
		got.Reset(layout)
		got.SetBody(got.AddKey([]byte("p"), nil), body, base)
		mustEqual(t, "SetRow", want.Row(0), project(r, layout))
		mustEqual(t, "SetBody", got.Row(0), want.Row(0))
		if got.Flags[0] != want.Flags[0] || got.Plain != want.Plain {
			t.Fatalf("flags %b, plain %v; want %b, %v", got.Flags[0], got.Plain, want.Flags[0], want.Plain)
		}
		if got.Plain && !got.ResolveVisible(0, Never, Now{Clock: Forever - 1}) && got.Time[0] != Never {
			t.Fatal("a plain batch holds a row that is not visible")
		}
	})
}

func TestAbsorbIsMerge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := drawLayout(t)
		for range 5 {
			a := drawRow(t, drawStamp)
			b := drawRow(t, drawStamp)
			batch := batchOf(a, layout)
			batch.MergeRow(0, batchOf(b, layout), 0, new(Row))
			mustEqual(t, "absorbed", batch.Row(0), project(merged(a, b), layout))
		}
	})
}

func TestRevealLeavesExactlyTheVisibleValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := drawLayout(t)
		r := project(drawRow(t, drawStamp), layout)
		for _, deletedAt := range []int64{Never, 0, 1} {
			for now := int64(10); now < 15; now++ {
				sees := func(c Cell) bool { return c.State == Live && c.Time > deletedAt && (c.TTL == 0 || now < c.Wall+c.TTL) }
				want := &Row{Cells: slices.DeleteFunc(slices.Clone(r.Cells), func(c Cell) bool { return !sees(c) })}
				batch := batchOf(r, layout)
				visible := batch.ResolveVisible(0, deletedAt, Now{Clock: now})
				spent := slices.ContainsFunc(r.Cells, func(c Cell) bool { return c.State == Expired && c.Stamp == r.Marker.Stamp })
				if visible != (sees(r.Marker) && !spent || len(want.Cells) > 0) {
					t.Fatalf("%s under %d at %d: visible %v", describe(r), deletedAt, now, visible)
				}
				for c := 0; visible && c < len(layout.Columns); c++ {
					v := &batch.Vectors[c]
					i := slices.IndexFunc(want.Cells, func(cell Cell) bool { return cell.Column == layout.Columns[c].ID })
					right := (v.States[0] == Live) == (i >= 0)
					if right && i >= 0 {
						cell := want.Cells[i]
						right = cell.IsBytes && slices.Equal(v.Bytes[0], cell.Bytes) || !cell.IsBytes && v.Words[0] == cell.Word
					}
					if !right {
						t.Fatalf("%s under %d at %d: column %d is wrong", describe(r), deletedAt, now, layout.Columns[c].ID)
					}
				}
			}
		}
	})
}

func TestPartitionEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		partitions := rapid.SliceOfN(rapid.ByteMax(3), 1, 30).Draw(t, "partitions")
		slices.Sort(partitions)
		var batch ColumnBatch
		batch.Reset(new(Layout))
		for i, p := range partitions {
			batch.AddKey([]byte{p}, []byte{byte(i)})
		}
		for limit := range batch.Len + 1 {
			for i := range limit {
				want, _ := slices.BinarySearch(partitions[:limit], partitions[i]+1)
				if got := batch.PartitionEnd(i, limit); got != want {
					t.Fatalf("PartitionEnd(%d, %d) = %d, want %d", i, limit, got, want)
				}
			}
		}
	})
}

// drawBatch returns a batch of some rows, and those rows. Row i's key is rowKey(i).
func drawBatch(t *rapid.T, layout *Layout) (batch *ColumnBatch, rows []*Row) {
	batch = new(ColumnBatch)
	batch.Reset(layout)
	for i := range rapid.IntRange(0, 10).Draw(t, "rows") {
		rows = append(rows, project(drawRow(t, drawStamp), layout))
		key := rowKey(i)
		batch.SetRow(batch.AddKey(key[:1+i%2], key[1+i%2:]), project(rows[i], layout))
	}
	return batch, rows
}

func rowKey(i int) []byte { return slices.Repeat([]byte{byte(i)}, 2+i*5%7) }

// mustHoldRow checks that row at of a batch is row i of those that drawBatch returned.
func mustHoldRow(t *rapid.T, batch *ColumnBatch, at int, rows []*Row, i int) {
	if !slices.Equal(batch.Key(at), rowKey(i)) || len(batch.Partition(at)) != 1+i%2 {
		t.Fatalf("row %d has the key %x in partition %x, want that of row %d", at, batch.Key(at), batch.Partition(at), i)
	}
	mustEqual(t, "row", batch.Row(at), rows[i])
	if batch.Plain && (batch.Flags[at]&^HasNull != Marked || batch.TTL[at] != 0) {
		t.Fatalf("row %d is not plain, but its batch is", at)
	}
}

func TestAppendRowsCopiesWholeRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := drawLayout(t)
		got, first := drawBatch(t, layout)
		other, second := drawBatch(t, layout)
		from := rapid.IntRange(0, other.Len).Draw(t, "from")
		to := other.Len - rapid.IntRange(0, other.Len-from).Draw(t, "left out")
		got.AppendRows(other, from, to)
		if got.Len != len(first)+to-from {
			t.Fatalf("%d rows", got.Len)
		}
		for i := range first {
			mustHoldRow(t, got, i, first, i)
		}
		for i := from; i < to; i++ {
			mustHoldRow(t, got, len(first)+i-from, second, i)
		}
	})
}

func TestKeepMovesTheSelectedRowsAndNoOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch, rows := drawBatch(t, drawLayout(t))
		from := rapid.IntRange(0, batch.Len).Draw(t, "from")
		selected := rapid.SliceOfN(rapid.Bool(), (batch.Len-from)/2, batch.Len-from).Draw(t, "selected")
		end := batch.Keep(from, selected)
		next := from
		for i := range rows {
			if i < from || i >= from+len(selected) {
				mustHoldRow(t, batch, i, rows, i)
			} else if selected[i-from] {
				mustHoldRow(t, batch, next, rows, i)
				next++
			}
		}
		if end != next {
			t.Fatalf("the rows end at %d, want %d", end, next)
		}
	})
}

func TestFillingAColumnBatchDoesNotAllocate(t *testing.T) {
	layout := &Layout{Columns: testColumns}
	key := []byte("p")
	shared := AppendBytes(AppendWord(AppendHead(nil, true, false, Pending, Pending), 1, 5), 1, key)
	mixed := (&Row{Marker: Cell{State: Live, Stamp: Stamp{Time: 3}}, Deletion: Cell{State: Deleted}}).Append(nil, Stamp{})
	var a, b ColumnBatch
	var w Row
	if n := testing.AllocsPerRun(10, func() {
		a.Reset(layout)
		b.Reset(layout)
		a.SetBody(a.AddKey(key, key), shared, Stamp{Time: 2})
		b.SetBody(b.AddKey(key, key), mixed, Stamp{})
		a.MergeRow(0, &b, 0, &w)
		a.ResolveVisible(0, Never, Now{})
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
