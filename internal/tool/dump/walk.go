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

// Walk tells v what an SSTable holds, in storage order, and stops at the first error.
// Narrow the SSTable's Range to see less of it.
//
// A file stores a delete as fragments where newer ones have cut it. Walk reports
// the delete of a partition or a route once, as it was made.
func Walk(sst version.VirtualSST, v Visitor) error {
	w := &walker{sst: sst, visitor: v}
	defer w.close()
	err := cmp.Or(
		w.rows.open(sst, row.Rows),
		w.statics.open(sst, row.Statics),
		w.routes.open(sst, func(e row.Extent) bool { return e == row.OfRoute }),
		w.partitions.open(sst, func(e row.Extent) bool { return e == row.OfPartition }),
		w.ranges.open(sst, func(e row.Extent) bool { return e != row.OfRoute }),
	)
	for err == nil {
		key, position := w.nextPartition()
		route := w.routes.owner()
		routeIsFirst := key == nil || bytes.Compare(route, key) <= 0
		switch {
		case route != nil && routeIsFirst:
			err = w.route()
		case key != nil:
			key = bytes.Clone(key)
			err = w.partition(key, position)
			if errors.Is(err, ErrSkipPartition) {
				err = w.skipPartition(key)
			}
		default:
			return nil
		}
	}
	return err
}

// walker interleaves a file's three streams into partitions.
type walker struct {
	sst     version.VirtualSST
	visitor Visitor

	rows, statics rowStream
	// The range tombstones are read three times, because a delete is reported before its
	// partition or route, though its first fragment may lie deep inside.
	routes, partitions, ranges rangeTombstoneStream
	// inside is set once the start of the current range tombstone of ranges has been reported.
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
	return errs.Corrupt(w.sst.Path, position, "key does not fit the schema: "+err.Error())
}

// nextPartition returns the lowest partition that a stream is at, or nil.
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

// route reports each distinct delete of the route that w.routes is at.
func (w *walker) route() (err error) {
	key := w.routes.owner()
	head := Head{File: w.sst.Reader, Encoded: key, Token: row.KeyToken(key), Position: w.routes.cursor.Block()}
	if head.Key, _, _, err = w.sst.Table.Codec.Route().DecodePartition(nil, nil, key); err != nil {
		return w.badKey(head.Position, err)
	}
	var reported []Deletion
	for err == nil && bytes.Equal(w.routes.owner(), key) {
		if d := w.routes.deletion(); !slices.Contains(reported, d) {
			reported = append(reported, d)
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
		case hasRangeTombstone && !w.inside && w.atPartitionDelete(head.Deletion):
			err = w.ranges.next()
		case hasRangeTombstone && (!hasRow || w.boundaryPrecedesRow()):
			err = w.crossBoundary(head.Deletion)
		case hasRow:
			err = w.row(&w.rows)
		default:
			return w.visitor.EndPartition()
		}
	}
	return err
}

// skipPartition moves every stream past a partition.
func (w *walker) skipPartition(key []byte) error {
	w.inside = false
	return cmp.Or(w.rows.skipPartition(key), w.statics.skipPartition(key), w.ranges.skipPartition(key))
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
		w.values, w.buf, _, err = w.sst.Table.Codec.DecodeClustering(w.values[:0], w.buf[:0], s.batch.Clustering(s.at))
		if err != nil {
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

// atPartitionDelete reports whether w.ranges is at a fragment of the given partition delete.
func (w *walker) atPartitionDelete(d *Deletion) bool {
	return d != nil && w.ranges.Extent == row.OfPartition && w.ranges.deletion() == *d
}

// nextBoundary returns the next key at which a range starts or ends.
func (w *walker) nextBoundary() []byte {
	if w.inside {
		return w.ranges.Hi
	}
	return w.ranges.Lo
}

func (w *walker) boundaryPrecedesRow() bool {
	return bytes.Compare(w.nextBoundary(), w.rows.batch.Key(w.rows.at)) <= 0
}

// crossBoundary reports what ends and what starts at the next boundary, and moves past it.
func (w *walker) crossBoundary(partitionDelete *Deletion) error {
	key := w.nextBoundary()
	position := w.ranges.cursor.Block()
	values, _, rest, err := w.sst.Table.Codec.DecodeClustering(nil, nil, key[w.ranges.PrefixLen:])
	if err != nil {
		return w.badKey(position, err)
	}
	after := liesAfter(w.sst.Table, values, rest)
	e := Boundary{Clustering: values, Position: position}
	if w.inside {
		e.End = &Bound{Inclusive: after || len(values) == 0, Deletion: w.ranges.deletion()}
		if err := w.ranges.next(); err != nil {
			return err
		}
	}
	startsHere := !w.ranges.done && bytes.Equal(w.ranges.Lo, key)
	w.inside = startsHere && !w.atPartitionDelete(partitionDelete)
	if w.inside {
		e.Start = &Bound{Inclusive: !after || len(values) == 0, Deletion: w.ranges.deletion()}
	}
	return w.visitor.Boundary(e)
}
