// Package salvage builds a working database from what can be read of a damaged one.
//
// It is LevelDB's RepairDB, but into a new directory. Intact SSTables are copied, a corrupt one is
// rewritten from its readable blocks, as is one that refers to value files, which takes in their values. The
// readable commits of the write-ahead log (WAL) are flushed, with every tombstone kept. Its invariants are:
//
//   - The source is only read.
//   - The destination does not open until it is whole and durable.
//   - Nothing that fails a checksum is used, and every loss is in the Report.
//
// Start with Run, then files.go and log.go. lost_manifest.go is for a lost manifest.
package salvage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/sstable"
)

// Options adjust a salvage. The zero value keeps all that can be kept.
type Options struct {
	// Prefix ends the WAL at its first lost commit, so that those kept have no gap.
	Prefix bool
	// IgnoreManifest treats the manifest as lost, even if it can be read.
	IgnoreManifest bool
	// Schemas is a backup of the database. If the manifest is lost, it supplies the tables
	// that neither the RESERVE file nor an SSTable describes.
	Schemas string
	// Progress is told of the reading of the files, and then of their writing.
	Progress inspect.Progress
}

// memory is the budget by which the sizes of files and memtables are chosen.
const memory = 256 << 20

// job is one salvage.
type job struct {
	Options
	ctx    context.Context
	config store.Config
	report *Report

	source    *dump.Folder
	disk      *zeroFillFS     // under source
	fileCache *dump.FileCache // of source
	files     []*inspect.File

	dest     *destination
	built    *dump.FileCache // of dest
	manifest manifest.Manifest
	writer   *sstable.Writer
}

// Run builds dest, which must be absent, empty or left by an unfinished Run, from dir.
// After an error dest does not open, or is empty.
func Run(ctx context.Context, e env.Env, dir, dest string, o Options) (*Report, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	j := &job{
		Options: o,
		ctx:     ctx,
		report:  &Report{Dest: dest},
		disk:    &zeroFillFS{FS: e.FS(), failures: map[string]error{}},
	}
	if o.IgnoreManifest {
		j.disk.hidden = filepath.Join(dir, manifest.Name)
	}
	j.config = store.Config{Env: e, Memory: memory, Files: sstable.Options{Codec: sstable.S2}}
	j.config.Tune()
	var err error
	if j.source, err = dump.Pin(env.New(j.disk, nil), dir); err != nil {
		return nil, err
	}
	defer j.source.Close()
	if err := j.source.ManifestErr; err != nil && !errors.Is(err, errs.ErrCorrupt) {
		return nil, err
	}
	backup, err := j.readSchemas()
	if err != nil {
		return nil, err
	}
	if j.fileCache, err = j.source.NewFileCache(); err != nil {
		return nil, err
	}
	defer j.fileCache.Close()
	if j.dest, err = claim(e.FS(), dest, dir); err != nil {
		return nil, err
	}
	j.config.Env = e.WithFS(j.dest.fs)
	if err := j.dest.close(j.build(backup)); err != nil {
		return nil, err
	}
	return j.report, nil
}

func (j *job) readSchemas() ([]*schema.Table, error) {
	if j.Schemas == "" {
		return nil, nil
	}
	m, err := manifest.Read(j.config.Env.FS(), j.Schemas)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", j.Schemas, errs.ErrNoDatabase)
	}
	if err != nil {
		return nil, err
	}
	return m.Schemas(), nil
}

// build fills the destination, and ends by writing its manifest.
func (j *job) build(backup []*schema.Table) (err error) {
	if j.built, err = dump.NewFileCache(j.config.Env); err != nil {
		return err
	}
	defer j.built.Close()
	if j.writer, err = sstable.NewWriter(j.config.Env, j.config.Files); err != nil {
		return err
	}
	j.files = inspect.Audit(j.source, j.fileCache, j.progress(0))
	for _, f := range j.files {
		if f.Err != nil {
			return f.Err
		}
	}
	plan := j.source.Manifest
	if plan == nil {
		if plan, err = j.rebuildManifest(backup); err != nil {
			return err
		}
	}
	// The result gets a new ID, so that its backups never replace those of the original.
	j.manifest.Counters = manifest.Counters{
		ID:        rand.Uint64(),
		Seq:       plan.Seq,
		Time:      plan.Time,
		LastTable: plan.LastTable,
		Clock:     plan.Clock,
		Types:     plan.Types,
		Times:     manifest.Times{Steps: plan.Steps, Rollbacks: plan.Rollbacks},
	}
	if err := j.salvageFiles(plan); err != nil {
		return err
	}
	if err := j.salvageWAL(); err != nil {
		return err
	}
	j.noteValueFiles()
	j.noteUnused()
	j.noteReadErrors()
	for _, t := range j.manifest.Tables {
		j.manifest.Seq = max(j.manifest.Seq, t.Schema.CreatedSeq)
	}
	j.report.Tables = len(j.manifest.Tables)
	return j.dest.commit(&j.manifest)
}

// progress returns the Progress of the first or the second half of the work.
func (j *job) progress(half int64) inspect.Progress {
	return func(done, total int64) {
		if j.Progress != nil {
			j.Progress(half*total+done, 2*total)
		}
	}
}

// number returns the next number for a file or a run.
func (j *job) number() uint64 {
	j.manifest.LastFile++
	return j.manifest.LastFile
}
