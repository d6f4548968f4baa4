// Package row is the data model, apart from where data is stored: cells, rows and range tombstones,
// the rule that reconciles two versions of them, and the iterator interface that memtables and
// SSTables implement.
//
// The model is Cassandra's. A Cell is one version of one column, with its own timestamp, and may be
// a value or a tombstone. A Row is the cells of one key, with an optional marker, which keeps it
// alive without values, and an optional row tombstone. The last write wins, cell by cell.
// Reconciliation is commutative, associative and idempotent, so versions can be merged in any
// order.
//
// A key is one byte string: a token, a partition key and a clustering key (see package keycodec). A
// bound is a byte string too, and every range is half open: [Lo, Hi). A table has three sorted
// sequences in that key space: its rows, its static rows, which are keyed by the partition alone,
// and its range tombstones. A range tombstone deletes a clustering range, a partition or a route,
// which is all the partitions that share a routing key.
//
// A row has three representations: a Row, for merging; a body, which is its encoding in the WAL and
// the memtable; and a position in a ColumnBatch, which is how iterators return rows.
//
// Start with Cell.Beats, then Row.Merge, then ColumnBatch and Source. Brief, Overlay and Get are
// shortcuts for rows that need no merging, and can be read last.
package row
