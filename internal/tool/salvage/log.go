package salvage

import (
	"maps"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/memtable"
)

// replay applies the WAL's commits to a memtable, and flushes that to the destination.
type replay struct {
	*job
	tables dump.Tables
	worker *compaction.Worker
	active *memtable.Memtable // nil if no commit waits

	ended   bool // Options.Prefix has ended the WAL at a gap
	dropped int  // the readable commits after that gap
	// With the manifest lost, these count the writes that belong to no known table or column.
	unknownTables  map[uint32]int
	unknownColumns map[uint32]int // by table
	row            row.Row
}

func (j *job) salvageWAL() (err error) {
	r := &replay{job: j, tables: dump.Tables{}, unknownTables: map[uint32]int{}, unknownColumns: map[uint32]int{}}
	for _, t := range j.manifest.Tables {
		r.tables[t.Schema.ID] = t.Schema
	}
	output := compaction.Output{Dir: j.dest.dir, Options: j.config.Files, FileCache: j.built.FileCache, Number: j.number}
	if r.worker, err = compaction.NewWorker(j.config.Env, output); err != nil {
		return err
	}
	defer r.release()
	if err := j.source.Commits(r.tables, r.commit, r.gap); err != nil {
		return err
	}
	if r.dropped > 0 {
		j.report.lose("%s that could be read after that, so that those kept are a prefix", humanize.Count(r.dropped, "commit"))
	}
	for _, id := range slices.Sorted(maps.Keys(r.unknownTables)) {
		j.report.lose("%s in the log to table number %d, which no file describes; it was dropped, or never flushed",
			humanize.Count(r.unknownTables[id], "write"), id)
	}
	for _, id := range slices.Sorted(maps.Keys(r.unknownColumns)) {
		j.report.lose("%s in the log for columns that were added to %s after its last flush",
			humanize.Count(r.unknownColumns[id], "cell"), r.tables[id].Name)
	}
	return r.flush()
}

func (r *replay) gap(g *dump.Gap) error {
	switch {
	case r.ended:
	case g.Lossless():
		r.report.note("%s: offset %d: %s; no commit is lost", g.File, g.Offset, g.Cause)
	case g.Torn && !g.Cut && g.Before == nil:
		r.report.note("%s", g.TornEnd())
	default:
		r.report.lose("%s (%s: offset %d: %s)", g.Commits(dump.Times{}), g.File, g.Offset, g.Cause)
		r.report.risk("in any table, whatever the lost commits deleted or overwrote")
		r.ended = r.Prefix
	}
	return nil
}

func (r *replay) commit(c *dump.Commit) (err error) {
	m := &r.manifest
	m.Seq = max(m.Seq, c.Seq)
	m.Time = max(m.Time, c.Time)
	m.Clock = max(m.Clock, c.Wall)
	if r.ended {
		r.dropped++
		return nil
	}
	if r.source.Manifest == nil {
		r.learnFrom(c)
	}
	if r.active == nil {
		if r.active, err = memtable.New(r.config.Env, r.built.Budget, 1); err != nil {
			return err
		}
	}
	r.active.Apply(&c.Header, c.Ops, r.tables)
	r.report.Commits++
	if r.active.Size() >= r.config.MemtableSize {
		return r.flush()
	}
	return r.ctx.Err()
}

// learnFrom takes from a commit what the lost manifest would have said.
func (r *replay) learnFrom(c *dump.Commit) {
	for op := batch.NewReader(c.Ops, c.Stamp()); op.Next(); {
		t := r.tables[op.Table]
		r.manifest.LastTable = max(r.manifest.LastTable, op.Table)
		if t == nil {
			r.unknownTables[op.Table]++
			continue
		}
		if op.UserTimestamp && !t.UserTimestamps {
			withUserTimestamps := *t
			withUserTimestamps.UserTimestamps = true
			r.tables[t.ID] = &withUserTimestamps
		}
		if !op.IsRangeTombstone && r.row.Decode(op.Body, c.Stamp()) {
			for _, cell := range r.row.Cells {
				if cell.Column > t.LastColumn {
					r.unknownColumns[t.ID]++
				}
			}
		}
	}
}

func (r *replay) flush() error {
	if r.active == nil {
		return nil
	}
	defer r.release()
	for i := range r.manifest.Tables {
		t := &r.manifest.Tables[i]
		t.Schema = r.tables[t.Schema.ID]
		files, err := r.flushTable(t.Schema)
		if err != nil {
			return err
		}
		if files != nil {
			t.Runs = append(t.Runs, manifest.SortedRun{ID: r.number(), Files: files})
		}
	}
	return nil
}

// flushTable writes one table's part of the memtable to files. It keeps every tombstone, and leaves
// Job.Now at zero so that nothing counts as expired either.
func (r *replay) flushTable(t *schema.Table) ([]manifest.File, error) {
	job := compaction.Job{Inputs: version.Sources{Schema: t}, Keys: row.Everything, KeepTombstones: true}
	job.Inputs.Add(r.active.Snapshot())
	if len(job.Inputs.Memtables) == 0 {
		return nil, nil
	}
	written, _, err := r.worker.RunAll(r.ctx, job)
	var files []manifest.File
	for _, f := range written {
		files = append(files, manifest.File{Number: f.Number, Size: f.Size})
		r.count(f.Reader)
		f.Close()
	}
	return files, err
}

func (r *replay) release() {
	if r.active != nil {
		r.active.Unref()
		r.active = nil
	}
}
