package storetest

import (
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// SSTables returns the names of the SSTables in the store's folder, live or not.
func (db *DB) SSTables() []string { return db.filesNamedLike(sstable.ParseName) }

// Segments returns the names of the WAL segments in the store's folder.
func (db *DB) Segments() []string { return db.filesNamedLike(wal.ParseName) }

func (db *DB) filesNamedLike(parse func(string) (uint64, bool)) (found []string) {
	db.t.Helper()
	names, err := db.Disk.List(Dir)
	Must(db.t, err)
	for _, name := range names {
		if _, ok := parse(name); ok {
			found = append(found, name)
		}
	}
	return found
}

// ExpectSSTables fails the test unless the store's folder has so many SSTables.
func (db *DB) ExpectSSTables(want int) {
	db.t.Helper()
	if names := db.SSTables(); len(names) != want {
		db.t.Fatalf("the folder has the SSTables %v, want %d", names, want)
	}
}
