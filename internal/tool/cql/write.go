package cql

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// write is one INSERT, UPDATE or DELETE that is being added to a commit.
type write struct {
	*commit
	source *syntax.Write
	table  *table
	rows   *engine.Table[engine.Row] // of the key's columns
	using  usingClause

	changes    []change
	conditions []*relation
}

// change is a syntax.Change, resolved against a table.
type change struct {
	at     syntax.Pos
	column *column
	action syntax.Action
	// subscript is null unless the change is to one element or field. See part.
	subscript, value keycodec.Value
}

func (c change) isWhole() bool {
	return c.subscript.IsNull() && (c.action == syntax.Assign || c.action == syntax.Remove)
}

func (c *commit) statement(s *syntax.Write) (err error) {
	w := &write{commit: c, source: s}
	if w.table, err = c.table(s.Table); err != nil {
		return err
	}
	if w.rows, err = c.open(w.table); err != nil {
		return err
	}
	if w.using, err = c.usingClause(s, w.table.ttl); err != nil {
		return err
	}
	if err := w.bindChanges(); err != nil {
		return err
	}
	if s.Verb == syntax.Insert {
		return w.insert()
	}
	if w.conditions, err = c.relations(w.table, s.If, true); err != nil {
		return err
	}
	p, err := w.plan()
	if err != nil {
		return err
	}
	if len(s.Changes) == 0 {
		return w.delete(p)
	}
	return w.update(p)
}

func (w *write) bindChanges() error {
	whole := map[*column]bool{}
	for _, given := range w.source.Changes {
		c, err := w.bindChange(given)
		if err != nil {
			return err
		}
		if wasWhole, seen := whole[c.column]; seen && (wasWhole || c.isWhole()) {
			return c.at.Errorf("column %s is written twice", c.column)
		}
		w.changes = append(w.changes, c)
		whole[c.column] = c.isWhole()
	}
	return nil
}

func (w *write) bindChange(given syntax.Change) (c change, err error) {
	c = change{at: given.Target.At, action: given.Action}
	if c.column, err = w.table.column(c.at, given.Target.Whole().Text); err != nil {
		return c, err
	}
	switch typ := c.column.Type; {
	case c.column.isKey() && w.source.Verb != syntax.Insert:
		return c, c.at.Errorf("column %s is in the primary key, which cannot be changed", c.column)
	case c.column.isKey():
		c.value, err = w.nonNullValue(given.Value, typ, "key column "+c.column.String())
	case given.Target.Kind == syntax.Column && c.isWhole():
		c.value, err = w.value(given.Value, typ)
	default:
		err = w.bindEdit(&c, given)
	}
	return c, err
}

// onlyStatics reports whether the statement is about a partition, and none of its rows.
func (w *write) onlyStatics() bool {
	changesStatic := slices.ContainsFunc(w.changes, func(c change) bool { return c.column.Role == engine.Static })
	changesRow := slices.ContainsFunc(w.changes, func(c change) bool { return !c.column.isPerPartition() })
	testsRow := slices.ContainsFunc(w.conditions, func(r *relation) bool { return !r.columns[0].isPerPartition() })
	return changesStatic && !changesRow && !testsRow
}

func (w *write) insert() error {
	columns := w.table.key
	if w.onlyStatics() {
		columns = w.table.partition
	}
	key := make(tuple, len(columns))
	for _, c := range w.changes {
		if c.column.isKey() {
			key[c.column.index] = c.value
		}
	}
	missing := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !key[c.index].IsNull() })
	if len(missing) > 0 {
		return w.source.Table.At.Errorf("the INSERT has no value for the key's (%s)", errorColumnList(missing))
	}
	w.changes = slices.DeleteFunc(w.changes, func(c change) bool { return c.column.isKey() })
	if err := w.addCheck(key); err != nil {
		return err
	}
	if len(key) == len(w.table.key) {
		if err := w.put(key); err != nil {
			return err
		}
	}
	return w.set([]tuple{key})
}

// put writes the row's marker, and takes from w.changes the cells that can go with it.
func (w *write) put(key tuple) error {
	columns := slices.Clone(w.table.key)
	row := engine.Row(slices.Clone(key))
	w.changes = slices.DeleteFunc(w.changes, func(c change) bool {
		plain := c.column.Role == engine.Regular && !c.combines()
		if plain {
			columns = append(columns, c.column)
			row = append(row, c.value)
		}
		return plain
	})
	rows, err := w.table.open(w.db, columns)
	w.add(func(ctx context.Context) error { return rows.Put(ctx, row, w.using.options...) })
	return err
}

// plan plans a WHERE clause that may not filter.
func (w *write) plan() (*plan, error) {
	where, err := w.relations(w.table, w.source.Where, false)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(where, func(r *relation) bool { return r.token }); i >= 0 {
		return nil, where[i].at.Errorf("only a SELECT can restrict token()")
	}
	p, err := newPlan(w.table, where)
	if err != nil {
		return nil, err
	}
	if len(p.filters) > 0 {
		at, why := p.whyFiltered(w.table)
		return nil, at.Errorf("%s, and only a SELECT can filter", why)
	}
	w.keys += len(p.keys) * len(p.slices)
	if w.keys > maxKeys {
		return nil, errTooManyKeys
	}
	return p, nil
}

// wholeKeys returns the keys of the rows that p names, or of its partitions if the
// statement is only about statics.
func (w *write) wholeKeys(p *plan) (keys []tuple, _ error) {
	at := w.source.Where[0].Left.At
	statics := w.onlyStatics()
	switch {
	case statics && p.sliced:
		return nil, at.Errorf("the %s changes only static columns, and so cannot restrict clustering columns", w.source.Verb)
	case statics && p.scope != scopePartitions:
		return nil, at.Errorf("this %s needs all of the partition key (%s) to be given by = or IN", w.source.Verb, errorColumnList(w.table.partition))
	case !statics && (p.scope != scopePartitions || p.depth < len(w.table.clustering)):
		return nil, at.Errorf("this %s needs all of the primary key (%s) to be given by = or IN", w.source.Verb, errorColumnList(w.table.key))
	}
	keys = make([]tuple, 0, len(p.keys)*len(p.slices))
	for _, partition := range p.keys {
		for _, s := range p.slices {
			keys = append(keys, slices.Concat(partition, s.prefix))
		}
	}
	if !isConditional(w.source) {
		return keys, nil
	}
	if len(keys) != 1 {
		return nil, at.Errorf("a conditional %s must name one row, and IN names %d", w.source.Verb, len(keys))
	}
	return keys, w.addCheck(keys[0])
}

func (w *write) update(p *plan) error {
	keys, err := w.wholeKeys(p)
	if err != nil {
		return err
	}
	return w.set(keys)
}

// set makes w.changes at each of the keys.
func (w *write) set(keys []tuple) error {
	values := map[engine.Role]engine.Columns{engine.Regular: {}, engine.Static: {}}
	for _, c := range w.changes {
		if !c.combines() {
			values[c.column.Role][c.column.Name] = c.value
			continue
		}
		owners := w.keysOf(c.column.Role, keys)
		if len(w.edits)+len(owners) > maxEdits {
			return c.at.Errorf("a statement makes at most %d changes to counters and collections", maxEdits)
		}
		for _, key := range owners {
			w.edits = append(w.edits, &edit{change: c, write: w, key: key})
		}
	}
	for _, role := range []engine.Role{engine.Regular, engine.Static} {
		if columns := values[role]; len(columns) > 0 {
			w.add(w.setter(role, w.keysOf(role, keys), columns))
		}
	}
	return nil
}

// keysOf returns the keys that hold the cells of a role: for statics, each partition's once.
func (w *write) keysOf(role engine.Role, keys []tuple) (owners []tuple) {
	if role == engine.Regular {
		return keys
	}
	for _, key := range keys {
		owners = append(owners, key[:len(w.table.partition)])
	}
	return slices.CompactFunc(owners, func(a, b tuple) bool { return compareTuples(a, b) == 0 })
}

func (w *write) setter(role engine.Role, keys []tuple, columns engine.Columns) step {
	return func(ctx context.Context) error {
		for _, key := range keys {
			if err := w.setAt(ctx, role, key, columns); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *write) setAt(ctx context.Context, role engine.Role, key tuple, columns engine.Columns) error {
	if role == engine.Static {
		return w.rows.Partition(key.arguments()...).SetStatics(ctx, columns, w.using.options...)
	}
	return w.rows.Row(key.arguments()...).Set(ctx, columns, w.using.options...)
}

// delete deletes routes, partitions, ranges or rows, each with one tombstone.
func (w *write) delete(p *plan) error {
	if isConditional(w.source) {
		if _, err := w.wholeKeys(p); err != nil {
			return err
		}
	}
	w.add(func(ctx context.Context) error {
		for _, key := range p.keys {
			for _, s := range p.slices {
				if err := w.deleteAt(ctx, p, key, s); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return nil
}

func (w *write) deleteAt(ctx context.Context, p *plan, key tuple, s slice) error {
	rows := w.rows
	options := w.using.options
	switch {
	case p.scope == scopeRoutes:
		return rows.Route(key.arguments()...).DeleteAll(ctx, options...)
	case !p.sliced:
		return rows.Partition(key.arguments()...).DeleteAll(ctx, options...)
	case len(s.prefix) == len(w.table.clustering):
		return rows.Row(slices.Concat(key, s.prefix).arguments()...).Delete(ctx, options...)
	default:
		return s.of(rows.Partition(key.arguments()...)).DeleteRange(ctx, options...)
	}
}
