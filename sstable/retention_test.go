package sstable_test

import (
	"runtime"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // which empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// Writers, cursors and finders live as long as their database, outside its budget.
func TestNothingIdleKeepsALargePage(t *testing.T) {
	const size = 8 << 20
	for name, c := range map[string]*content{"value": onePartition(1, size), "block": onePartition(size/4000, 4000)} {
		d := simpleDisk(t, 2*size)
		before := int64(0)
		check := func(what string, idle any) {
			t.Helper()
			if kept := liveHeap() - before; kept > size/4 {
				t.Errorf("after a large %s, the idle %s keeps %d bytes", name, what, kept)
			}
			runtime.KeepAlive(idle)
		}
		before = liveHeap()
		r := d.write("d/f", c)
		before += r.Size // the disk is in memory
		check("Writer", d.writer)

		for _, bulk := range []bool{false, true} {
			before = liveHeap()
			var cursor sstable.Cursor
			cursor.Open(r, &row.Scan{Range: row.Everything, Layout: table.Layouts[row.Rows], Bulk: bulk}, row.Everything)
			must(t, cursor.Fill(new(row.ColumnBatch), 1))
			cursor.Close()
			check("Cursor", &cursor)
		}

		before = liveHeap()
		var finder sstable.Finder
		if found, err := finder.Find(r, c.rows[row.Rows][0].point(row.Rows), new(row.ColumnBatch)); !found {
			t.Fatalf("the row is not found: %v", err)
		}
		finder.Release()
		check("Finder", &finder)
		runtime.KeepAlive(c)
	}
}
