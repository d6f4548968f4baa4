package read

import (
	"math"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

// Unlimited is the Limit or PerPartition of a query that has none.
const Unlimited = math.MaxInt

// Query says which rows a Scanner returns. Its bytes must stay unchanged until
// the scan is closed.
type Query struct {
	// The scan reads Keys, except those in Gap. A gap represents a token range that wraps around the
	// ring.
	Keys, Gap row.Range
	// Partition or Route, if not nil, is the partition or routing key that all of Keys begin with.
	Partition, Route []byte
	Reverse          bool

	// Limit is the maximum number of rows, and PerPartition the maximum for each partition.
	Limit, PerPartition int
	// Resumed is the partition that an earlier part of this query stopped in, if
	// any, after returning Taken of its rows.
	Resumed []byte
	Taken   int

	// Statics asks for each partition's static row. With StaticOnly, a partition
	// that has one and no other row counts as one row.
	Statics, StaticOnly bool
	// AcrossPartitions lets a batch cover many partitions. The Scanner's Partition, Static and Taken are
	// then not set, so the query must have no statics and no per-partition limit.
	AcrossPartitions bool

	// Where lists the conditions that rows must meet. The limits count only those that do.
	Where []Condition
	// Clustering, unless its Hi is nil, holds the clustering keys of all the rows that can meet Where. The
	// scan may seek past the others in each partition.
	Clustering row.Range
	// Total, if not nil, may be given rows in place of their being returned. The caller adds the rest.
	Total *total.Total

	// Projections, if not nil, has the columns that are wanted of each section.
	Projections *[row.Sections]row.Projection
	// KeyWords and KeyFlip are as in row.Scan.
	KeyWords bool
	KeyFlip  uint64

	// Copies asks for values that stay valid even after the sources are unpinned.
	Copies bool
}
