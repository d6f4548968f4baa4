// Package cql runs CQL statements against a database, through the engine's public API
// alone. docs/cli.md gives the language.
//
// Start with [Session.Run]. Package syntax parses the statement. This package resolves its
// names against a table (table.go) and converts its terms to values (value.go, relation.go), plans
// which keys it touches (plan.go), and then reads (select.go) or writes (commit.go).
//
// A statement that fails has changed nothing: all of it is checked first, and its writes
// are one transaction. A read holds a row of each partition that it merges, and no more.
package cql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// Header begins a result.
type Header struct {
	Columns []string
	// Types has the type of each column.
	Types []keycodec.Type
	// Script is set if the last column holds statements, which are best shown as they are.
	Script bool
}

func (h *Header) add(name string, typ keycodec.Type) {
	h.Columns = append(h.Columns, name)
	h.Types = append(h.Types, typ)
}

// Output receives a statement's results. A statement with a result calls Begin once and then Row
// for each row, and may fail at any point. An error from either ends the statement.
type Output interface {
	Begin(Header) error
	// Row receives one row, whose values are valid only during the call.
	Row(engine.Row) error
	// Note receives a warning about something that was accepted but has no effect.
	Note(text string)
}

// Session runs statements one after another, and keeps the keyspace in use.
type Session struct {
	db       *engine.DB
	clock    func() time.Time
	keyspace string
	lastTick uint64 // the time in the last timeuuid made
}

// NewSession returns a session on db. The clock is that of now() and ttl().
func NewSession(db *engine.DB, clock func() time.Time) *Session {
	return &Session{db: db, clock: clock}
}

// Keyspace returns the keyspace in use, or "".
func (s *Session) Keyspace() string { return s.keyspace }

// Run runs one statement, and returns once its writes are as durable as the database's
// options ask. Its error is a [syntax.Error].
func (s *Session) Run(ctx context.Context, source syntax.Source, out Output) error {
	statement, err := syntax.Parse(source.Text)
	if err == nil {
		note := func(at syntax.Pos, format string, args ...any) {
			out.Note(source.Locate(at.Errorf(format, args...)).Error())
		}
		e := &execution{Session: s, ctx: ctx, out: out, note: note}
		err = e.statement(statement)
	}
	return source.Locate(err)
}

// execution is the state of one statement while it runs.
type execution struct {
	*Session
	ctx  context.Context
	out  Output
	note func(at syntax.Pos, format string, args ...any)
}

func (r *execution) statement(statement syntax.Statement) error {
	switch s := statement.(type) {
	case *syntax.Select:
		return r.selectRows(s)
	case *syntax.Write:
		return r.write(&syntax.Batch{Writes: []*syntax.Write{s}}, false)
	case *syntax.Batch:
		return r.write(s, true)
	case *syntax.CreateTable:
		return r.createTable(s)
	case *syntax.AlterTable:
		return r.alterTable(s)
	case *syntax.DropTable:
		err := r.db.DropTable(r.ctx, r.stored(s.Table))
		return s.Table.At.Wrap(ignoreIf(s.IfExists, engine.ErrNoTable, err))
	case *syntax.CreateType:
		return r.createType(s)
	case *syntax.AlterType:
		return r.alterType(s)
	case *syntax.DropType:
		return r.dropType(s)
	case *syntax.Truncate:
		return s.Table.At.Wrap(r.db.Truncate(r.ctx, r.stored(s.Table)))
	case *syntax.DefineKeyspace:
		r.ignore(s.Options)
		return checkKeyspace(s.Keyspace)
	case *syntax.DropKeyspace:
		return r.dropKeyspace(s)
	case *syntax.Use:
		r.keyspace = s.Keyspace.Text
		return nil
	case *syntax.Describe:
		return r.describe(s)
	case *syntax.Flush:
		// The tables share a memtable, so to flush one is to flush all.
		if _, err := r.existing(s.Table); err != nil {
			return err
		}
		return r.db.Flush(r.ctx)
	case *syntax.Compact:
		names, err := r.existing(s.Table)
		if err != nil {
			return err
		}
		return r.db.Compact(r.ctx, names...)
	}
	return fmt.Errorf("cannot run a %T", statement)
}

func (s *Session) stored(name syntax.TableName) string { return storedName(name, s.keyspace) }

func (s *Session) schema(name syntax.TableName) (engine.Schema, error) {
	schema, err := s.db.Schema(s.stored(name))
	if errors.Is(err, engine.ErrNoTable) {
		// A Go program's names keep their case, and a statement's only in quotes.
		all, _ := s.db.Schemas()
		if i := slices.IndexFunc(all, func(t engine.Schema) bool { return strings.EqualFold(t.Name, s.stored(name)) }); i >= 0 {
			err = fmt.Errorf("%w, but there is %s", err, errorTableName(all[i].Name))
		}
	}
	return schema, name.At.Wrap(err)
}

// existing returns the stored name of a table, or none for nil.
func (s *Session) existing(name *syntax.TableName) ([]string, error) {
	if name == nil {
		return nil, nil
	}
	schema, err := s.schema(*name)
	return []string{schema.Name}, err
}
