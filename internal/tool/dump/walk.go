package dump

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// Walk tells v what a piece holds, in storage order, and stops at the first error.
// Narrow the piece's Range to see less of it.
//
// A file stores a delete as fragments where newer ones have cut it. Walk reports
// the delete of a partition or a route once, as it was made.
func Walk(p version.VirtualSST, v Visitor) error {
	w := &walker{sst: p, visitor: v}
	defer w.close()
	err := cmp.Or(
		w.rows.open(p, row.Rows),
		w.statics.open(p, row.Statics),
		w.routes.open(p, func(e row.Extent) bool { return e == row.OfRoute }),
		w.partitions.open(p, func(e row.Extent) bool { return e == row.OfPartition }),
		w.ranges.open(p, func(e row.Extent) bool { return e != row.OfRoute }),
	)
	for err == nil {
		key, position := w.nextPartition()
		switch route := w.routes.owner(); {
		case route != nil && (key == nil || bytes.Compare(route, key) <= 0):
			err = w.route()
		case key != nil:
			key = bytes.Clone(key)
			if err = w.partition(key, position); errors.Is(err, ErrSkipPartition) {
				err = w.leave(key)
			}
		default:
			return nil
		}
	}
	return err
}

// walker weaves a file's three streams into partitions.
type walker struct {
	sst     version.VirtualSST
	visitor Visitor

	rows, statics rowStream
	// The spans are read three times over, because a delete is announced before its
	// partition or route, though its first fragment may lie deep inside.
	routes, partitions, ranges rangeTombstoneStream
	// inside is set once the start of the span that ranges stands on has been told.
	inside bool

	values []keycodec.Value
	buf    []byte
}

func (w *walker) close() {
	w.rows.cursor.Close()
	w.statics.cursor.Close()
	w.routes.cursor.Close()
	w.partitions.cursor.Close()
	w.ranges.cursor.Close()
}

func (w *walker) badKey(position int64, err error) error {
	return errs.Damaged(w.sst.Path, position, "key does not fit the schema: "+err.Error())
}

// nextPartition returns the least partition that a stream stands on, or nil.
func (w *walker) nextPartition() (key []byte, position int64) {
	consider := func(owner []byte, block int64) {
		if owner != nil && (key == nil || bytes.Compare(owner, key) < 0) {
			key, position = owner, block
		}
	}
	consider(w.rows.owner(), w.rows.cursor.Block())
	consider(w.statics.owner(), w.statics.cursor.Block())
	consider(w.ranges.owner(), w.ranges.cursor.Block())
	return key, position
}

// route tells each distinct delete of the route that w.routes stands on.
func (w *walker) route() (err error) {
	key := w.routes.owner()
	head := Head{File: w.sst.Reader, Encoded: key, Token: row.KeyToken(key), Position: w.routes.cursor.Block()}
	if head.Key, _, _, err = w.sst.Table.Codec.Route().DecodePartition(nil, nil, key); err != nil {
		return w.badKey(head.Position, err)
	}
	var told []Deletion
	for err == nil && bytes.Equal(w.routes.owner(), key) {
		if d := w.routes.deletion(); !slices.Contains(told, d) {
			told = append(told, d)
			head.Deletion = &d
			head.Position = w.routes.cursor.Block()
			if err = w.visitor.Route(head); err != nil {
				return err
			}
		}
		err = w.routes.next()
	}
	return err
}

func (w *walker) partition(key []byte, position int64) (err error) {
	head := Head{File: w.sst.Reader, Encoded: key, Token: row.KeyToken(key), Position: position}
	if head.Key, _, _, err = w.sst.Table.Codec.DecodePartition(nil, nil, key); err != nil {
		return w.badKey(position, err)
	}
	if head.Deletion, err = w.deletionOf(key); err != nil {
		return err
	}
	if err = w.visitor.Partition(head); err != nil {
		return err
	}
	if bytes.Equal(w.statics.owner(), key) {
		err = w.row(&w.statics)
	}
	for err == nil {
		hasRow := bytes.Equal(w.rows.owner(), key)
		hasRangeTombstone := bytes.Equal(w.ranges.owner(), key)
		switch {
		case hasRangeTombstone && !w.inside && w.announced(head.Deletion):
			err = w.ranges.next()
		case hasRangeTombstone && (!hasRow || bytes.Compare(w.edge(), w.rows.batch.Key(w.rows.at)) <= 0):
			err = w.cross(head.Deletion)
		case hasRow:
			err = w.row(&w.rows)
		default:
			return w.visitor.EndPartition()
		}
	}
	return err
}

// leave moves every stream past a partition.
func (w *walker) leave(key []byte) error {
	w.inside = false
	return cmp.Or(w.rows.leave(key), w.statics.leave(key), w.ranges.leave(key))
}

// deletionOf returns the newest delete of a whole partition, or nil.
func (w *walker) deletionOf(key []byte) (newest *Deletion, err error) {
	if w.unclustered() && bytes.Equal(w.rows.owner(), key) {
		newest = rowDeletion(w.rows.batch.Row(w.rows.at))
	}
	for ; err == nil && bytes.Equal(w.partitions.owner(), key); err = w.partitions.next() {
		d := w.partitions.deletion()
		if newest == nil || cmp.Or(cmp.Compare(d.Time, newest.Time), cmp.Compare(d.Wall, newest.Wall)) > 0 {
			newest = &d
		}
	}
	return newest, err
}

// unclustered reports whether a partition is one row, whose tombstone is the partition's.
func (w *walker) unclustered() bool { return len(w.sst.Table.Clustering) == 0 }

func (w *walker) row(s *rowStream) (err error) {
	r := Row{Row: *s.batch.Row(s.at), Static: s == &w.statics, Position: s.cursor.Block()}
	if w.unclustered() {
		r.Deletion.State = row.Absent
	}
	if !r.Static {
		if w.values, w.buf, _, err = w.sst.Table.Codec.DecodeClustering(w.values[:0], w.buf[:0], s.batch.Clustering(s.at)); err != nil {
			return w.badKey(r.Position, err)
		}
		r.Clustering = w.values
	}
	if !r.Empty() {
		if err := w.visitor.Row(r); err != nil {
			return err
		}
	}
	return s.next()
}

// announced reports whether w.ranges stands on a fragment of the given partition delete.
func (w *walker) announced(d *Deletion) bool {
	return d != nil && w.ranges.Extent == row.OfPartition && w.ranges.deletion() == *d
}

// edge returns the next key at which a range starts or ends.
func (w *walker) edge() []byte {
	if w.inside {
		return w.ranges.Hi
	}
	return w.ranges.Lo
}

// cross tells what ends and what starts at the edge, and crosses it.
func (w *walker) cross(partitionDelete *Deletion) error {
	edge := w.edge()
	position := w.ranges.cursor.Block()
	values, _, rest, err := w.sst.Table.Codec.DecodeClustering(nil, nil, edge[w.ranges.Owner:])
	if err != nil {
		return w.badKey(position, err)
	}
	after := liesAfter(w.sst.Table, values, rest)
	e := Edge{Clustering: values, Position: position}
	if w.inside {
		e.End = &Bound{Inclusive: after || len(values) == 0, Deletion: w.ranges.deletion()}
		if err := w.ranges.next(); err != nil {
			return err
		}
	}
	if w.inside = !w.ranges.done && bytes.Equal(w.ranges.Lo, edge) && !w.announced(partitionDelete); w.inside {
		e.Start = &Bound{Inclusive: !after || len(values) == 0, Deletion: w.ranges.deletion()}
	}
	return w.visitor.Edge(e)
}
