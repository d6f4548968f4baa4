package row

import "github.com/ringstone/ringstone/keycodec"

// Output says where a stored column goes among the values of a caller's row.
type Output struct {
	Column
	Kind   keycodec.Kind
	Index  int // in the caller's row
	Vector int // in the Layout, and so in a ColumnBatch
}

// First returns the column's value in the first row of batch. A nil batch stands for nulls.
func (o *Output) First(batch *ColumnBatch) keycodec.Value {
	if batch == nil {
		return keycodec.Value{}
	}
	switch v := &batch.Vectors[o.Vector]; {
	case v.States[0] != Live:
		return keycodec.Value{}
	case o.Form == Bytes:
		return keycodec.FromBytes(o.Kind, v.Bytes[0])
	default:
		return keycodec.FromWord(o.Kind, v.Words[0])
	}
}

// Projection is the columns of a section that a caller reads.
type Projection struct {
	// Layout is the section's, with the columns that have no output marked as Unread.
	Layout *Layout
	// Outputs are in order of column ID.
	Outputs []Output
}

// Get is a point read that wants only values. A source that holds the deciding version of the row
// can decode it straight into them, with no ColumnBatch between.
type Get struct {
	Point
	Outputs []Output
	Values  []keycodec.Value
	// Horizon is that of the read's Now.
	Horizon int64
	// Newest bounds the timestamps of the range tombstones over the row, and of its versions in the
	// sources that are still to be searched. It is Never if there are none.
	Newest int64
}
