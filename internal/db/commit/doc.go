// Package commit is the write path: it takes a batch to the write-ahead log (WAL) and the
// active memtable.
//
// Under the commit lock a batch gets its sequence number and timestamp, is appended to the WAL's
// buffer, and is applied to the memtable. The writer waits for its sync outside the lock, so
// that package wal can sync many commits at once (group commit). These hold throughout:
//
//   - The WAL and the memtables have the commits in one order.
//   - Reads see a prefix of the commits, and a synced commit only once it is durable.
//   - At most one memtable waits for its flush while another fills. After that, writers wait.
//
// Start with Pipeline.Commit. Appender is the state that the commit lock guards.
package commit
