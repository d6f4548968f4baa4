package compaction

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Output says where a Worker's files go.
type Output struct {
	Dir       string
	Options   sstable.Options
	FileCache *sstable.FileCache // opens each finished file
	// Number returns an unused file number, which is never zero.
	Number func() uint64
}

// Worker runs jobs, and keeps its buffers and FSST symbol tables from one to the next.
// It is not safe for concurrent use.
type Worker struct {
	env       env.Env
	output    Output
	merger    version.Merger
	purger    purger
	copier    blockCopier
	writer    *sstable.Writer
	unyielded int // see giveWay

	// The rest is of the current job.
	job        *Job
	keys       row.Range    // the job's, shortened once the output file is full
	rowFilter  bool         // see Job.wantsRowFilter
	fileNumber uint64       // of the output file, or zero until that has its first entry
	sink       row.Sink     // takes the output file's place during a Walk
	values     *valuePolicy // nil unless the job is a Run
	// keepReferences lets large values pass through the merge unread.
	keepReferences bool
}

// NewWorker returns a Worker.
func NewWorker(e env.Env, o Output) (*Worker, error) {
	writer, err := sstable.NewWriter(e, o.Options)
	if err != nil {
		return nil, err
	}
	return &Worker{env: e, output: o, writer: writer}, nil
}

// Run merges a job's inputs into one SSTable, until that is full or the job's keys end.
// After an error it leaves no file behind.
//
// The file may refer to the inputs, and to their value files, so those must stay open until it is in a
// Version or is discarded.
func (w *Worker) Run(ctx context.Context, job *Job) (Result, error) {
	result, err := w.run(ctx, job, true)
	if errors.Is(err, errTiedOnReference) {
		return w.run(ctx, job, false)
	}
	return result, err
}

func (w *Worker) run(ctx context.Context, job *Job, keepReferences bool) (Result, error) {
	w.beginJob(job, job.wantsRowFilter())
	w.values = newValuePolicy(job, &w.keys, &w.output.Options.LargeValues)
	w.keepReferences = keepReferences && len(w.values.owners) > 0
	err := w.mergeStreams(ctx)
	result := Result{Keys: w.keys, Purged: w.purger.purged.Map()}
	if err != nil {
		w.abortFile()
		return result, err
	}
	if w.hasFile() {
		result.File, err = w.finishFile()
	}
	return result, err
}

// RunAll merges all of a job's keys, into as many files as that takes. They form one sorted run.
// This is how a memtable is written to files: by a flush, a backup or a salvage.
//
// purges is as in Result. The files are the caller's, even after an error.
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

func (w *Worker) beginJob(job *Job, rowFilter bool) {
	w.job = job
	w.keys = job.Keys
	w.rowFilter = rowFilter
	w.fileNumber = 0
	w.values = nil
	w.keepReferences = false
	w.purger.reset(job)
}

// stopRule says whether the merge of a stream may end before the job's keys do.
type stopRule bool

const (
	stopWhenFull stopRule = true
	mergeAllKeys stopRule = false
)

// mergeStreams merges the three streams of an SSTable: rows, static rows and range tombstones.
// All must cover the same keys. So the largest goes first and decides where the file ends, by
// shortening w.keys, and the others then go as far.
func (w *Worker) mergeStreams(ctx context.Context) error {
	largest := w.job.largestStream()
	if err := w.mergeStream(ctx, largest, stopWhenFull); err != nil {
		return err
	}
	for stream := range sstable.Streams {
		if stream == largest {
			continue
		}
		if err := w.mergeStream(ctx, stream, mergeAllKeys); err != nil {
			return err
		}
	}
	return nil
}

// mergeStream merges one stream of the inputs, within w.keys, into the output.
func (w *Worker) mergeStream(ctx context.Context, stream sstable.Stream, stop stopRule) error {
	section := row.Rows // a scan of either section finds the range tombstones
	if stream == sstable.StaticStream {
		section = row.Statics
	}
	scan := &row.Scan{Range: w.keys, Section: section, Layout: w.job.Inputs.Schema.Layouts[section], Bulk: true, BypassCache: true}
	scan.KeepReferences = w.keepReferences
	if library := w.output.Options.Symbols; library != nil && stream == sstable.RowStream && w.sink == nil {
		scan.IdentifySymbols = library.Identify
	}
	w.merger.Open(&w.job.Inputs, scan, row.MaxRows)
	defer w.merger.Close()
	if stream == sstable.RowStream && w.sink == nil {
		w.beginCopying(scan.Layout)
		defer w.endCopying()
	}

	var err error
	if stream == sstable.RangeTombstoneStream {
		err = w.mergeRangeTombstones(ctx, stop)
	} else {
		err = w.mergeRows(ctx, section, stop)
	}
	return cmp.Or(err, w.purger.err)
}

// mergeRows is the main loop of a compaction. The merger yields slices of column batches, in key
// order and with the versions of each row already reconciled. Each row is purged, and the rows that
// are left are written, as many consecutive ones at a time as possible.
func (w *Worker) mergeRows(ctx context.Context, section row.Section, stop stopRule) error {
	for {
		s, err := w.merger.Next(ctx)
		if err != nil {
			return err
		}
		if w.merger.TiedOnReference {
			return errTiedOnReference
		}
		if s.From == s.To {
			return nil
		}
		w.giveWay(s.To - s.From)
		for from := s.From; from < s.To; {
			dead := w.nextDeadRow(section, &s, from)
			if from < dead {
				// A file ends only before a row that is kept. A range tombstone that crosses the
				// end stores that key, which must not be the key of an erased row.
				if stop == stopWhenFull && w.endBeforeRow(s.Batch, from) {
					return nil
				}
				if err := w.addRows(section, s.Batch, from, dead); err != nil {
					return err
				}
			}
			from = dead + 1
		}
	}
}

// giveWay counts some rows of work, and lets other goroutines run after about every hundred microseconds of
// it. Go would let a busy worker keep a read or a commit waiting for ten milliseconds.
func (w *Worker) giveWay(rows int) {
	const perSlice, limit = 16, 256 // a slice of one row may be of a large one
	w.unyielded += perSlice + rows
	if w.unyielded >= limit {
		w.unyielded = 0
		runtime.Gosched()
	}
}

// nextDeadRow purges the rows of s, beginning at from, and returns the index of the first of
// which nothing is left, or s.To.
func (w *Worker) nextDeadRow(section row.Section, s *merge.Slice, from int) int {
	for i := from; i < s.To; i++ {
		keep := w.purger.isPlainLive(s.Batch, i, s.Cover) || w.purger.purgeRow(section, s.Batch, i, s.Cover)
		if !keep {
			return i
		}
	}
	return s.To
}

func (w *Worker) mergeRangeTombstones(ctx context.Context, stop stopRule) error {
	var err error
	readErr := w.merger.RangeTombstones.Each(w.keys, func(tombstone row.RangeTombstone) (more bool) {
		if err = ctx.Err(); err != nil {
			return false
		}
		if stop == stopWhenFull && w.endBeforeKey(tombstone.Lo, full) {
			return false
		}
		if keep, hiddenBytes := w.purger.purgeRangeTombstone(tombstone); keep {
			err = w.addRangeTombstone(tombstone, hiddenBytes)
		}
		return err == nil
	})
	return cmp.Or(readErr, err)
}
