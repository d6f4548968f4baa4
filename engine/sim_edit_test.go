package engine_test

import (
	"context"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// editCells gives new values to some regular or static cells of a row, each by an Edit
// that checks the old one.
func (s *sim) editCells() {
	t := s.anyTable()
	role := simPick(s, model.Regular, model.Regular, model.Static)
	k := s.drawLikelyKey(t, s.now)
	row, _ := t.Get(k, s.now)
	cells := row.Cells
	if role == model.Static {
		k.Clustering = model.Values{}
		cells = t.Statics(k, s.now)
	}
	write := simWrite{reads: true}
	columns := engine.Columns{}
	for _, c := range t.Having(role) {
		if len(columns) > 0 && s.oneIn(2) {
			continue
		}
		old := cells[c.Name]
		value := s.drawValue(c)
		columns[c.Name] = engine.Edit(func(got keycodec.Value) (keycodec.Value, error) {
			if simValueOf(got) != old.Value {
				s.failf("an Edit of %s at %v got %v, want %v", c.Name, k, got, old.Value)
			}
			return simValue(c, value), nil
		})
		w := t.Editing(k, role == model.Static, c.Name, value, s.now)
		if old.Value.Valid || value.Valid {
			write.writes = append(write.writes, w)
		}
	}
	write.call = func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
		if role == model.Static {
			return simPartition(s.handle(in, t.Name), t, k).SetStatics(ctx, columns, opts...)
		}
		return s.handle(in, t.Name).Row(simKeyArgs(t, k)...).Set(ctx, columns, opts...)
	}
	if len(columns) > 0 {
		s.commit("edit", write)
	}
}
