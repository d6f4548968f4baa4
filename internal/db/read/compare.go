package read

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Comparer compares what reads would see in two sets of a table's sources. Its zero value is ready
// to use, and it reuses its memory across calls.
type Comparer struct {
	a, b   visibleIter
	getter Getter
}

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
	c.a.scan = scan
	c.b.scan = scan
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
		batchA, batchB := c.a.slice.Batch, c.b.slice.Batch
		if !bytes.Equal(batchA.Key(i), batchB.Key(j)) || !sameValues(batchA.Row(i), batchB.Row(j)) {
			return false, nil
		}
	}
}

// sameValues compares the live cells of two visible rows. It ignores tombstones, which may have
// been purged from only one of them.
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

// HasValueOutside reports whether there is a value within keys, with a timestamp of at most upTo, that is
// visible in all but not in part, which is a subset of the same sources.
func (c *Comparer) HasValueOutside(
	ctx context.Context, all, part *version.Sources, keys row.Range, upTo int64, now row.Now,
) (bool, error) {
	for section := range row.Sections {
		c.a.scan = row.Scan{Range: keys, Section: section, Layout: all.Schema.Layouts[section], Bulk: true}
		if found, err := c.hasStrayInSection(ctx, all, part, upTo, now); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (c *Comparer) hasStrayInSection(ctx context.Context, all, part *version.Sources, upTo int64, now row.Now) (bool, error) {
	c.a.open(all, row.MaxRows)
	defer c.a.merger.Close()
	defer c.getter.Release()
	point := row.Point{Section: c.a.scan.Section, Layout: c.a.scan.Layout}
	for {
		if err := c.a.peek(ctx, now); err != nil || c.a.done {
			return false, err
		}
		i, _ := c.a.take(1, now)
		batch := c.a.slice.Batch
		old := batch.Row(i)
		old.Filter(func(c *row.Cell) bool { return c.State == row.Live && c.Time <= upTo })
		if old.Empty() {
			continue
		}
		point.SetKey(batch.Key(i), int(batch.PartitionLen[i]))
		known, err := c.getter.Get(part, &point, now)
		if err != nil {
			return false, err
		}
		if known == nil || !containsValues(known.Row(0), old) {
			return true, nil
		}
	}
}

// containsValues reports whether r has, for each cell of values, a cell with the same column and
// timestamp.
func containsValues(r, values *row.Row) bool {
	if values.Marker.State == row.Live && (r.Marker.State != row.Live || r.Marker.Time != values.Marker.Time) {
		return false
	}
	rest := r.Cells
	for _, value := range values.Cells {
		for len(rest) > 0 && rest[0].Column < value.Column {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].Column != value.Column || rest[0].Time != value.Time {
			return false
		}
	}
	return true
}
