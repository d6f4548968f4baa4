package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Walk merges a table's sources within some ranges of keys, which are in order, into a
// sink. It keeps every tombstone, and leaves out what they cover and the values that
// have expired by now.
func (w *Worker) Walk(ctx context.Context, sources version.Sources, ranges []row.Range, now int64, sink row.Sink) error {
	w.beginWalk(sources, now)
	for stream := range sstable.Streams {
		if err := w.walkStream(ctx, stream, ranges, sink); err != nil {
			return err
		}
	}
	return nil
}

// beginWalk gives w a job that reads sources, and purges nothing.
func (w *Worker) beginWalk(sources version.Sources, now int64) {
	w.job = &Job{Inputs: sources, Keys: row.Everything, Now: now, KeepTombstones: true}
	w.number = 0
	w.purger.reset(w.job)
}

// walkStream merges one stream of the job's inputs into a sink.
func (w *Worker) walkStream(ctx context.Context, stream sstable.Stream, ranges []row.Range, sink row.Sink) error {
	w.sink = sink
	defer func() { w.sink = nil }()
	for _, w.keys = range ranges {
		if err := w.copyStream(ctx, stream, false); err != nil {
			return err
		}
	}
	return nil
}

// RowFiltered reports whether most of a table's rows are in their files' filters.
func RowFiltered(t *version.Table) bool {
	_, rowFilter := (&Job{Inputs: version.Sources{Runs: t.Runs}, Keys: row.Everything}).pageMap()
	return rowFilter
}
