// Package read answers queries: it turns the versions and tombstones in a table's memtables and
// SSTables into the rows that are visible at one instant.
//
// A read pins a read point, reads the clock at most once, and takes no lock that a writer holds for
// long. Rows are valid until the next call. Which cell wins is package row's rule.
//
// Start with Reader, which pins a table for one read. Getter is its short path for one row, and
// Scanner serves everything else: headStart spares a short scan the merge, and filter applies a
// query's conditions. Manager keeps what outlives a read: snapshots, the leases of open cursors,
// and the DeadRangeCache that lets scans skip deleted rows.
package read
