// Package storetest opens a store for the tests of its parts, with no engine above it.
//
// The store is on a file system that can crash, has a clock that the test sets, and does
// background work only when the test asks. Every table has the same shape: an int partition
// key, an int clustering key and a bigint value. Start with Open.
package storetest

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/wal"
)

// Dir is the folder of every store.
const Dir = "db"

// DB is an open store. Its methods fail the test on any error.
type DB struct {
	*store.Store
	Disk *crashfs.FS

	t      testing.TB
	adjust []func(*store.Config)
	now    *atomic.Int64 // the wall clock, in microseconds; shared with the store's recoveries
}

// Open makes an empty store, which is closed when the test ends.
func Open(t testing.TB, adjust ...func(*store.Config)) *DB {
	t.Helper()
	now := new(atomic.Int64)
	now.Store(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	return open(t, crashfs.New(), now, adjust)
}

func open(t testing.TB, disk *crashfs.FS, now *atomic.Int64, adjust []func(*store.Config)) *DB {
	t.Helper()
	config := store.Config{
		Env:       env.New(disk, func() time.Time { return time.UnixMicro(now.Load()) }),
		Dir:       Dir,
		Logger:    slog.New(slog.DiscardHandler),
		Memory:    32 << 20,
		OpenFiles: 64,
		Manual:    true,
	}
	config.Tune()
	for _, change := range adjust {
		change(&config)
	}
	s, err := store.Open(config)
	Must(t, err)
	t.Cleanup(func() { _ = s.Close() }) // a test that cares closes it first
	return &DB{Store: s, Disk: disk, t: t, adjust: adjust, now: now}
}

// Must fails the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ExpectError fails the test unless err matches want.
func ExpectError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// Recover opens what a power loss now might leave, as the seed chooses. db is unaffected.
func (db *DB) Recover(seed uint64) *DB {
	db.t.Helper()
	return open(db.t, db.Disk.Crash(seed), db.now, db.adjust)
}

// Advance moves the wall clock.
func (db *DB) Advance(d time.Duration) { db.now.Add(d.Microseconds()) }

// CreateTable makes a table of the Definition, and returns its id.
func (db *DB) CreateTable(name string) uint32 {
	db.t.Helper()
	Must(db.t, db.Catalog.Create(context.Background(), Definition(name)))
	return db.Current.Peek().Named(name).Schema.ID
}

// Definition returns the definition that every table has.
func Definition(name string) schema.Definition {
	return schema.Definition{Name: name, Grace: schema.AutomaticGrace, Columns: []schema.Column{
		{Name: "partition", Type: "int", Role: schema.Partition, Routing: true},
		{Name: "clustering", Type: "int", Role: schema.Clustering},
		{Name: "value", Type: "bigint"},
	}}
}

// Commit commits a batch, and syncs it.
func (db *DB) Commit(b *batch.Batch) {
	db.t.Helper()
	Must(db.t, db.Pipeline.Commit(context.Background(), b, wal.Synced))
}

// Put writes some rows in one synced commit.
func (db *DB) Put(table uint32, rows ...Row) {
	db.t.Helper()
	db.Commit(Puts(db.t, table, rows...))
}

// PutExpiring writes a row with a TTL in one synced commit.
func (db *DB) PutExpiring(table uint32, r Row, ttl time.Duration) {
	db.t.Helper()
	stamp := row.Pending
	stamp.TTL = ttl.Microseconds()
	b := new(batch.Batch)
	AddPut(db.t, b, table, r, stamp)
	db.Commit(b)
}

// Flush writes the memtables to SSTables.
func (db *DB) Flush() {
	db.t.Helper()
	Must(db.t, db.Flusher.Flush(context.Background()))
}
