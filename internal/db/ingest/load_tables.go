package ingest

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// This file keeps a Load in step with its tables, which may change while it runs.

// noteTargets adds the tables of l.batch to l.targets.
func (l *Load) noteTargets(v *version.Version) error {
	for _, use := range l.batch.Tables() {
		table := v.Schema(use.Table)
		if table == nil {
			return l.Versions.DroppedError(use.Table)
		}
		i := slices.IndexFunc(l.targets, func(t target) bool { return t.id == use.Table })
		if i < 0 {
			l.targets = append(l.targets, target{id: table.ID, since: table.CreatedSeq})
		} else if _, err := l.lookUp(v, l.targets[i]); err != nil {
			return err
		}
	}
	return nil
}

// lookUp returns a target's table in v, unless that has been dropped or truncated.
func (l *Loader) lookUp(v *version.Version, t target) (*version.Table, error) {
	table := v.Table(t.id)
	switch {
	case table == nil:
		return nil, l.Versions.DroppedError(t.id)
	case table.Schema.CreatedSeq != t.since:
		return nil, fmt.Errorf("table %.100q was truncated during the bulk load: %w", table.Schema.Name, errs.ErrConflict)
	}
	return table, nil
}

// install adds the load's sorted runs to their tables.
func (l *Load) install() error {
	files := &l.runs.files
	decide := func(v *version.Version) (tables []*version.Table, _ error) {
		for _, t := range l.targets {
			table, err := l.lookUp(v, t)
			if err != nil {
				return nil, err
			}
			for _, run := range files.Runs(t.id) {
				table = table.Edited(version.Edit{Into: l.Versions.NewFileNumber(), Files: run})
			}
			if table, err = table.Redefined(table.Schema.Definition); err != nil {
				return nil, err
			}
			tables = append(tables, table)
		}
		return tables, nil
	}
	installed := func(f *version.File) { l.Watches.NoteImport(f.Table.ID, []row.Range{f.Stats.Keys}) }
	return files.Install(l.ctx, decide, installed)
}
