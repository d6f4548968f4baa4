package engine

import "github.com/ringstone/ringstone/internal/db/store"

// OpenWith is Open with the configuration adjusted: a file system that can crash, tiny
// blocks, files and memtables, or no background goroutines.
func OpenWith(dir string, opts *Options, adjust func(*store.Config)) (*DB, error) {
	return open(dir, opts, adjust)
}

// Store returns the store under db, so that a test can do its background work one step at a time.
func (db *DB) Store() *store.Store { return db.store }

// Times returns the clock that an export went by, and the newest timestamp that it held.
func (r Receipt) Times() (clock, newest int64) { return r.of.Now, r.of.Digest.Newest }

// NewestPurged returns the newest timestamp that a parcel's first table says may have been purged.
func (r Receipt) NewestPurged() int64 { return r.of.Tables[0].Purged.Newest() }

// Unsorted returns how many bytes of writes l has yet to hand to its sorter.
func (l *BulkLoad) Unsorted() int { return l.batch.Size() }
