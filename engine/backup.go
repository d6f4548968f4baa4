package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/backup"
)

// BackupStats describes the data files of a backup. Sizes are in bytes.
type BackupStats struct {
	// NewFiles of the Files were not in the folder before, and take NewBytes of the Bytes.
	Files, NewFiles int
	Bytes, NewBytes int64
}

// ErrNewerBackup means that a backup was not replaced, because it has commits or changes of
// schema that the database lacks. Usually the database was restored from an older backup. An
// error that matches it matches [ErrInvalid] too.
var ErrNewerBackup = backup.ErrNewer

// BackupOptions adjust [DB.BackupWith]. With the zero value it is [DB.Backup].
type BackupOptions struct {
	// Link makes hard links to the data files where it can, as [DB.Checkpoint] does.
	Link bool
	// DiscardNewer replaces a backup of this database even if it has commits that the
	// database lacks. They are then lost.
	DiscardNewer bool
}

// Backup makes the folder dir hold a copy of the database, with every commit made so
// far, and returns once that would survive a power loss. The copy is an ordinary
// database that shares nothing with this one. Writes go on meanwhile. A database that
// is ReadOnly or InMemory can be backed up too.
//
// The folder must be missing or empty, or hold a backup of this database that has not
// been written to. That one is replaced in one step, and only the files that it lacks are
// copied: after an error or a crash it is whole, or the new one is. Any other folder is
// left alone, with [ErrInvalid], and one that a writer has open with that or [ErrLocked].
// A backup with commits that this database lacks is left alone too, with [ErrNewerBackup].
//
// Every byte is read and checked, in both folders. Damage to the database is
// [ErrCorrupt], and damage to the earlier backup's data files is mended.
func (db *DB) Backup(ctx context.Context, dir string) (BackupStats, error) {
	return db.BackupWith(ctx, dir, BackupOptions{})
}

// Checkpoint is [DB.Backup], but makes hard links to the data files where it can, and so
// writes little and at first takes little room. It guards against a wrong write, but not
// against damage to the files that it shares.
func (db *DB) Checkpoint(ctx context.Context, dir string) error {
	_, err := db.BackupWith(ctx, dir, BackupOptions{Link: true})
	return err
}

// BackupWith is [DB.Backup] with options.
func (db *DB) BackupWith(ctx context.Context, dir string, options BackupOptions) (_ BackupStats, err error) {
	to := backup.Target{Dir: dir, Link: options.Link, DiscardNewer: options.DiscardNewer}
	if err := db.checkWithContext(ctx); err != nil {
		return BackupStats{}, err
	}
	if to.Dir == "" {
		return BackupStats{}, fmt.Errorf("%w: a backup needs a folder", ErrInvalid)
	}
	if db.inMemory {
		to.FS = env.OS()
	}
	if to.Dir, err = db.absPath(to.Dir); err != nil {
		return BackupStats{}, err
	}
	stats, err := db.store.Backup(ctx, to)
	return BackupStats(stats), err
}
