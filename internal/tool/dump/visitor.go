package dump

import (
	"errors"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

// ErrSkipPartition, from Visitor.Partition or a call after it, passes over the rest of the
// partition. EndPartition is then not called.
var ErrSkipPartition = errors.New("skip the partition")

// Visitor receives the contents of an SSTable. Its arguments are valid only during the call.
type Visitor interface {
	// Route is the delete of a route. It comes before the route's partitions.
	Route(Head) error
	// Partition begins a partition. Its static row follows, then its rows and boundaries
	// in clustering order, and then EndPartition, unless the walk fails.
	Partition(Head) error
	Row(Row) error
	Boundary(Boundary) error
	EndPartition() error
}

// Head names a partition or a route.
type Head struct {
	File *sstable.Reader
	// Encoded is the key as it is stored.
	Encoded []byte
	Key     []keycodec.Value
	Token   keycodec.Token
	// Position is the offset of the block that has its first row or, with no row, its
	// static row or its first tombstone.
	Position int64
	Deletion *Deletion // nil if it has none
}

// Deletion hides what was written up to Time. It was made at Wall, by the clock. Both
// are in microseconds.
type Deletion struct{ Time, Wall int64 }

// rowDeletion returns a row's tombstone, or nil.
func rowDeletion(r *row.Row) *Deletion {
	if r.Deletion.State == row.Absent {
		return nil
	}
	return &Deletion{Time: r.Deletion.Time, Wall: r.Deletion.Wall}
}

// Row is a row, or a partition's static row.
type Row struct {
	row.Row
	Static     bool
	Clustering []keycodec.Value
	Position   int64 // the offset of its block
}

// Boundary is a position between rows where a range tombstone starts, or ends, or both.
type Boundary struct {
	// Clustering may lack values at its end. With none, the range is open on this side.
	Clustering []keycodec.Value
	Start, End *Bound
	Position   int64 // the offset of its block
}

// Bound is one side of a range tombstone.
type Bound struct {
	// Inclusive is set if the range holds the rows that begin with the boundary's values.
	Inclusive bool
	Deletion
}
