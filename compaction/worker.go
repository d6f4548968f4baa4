package compaction

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Job is the merging of some of a table's sources, within Keys, into one file.
type Job struct {
	// Others must be every source of the table that is not an input.
	Inputs, Others version.Sources
	Keys           row.Range
	// least is a key that the file must go beyond, even if it is full.
	least []byte
	// Now is the time up to which data may be treated as dead.
	Now int64
	// KeepTombstones forbids purging.
	KeepTombstones bool
}

// Job returns the job that carries out a Rewrite, given all the table's sources.
func (p *Plan) Job(all *version.Sources, now int64) *Job {
	j := &Job{Keys: p.Keys, least: p.least, Now: now}
	j.Inputs = version.Sources{Schema: all.Schema, RangeTombstones: true}
	j.Others = version.Sources{Schema: all.Schema, Memory: all.Memory}
	for _, r := range all.Runs {
		if r.ID == p.Into || slices.Contains(p.From, r.ID) {
			j.Inputs.Runs = append(j.Inputs.Runs, r)
		} else {
			j.Others.Runs = append(j.Others.Runs, r)
		}
	}
	return j
}

// survey returns the stream that has most of the inputs' bytes, which decides where
// the file ends, and whether most of their rows are worth a place in its filter.
func (j *Job) pageMap() (lead sstable.Stream, rowFilter bool) {
	var size [sstable.Streams]int64
	var votes int64
	for _, r := range j.Inputs.Runs {
		for _, sst := range r.Overlapping(j.Keys) {
			for s, n := range sst.Stats.Bytes {
				size[s] += n
			}
			if rows := sst.Stats.Entries[sstable.RowStream]; sst.Stats.RowFilter {
				votes += rows
			} else {
				votes -= rows
			}
		}
	}
	lead = sstable.Stream(slices.Index(size[:], slices.Max(size[:])))
	return lead, votes > 0 || len(j.Inputs.Memory) > 0 && j.Inputs.Memory[0].Scattered()
}

// Result is what a job did.
type Result struct {
	// Keys is the first part of the job's keys, which is all that it merged.
	Keys row.Range
	// File is open and durable, though its name is not yet. It is nil if nothing in
	// Keys was worth keeping.
	File *version.File
	// Purged is where tombstones were left out. The result must not be used if a value at or
	// below the newest of their timestamps has been written since the job began.
	Purged purged.Map
}

// Output says where a Worker's files go.
type Output struct {
	Dir       string
	Options   sstable.Options
	FileCache *sstable.FileCache
	// Number returns an unused file number.
	Number func() uint64
}

// Worker runs jobs, one at a time. It keeps its buffers and symbol tables between them.
type Worker struct {
	env    env.Env
	output Output
	writer *sstable.Writer
	merger version.Merger
	purger purger

	job       *Job
	keys      row.Range // of the job, shortened once the file is full
	rowFilter bool
	number    uint64   // of the file, once it is begun
	sink      row.Sink // takes the file's place during a Walk
}

// NewWorker returns a Worker.
func NewWorker(e env.Env, o Output) (*Worker, error) {
	writer, err := sstable.NewWriter(e, o.Options)
	if err != nil {
		return nil, err
	}
	return &Worker{env: e, output: o, writer: writer}, nil
}

// Run merges until a file is full or the job's keys end. After an error it has
// left nothing behind.
func (w *Worker) Run(ctx context.Context, job *Job) (Result, error) {
	lead, rowFilter := job.pageMap()
	w.job = job
	w.keys = job.Keys
	w.rowFilter = rowFilter
	w.number = 0
	w.purger.reset(job)
	err := w.copyStream(ctx, lead, true)
	for s := range sstable.Streams {
		if s != lead && err == nil {
			err = w.copyStream(ctx, s, false)
		}
	}
	result := Result{Keys: w.keys, Purged: w.purger.purged.Map()}
	if err != nil && w.number != 0 {
		w.writer.Abort()
	}
	if err == nil && w.number != 0 {
		result.File, err = w.finish()
	}
	return result, err
}

// RunAll merges all of a job's keys, into as many files as that takes. purges is as in
// Result. The files are the caller's, even after an error.
func (w *Worker) RunAll(ctx context.Context, job Job) (files []*version.File, purges purged.Map, _ error) {
	for !job.Keys.Empty() {
		result, err := w.Run(ctx, &job)
		if err != nil {
			return files, purges, err
		}
		if result.File != nil {
			files = append(files, result.File)
		}
		purges = purges.With(result.Purged...)
		job.Keys.Lo = result.Keys.Hi
	}
	return files, purges, nil
}

func (w *Worker) path() string { return filepath.Join(w.output.Dir, sstable.Name(w.number)) }

func (w *Worker) begin() error {
	if w.number != 0 {
		return w.writer.Err()
	}
	w.number = w.output.Number()
	err := w.writer.Begin(w.path(), w.job.Inputs.Schema, w.rowFilter)
	if err != nil {
		w.number = 0
	}
	return err
}

func (w *Worker) addRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	if w.sink != nil {
		return w.sink.AddRows(section, batch, from, to)
	}
	err := w.begin()
	if err == nil {
		w.writer.AddRows(section, batch, from, to)
	}
	return err
}

func (w *Worker) addRangeTombstone(tombstone row.RangeTombstone, hides int64) error {
	if w.sink != nil {
		return w.sink.AddRangeTombstone(tombstone)
	}
	err := w.begin()
	if err == nil {
		w.writer.AddRangeTombstone(tombstone, hides)
	}
	return err
}

func (w *Worker) finish() (*version.File, error) {
	w.writer.AddHidden(w.purger.prober.hides)
	if err := w.writer.Finish(w.job.Now); err != nil {
		return nil, err
	}
	reader, err := w.output.FileCache.Open(w.path())
	if err != nil {
		_ = w.env.FS().Remove(w.path()) // no manifest names it, so the next open removes it
		return nil, err
	}
	reader.Table = w.job.Inputs.Schema // the same, and shared with the table's other files
	return &version.File{Reader: reader, Number: w.number}, nil
}

// stopsAt ends the job before key if the file is at least so full.
func (w *Worker) stopsAt(key []byte, fullness float64) bool {
	if w.number == 0 || w.writer.Fullness() < fullness || bytes.Compare(key, w.job.least) <= 0 {
		return false
	}
	w.keys.Hi = bytes.Clone(key)
	return true
}

func (w *Worker) copyStream(ctx context.Context, s sstable.Stream, leads bool) (err error) {
	section := row.Section(s) % row.Sections
	scan := &row.Scan{Range: w.keys, Section: section, Layout: w.job.Inputs.Schema.Layouts[section], Bulk: true, Once: true}
	w.merger.Open(&w.job.Inputs, scan, row.MaxRows)
	defer w.merger.Close()
	if s == sstable.RangeTombstoneStream {
		err = w.copyRangeTombstones(ctx, leads)
	} else {
		err = w.copyRows(ctx, section, leads)
	}
	return cmp.Or(err, w.purger.err)
}

func (w *Worker) copyRangeTombstones(ctx context.Context, leads bool) error {
	var err error
	walkErr := w.merger.RangeTombstones.Each(w.keys, func(tombstone row.RangeTombstone) bool {
		if err = ctx.Err(); err != nil || leads && w.stopsAt(tombstone.Lo, 1) {
			return false
		}
		if keep, hides := w.purger.sweepRangeTombstone(tombstone); keep {
			err = w.addRangeTombstone(tombstone, hides)
		}
		return err == nil
	})
	return cmp.Or(walkErr, err)
}

func (w *Worker) copyRows(ctx context.Context, section row.Section, leads bool) error {
	for {
		s, err := w.merger.Next(ctx)
		if err != nil || s.From == s.To {
			return err
		}
		from := s.From
		for i := from; i <= s.To; i++ {
			if i < s.To && (w.purger.untouched(s.Batch, i, s.Cover) || w.purger.purgeRow(section, s.Batch, i, s.Cover)) {
				continue
			}
			if from < i {
				// A file ends only before a row that is kept: a span that crosses the end keeps that key.
				if leads && w.stopsBefore(merge.Slice{Batch: s.Batch, From: from}) {
					return nil
				}
				if err := w.addRows(section, s.Batch, from, i); err != nil {
					return err
				}
			}
			from = i + 1
		}
	}
}

// overfull is how full a file must be to end inside a partition.
const overfull = 1.25

// stopsBefore ends the job before a slice if the file is full, and prefers to do
// so between partitions.
func (w *Worker) stopsBefore(s merge.Slice) bool {
	if w.number == 0 || w.writer.Fullness() < 1 {
		return false
	}
	if partition := s.Batch.Partition(s.From); !bytes.Equal(partition, w.writer.Partition()) {
		return w.stopsAt(partition, 1)
	}
	return w.stopsAt(s.Batch.Key(s.From), overfull)
}
