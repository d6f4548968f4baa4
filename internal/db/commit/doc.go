// Package commit is the write path: it takes a batch to the write-ahead log (WAL) and the
// active memtable.
//
// It is a pipeline, in which only the second stage is serial:
//
//  1. The writer packs its batch.
//  2. Under the commit lock the batch gets its sequence number and timestamp, is appended to the
//     WAL's buffer, and takes its place in the memtable's order.
//  3. The writer applies it to the memtable, while other writers apply theirs.
//  4. It waits for its sync, which package wal shares among many commits (group commit), and
//     publishes the commit.
//
// These hold throughout:
//
//   - The WAL and the memtables have the commits in one order.
//   - Reads see a prefix of the commits, and a synced commit only once it is durable.
//   - At most one memtable waits for its flush while another fills. After that, writers wait.
//
// Start with Pipeline.Commit. Appender is the state that the commit lock guards.
package commit
