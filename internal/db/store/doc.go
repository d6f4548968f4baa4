// Package store is the running database: it orders commits, recovers from the log,
// and does the background work.
//
// A commit is appended to the log and applied to the active memtable under one
// lock, and waits for its sync outside it. A full memtable is frozen, and flushed
// whole. These hold throughout:
//
//   - The files that the manifest lists, followed by the log from the segment that
//     it names, are a prefix of the commits.
//   - A change that is only in the manifest is written after the log before it is
//     synced, and with no commit under way.
//   - Nothing is removed from disk until a durable manifest has let go of it.
//
// Tokens and locks are taken in the order of Store's fields. What needs none of them is
// in the packages below this one: backup, folder and parcel.
//
// Start with store.go, and then follow a write:
//
//   - commit.go and log.go make it visible and durable, after pace.go has throttled it.
//   - flush.go and compact.go write files, conclude.go checks them against what has
//     happened meanwhile, and install.go replaces the manifest.
//   - background.go and keeper.go decide when.
//   - open.go recovers, and beside.go reads beside another process.
//
// Reads begin in reader.go, transactions in tx.go, changes of schema in alter.go, and the
// moving of ranges in export.go, import.go and drop.go.
package store
