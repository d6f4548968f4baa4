package store

import (
	"context"
	"io"
	"sync"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// Selector picks what is to be moved, from the tables as they are at the moment of the move.
type Selector func(*version.Version) (parcel.Area, []*version.Table, error)

// Export writes a part of the snapshot as a parcel.
func (sn *Snapshot) Export(ctx context.Context, to io.Writer, selector Selector) (*parcel.Receipt, error) {
	m, err := sn.pin()
	if err != nil {
		return nil, err
	}
	defer m.Unpin()
	area, tables, err := selector(m.Version)
	if err != nil {
		return nil, err
	} else if err := ctx.Err(); err != nil {
		return nil, err
	}
	// After a step of the clock, values are kept as they are from compaction.
	label := &parcel.Label{Area: area, Now: min(sn.now.Clock, sn.store.clock.Trusted())}
	for _, t := range tables {
		label.Tables = append(label.Tables, parcel.Table{Schema: t.Schema, RowFilter: compaction.RowFiltered(t), Purged: t.Purged.Map.Within(area.Keys())})
	}
	return sn.store.export(ctx, m, label, to)
}

// export writes the frames. Blocks that go as they lie are not merged, and mostly not
// decoded, so the digest takes a pass of its own, beside that.
func (s *Store) export(ctx context.Context, m version.ReadPoint, label *parcel.Label, to io.Writer) (*parcel.Receipt, error) {
	ctx, cancel := context.WithCancel(ctx)
	var digesting sync.WaitGroup
	defer digesting.Wait()
	defer cancel()
	digest := sync.OnceValues(func() (*parcel.Digest, error) { return s.digest(ctx, m, label) })
	if !s.config.Manual {
		digesting.Go(func() { _, _ = digest() }) // the second call gets the results
	}
	w, err := parcel.NewWriter(to, label)
	if err != nil {
		return nil, err
	}
	err = s.eachTable(m, label, func(i int, worker *compaction.Worker, sources version.Sources) error {
		if err := w.BeginTable(i); err != nil {
			return err
		}
		// A route may be handed to its tenant. Which of its words have symbols would tell the
		// tenant what is frequent in others' text.
		if len(label.Route) > 0 {
			return worker.Walk(ctx, sources, label.Keys(), label.Now, w)
		}
		return worker.Ship(ctx, sources, label.Keys(), label.Now, w)
	})
	if err != nil {
		return nil, err
	}
	d, err := digest()
	if err != nil {
		return nil, err
	}
	return w.Finish(d)
}

// digest sums up what the label's tables hold in its area, as of its clock.
func (s *Store) digest(ctx context.Context, m version.ReadPoint, label *parcel.Label) (*parcel.Digest, error) {
	d := parcel.NewDigester(label)
	return &d.Digest, s.eachTable(m, label, func(i int, worker *compaction.Worker, sources version.Sources) error {
		d.BeginTable(i)
		return worker.Walk(ctx, sources, label.Keys(), label.Now, d)
	})
}

// walkBuffers is about what a pass over a range holds: a frame, and a window on each run.
const walkBuffers = 1 << 20

// eachTable lends fn a worker for each of the label's tables, all of which m has.
func (s *Store) eachTable(m version.ReadPoint, label *parcel.Label, fn func(int, *compaction.Worker, version.Sources) error) error {
	worker, err := s.newWorker()
	buffers := min(walkBuffers, s.config.Memory/32)
	s.budget.Charge(buffers)
	defer s.budget.Charge(-buffers)
	for i := 0; i < len(label.Tables) && err == nil; i++ {
		var sources version.Sources
		m.Sources(label.Tables[i].Schema.ID, &sources)
		err = fn(i, worker, sources)
	}
	return err
}
