package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// arrival is what a parcel has for one table.
type arrival struct {
	fit *parcel.Fit
	// creates is set if the table is to be made, under an id that has been taken for it.
	creates bool
	loader  *compaction.Loader // nil if the parcel has nothing for the table
}

// Import merges a parcel into the database. It writes files that nothing lists, and then
// one manifest that lists them all. Unless the error is ErrOutcomeUnknown, nothing has changed.
func (s *Store) Import(ctx context.Context, from io.Reader) (*parcel.Receipt, error) {
	if err := s.checkWritable(ctx); err != nil {
		return nil, err
	}
	start := time.Now()
	r, err := parcel.NewReader(from)
	if err != nil {
		return nil, err
	}
	if err := s.keepTombstones(ctx, &r.Label); err != nil {
		return nil, err
	}
	release, err := s.awaitCreators(ctx, &r.Label)
	if err != nil {
		return nil, err
	}
	defer release()
	im, err := s.beginImport(ctx, &r.Label)
	if err != nil {
		return nil, err
	}
	defer im.end()
	receipt, err := r.Read(ctx, im.beginTable)
	if err == nil {
		err = im.do(func() error { return im.install(ctx) })
	}
	if err != nil {
		return nil, err
	}
	s.logger.Info("imported", "tables", len(r.Label.Tables), "rows", receipt.Digest.Rows, "took", time.Since(start))
	return receipt, nil
}

// awaitCreators lets one import at a time make tables, so that several can begin at once
// on an empty database. The caller must call release.
func (s *Store) awaitCreators(ctx context.Context, label *parcel.Label) (release func(), err error) {
	for {
		v, err := s.Tables()
		if err != nil || !slices.ContainsFunc(label.Tables, func(t parcel.Table) bool { return v.Named(t.Schema.Name) == nil }) {
			return func() {}, err
		}
		done := make(chan struct{})
		if s.creating.CompareAndSwap(nil, &done) {
			return func() { s.creating.Store(nil); close(done) }, nil
		}
		if other := s.creating.Load(); other != nil {
			select {
			case <-*other:
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-s.alive.Done():
			}
			if err := s.checkWritable(ctx); err != nil {
				return nil, err
			}
		}
	}
}

// expect finds or defines the table for each of a label's.
func (s *Store) expect(label *parcel.Label, now int64) (arrivals []arrival, err error) {
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	v := s.state.Load()
	for _, t := range label.Tables {
		var a arrival
		var to *schema.Table
		if here := v.Named(t.Schema.Name); here != nil {
			to = here.Schema
		} else {
			// The columns keep their ids, so that the parcel's blocks can be kept as they are.
			d := t.Schema.Definition
			d.ID = s.saved.LastTable + 1
			d.Since = s.seq.Load()
			d.UserTimestamps = true
			a.creates = true
			if to, err = schema.New(d); err != nil {
				return nil, err
			}
			s.saved.LastTable = to.ID // the files must bear it before the table exists
		}
		if a.fit, err = parcel.NewFit(t.Schema, to, now); err != nil {
			return nil, err
		}
		arrivals = append(arrivals, a)
	}
	return arrivals, nil
}

// install gives the import its place in the order of commits.
func (im *importer) install(ctx context.Context) error {
	if err := im.finishTable(); err != nil {
		return err
	}
	for {
		checked, err := im.checkPurges(ctx)
		if err == nil {
			err = im.installChecked(ctx, checked)
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// installChecked fails with errOvertaken if the tables have purged more since they were checked.
func (im *importer) installChecked(ctx context.Context, checked *version.Version) error {
	s := im.store
	if err := s.lockSynced(ctx); err != nil {
		return err
	}
	defer s.commitMu.Unlock()
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	v := s.state.Load().Version
	if im.purgedSince(checked, v) {
		return errOvertaken
	}
	var changed []*version.Table
	for i, a := range im.arrivals {
		t, err := s.arrived(v, a, im.label.Tables[i].Purged)
		if err != nil {
			return err
		}
		changed = append(changed, t)
		// The source's deletes count among its timestamps, though nothing is left of them.
		s.timestamps.Accept(t.Schema.ID, im.label.Tables[i].Purged.Newest())
	}
	c := change{tables: v.With(changed...), added: im.files()}
	for _, f := range c.added {
		s.timestamps.Accept(f.Table.ID, f.Stats.MaxTime)
	}
	im.arrivals = nil // the files are no longer the importer's to discard
	if err := s.installAlteration(c); err != nil {
		return err
	}
	s.background.noteWrite() // the memtable may now hold back a purge
	for _, f := range c.added {
		s.watches.noteImport(f.Table.ID, im.label.Keys())
		s.Usage(f.Table.ID).Flushed.Add(f.Size)
		s.counters.filed.Add(f.Size)
	}
	return nil
}

// arrived returns a table with its new runs. Its schema is a new one even if it reads the
// same: that tells transactions, dead ranges and flushes that rows have come past the memtable.
func (s *Store) arrived(v *version.Version, a arrival, purges purged.Map) (*version.Table, error) {
	to := a.fit.To
	t := v.Table(to.ID)
	switch {
	case a.creates && v.Named(to.Name) != nil:
		return nil, fmt.Errorf("table %.100q was created during the import: %w", to.Name, errs.ErrConflict)
	case a.creates:
		t = version.NewTable(to, nil)
	case t == nil:
		return nil, s.droppedError(to.ID)
	case !a.fit.Holds(t.Schema):
		return nil, fmt.Errorf("table %.100q: %w: a column was dropped during the import", to.Name, errs.ErrSchema)
	}
	record := t.Purged
	record.Map = record.Map.With(purges...)
	if a.loader != nil {
		for _, files := range a.loader.Runs {
			t = t.Edited(version.Edit{Into: s.lastFile.Add(1), Files: files})
			for _, f := range files {
				record.NoteImport(f.Stats.MaxTime)
			}
		}
	}
	d := t.Schema.Definition
	d.UserTimestamps = true
	return redefined(t.With(t.Schema, record), d)
}
