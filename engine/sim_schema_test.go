package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file creates, alters, truncates and drops tables.

// changeManifest makes a change that goes to the manifest and not to the WAL: one of schema, an
// import or a drop. next is the state that it leads to.
func (s *sim) changeManifest(what string, next model.DB, call func(context.Context) error) {
	s.logf("%s", what)
	s.pages = nil
	s.change(engine.Synced, false, func() error {
		s.intend(next)
		return call(s.writeContext())
	})
	clear(s.typed)
}

// removeData truncates or drops a table, which must work on a full disk.
func (s *sim) removeData(what, table string, next model.DB, call func(context.Context, string) error) {
	s.changeManifest(what+" "+table, next, func(ctx context.Context) error {
		err := call(ctx, table)
		if errors.Is(err, engine.ErrNoSpace) && s.noIOErrors {
			s.failf("%s needs free disk: %v", what, err)
		}
		return err
	})
}

func (s *sim) createTable() {
	name := simPick(s, "a", "b", "c")
	_, taken := s.state().Table(name)
	enough := s.shape != simMixed && len(s.state().Tables) > 0 // the shapes with many rows use one table
	if taken || enough {
		return
	}
	if s.oneIn(4) {
		s.createTyped(name)
		return
	}
	t := s.drawTable(name)
	s.changeManifest(fmt.Sprint("create ", name, t.Columns, t.TTL, t.Grace), s.state().With(t), func(ctx context.Context) error {
		return s.db.CreateTable(ctx, simSchema(t))
	})
}

// alter makes a random change of schema.
func (s *sim) alter() {
	db := s.state()
	t := s.anyTable()
	name := fmt.Sprint("v", s.rand.IntN(5))
	switch n := s.rand.IntN(12); {
	case n < 4:
		s.createTable()
	case n == 4:
		s.removeData("drop table", t.Name, db.Without(t.Name), s.dropTable)
	case n == 5:
		s.removeData("truncate", t.Name, db.With(t.Truncated()), s.db.Truncate)
	case n == 6:
		ttl, grace := s.drawOptions()
		t = t.WithOptions(ttl, grace, s.now)
		s.changeManifest(fmt.Sprint("options of ", t.Name, ttl, grace), db.With(t), func(ctx context.Context) error {
			opts := simSchema(t).Options
			opts.TTL = cmp.Or(opts.TTL, engine.NoTTL)
			opts.Grace = cmp.Or(opts.Grace, new(engine.AutomaticGrace))
			return s.db.SetTableOptions(ctx, t.Name, opts)
		})
	case slices.ContainsFunc(t.Columns, func(c model.Column) bool { return c.Name == name }):
		s.changeManifest("drop column "+t.Name+"."+name, db.With(t.WithoutColumn(name, s.now)), func(ctx context.Context) error {
			return s.db.DropColumns(ctx, t.Name, name)
		})
	default:
		c := s.drawColumn(t, name)
		s.changeManifest(fmt.Sprint("add column to ", t.Name, c), db.With(t.WithColumn(c)), func(ctx context.Context) error {
			return s.db.AddColumns(ctx, t.Name, simColumn(c))
		})
	}
}

func (s *sim) dropTable(ctx context.Context, name string) error { return s.db.DropTable(ctx, name) }
