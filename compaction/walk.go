package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Walk merges a table's sources into a sink instead of a file, within ranges of keys that are in
// ascending order. It keeps every tombstone. It leaves out what they cover, and the values that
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

// beginWalk gives w a job that reads sources, and purges no tombstone.
func (w *Worker) beginWalk(sources version.Sources, now int64) {
	job := &Job{Inputs: sources, Keys: row.Everything, Now: now, KeepTombstones: true}
	w.beginJob(job, false)
}

// walkStream merges one stream of the job's inputs into a sink.
func (w *Worker) walkStream(ctx context.Context, stream sstable.Stream, ranges []row.Range, sink row.Sink) error {
	w.sink = sink
	defer func() { w.sink = nil }()
	for _, keys := range ranges {
		w.keys = keys
		if err := w.mergeStream(ctx, stream, mergeAllKeys); err != nil {
			return err
		}
	}
	return nil
}
