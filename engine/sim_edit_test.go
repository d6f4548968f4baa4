package engine_test

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file draws Edits: of whole values, and of the elements and fields of nested ones.

// simSplice replaces the parts of a nested value from one index up to another. Appending to a list, adding
// to a set, removing a key and setting a field are each one.
type simSplice struct {
	from, to int
	with     []model.Value
}

// drawSplice returns a change to a collection, struct or tuple that has the given parts.
func (s *sim) drawSplice(t *model.Type, parts []model.Value) simSplice {
	count := len(parts)
	if t.HasFields() {
		field := s.rand.IntN(len(t.Parts))
		from := min(field, count)
		nulls := make([]model.Value, field-from)
		return simSplice{from: from, to: min(field+1, count), with: append(nulls, s.drawPart(t, field))}
	}
	width := len(t.Parts) // of an element, or of a key with its value
	var added []model.Value
	for i := range width * simPick(s, 1, 1, 2) {
		added = append(added, s.drawPart(t, i))
	}
	at := width * s.rand.IntN(count/width+1)
	if at < count && s.oneIn(2) {
		added[0] = s.drawNeighbor(t.Part(0), parts[at])
	}
	return simPick(s,
		simSplice{from: count, to: count, with: added},                     // append
		simSplice{with: added},                                             // prepend
		simSplice{from: at, to: min(at+width, count), with: added[:width]}, // replace one
		simSplice{from: at, to: min(at+width, count)},                      // remove one
		simSplice{from: at, to: count},                                     // remove the rest, which may be all
	)
}

// drawNeighbor returns an element or a key again, or else that without its last part: the values that are hardest to sort.
func (s *sim) drawNeighbor(t *model.Type, v model.Value) model.Value {
	parts := v.Parts()
	switch {
	case len(parts) == 0 || s.oneIn(3):
		return v
	case t.HasFields():
		return t.Of(parts[:len(parts)-1]...)
	case t.IsCollection():
		return t.Of(parts[:len(parts)-len(t.Parts)]...)
	}
	return v
}

// drawEdit returns a function that changes the value old, and the value that it should make.
func (s *sim) drawEdit(t *model.Type, old model.Value) (engine.Edit, model.Value) {
	if !t.IsCollection() && !t.HasFields() || s.oneIn(5) {
		value := s.drawValue(t)
		return func(keycodec.Value) (keycodec.Value, error) { return simValue(t, value), nil }, value
	}
	splice := s.drawSplice(t, old.Parts())
	edit := func(got keycodec.Value) (keycodec.Value, error) {
		var with []keycodec.Value
		for i, part := range splice.with {
			with = append(with, simValue(t.Part(splice.from+i), part))
		}
		s.partsEdited++
		return simType(t).Collect(slices.Replace(simParts(got), splice.from, splice.to, with...))
	}
	return edit, t.Of(slices.Replace(old.Parts(), splice.from, splice.to, splice.with...)...)
}

// drawEdits changes some regular or static cells of a row, each by an Edit that checks the old value.
func (s *sim) drawEdits(t model.Table) simWrite {
	role := simPick(s, model.Regular, model.Regular, model.Static)
	if len(t.Having(role)) == 0 {
		role = model.Regular
	}
	if len(t.Having(role)) == 0 {
		return s.drawBlindWrite(t)
	}
	k := s.drawBusyKey(t)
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
		old := cells[c.Name].Value
		edit, value := s.drawEdit(c.Type, old)
		columns[c.Name] = engine.Edit(func(got keycodec.Value) (keycodec.Value, error) {
			if simValueOf(got) != old {
				s.failf("an Edit of %s at %v got %v, want %v", c.Name, k, got, old)
			}
			return edit(got)
		})
		if old.Valid || value.Valid {
			write.writes = append(write.writes, t.Editing(k, role == model.Static, c.Name, value, s.now))
		}
	}
	write.call = func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
		if role == model.Static {
			return simPartition(s.handle(in, t.Name), t, k).SetStatics(ctx, columns, opts...)
		}
		return s.handle(in, t.Name).Row(simKeyArgs(t, k)...).Set(ctx, columns, opts...)
	}
	return write
}

func (s *sim) editCells() { s.commit("edit", s.drawEdits(s.anyTable())) }
