package ingest

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
)

// fanIn is how many of a load's sorted runs are merged at once. It bounds the memory of a merge, and the
// runs that a load of any size leaves: fewer than fanIn for each power of fanIn in its size.
const fanIn = 8

// runWriter writes the sorted runs of a Load. They keep every tombstone, since no other data is merged.
type runWriter struct {
	*Loader
	team  *compaction.Team
	files Files
	// written counts, by table, the runs that have been written from memtables.
	written map[uint32]int
}

// close deletes the files that have not been installed.
func (w *runWriter) close() {
	w.Folder.Discard(w.files.All())
	w.team.Close()
}

// write writes a memtable as a sorted run of each table that it has rows of.
func (w *runWriter) write(ctx context.Context, m *memtable.Memtable, targets []target) error {
	live, err := w.Current.PinFiles()
	if err != nil {
		return err
	}
	defer live.Unref()
	for _, t := range targets {
		table, err := w.lookUp(live, t)
		if err != nil {
			return err
		}
		job := w.newJob(table)
		job.Inputs.Add(m.Snapshot())
		if len(job.Inputs.Memtables) == 0 {
			continue
		}
		if err := w.addRun(ctx, t.id, w.team.SplitFlush(job)); err != nil {
			return err
		}
		if err := w.mergeFullTiers(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

// newJob returns a job with no inputs yet. The table's live files are there to measure what tombstones hide.
func (w *runWriter) newJob(table *version.Table) compaction.Job {
	return compaction.Job{
		Inputs:         version.Sources{Schema: table.Schema},
		Others:         version.Sources{Schema: table.Schema, Runs: table.Runs},
		Keys:           row.Everything,
		Now:            w.Clock.PurgeTime(),
		KeepTombstones: true,
	}
}

// addRun runs the parts of a job, and adds their files to w.files as one sorted run, even an empty one.
func (w *runWriter) addRun(ctx context.Context, table uint32, parts []compaction.Job) error {
	if err := w.Versions.Manifest.CheckOwnership(); err != nil {
		return err // a new file might replace another database's of the same name
	}
	written, err := w.team.RunAll(ctx, parts)
	w.files.add(table, compaction.Joined(written).Files)
	return err
}

// mergeFullTiers follows each new run of a table. It counts them in base fanIn, and for each digit that
// carries it merges the last fanIn runs, which are then of one size.
func (w *runWriter) mergeFullTiers(ctx context.Context, table *version.Table) error {
	id := table.Schema.ID
	if w.written == nil {
		w.written = map[uint32]int{}
	}
	w.written[id]++
	for count := w.written[id]; count%fanIn == 0; count /= fanIn {
		inputs := w.files.takeLast(id, fanIn)
		job := w.newJob(table)
		job.Inputs = SourcesOf(table.Schema, inputs)
		// The inputs are about to be deleted, so their large values must be copied.
		job.Evict = map[uint64]bool{}
		for _, f := range slices.Concat(inputs...) {
			job.Evict[f.Number] = true
		}
		err := w.addRun(ctx, id, w.team.SplitEvenly(job))
		w.Folder.Discard(slices.Concat(inputs...))
		if err != nil {
			return err
		}
	}
	return nil
}
