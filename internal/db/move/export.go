package move

import (
	"context"
	"io"
	"sync"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// Export writes a part of a snapshot as a parcel.
func (m *Mover) Export(ctx context.Context, snapshot *read.Snapshot, to io.Writer, selector Selector) (*parcel.Receipt, error) {
	point, err := snapshot.Pin()
	if err != nil {
		return nil, err
	}
	defer point.Unpin()
	area, tables, err := selector(point.Version)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A recent jump of the clock may be a mistake. Like compaction, an export keeps the values that
	// have expired only because of it.
	label := &parcel.Label{Area: area, Now: min(snapshot.Now.Clock, m.Clock.PurgeTime())}
	for _, t := range tables {
		label.Tables = append(label.Tables, parcel.Table{
			Schema:    t.Schema,
			RowFilter: compaction.RowFiltered(t),
			Purged:    t.Purged.Map.Within(area.Keys()),
		})
	}
	return m.writeParcel(ctx, point, label, to)
}

// writeParcel writes the frames. Blocks that are copied whole are not merged, and mostly not
// decoded, so the digest of the rows takes a pass of its own, in parallel.
func (m *Mover) writeParcel(ctx context.Context, point version.ReadPoint, label *parcel.Label, to io.Writer) (*parcel.Receipt, error) {
	ctx, cancel := context.WithCancel(ctx)
	var digesting sync.WaitGroup
	defer digesting.Wait()
	defer cancel()
	digestOnce := sync.OnceValues(func() (*parcel.Digest, error) { return m.digest(ctx, point, label) })
	if !m.Serial {
		digesting.Go(func() { _, _ = digestOnce() }) // the second call gets the results
	}
	w, err := parcel.NewWriter(to, label)
	if err != nil {
		return nil, err
	}
	err = m.eachTable(point, label, func(i int, worker *compaction.Worker, sources version.Sources) error {
		if err := w.BeginTable(i); err != nil {
			return err
		}
		// A route may be handed to its tenant, so its rows are encoded anew. In a copied block,
		// the words that have FSST symbols would tell what is frequent in other tenants' text.
		if len(label.Route) > 0 {
			return worker.Walk(ctx, sources, label.Keys(), label.Now, w)
		}
		return worker.Export(ctx, sources, label.Keys(), label.Now, w)
	})
	if err != nil {
		return nil, err
	}
	digest, err := digestOnce()
	if err != nil {
		return nil, err
	}
	return w.Finish(digest)
}

// digest sums up what the label's tables hold in its area, as of its clock.
func (m *Mover) digest(ctx context.Context, point version.ReadPoint, label *parcel.Label) (*parcel.Digest, error) {
	digester := parcel.NewDigester(label)
	err := m.eachTable(point, label, func(i int, worker *compaction.Worker, sources version.Sources) error {
		digester.BeginTable(i)
		return worker.Walk(ctx, sources, label.Keys(), label.Now, digester)
	})
	return &digester.Digest, err
}

// passMemory is about what a pass over a range holds: a frame, and read-ahead for each sorted run.
const passMemory = 1 << 20

// eachTable calls fn, with a worker, for each of the label's tables, all of which point has.
func (m *Mover) eachTable(point version.ReadPoint, label *parcel.Label, fn func(int, *compaction.Worker, version.Sources) error) error {
	worker, err := m.NewWorker()
	if err != nil {
		return err
	}
	charge := min(passMemory, m.Memory/32)
	m.Budget.Charge(charge)
	defer m.Budget.Charge(-charge)
	for i, table := range label.Tables {
		var sources version.Sources
		point.Sources(table.Schema.ID, &sources)
		if err := fn(i, worker, sources); err != nil {
			return err
		}
	}
	return nil
}
