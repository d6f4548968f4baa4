package dump

import (
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// rowFormat writes a line for each row and tombstone. Each says where it is from, so
// that it can be searched for.
type rowFormat struct {
	out *jsonWriter
	Text
	file, partition string
}

func (f *rowFormat) begin(t Text) { f.Text = t }
func (f *rowFormat) end()         {}
func (f *rowFormat) finish()      {}

func (f *rowFormat) line(position int64, text string) error {
	f.out.pending = fmt.Appendf(f.out.pending, "%s@%d %s %s %s\n", f.file, position, humanize.Printable(f.Table.Name), f.partition, text)
	return f.out.emit()
}

func (f *rowFormat) head(h Head, what string, columns []schema.Column) error {
	f.file = humanize.Printable(h.File.Path)
	f.partition = tuple(columns, h.Key)
	if h.Deletion == nil {
		return nil
	}
	return f.line(h.Position, what+" deleted "+f.Deletion(*h.Deletion))
}

// Route implements Visitor.
func (f *rowFormat) Route(h Head) error { return f.head(h, "route", f.Table.Routing) }

// Partition implements Visitor.
func (f *rowFormat) Partition(h Head) error { return f.head(h, "partition", f.Table.Partition) }

// EndPartition implements Visitor.
func (f *rowFormat) EndPartition() error { return nil }

// Row implements Visitor.
func (f *rowFormat) Row(r Row) error {
	text := f.Text.Row(&r.Row)
	if r.Static {
		text = "static " + text
	} else if len(r.Clustering) > 0 {
		text = tuple(f.Table.Clustering, r.Clustering) + " " + text
	}
	return f.line(r.Position, text)
}

// Boundary implements Visitor.
func (f *rowFormat) Boundary(e Boundary) error {
	if e.End != nil {
		if err := f.bound(e, e.End, "ends", "after", "before"); err != nil {
			return err
		}
	}
	if e.Start != nil {
		return f.bound(e, e.Start, "starts", "at", "after")
	}
	return nil
}

func (f *rowFormat) bound(e Boundary, b *Bound, verb, inclusive, exclusive string) error {
	where := exclusive + " " + tuple(f.Table.Clustering, e.Clustering)
	if len(e.Clustering) == 0 {
		where = "with the partition"
	} else if b.Inclusive {
		where = inclusive + " " + tuple(f.Table.Clustering, e.Clustering)
	}
	return f.line(e.Position, fmt.Sprintf("range %s %s deleted %s", verb, where, f.Deletion(b.Deletion)))
}

// tombstoneFilter passes on only deletes and expired cells, and the partitions that have any.
type tombstoneFilter struct {
	Visitor
	now  int64
	head *Head // of a partition that has not been passed on
}

// Partition implements Visitor.
func (t *tombstoneFilter) Partition(h Head) error {
	t.head = &h
	if h.Deletion == nil {
		return nil
	}
	return t.open()
}

// open passes the partition's head on, if that is still to do.
func (t *tombstoneFilter) open() error {
	h := t.head
	t.head = nil
	if h == nil {
		return nil
	}
	return t.Visitor.Partition(*h)
}

// Row implements Visitor.
func (t *tombstoneFilter) Row(r Row) error {
	r.Cells = append([]row.Cell(nil), r.Cells...)
	r.Filter(func(c *row.Cell) bool { return c.State != row.Live || c.Expiry() <= t.now })
	if r.Empty() {
		return nil
	}
	if err := t.open(); err != nil {
		return err
	}
	return t.Visitor.Row(r)
}

// Boundary implements Visitor.
func (t *tombstoneFilter) Boundary(e Boundary) error {
	if err := t.open(); err != nil {
		return err
	}
	return t.Visitor.Boundary(e)
}

// EndPartition implements Visitor.
func (t *tombstoneFilter) EndPartition() error {
	if t.head != nil {
		return nil
	}
	return t.Visitor.EndPartition()
}
