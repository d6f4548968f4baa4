package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/backup"
)

// BackupStats describes the data files of a backup. Sizes are in bytes.
type BackupStats struct {
	// Files and Bytes count all of the backup's data files. NewFiles and NewBytes count those
	// that were not already in the folder.
	Files, NewFiles int
	Bytes, NewBytes int64
}

// ErrNewerBackup is returned when an existing backup is not replaced because it has commits or
// schema changes that the database lacks, usually because the database was restored from an older
// backup. An error that matches it also matches [ErrInvalid].
var ErrNewerBackup = backup.ErrNewer

// BackupOptions configures [DB.BackupWith]. The zero value behaves like [DB.Backup].
type BackupOptions struct {
	// Link makes hard links to the data files where it can, as [DB.Checkpoint] does.
	Link bool
	// DiscardNewer replaces a backup of this database even if it has commits that the
	// database lacks. They are then lost.
	DiscardNewer bool
}

// Backup copies the database, with every commit made so far, to the folder dir, and returns once
// the copy would survive a power loss. The copy is an ordinary database that shares no file with
// this one. Backup does not block writes, and also works on a ReadOnly or InMemory database.
//
// The folder must be missing, be empty, or hold a backup of this database that has not been
// written to. An existing backup is replaced atomically, and only the files that it lacks are
// copied: after an error or a crash, the folder holds either the old backup or the new one. For
// any other folder, Backup changes nothing and fails with [ErrInvalid], or possibly with
// [ErrLocked] if a writer has it open. It fails with [ErrNewerBackup] if the backup has commits
// that this database lacks.
//
// Backup reads and verifies every byte in both folders. It fails with [ErrCorrupt] if the database
// is corrupt, and repairs corrupt data files in the existing backup.
func (db *DB) Backup(ctx context.Context, dir string) (BackupStats, error) {
	return db.BackupWith(ctx, dir, BackupOptions{})
}

// Checkpoint is like [DB.Backup], but hard-links the data files where it can, so it writes little
// and initially takes little space. A checkpoint protects against mistaken writes, but not against
// corruption of the files that it shares with the database.
func (db *DB) Checkpoint(ctx context.Context, dir string) error {
	_, err := db.BackupWith(ctx, dir, BackupOptions{Link: true})
	return err
}

// BackupWith is like [DB.Backup], but takes options.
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
