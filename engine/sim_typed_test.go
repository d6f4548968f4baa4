package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file creates, extends, writes and reads tables through Go structs. Every other operation goes on
// using those tables too, through untyped rows, so both ways must agree with the one model.

// simStruct is a Go struct type.
type simStruct struct {
	columns []model.Column
	open    func(db *engine.DB, table engine.Schema) (simTyped, error)
}

// simTyped is an engine.Table of some struct. A row is an addressable value of that struct.
type simTyped interface {
	in(engine.Scope) simTyped
	newRow() reflect.Value
	put(ctx context.Context, row reflect.Value, opts []engine.WriteOption) error
	modify(ctx context.Context, key []any, change func(row reflect.Value), opts []engine.WriteOption) error
	get(key []any) (reflect.Value, error)
	// all returns a slice of rows, with the given columns if there are any.
	all(t model.Table, q model.Query, columns ...string) (reflect.Value, error)
}

type simTable[T any] struct{ table *engine.Table[T] }

func simOpenTable[T any](db *engine.DB, schema engine.Schema) (simTyped, error) {
	table, err := engine.OpenTable[T](db, schema.Name, &schema.Options, engine.AllowNewColumns())
	return simTable[T]{table}, err
}

func (h simTable[T]) in(scope engine.Scope) simTyped {
	if scope == nil {
		return h
	}
	return simTable[T]{h.table.In(scope)}
}

func (h simTable[T]) newRow() reflect.Value { return reflect.ValueOf(new(T)).Elem() }

func (h simTable[T]) put(ctx context.Context, row reflect.Value, opts []engine.WriteOption) error {
	return h.table.Put(ctx, row.Interface().(T), opts...)
}

func (h simTable[T]) modify(ctx context.Context, key []any, change func(reflect.Value), opts []engine.WriteOption) error {
	return h.table.Row(key...).Modify(ctx, func(row *T) error {
		change(reflect.ValueOf(row).Elem())
		return nil
	}, opts...)
}

func (h simTable[T]) get(key []any) (reflect.Value, error) {
	row, err := h.table.Get(simCtx, key...)
	return reflect.ValueOf(row), err
}

func (h simTable[T]) all(t model.Table, q model.Query, columns ...string) (reflect.Value, error) {
	query := simQuery(h.table, t, q)
	if columns != nil {
		query = query.Select(columns...)
	}
	rows, err := query.All(simCtx)
	return reflect.ValueOf(rows), err
}

// simTypedTables is what a history knows of its typed tables.
type simTypedTables struct {
	// typed has, by table, a handle for each struct that suits it. It is emptied when a schema may have changed.
	typed map[string][]simTyped

	// How many structs have been written and read, and how many tables one has extended.
	typedWrites, typedRows, typedExtensions int
}

// simWithFieldsOf returns a stored type with the fields that it lacks of a wanted one, by name, added to its structs.
// It returns nil if the two differ in another way.
func simWithFieldsOf(stored, wanted *model.Type) *model.Type {
	if stored.Kind != wanted.Kind || stored.Unfrozen != wanted.Unfrozen {
		return nil
	}
	for i, part := range wanted.Parts {
		at := i
		if wanted.Kind == model.KindStruct {
			at = slices.Index(stored.Fields, wanted.Fields[i])
		}
		if at < 0 && i == 0 {
			return nil // it is another struct altogether
		}
		if at < 0 {
			stored = stored.WithField(wanted.Fields[i], part)
			continue
		}
		parts := slices.Clone(stored.Parts)
		parts[at] = simWithFieldsOf(parts[at], part)
		if parts[at] == nil {
			return nil
		}
		if parts[at] != stored.Parts[at] {
			stored = stored.WithParts(parts...)
		}
	}
	return stored
}

// opened returns t as OpenTable leaves it: with the struct's new columns and fields. ok is false if they do not suit each other.
func (g simStruct) opened(t model.Table) (_ model.Table, ok bool) {
	if len(t.Having(model.PartitionKey)) != 1 || len(t.Having(model.ClusteringKey)) != 1 {
		return t, false
	}
	for _, wanted := range g.columns {
		stored, exists := t.Column(wanted.Name)
		if !exists {
			t = t.WithColumn(wanted)
			ok = wanted.Role == model.Regular || wanted.Role == model.Static
		} else {
			extended := simWithFieldsOf(stored.Type, wanted.Type)
			t = t.WithType(wanted.Name, extended)
			stored.Type = wanted.Type
			ok = extended != nil && stored == wanted
		}
		if !ok {
			return t, false
		}
	}
	return t, true
}

// drawTyped returns t as opened with a struct that leaves it as it is, or nil if there is none.
func (s *sim) drawTyped(t model.Table) simTyped {
	handles, known := s.typed[t.Name]
	if !known {
		handles = s.openTyped(t)
		s.typed[t.Name] = handles
	}
	if handles == nil {
		return nil
	}
	return simPick(s, handles...)
}

func (s *sim) openTyped(t model.Table) (handles []simTyped) {
	for _, g := range simStructs {
		if opened, ok := g.opened(t); ok && slices.Equal(opened.Columns, t.Columns) {
			typed, err := g.open(s.db, engine.Schema{Name: t.Name})
			s.must(err)
			handles = append(handles, typed)
		}
	}
	return handles
}

// createTyped creates a table for one of the structs.
func (s *sim) createTyped(name string) {
	g := simStructs[0]
	if s.nests {
		g = simPick(s, simStructs[1], simStructs[1], simStructs[2])
	}
	t := model.Table{Name: name, Columns: g.columns}
	t.TTL, t.Grace = s.drawOptions()
	s.changeManifest(fmt.Sprint("create typed ", name, t.Columns, t.TTL, t.Grace), s.state().With(t), func(ctx context.Context) error {
		if s.interleaving {
			return s.db.CreateTable(ctx, simSchema(t)) // OpenTable has no context to keep it from waiting
		}
		return errOf(g.open(s.db, simSchema(t)))
	})
}

// extendTyped opens a table with a struct that adds columns or fields to it, as a new release of a program does.
// A handle that was opened before must go on working.
func (s *sim) extendTyped() {
	t := s.anyTable()
	for _, g := range simStructs {
		opened, ok := g.opened(t)
		if !ok || slices.Equal(opened.Columns, t.Columns) {
			continue
		}
		earlier := s.drawTyped(t)
		s.changeManifest(fmt.Sprint("open ", t.Name, " as ", opened.Columns), s.state().With(opened), func(context.Context) error {
			return errOf(g.open(s.db, engine.Schema{Name: t.Name}))
		})
		s.typedExtensions++
		if earlier != nil {
			s.useEarlierHandle(earlier, t)
		}
		return
	}
}

// useEarlierHandle writes a row with its new fields, and then writes and reads it through a handle that was opened
// when the table was before. Such a handle takes only keys of the types that it knows.
func (s *sim) useEarlierHandle(earlier simTyped, before model.Table) {
	current := func() model.Table {
		t, _ := s.state().Table(before.Name)
		return t
	}
	k := s.drawKey(before, -1)
	s.commit("write", s.drawPut(current(), k))
	s.commit("write by an earlier handle", s.drawTypedWrite(current(), earlier, k))
	s.tryRead(func() error { return s.scanTyped(earlier, current(), model.Query{}, s.now) })
}

// simGoRow returns a row of the model as a struct.
func simGoRow(typed simTyped, t model.Table, r model.Row) reflect.Value {
	row := typed.newRow()
	for i, cell := range simCells(t, r) {
		if field := simField(row, t.Columns[i].Name); field.IsValid() {
			simSetGo(field, t.Columns[i].Type, cell.Value)
		}
	}
	return row
}

// simHoldsKey reports whether a struct can hold a key exactly. If not, it must refuse to read that row.
func simHoldsKey(typed simTyped, t model.Table, k model.Key) bool {
	clustering := t.Having(model.ClusteringKey)[0]
	row := simGoRow(typed, t, model.Row{Key: k})
	return k.Clustering[0] == simFromGo(simField(row, clustering.Name), clustering.Type)
}

// writeTyped writes a struct to each table that one suits.
func (s *sim) writeTyped() {
	for _, t := range s.state().Tables {
		if typed := s.drawTyped(t); typed != nil {
			s.commit("typed write", s.drawTypedWrite(t, typed, s.drawBusyKey(t)))
		}
	}
}

func (s *sim) drawTypedWrite(t model.Table, typed simTyped, k model.Key) simWrite {
	if old, present := t.Get(k, s.now); present && s.oneIn(2) && simHoldsKey(typed, t, k) {
		return s.drawTypedModify(t, typed, old)
	}
	return s.drawTypedPut(t, typed, k)
}

// drawTypedPut returns the put of a struct. Its key is as near to k as the struct can hold.
func (s *sim) drawTypedPut(t model.Table, typed simTyped, k model.Key) simWrite {
	row := simGoRow(typed, t, model.Row{Key: k})
	clustering := t.Having(model.ClusteringKey)[0]
	k.Clustering[0] = simFromGo(simField(row, clustering.Name), clustering.Type)
	p := s.drawPutSettings(t, k, true)
	for _, c := range slices.Concat(t.Having(model.Regular), t.Having(model.Static)) {
		field := simField(row, c.Name)
		if !field.IsValid() || c.Role == model.Static && !s.oneIn(3) {
			continue
		}
		simSetGo(field, c.Type, s.drawValue(c.Type))
		p.set(c, simFromGo(field, c.Type))
	}
	return simWrite{writes: p.writes(), call: func(ctx context.Context, in engine.Scope, more ...engine.WriteOption) error {
		s.typedWrites++
		return typed.in(in).put(ctx, row, append(more, p.opts...))
	}}
}

// drawTypedModify returns a change to some fields of the row old. What the struct cannot hold must be kept:
// the nulls that it reads as zero, and the fields that it lacks.
func (s *sim) drawTypedModify(t model.Table, typed simTyped, old model.Row) simWrite {
	write := simWrite{reads: true}
	before := simGoRow(typed, t, old)
	after := simGoRow(typed, t, old)
	for _, c := range t.Having(model.Regular) {
		field := simField(after, c.Name)
		stored := old.Cells[c.Name].Value
		was := simFromGo(field, c.Type)
		// The model does not say which elements of a changed collection keep what they hide.
		if !field.IsValid() || c.Type.IsCollection() && was != stored || s.oneIn(2) {
			continue
		}
		simSetGo(field, c.Type, s.drawValue(c.Type))
		value := simFromGo(field, c.Type)
		if value == was {
			continue
		}
		if c.Type.HasFields() && stored.Valid {
			value = simWithChanges(c.Type, stored, was, value)
		}
		write.writes = append(write.writes, t.Modifying(old.Key, c.Name, value, s.now))
	}
	write.call = func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
		s.typedWrites++
		return typed.in(in).modify(ctx, simKeyArgs(t, old.Key), func(row reflect.Value) {
			s.compareStructs("Modify", row, before)
			row.Set(after)
		}, opts)
	}
	return write
}

// simWithChanges returns a stored struct with those fields of after that differ from before's.
func simWithChanges(t *model.Type, stored, before, after model.Value) model.Value {
	fieldsOf := func(v model.Value) []model.Value {
		fields := make([]model.Value, len(t.Parts))
		copy(fields, v.Parts())
		return fields
	}
	fields := fieldsOf(stored)
	for i, field := range fieldsOf(after) {
		if field != fieldsOf(before)[i] {
			fields[i] = field
		}
	}
	return t.Of(fields...)
}

func (s *sim) compareStructs(what string, got, want reflect.Value) {
	s.typedRows++
	if !reflect.DeepEqual(got.Interface(), want.Interface()) {
		gotText, _ := json.Marshal(got.Interface()) // which follows pointers, and tells nil from empty
		wantText, _ := json.Marshal(want.Interface())
		s.failf("%s of a %v: got %.1000s, want %.1000s", what, got.Type(), gotText, wantText)
	}
}

func (s *sim) getTyped(typed simTyped, t model.Table, k model.Key, now int64) error {
	want, present := t.Get(k, now)
	got, err := typed.get(simKeyArgs(t, k))
	switch {
	case present && !simHoldsKey(typed, t, k):
		return s.keyRefused(err)
	case err != nil && !errors.Is(err, engine.ErrNotFound):
		return err
	case present != (err == nil):
		s.failf("the get of a struct gives the error %v, and want %v", err, want)
	case present:
		s.compareStructs("get", got, simGoRow(typed, t, want))
	}
	return nil
}

// keyRefused checks the error of a read of a key that its struct cannot hold. It returns any that has another cause.
func (s *sim) keyRefused(err error) error {
	if err == nil || errors.Is(err, engine.ErrNotFound) {
		s.failf("reading a key that the struct cannot hold gives the error %v", err)
	}
	if errors.Is(err, engine.ErrBadValue) {
		return nil
	}
	return err
}

func (s *sim) scanTyped(typed simTyped, t model.Table, q model.Query, now int64) error {
	want := t.Read(q, now)
	got, err := typed.all(t, q)
	refused := slices.ContainsFunc(want, func(r model.Row) bool { return r.Key.Clustering[0].Valid && !simHoldsKey(typed, t, r.Key) })
	if refused {
		if err := s.keyRefused(err); err != nil {
			return err
		}
		got, err = typed.all(t, q, "p0", "v0", "v1", "v2", "v3", "v4") // all of a simNestedRow but that key
	}
	if err != nil {
		return err
	}
	if got.Len() != len(want) {
		s.failf("read %d structs, want %d", got.Len(), len(want))
	}
	for i, r := range want {
		wantRow := simGoRow(typed, t, r)
		if refused {
			simField(wantRow, "c0").SetZero()
		}
		s.compareStructs(fmt.Sprint("row ", i), got.Index(i), wantRow)
	}
	return nil
}
