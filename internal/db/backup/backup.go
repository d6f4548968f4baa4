// Package backup copies a database, as of one read point, to another directory. It is RocksDB's
// checkpoint, made incremental: SSTables that the directory already has are not copied again.
//
// A backup has no WAL: the memtables are written to it as SSTables. Its invariants are:
//
//   - New files get names that the directory's manifest does not use, so replacing that
//     manifest is the one step from the last backup to this one.
//   - A directory that holds anything but a backup of the same database is left as it was.
//     So is a backup with commits that the database lacks, unless the caller says otherwise.
//   - Every byte that the backup relies on has been read and checked.
//
// Start with Make. destination.go locks and checks the directory, and files.go fills it.
package backup

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
)

// Source is a database to back up.
type Source struct {
	// The caller keeps ReadPoint pinned until Make returns. Counters must cover every commit in it.
	ReadPoint version.ReadPoint
	Counters  manifest.Counters
	// Now is the time up to which data may be treated as dead.
	Now int64
	FS  env.FS
	Dir string
	// Access is who can read the database. No one else can read the backup.
	Access fs.FileMode

	// The memtables are written as Files says, and WorkerMemory is charged to Budget meanwhile.
	Files        sstable.Options
	Budget       *memory.Budget
	WorkerMemory int64
	Logger       *slog.Logger
}

// Target says where a backup goes.
type Target struct {
	// FS is nil for the database's own.
	FS  env.FS
	Dir string
	// Link lets the backup share files with the database, by hard links.
	Link bool
	// DiscardNewer lets it replace a backup with commits that the database lacks.
	DiscardNewer bool
}

// Stats counts a backup's data files, and those that were not yet in its directory.
type Stats struct {
	Files, NewFiles int
	Bytes, NewBytes int64
}

// Make backs the source up to the target. After an error the target still holds a whole backup, if
// it held one before.
func Make(ctx context.Context, to Target, from *Source) (_ Stats, err error) {
	d := destination{Target: to, local: to.FS == nil, counters: from.Counters}
	if d.local {
		d.FS = from.FS
	}
	if d.local && d.FS.SameFile(d.Dir, from.Dir) {
		return Stats{}, d.refuse("is the database's own folder")
	}
	lock, err := d.claim(from.Access)
	if err != nil {
		return Stats{}, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()

	err = d.write(ctx, from)
	// If it is uncertain which manifest is in force, the files of both must stay.
	if !errors.Is(err, manifest.ErrUncertain) {
		if err := d.removeObsolete(); err != nil {
			from.Logger.Warn("cannot remove a file that the backup does not use", "error", err)
		}
	}
	if err != nil {
		return Stats{}, err
	}
	return d.stats, nil
}

// write puts the source's SSTables and memtables in the directory, and then a manifest that lists them.
func (d *destination) write(ctx context.Context, from *Source) error {
	tables, err := d.placeFiles(ctx, from.ReadPoint.Version)
	if err != nil {
		return err
	}
	if err := d.writeMemtables(ctx, from, tables); err != nil {
		return err
	}
	return d.commit(tables)
}

// writeMemtables flushes the source's memtables to the directory, and adds the new sorted runs to tables.
func (d *destination) writeMemtables(ctx context.Context, from *Source, tables []manifest.Table) error {
	e := env.New(d.FS, nil)
	fileCache, err := sstable.NewFileCache(e, from.Budget, math.MaxInt)
	if err != nil {
		return err
	}
	defer fileCache.Close()
	worker, err := compaction.NewWorker(e, compaction.Output{Dir: d.Dir, Options: from.Files, FileCache: fileCache, Number: d.newNumber})
	if err != nil {
		return err
	}
	from.Budget.Charge(from.WorkerMemory)
	defer from.Budget.Charge(-from.WorkerMemory)
	for i := range tables {
		job := compaction.Job{Keys: row.Everything, Now: from.Now, KeepTombstones: true}
		from.ReadPoint.Sources(tables[i].Schema.ID, &job.Inputs)
		if len(job.Inputs.Memtables) == 0 {
			continue
		}
		job.Others = version.Sources{Schema: job.Inputs.Schema, Runs: job.Inputs.Runs}
		job.Inputs.Runs = nil
		written, _, err := worker.RunAll(ctx, job)
		var files []manifest.File
		for _, f := range written {
			files = append(files, manifest.File{Number: f.Number, Size: f.Size})
			d.count(f.Size, true)
			f.Close()
		}
		if err != nil {
			return err
		}
		if len(files) > 0 {
			tables[i].Runs = append(tables[i].Runs, manifest.SortedRun{ID: d.newNumber(), Files: files})
		}
	}
	return nil
}
