// Package store assembles the running database from its parts, recovers it, and closes it.
//
// A Store forwards nothing: package engine calls the parts directly. Each part owns its state
// and its lock, and knows only the parts below it. A call upward is a function that is passed
// in by assemble. These hold throughout:
//
//   - The SSTables that the manifest lists, followed by the WAL from the segment that it names,
//     are a prefix of the commits.
//   - A change that is only in the manifest is written with commits stopped and the WAL synced.
//   - Nothing is deleted from disk until a durable manifest no longer needs it.
//
// Locks are taken in this order:
//
//  1. move.Mover's lock on creating tables, or in a read-only store the follower's turn
//  2. the mutex of an ingest.Job or an ingest.Load
//  3. background.Scheduler's pause of compaction
//  4. background.Compactor's semaphore
//  5. background.Flusher's semaphore
//  6. the commit lock, in commit.Pipeline
//  7. version.Set's mutex
//  8. version.Current's mutex
//  9. the mutexes of the clocks, watches, snapshots, cursors, throttle and metrics
//  10. version.Folder's mutex
//
// Two rules follow. A job that purges in a table with user timestamps installs under the commit
// lock, so a flush that runs with that lock held must keep its tombstones. And a read never waits
// for the commit lock: it uses TryExclusive.
//
// Start with Store, then assemble and Open. follower.go moves a read-only store to its writer's state.
package store
