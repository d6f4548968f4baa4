package read

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/row"
	"github.com/ringstone/ringstone/internal/version"
)

// Comparer compares two states of a table. Its zero value is ready, and it keeps its memory
// for the next time.
type Comparer struct{ a, b visible }

// Same reports whether a read of keys at now sees the same rows and static rows in a as in
// b, with the same timestamps and expiries. They must have one schema.
func (c *Comparer) Same(ctx context.Context, a, b *version.Sources, keys row.Range, now row.Now) (bool, error) {
	for section := range row.Sections {
		scan := row.Scan{Range: keys, Section: section, Layout: a.Schema.Layouts[section], Bulk: true}
		if same, err := c.sameSection(ctx, a, b, scan, now); !same {
			return false, err
		}
	}
	return true, nil
}

func (c *Comparer) sameSection(ctx context.Context, a, b *version.Sources, scan row.Scan, now row.Now) (bool, error) {
	c.a.scan, c.b.scan = scan, scan
	c.a.open(a, 1)
	defer c.a.merger.Close()
	c.b.open(b, 1)
	defer c.b.merger.Close()
	for {
		if err := c.a.peek(ctx, now); err != nil {
			return false, err
		}
		if err := c.b.peek(ctx, now); err != nil {
			return false, err
		}
		if c.a.done || c.b.done {
			return c.a.done == c.b.done, nil
		}
		i, _ := c.a.take(1, now)
		j, _ := c.b.take(1, now)
		runA, runB := c.a.slice.Run, c.b.slice.Run
		if !bytes.Equal(runA.Key(i), runB.Key(j)) || !sameValues(runA.Row(i), runB.Row(j)) {
			return false, nil
		}
	}
}

// sameValues compares two revealed rows. Their tombstones may have been purged from one.
func sameValues(a, b *row.Row) bool {
	isLive := func(c *row.Cell) bool { return c.State == row.Live }
	a.Filter(isLive)
	b.Filter(isLive)
	if a.Marker.State != b.Marker.State || len(a.Cells) != len(b.Cells) {
		return false
	}
	if isLive(&a.Marker) && !sameValue(&a.Marker, &b.Marker) {
		return false
	}
	for i := range a.Cells {
		if !sameValue(&a.Cells[i], &b.Cells[i]) {
			return false
		}
	}
	return true
}

func sameValue(a, b *row.Cell) bool {
	sameStamp := a.Time == b.Time && a.Expiry() == b.Expiry()
	return sameStamp && a.Column == b.Column && a.Word == b.Word && bytes.Equal(a.Bytes, b.Bytes)
}
