// Package read answers queries: it turns the versions and tombstones in a table's
// sources into the rows that are visible at one instant.
//
// The caller keeps the sources pinned and gives the instant, so nothing here reads a clock
// or changes a source. Rows are lent until the next call. Which cell wins is package row's rule.
//
// Start with Getter, the short path for one row, then Scanner, which serves everything else.
// DeadRanges lets scans pass over rows that are known to be dead, and Split divides a scan evenly.
package read
