package background

import (
	"context"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// CompactRange is a manual compaction. It merges all that a table's files have within some keys,
// so the caller flushes first. It also erases: no file that held any of those keys is left, nor
// any whose FSST symbols were learnt from them.
func (c *Compactor) CompactRange(ctx context.Context, id uint32, keys row.Range) error {
	if err := c.running.Acquire(ctx); err != nil {
		return err
	}
	defer c.running.Release()
	ctx, cancel := c.Life.UntilClose(ctx)
	defer cancel()

	err := c.mergeRange(ctx, id, keys)
	if err == nil {
		err = c.pruneSymbols(ctx)
	}
	if err != nil && c.Life.Closing() {
		return c.Life.ClosedError()
	}
	return err
}

// The methods below are called with c.running held.

// mergeRange merges keys into the table's largest sorted run, and then rewrites what is left of
// the files from which it has excised them. Value files that have held any of the keys are evicted.
func (c *Compactor) mergeRange(ctx context.Context, id uint32, keys row.Range) error {
	table := c.Current.Peek().Table(id)
	if table == nil {
		return c.Versions.DroppedError(id)
	}
	merge := rangeMerge{
		policy: c.Policy,
		keys:   keys,
		left:   keys,
		into:   compaction.LargestRun(table),
		inputs: map[uint64]bool{},
		evict:  map[uint64]bool{},
	}
	if merge.into == 0 {
		return nil // the table has no files
	}
	for {
		done, found, err := c.stepTable(ctx, id, merge.pick)
		if err != nil {
			return err
		}
		if merge.err != nil || !found {
			return merge.err
		}
		if !merge.left.Empty() {
			merge.left.Lo = done.Hi
		}
		if err := c.payDebt(ctx); err != nil {
			return err
		}
	}
}

// rangeMerge is the progress of one mergeRange.
type rangeMerge struct {
	policy     compaction.Policy
	keys, left row.Range       // all that is to be merged, and what of it remains
	into       uint64          // the sorted run that takes the output
	inputs     map[uint64]bool // the numbers of the files that have held any of keys
	// evict says, of each file that has been looked at, whether it has held any of keys from before they were
	// merged. It then may not stay as a value file.
	evict map[uint64]bool
	err   error
}

// pick picks the next merge of what is left of the keys, and after those, the eviction of a value file
// or the rewrite of an input. The merges keep references: a value file spans many steps, so copying
// in key order would need room for all the values at once.
func (m *rangeMerge) pick(t *version.Table, _ compaction.Conditions) (compaction.Plan, bool) {
	for sst := range t.SSTs {
		if sst.Stats.Keys.Overlaps(m.keys) {
			m.inputs[sst.Number] = true
		}
	}
	m.noteEvictions(t)
	if plan, ok := m.policy.PickRange(t, m.left, m.into); ok {
		plan.Keys.Hi, m.err = compaction.EndOfRangeTombstone(t, row.Range{Lo: plan.Keys.Hi, Hi: m.left.Hi})
		return plan, m.err == nil
	}
	m.left.Lo = m.left.Hi
	if plan, ok := m.policy.PickEviction(t, m.evict); ok {
		return plan, true
	}
	return compaction.PickExcised(t, m.inputs)
}

// noteEvictions adds to m.evict the files that hold keys which have yet to be merged. It is called before each
// step, since the merges of payDebt can carry such keys into new files.
func (m *rangeMerge) noteEvictions(t *version.Table) {
	if m.left.Empty() {
		return
	}
	note := func(f *version.File) {
		if _, seen := m.evict[f.Number]; seen || f.LargeValues.Own == 0 {
			return
		}
		// A file whose keys cannot be read may hold any. Evicting it needs only its values.
		holds, err := f.HasEntriesIn(m.left)
		m.evict[f.Number] = holds || err != nil
	}
	for sst := range t.SSTs {
		note(sst.File)
	}
	for _, valueFile := range t.ValueFiles {
		note(valueFile.File)
	}
}

// pruneSymbols rewrites the files, of every table, whose symbol tables may hold words of other files.
func (c *Compactor) pruneSymbols(ctx context.Context) error {
	for {
		worked, err := c.stepEachTable(ctx, compaction.PickUnpruned)
		if err != nil || !worked {
			return err
		}
		if err := c.payDebt(ctx); err != nil {
			return err
		}
	}
}

// payDebt takes a step of the ordinary merges, if they are so far behind that writers stall. A
// long manual compaction keeps the Scheduler from doing them.
func (c *Compactor) payDebt(ctx context.Context) error {
	if c.Throttle.Debt() <= 0 {
		return nil
	}
	_, err := c.stepEachTable(ctx, c.mergesUpTo(compaction.Fanout*c.MemtableSize))
	return err
}
