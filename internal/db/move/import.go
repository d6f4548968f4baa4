package move

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/ingest"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// importer is one import.
type importer struct {
	*Mover
	label *parcel.Label
	now   int64
	// targets has an element for each of the label's tables.
	targets []target
}

// target is the table into which one of a parcel's tables goes.
type target struct {
	converter *parcel.Converter
	// creates is set if the table is to be made, under an id that has been reserved for it.
	creates bool
}

// Import merges a parcel into the database, and creates those of its tables that are missing. If it
// fails, no row has changed, unless the error is ErrOutcomeUnknown.
func (m *Mover) Import(ctx context.Context, from io.Reader) (*parcel.Receipt, error) {
	if err := m.Life.CheckWritable(ctx); err != nil {
		return nil, err
	}
	start := time.Now()
	reader, err := parcel.NewReader(from)
	if err != nil {
		return nil, err
	}
	im := &importer{Mover: m, label: &reader.Label}
	if err := im.keepTombstones(ctx); err != nil {
		return nil, err
	}
	release, err := im.lockCreation(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	job, err := ingest.Begin(ctx, &m.Config.Config, im.findTargets)
	if err != nil {
		return nil, err
	}
	defer job.End()
	receipt, err := reader.Read(ctx, func(i int) (*parcel.Converter, parcel.Sink, error) {
		converter := im.targets[i].converter
		return converter, job, job.BeginTable(converter.To, min(im.now, im.label.Now), im.label.Tables[i].RowFilter)
	})
	if err != nil {
		return nil, err
	}
	if err := job.Finish(func(files *ingest.Files) error { return im.install(ctx, files) }); err != nil {
		return nil, err
	}
	m.Logger.Info("imported", "tables", len(im.label.Tables), "rows", receipt.Digest.Rows, "took", time.Since(start))
	return receipt, nil
}

// lockCreation lets one import at a time create tables, so that several can begin at once on an
// empty database. One that finds all its tables takes no lock. The caller must call release.
func (im *importer) lockCreation(ctx context.Context) (release func(), err error) {
	for {
		v, err := im.Current.Version()
		if err != nil {
			return nil, err
		}
		missing := func(t parcel.Table) bool { return v.Named(t.Schema.Name) == nil }
		if !slices.ContainsFunc(im.label.Tables, missing) {
			return func() {}, nil
		}
		done := make(chan struct{})
		if im.creating.CompareAndSwap(nil, &done) {
			return func() {
				im.creating.Store(nil)
				close(done)
			}, nil
		}
		if other := im.creating.Load(); other != nil {
			select {
			case <-*other:
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-im.Life.Context().Done():
			}
		}
		if err := im.Life.CheckWritable(ctx); err != nil {
			return nil, err
		}
	}
}

// findTargets finds or defines the table for each of the label's. It runs with commits stopped.
func (im *importer) findTargets() (err error) {
	im.now = im.Clock.PurgeTime()
	state := im.Current.Peek()
	for _, from := range im.label.Tables {
		var to *schema.Table
		here := state.Named(from.Schema.Name)
		if here != nil {
			to = here.Schema
		} else if to, err = im.define(from.Schema); err != nil {
			return err
		}
		converter, err := parcel.NewConverter(from.Schema, to, im.now)
		if err != nil {
			return err
		}
		im.targets = append(im.targets, target{converter: converter, creates: here == nil})
	}
	return nil
}

// define returns the schema of a table that the import will create. Its columns keep their ids,
// so that the parcel's blocks can be kept as they are.
func (im *importer) define(from *schema.Table) (*schema.Table, error) {
	d := from.Definition
	d.ID = im.Versions.NextTableID()
	d.CreatedSeq = im.Versions.LastSequence.Load()
	d.UserTimestamps = true
	table, err := schema.New(d)
	if err != nil {
		return nil, err
	}
	im.Versions.ReserveTableID(table.ID)
	return table, nil
}

// errPurgedSince means that a table has purged more tombstones since the import was checked.
var errPurgedSince = errors.New("a table has purged since the import was checked")

// install checks the files against the tables' purges while commits go on, and then installs them.
func (im *importer) install(ctx context.Context, files *ingest.Files) error {
	for {
		checked, err := im.checkPurges(ctx, files)
		if err != nil {
			return err
		}
		decide := func(v *version.Version) ([]*version.Table, error) {
			if im.purgedSince(checked, v) {
				return nil, errPurgedSince
			}
			return im.importedTables(v, files)
		}
		installed := func(f *version.File) { im.Watches.NoteImport(f.Table.ID, im.label.Keys()) }
		if err := files.Install(ctx, decide, installed); !errors.Is(err, errPurgedSince) {
			return err
		}
	}
}

// importedTables returns the targets as the import leaves them.
func (im *importer) importedTables(v *version.Version, files *ingest.Files) (tables []*version.Table, err error) {
	for i, target := range im.targets {
		table, err := im.lookUp(v, target)
		if err != nil {
			return nil, err
		}
		sourcePurges := im.label.Tables[i].Purged
		record := table.Purged
		record.Map = record.Map.With(sourcePurges...)
		for _, run := range files.Runs(table.Schema.ID) {
			table = table.Edited(version.Edit{Into: im.Versions.NewFileNumber(), Files: run})
			for _, f := range run {
				record.NoteImport(f.Stats.MaxTime)
			}
		}
		d := table.Schema.Definition
		d.UserTimestamps = true
		table, err = table.With(table.Schema, record).Redefined(d)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
		// Later commits must be newer than the tombstones that the source has purged, too.
		files.NoteTimestamp(d.ID, sourcePurges.Newest())
	}
	return tables, nil
}

// lookUp returns a target's table in v, unless it has changed so that the files no longer fit.
func (im *importer) lookUp(v *version.Version, target target) (*version.Table, error) {
	to := target.converter.To
	table := v.Table(to.ID)
	switch {
	case target.creates && v.Named(to.Name) != nil:
		return nil, fmt.Errorf("table %.100q was created during the import: %w", to.Name, errs.ErrConflict)
	case target.creates:
		return version.NewTable(to, nil), nil
	case table == nil:
		return nil, im.Versions.DroppedError(to.ID)
	case !target.converter.Holds(table.Schema):
		return nil, fmt.Errorf("table %.100q: %w: a column was dropped during the import", to.Name, errs.ErrSchema)
	}
	return table, nil
}
