package cql

import (
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// check is the IF clause of one statement.
type check struct {
	*write
	// key is a row's, or a partition's if the clause is only about static columns.
	key tuple
}

func isConditional(w *syntax.Write) bool { return w.If != nil || w.IfExists || w.IfNotExists }

func (w *write) testsExistence() bool { return w.source.IfExists || w.source.IfNotExists }

// addCheck records the statement's IF clause, if it has one.
func (w *write) addCheck(key tuple) error {
	if !isConditional(w.source) {
		return nil
	}
	if w.checks != nil && w.checks[0].table != w.table {
		return w.source.Table.At.Errorf("the conditions of a batch must all be on one table")
	}
	aboutRow := w.testsExistence()
	for _, r := range w.conditions {
		if r.columns[0].isKey() {
			return r.at.Errorf("column %s is in the primary key, and belongs in WHERE rather than IF", r.columns[0])
		}
		aboutRow = aboutRow || r.columns[0].Role == engine.Regular
	}
	if !aboutRow {
		key = key[:len(w.table.partition)]
	}
	w.checks = append(w.checks, check{write: w, key: key})
	return nil
}

// conditionResult says whether the conditions of a commit hold and, if not, the rows that they were tested on.
type conditionResult struct {
	applied bool
	columns []*column
	rows    []engine.Row
}

// checkConditions reads the rows that the IF clauses name, and tests them.
func (c *commit) checkConditions(ctx context.Context, isBatch bool) (conditionResult, error) {
	v := conditionResult{applied: true}
	if c.checks == nil {
		return v, nil
	}
	t := c.checks[0].table
	v.columns = c.reportedColumns(isBatch)
	for _, column := range v.columns {
		t.fetch(column)
	}
	rows, err := t.open(c.db, t.fetched)
	if err != nil {
		return v, err
	}
	var partitionRow engine.Row // reported if none of the rows exists
	for _, check := range c.checks {
		row, exists, err := check.read(ctx, rows)
		if err != nil {
			return v, check.source.At.Wrap(err)
		}
		v.applied = v.applied && check.holds(row, exists)
		if exists && len(check.key) == len(t.key) {
			v.rows = append(v.rows, row)
		} else if partitionRow == nil {
			partitionRow = row
		}
	}
	if v.applied {
		return conditionResult{applied: true}, nil
	}
	partitionLen := len(t.partition)
	keyLen := len(t.key)
	byKey := func(a, b engine.Row) int {
		if order := compareTuples(tuple(a[:partitionLen]), tuple(b[:partitionLen])); order != 0 {
			return order
		}
		return t.compareClustering(tuple(a[partitionLen:keyLen]), tuple(b[partitionLen:keyLen]))
	}
	slices.SortFunc(v.rows, byKey)
	v.rows = slices.CompactFunc(v.rows, func(a, b engine.Row) bool { return byKey(a, b) == 0 })
	if v.rows == nil && partitionRow != nil {
		v.rows = []engine.Row{partitionRow}
	}
	return v, nil
}

// reportedColumns returns the columns that a failed condition shows, as in Cassandra: all if existence is tested, and otherwise those of the
// conditions, which in a batch follow the key.
func (c *commit) reportedColumns(isBatch bool) (columns []*column) {
	t := c.checks[0].table
	if isBatch {
		columns = slices.Clone(t.key)
	}
	for _, check := range c.checks {
		if check.testsExistence() {
			return t.columns
		}
		for _, r := range check.conditions {
			if !slices.Contains(columns, r.columns[0]) {
				columns = append(columns, r.columns[0])
			}
		}
	}
	return columns
}

// read returns the row at c.key, and whether it exists. For a missing row it returns the
// partition's static values alone, or nil if there are none. If c.key names a partition,
// read returns its first row, and it counts as existing if it has a static value.
func (c check) read(ctx context.Context, rows *engine.Table[engine.Row]) (_ engine.Row, exists bool, _ error) {
	partition := rows.Partition(c.key[:len(c.table.partition)].arguments()...)
	aboutRow := len(c.key) == len(c.table.key)
	if aboutRow {
		if row, err := rows.Get(ctx, c.key.arguments()...); !errors.Is(err, engine.ErrNotFound) {
			return row, true, err
		}
	}
	statics, err := partition.Statics(ctx)
	if err != nil && !errors.Is(err, engine.ErrNotFound) {
		return statics, false, err
	}
	if aboutRow {
		return statics, false, nil
	}
	exists = err == nil
	first, err := partition.StaticRows().Limit(1).All(ctx)
	if len(first) == 0 {
		return nil, false, err
	}
	return first[0], exists, nil
}

func (c check) holds(row engine.Row, exists bool) bool {
	if c.testsExistence() {
		return exists == c.source.IfExists
	}
	if row == nil {
		row = make(engine.Row, len(c.table.fetched))
	}
	return allHold(c.conditions, row)
}

// report writes Cassandra's result for a conditional write: [applied], and then the rows that were tested.
func (v conditionResult) report(out Output) error {
	var header Header
	header.add("[applied]", keycodec.Boolean)
	applied := keycodec.FromWord(keycodec.KindBoolean, 0)
	if v.applied {
		applied = keycodec.FromWord(keycodec.KindBoolean, 1)
	}
	if v.rows == nil {
		v.columns = nil
		v.rows = []engine.Row{nil}
	}
	for _, c := range v.columns {
		header.add(c.Name, c.Type)
	}
	if err := out.Begin(header); err != nil {
		return err
	}
	for _, row := range v.rows {
		if err := out.Row(engine.Row(tuple{applied}.pick(row, v.columns))); err != nil {
			return err
		}
	}
	return nil
}
