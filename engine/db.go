package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
)

// A DB is an open database, which is a folder of tables. It is safe for concurrent use. The
// methods of a nil or zero DB fail with [ErrInvalid].
type DB struct {
	store            *store.Store
	durability       Durability
	maxTimestampLead time.Duration
	readOnly         bool
	inMemory         bool
	// absPath makes a path absolute, since the program may change its working directory.
	absPath func(dir string) (string, error)
}

// Open opens the database in dir, creating it if it does not exist. If opts is nil, the defaults
// are used. Open fails with [ErrLocked] if another writer, in this process or any other, has the
// database open. See [Options] for opening it read-only, or only if it exists.
//
// The DB keeps using the folder that dir names at the time of the call, even if that is later
// renamed or replaced. If the folder is removed, synced writes, [DB.Sync] and [DB.Close] fail with
// an error that matches [fs.ErrNotExist].
func Open(dir string, opts *Options) (*DB, error) { return open(dir, opts, nil) }

// open implements Open. Tests pass adjust to change the store's configuration.
func open(dir string, opts *Options, adjust func(*store.Config)) (_ *DB, err error) {
	opts = cmp.Or(opts, new(Options))
	if err := opts.check(); err != nil {
		return nil, err
	}
	c := opts.config(dir)
	if c.Dir == "" {
		return nil, fmt.Errorf("%w: a database needs a folder, or Options.InMemory", ErrInvalid)
	}
	absPath := env.Abs
	if adjust != nil {
		adjust(&c)
		absPath = func(dir string) (string, error) { return dir, nil }
	}
	if !opts.InMemory {
		c.Dir, err = absPath(c.Dir)
		if errors.Is(err, fs.ErrNotExist) && (opts.MustExist || opts.ReadOnly) {
			return nil, fmt.Errorf("%s: %w", dir, ErrNoDatabase)
		}
		if err != nil {
			return nil, err
		}
	}
	if opts.MustExist {
		if err := store.CheckExists(c.Env.FS(), c.Dir); err != nil {
			return nil, err
		}
	}
	s, err := store.Open(c)
	if errors.Is(err, ErrLocked) {
		return nil, fmt.Errorf("%s: %w; Options.ReadOnly opens it for reading beside that one", c.Dir, ErrLocked)
	}
	if err != nil {
		return nil, err
	}
	return &DB{
		store:            s,
		durability:       opts.Durability,
		maxTimestampLead: cmp.Or(opts.MaxTimestampLead, time.Hour),
		readOnly:         opts.ReadOnly,
		inMemory:         opts.InMemory,
		absPath:          absPath,
	}, nil
}

var (
	errZeroDB     = fmt.Errorf("%w: a nil or zero DB; one comes from Open", ErrInvalid)
	errNilContext = fmt.Errorf("%w: the context is nil", ErrInvalid)
)

// check returns an error if db did not come from Open.
func (db *DB) check() error {
	if db == nil || db.store == nil {
		return errZeroDB
	}
	return nil
}

// checkWithContext is like check, but also rejects a nil context.
func (db *DB) checkWithContext(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return db.check()
}

// contextErr is ctx.Err for a context that may be nil.
func contextErr(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return ctx.Err()
}

// Close makes every commit durable, closes all snapshots, and unlocks the folder. Calls in
// progress either finish or fail with [ErrClosed]. All later calls fail with ErrClosed, including
// a second Close. An uncommitted [Batch] is discarded.
//
// After [DB.DropRange] or [DB.DropExported], Close may take longer: it first rewrites any files
// that cross the bounds of the dropped range, unless background work has already done so.
func (db *DB) Close() error {
	if err := db.check(); err != nil {
		return err
	}
	defer databasesClosed.Add(1)
	return db.store.Close()
}

// CatchUp brings a database that was opened with [Options.ReadOnly] up to date with its writer. Reads
// that begin after it returns see all that a new read-only [Open] would have seen when it was called,
// schema changes included. Tables and Readers keep working, and snapshots and cursors keep their
// view. It may be called while other goroutines read.
//
// CatchUp keeps the files that are still in use, with their cached blocks, and releases the others.
// If it fails, reads see what they did before. It fails with [ErrNoDatabase] if the folder has been
// replaced, or holds another database or an older state, as after a restore; open it again then. On a
// database that is not read-only it does nothing.
func (db *DB) CatchUp(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.CatchUp(ctx)
}

// Sync returns once every commit made so far would survive a power loss.
func (db *DB) Sync(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.Pipeline.Sync(ctx)
}

// Flush writes the memtables to the tables' files, so that no commit made so far needs the
// write-ahead log. Flushes also happen automatically, and durability does not depend on them.
func (db *DB) Flush(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.Flusher.Flush(ctx)
}

// Compact flushes, and then merges the files of the named tables, or of all tables if none is
// named. Once older snapshots and cursors are closed, their deleted, overwritten and expired data
// is then gone from every file, including the write-ahead log. The exception is data that expired
// because of a recent clock step; see [DB.ResetClock].
//
// Compact is not needed to free disk space, which background compaction does automatically. See
// also [Route.Compact].
func (db *DB) Compact(ctx context.Context, tables ...string) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	schemas, err := db.lookUpAll(tables)
	if err != nil {
		return err
	}
	if len(schemas) == 0 {
		return db.store.Flusher.Flush(ctx) // the WAL may hold rows of dropped tables
	}
	for _, t := range schemas {
		if err := db.store.CompactRange(ctx, t.ID, row.Everything); err != nil {
			return err
		}
	}
	return nil
}

// ResetClock declares that the clock is now correct.
//
// When the clock steps forward, the values that expire as a result are hidden, but are not purged
// for a day. If the step was a mistake, correct the clock and call ResetClock to restore them.
// ResetClock also ends the day's wait, so call it after advancing an [Options.Clock] if expired
// rows should leave the disk immediately.
func (db *DB) ResetClock(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.ResetClock(ctx)
}

// ForgetDeletes makes the named tables, or all tables if none is named, forget which tombstones
// they have purged. They then accept the old writes and parcels that they would have rejected with
// [ErrTimestamp]. Such a write may bring back a row that was deleted or had expired. Tombstones
// that are purged later are remembered as usual.
func (db *DB) ForgetDeletes(ctx context.Context, tables ...string) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	schemas, err := db.lookUpAll(tables)
	if err != nil {
		return err
	}
	ids := make([]uint32, len(schemas))
	for i, t := range schemas {
		ids[i] = t.ID
	}
	return db.store.Catalog.ForgetPurges(ctx, ids)
}
