package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
)

// DB is an open database: a folder of tables. One that is nil, as after a failed [Open],
// or zero fails each call with [ErrInvalid].
type DB struct {
	store            *store.Store
	durability       Durability
	maxTimestampLead time.Duration
	readOnly         bool
	inMemory         bool
	// locate fixes a folder's place, since the program may change its working folder.
	absPath    func(dir string) (string, error)
	workspaces sync.Pool // of *work
}

// Open opens the database in dir, and creates it if there is none. Nil options are
// the defaults. It fails with [ErrLocked] if another writer has it open, in this
// process or any other. [Options] can ask for it to exist, or to be only read.
//
// The database stays with the folder that dir leads to now, even if that is renamed or
// another takes its name. If the folder is removed, synced writes, [DB.Sync] and [DB.Close]
// fail with an error that matches [fs.ErrNotExist].
func Open(dir string, opts *Options) (*DB, error) { return open(dir, opts, nil) }

// open lets tests adjust the configuration.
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
		store: s, durability: opts.Durability, maxTimestampLead: cmp.Or(opts.MaxTimestampLead, time.Hour),
		readOnly: opts.ReadOnly, inMemory: opts.InMemory, absPath: absPath,
	}, nil
}

var (
	errZeroDB     = fmt.Errorf("%w: a nil or zero DB; one comes from Open", ErrInvalid)
	errNilContext = fmt.Errorf("%w: the context is nil", ErrInvalid)
)

// check refuses a DB that Open did not make.
func (db *DB) check() error {
	if db == nil || db.store == nil {
		return errZeroDB
	}
	return nil
}

// checkWithContext is check for a call that takes a context.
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

// Close makes every commit durable, closes the snapshots, and lets go of the folder.
// Calls under way either finish or fail with [ErrClosed], as all later ones do, a second
// Close too. A [Batch] that was not committed is lost.
//
// After [DB.DropRange] or [DB.DropExported], Close first rewrites the files across the
// range's edges, unless background work has, and so may take longer.
func (db *DB) Close() error {
	if err := db.check(); err != nil {
		return err
	}
	return db.store.Close()
}

// Sync returns once every commit made so far would survive a power loss.
func (db *DB) Sync(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.Pipeline.Sync(ctx)
}

// Flush moves every commit made so far from the log to the tables' files. That
// happens unasked too, and durability does not depend on it.
func (db *DB) Flush(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.Flusher.Flush(ctx)
}

// Compact flushes, and then merges the files of the named tables, or of all if none is named.
// What is dead in them is then in no file and no log, once older snapshots and cursors are
// closed, but for what a recent step of the clock has expired: see [DB.ResetClock].
// To free disk, background work does enough of that unasked. See also [Route.Compact].
func (db *DB) Compact(ctx context.Context, tables ...string) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	schemas, err := db.lookUpAll(tables)
	if err == nil && len(schemas) == 0 {
		return db.store.Flusher.Flush(ctx) // the log may hold rows of dropped tables
	}
	for _, t := range schemas {
		if err == nil {
			err = db.store.CompactRange(ctx, t.ID, row.Everything)
		}
	}
	return err
}

// ResetClock declares that the clock is now right. After a wrong step forward has been
// corrected, it brings back the values that the step expired; none of those is purged until
// the step has stood for a day. It also ends that wait, so call it after moving an
// [Options.Clock] forward if expired rows are to leave the disk at once.
func (db *DB) ResetClock(ctx context.Context) error {
	if err := db.checkWithContext(ctx); err != nil {
		return err
	}
	return db.store.ResetClock(ctx)
}

// ForgetDeletes lets the named tables, or all if none is named, take the old writes and
// parcels that they have refused with [ErrTimestamp] because tombstones had been purged.
// Such a write may then bring back a row that was deleted or had expired. Deletes that
// are purged later are remembered as before.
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
