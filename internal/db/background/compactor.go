package background

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Compactor compacts in steps. A step writes about one SSTable for each worker, and excises its keys
// from the inputs, so a long merge gives way to urgent ones and resumes after a restart. It works on the
// goroutine that calls it, and is safe for concurrent use.
type Compactor struct {
	*Config
	running *lifecycle.Semaphore
	team    *compaction.Team // used by the holder of running
	// idle is set during a pause in the commits, when less is worth compacting.
	idle atomic.Bool
}

// NewCompactor returns a compactor. That of a read-only database needs no team.
func NewCompactor(config *Config, team *compaction.Team) *Compactor {
	return &Compactor{Config: config, running: config.Life.NewSemaphore(), team: team}
}

// Step takes the next step of compaction in each table, and reports whether there was any. A
// table that fails does not hold up the others, so worked may be true along with an error.
func (c *Compactor) Step(ctx context.Context) (worked bool, err error) {
	if err := c.Life.CheckWritable(ctx); err != nil {
		return false, err
	}
	if err := c.running.Acquire(ctx); err != nil {
		return false, err
	}
	defer c.running.Release()
	return c.stepEachTable(ctx, c.Policy.Pick)
}

// Stop waits for the compaction under way, and admits no other. Only Drain may follow.
func (c *Compactor) Stop() { c.running.AcquireForClose() }

// Drain does the small merges that are due, after Stop, and rewrites the files that still hold
// rows of a dropped range. Without it, a program that opens, writes and closes at once would pile
// up sorted runs.
func (c *Compactor) Drain() {
	for worked := true; worked; {
		// Errors are ignored: the next Open tries again.
		worked, _ = c.stepEachTable(context.Background(), c.mergesUpTo(c.Policy.FileSize/4))
	}
}

// Conditions returns what the policy needs to know of a table, besides its files.
func (c *Compactor) Conditions(sources *version.Sources) compaction.Conditions {
	idle := c.idle.Load()
	return compaction.Conditions{
		Now:               c.Clock.PurgeTime(),
		OldestInMemtables: compaction.OldestInMemory(sources),
		Idle:              idle,
		Hurried:           !idle && c.lastFlushHurried.Load(),
	}
}

// picker chooses a step of compaction for a table.
type picker func(*version.Table, compaction.Conditions) (compaction.Plan, bool)

// mergesUpTo picks only the merges of full levels, of at most the given size, and the rewriting
// of files that still hold rows of a dropped range.
func (c *Compactor) mergesUpTo(size int64) picker {
	excised := c.Versions.ExcisedFiles()
	return func(t *version.Table, conditions compaction.Conditions) (compaction.Plan, bool) {
		if plan, ok := c.Policy.PickMerge(t, conditions, size); ok || excised == nil {
			return plan, ok
		}
		return compaction.PickExcised(t, excised)
	}
}

// The methods below are called with c.running held.

// stepEachTable takes one step in each table that has one. A table that fails does not keep the
// others from theirs.
func (c *Compactor) stepEachTable(ctx context.Context, pick picker) (worked bool, err error) {
	v, err := c.Current.Version()
	if err != nil {
		return false, err
	}
	round := round{compactor: c, pick: pick, tables: v.Tables}
	for len(round.tables) > 0 && ctx.Err() == nil {
		round.stepGroup(ctx)
	}
	return round.worked, errors.Join(round.err, ctx.Err())
}

// round is one call of stepEachTable.
type round struct {
	compactor *Compactor
	pick      picker
	tables    []*version.Table // those yet to be looked at
	worked    bool
	err       error
}

// maxGroupSteps bounds the steps that share a manifest.
const maxGroupSteps = 128

// stepGroup takes a step in each of the next few tables. Small steps share one manifest write,
// since with many tables that write costs far more than the steps.
func (r *round) stepGroup(ctx context.Context) {
	c := r.compactor
	pinned, err := c.Current.PinFiles()
	if err != nil {
		r.err = errors.Join(r.err, err)
		r.tables = nil
		return
	}
	defer pinned.Unref()
	var group []*step
	room := c.Policy.FileSize / 4
	for len(r.tables) > 0 && len(group) < maxGroupSteps && room > 0 && ctx.Err() == nil {
		id := r.tables[0].Schema.ID
		r.tables = r.tables[1:]
		step, err := c.runStep(ctx, pinned, id, r.pick)
		r.err = errors.Join(r.err, err)
		if step == nil {
			continue
		}
		room -= step.written
		if step.purgesAmongUserTimestamps() {
			// It may turn out stale again and again, which must not void the other steps.
			r.install(pinned, step)
		} else {
			group = append(group, step)
		}
	}
	if len(group) > 0 {
		r.install(pinned, group...)
	}
}

func (r *round) install(began *version.Version, steps ...*step) {
	err := r.compactor.installSteps(began, steps...)
	if err == nil || errors.Is(err, errStaleJob) {
		r.worked = true // a stale step is picked again
		return
	}
	r.err = errors.Join(r.err, err)
}

// step is a step of compaction that has been carried out, and is not yet installed.
type step struct {
	output
	plan    compaction.Plan
	written int64
	linked  int64 // the size of the large values that it has referred to, and not written
	took    time.Duration
}

// planStep picks a step in a table of a version, and returns nil if there is none. It returns a job too if the
// step is a rewrite. That keeps no memtable from being freed, however long it takes.
//
// The memtables may be newer than v. What was flushed in between is in files that v lacks, which validate checks.
func (c *Compactor) planStep(v *version.Version, id uint32, pick picker) (*compaction.Plan, *compaction.Job, error) {
	point, err := c.Current.Pin()
	if err != nil {
		return nil, nil, err
	}
	defer point.Unpin()
	table := v.Table(id)
	var sources version.Sources
	if table == nil || !point.Sources(id, &sources) {
		return nil, nil, nil
	}
	conditions := c.Conditions(&sources)
	plan, found := pick(table, conditions)
	if !found {
		return nil, nil, nil
	}
	if plan.Action != compaction.Rewrite {
		return &plan, nil, nil
	}
	all := version.Sources{Schema: table.Schema, Runs: table.Runs}
	for _, part := range sources.Memtables {
		all.Memtables = append(all.Memtables, part.WithoutRows())
	}
	return &plan, plan.Job(&all, conditions.Now), nil
}

// runStep carries out a step in a table of a version. It returns nil if pick finds none, or on an error.
func (c *Compactor) runStep(ctx context.Context, v *version.Version, id uint32, pick picker) (*step, error) {
	plan, job, err := c.planStep(v, id, pick)
	if plan == nil {
		return nil, err
	}
	start := time.Now()
	s := &step{plan: *plan, output: output{schema: v.Schema(id), edit: plan.Edit}}
	switch plan.Action {
	case compaction.Move:
		s.edit.Files = []*version.File{plan.SST.File}
	case compaction.Drop:
		s.edit.Purged = purged.Map{purged.Over(plan.SST.Range, plan.SST.Stats.MaxTime)}
	case compaction.Rewrite:
		if err := c.Versions.Manifest.CheckOwnership(); err != nil {
			return nil, err // the new file might replace another database's of the same name
		}
		if err := c.rewrite(ctx, job, &s.edit); err != nil {
			return nil, err
		}
		for _, f := range s.edit.Files {
			s.written += f.Size
			s.linked += f.LargeValues.Linked
		}
	}
	s.took = time.Since(start)
	return s, nil
}

// rewrite merges the start of a job, in parallel if it is large, and puts the outcome in edit.
func (c *Compactor) rewrite(ctx context.Context, job *compaction.Job, edit *version.Edit) error {
	parts, err := c.team.SplitMerge(job)
	if err != nil {
		return err
	}
	if parts == nil {
		return c.rewriteAlone(ctx, job, edit)
	}
	written, err := c.team.RunAll(ctx, parts)
	run := compaction.Joined(written)
	if err != nil {
		c.Versions.Folder.Discard(run.Files)
		if errors.Is(err, errs.ErrNoSpace) {
			return c.rewriteAlone(ctx, job, edit) // there may be room for one file
		}
		return err
	}
	edit.Keys = row.Range{Lo: job.Keys.Lo, Hi: parts[len(parts)-1].Keys.Hi}
	edit.Files = run.Files
	edit.Purged = run.Purged
	return nil
}

// rewriteAlone is rewrite on one worker, which stops when its file is full.
func (c *Compactor) rewriteAlone(ctx context.Context, job *compaction.Job, edit *version.Edit) error {
	result, err := c.team.Lead.Run(ctx, job)
	if err != nil {
		return err
	}
	edit.Keys = result.Keys
	edit.Purged = result.Purged
	if result.File != nil {
		edit.Files = []*version.File{result.File}
	}
	return nil
}

// installSteps installs steps of different tables, all or none, with one manifest.
func (c *Compactor) installSteps(began *version.Version, steps ...*step) error {
	var change version.Change
	var outputs []output
	for _, s := range steps {
		outputs = append(outputs, s.output)
		if s.plan.Action == compaction.Drop {
			change.Flags = manifest.FreesSpace
		}
	}
	if err := c.validateAndInstall(began, outputs, change); err != nil {
		return err
	}
	for _, s := range steps {
		c.Metrics.Table(s.schema.ID).Compacted.Add(s.written)
		c.Metrics.SSTableBytes.Add(s.written)
		// Values that were merged by reference count as work done, up to what a step could have written.
		c.Throttle.OnCompaction(max(s.written, min(s.written+s.linked, c.Policy.FileSize)), s.took)
		c.Logger.Info("compacted", "table", s.schema.Name, "reason", s.plan.Reason, "written", s.written, "took", s.took)
	}
	return nil
}

// stepTable takes and installs one step in a table, if pick finds one, and returns the keys that
// it dealt with. Those of a stale step are an empty range at its start.
func (c *Compactor) stepTable(ctx context.Context, id uint32, pick picker) (done row.Range, found bool, err error) {
	pinned, err := c.Current.PinFiles()
	if err != nil {
		return done, false, err
	}
	defer pinned.Unref()
	s, err := c.runStep(ctx, pinned, id, pick)
	if s == nil {
		return done, false, err
	}
	err = c.installSteps(pinned, s)
	if errors.Is(err, errStaleJob) {
		return row.Range{Lo: s.plan.Keys.Lo, Hi: s.plan.Keys.Lo}, true, nil
	}
	return s.edit.Keys, true, err
}
