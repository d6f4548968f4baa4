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
