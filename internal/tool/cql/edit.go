package cql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// In Cassandra each element of a collection or field of a struct is a cell, and increments add up, so all the
// changes that a batch makes to such a column take effect. Here the column is one cell, and
// of two writes with one timestamp only one would win. So the changes are combined into one write.

// edit is a change to one cell that must be combined with the others to it.
type edit struct {
	change
	write *write
	key   tuple
}

// maxEdits bounds the memory of a statement that makes many changes at each of many keys.
const maxEdits = 1 << 21

// combines reports whether c must be combined with the other changes to its cell. Deleting
// the whole column need not be: a tombstone wins the tie with whatever the edits write.
func (c change) combines() bool {
	typ := c.column.Type
	hasParts := typ.Kind().IsCollection() || typ.Kind() == keycodec.KindStruct
	unfrozen := hasParts && !typ.Frozen()
	deletesColumn := c.isWhole() && c.action != syntax.Assign
	return (typ == keycodec.Counter || unfrozen) && !deletesColumn
}

// bindEdit finishes a change that reads the column's old value.
func (w *write) bindEdit(c *change, given syntax.Change) (err error) {
	typ := c.column.Type
	kind := c.column.Type.Kind()
	path, err := w.path(given.Target, typ)
	if err != nil {
		return err
	}
	if path != nil {
		c.subscript = path[0].subscript
		typ = path[0].typ
	}
	switch {
	case c.column.Type.Frozen():
		return c.at.Errorf("column %s is frozen, and can only be written whole", c.column)
	case len(path) > 1:
		return c.at.Errorf("what lies within column %s is frozen, and can only be written whole", c.column)
	case !c.combines(), kind == keycodec.KindStruct && path == nil:
		return c.at.Errorf("column %s is of type %s, and only counters and collections take + and -", c.column, errorType(typ))
	case c.action == syntax.Prepend && kind != keycodec.KindList:
		return c.at.Errorf("column %s is of type %s, and only a list can be added to at its front", c.column, typ)
	case c.action == syntax.Assign && kind == keycodec.KindSet:
		return c.at.Errorf("an element of a set cannot be given a value: use %s = %[1]s + {...}", c.column)
	case w.source.Using.TTL != nil || w.source.Using.Timestamp != nil:
		return c.at.Errorf("an increment or an edit of elements or fields keeps the expiry of column %s, and takes no TTL or timestamp", c.column)
	case typ == keycodec.Counter:
		c.value, err = w.nonNullValue(given.Value, typ, "an increment")
		return err
	case c.action == syntax.Subtract && kind == keycodec.KindMap:
		typ = "set<" + typ.Key() + ">"
	}
	c.value, err = w.value(given.Value, typ)
	return err
}

func compareCells(a, b *edit) int {
	return cmp.Or(
		strings.Compare(a.write.table.name, b.write.table.name),
		strings.Compare(a.column.Name, b.column.Name),
		compareTuples(a.key, b.key),
		keycodec.Compare(a.write.using.timestamp, b.write.using.timestamp),
	)
}

// combineEdits makes one step for each cell.
func (c *commit) combineEdits() error {
	slices.SortStableFunc(c.edits, compareCells)
	for rest := c.edits; len(rest) > 0; {
		n := 1
		for n < len(rest) && compareCells(rest[0], rest[n]) == 0 {
			n++
		}
		if err := c.combine(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// combine makes the step of one cell. Its value is made only as the step runs, so that the
// engine's limit on a transaction bounds the memory of them all.
func (c *commit) combine(edits []*edit) error {
	if !slices.ContainsFunc(edits, (*edit).isWhole) {
		e := edits[0]
		apply := engine.Edit(func(old keycodec.Value) (keycodec.Value, error) { return applyEdits(old, edits) })
		c.reading = append(c.reading, func(ctx context.Context) error { return e.at.Wrap(e.store(ctx, apply)) })
		return nil
	}
	e, err := ttlSource(edits)
	if err != nil {
		return err
	}
	e.write.add(func(ctx context.Context) error {
		value, err := applyEdits(keycodec.Value{}, edits)
		if err != nil {
			return err
		}
		return e.store(ctx, value)
	})
	return nil
}

// store writes a value or an [engine.Edit] to e's cell, with e's USING clause.
func (e *edit) store(ctx context.Context, value any) error {
	return e.write.setAt(ctx, e.column.Role, e.key, engine.Columns{e.column.Name: value})
}

// ttlSource returns the edit whose TTL a cell takes when it is written whole: one that
// gives it a value or, if those are all empty, one that then changes it.
func ttlSource(edits []*edit) (source *edit, _ error) {
	for _, e := range edits {
		if !e.isWhole() || e.value.IsNull() {
			continue
		}
		source = cmp.Or(source, e)
		if source.write.using.ttl != e.write.using.ttl {
			return nil, e.at.Errorf("the batch writes column %s with two TTLs, and all of it expires together", e.column)
		}
	}
	changer := slices.IndexFunc(edits, func(e *edit) bool { return !e.isWhole() })
	return cmp.Or(source, edits[max(changer, 0)]), nil
}
