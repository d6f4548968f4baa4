package cql

import (
	"errors"
	"math"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

const unlimited = math.MaxInt64

// selection is a SELECT that has been compiled and planned.
type selection struct {
	compiler
	*plan
	header  Header
	outputs []expression

	// At most perGroup rows are wanted of those that have the same values of group.
	group           []*column
	limit, perGroup int64
	distinct        bool
	// staticRows is set if a partition that has static values and no row is a result.
	staticRows bool
	order      []*column
	reverse    bool
}

func (r *execution) selectRows(s *syntax.Select) error {
	q, err := r.prepare(s)
	if err != nil {
		return err
	}
	rows, err := q.table.open(r.db, q.table.fetched)
	if err != nil {
		return err
	}
	snapshot, err := r.db.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	if err := r.out.Begin(q.header); err != nil {
		return err
	}
	row := make(engine.Row, len(q.outputs))
	left := q.limit
	emit := func(cursor *engine.Cursor) (err error) {
		for i, output := range q.outputs {
			if row[i], err = output.evaluate(cursor); err != nil {
				return err
			}
		}
		err = r.out.Row(row)
		left--
		if err == nil && left == 0 {
			return errLimitReached
		}
		return err
	}
	if q.aggregating {
		err = q.each(r.ctx, rows.In(snapshot), q.accumulate)
		if err == nil {
			err = emit(nil)
		}
	} else {
		err = q.each(r.ctx, rows.In(snapshot), emit)
	}
	if errors.Is(err, errLimitReached) {
		return nil
	}
	return err
}

var errLimitReached = errors.New("the limit is reached")

func (q *selection) accumulate(cursor *engine.Cursor) error {
	for _, a := range q.aggregates {
		if err := a.addRow(cursor); err != nil {
			return err
		}
	}
	return nil
}

func (r *execution) prepare(s *syntax.Select) (*selection, error) {
	t, err := r.table(s.Table)
	if err != nil {
		return nil, err
	}
	q := &selection{compiler: compiler{Session: r.Session, table: t}, group: t.partition, distinct: s.Distinct}
	if err := q.compileOutputs(s.Selectors); err != nil {
		return nil, err
	}
	where, err := r.relations(t, s.Where, false)
	if err != nil {
		return nil, err
	}
	if q.plan, err = newPlan(t, where); err != nil {
		return nil, err
	}
	if len(q.filters) > 0 && !s.AllowFiltering {
		at, why := q.whyFiltered(t)
		return nil, at.Errorf("%s, so the query needs ALLOW FILTERING", why)
	}
	q.staticRows = !slices.ContainsFunc(where, func(r *relation) bool { return !r.columns[0].isPerPartition() })
	if q.limit, err = r.limit(s.Limit); err != nil {
		return nil, err
	}
	if q.perGroup, err = r.limit(s.PerPartition); err != nil {
		return nil, err
	}
	if err := q.setDistinct(s); err != nil {
		return nil, err
	}
	return q, q.setOrder(s.OrderBy, where)
}

func (q *selection) compileOutputs(selectors []syntax.Selector) error {
	if selectors == nil {
		for _, c := range q.table.columns {
			q.outputs = append(q.outputs, q.columnValue(c))
			q.header.add(c.Name, c.Type)
		}
	}
	q.aggregating = slices.ContainsFunc(selectors, func(s syntax.Selector) bool { return hasAggregate(s.Term) })
	for _, s := range selectors {
		e, err := q.compile(s.Term)
		if err != nil {
			return err
		}
		if s.Alias == "" {
			s.Alias = label(s.Term)
		}
		q.outputs = append(q.outputs, e)
		q.header.add(s.Alias, e.typ)
	}
	return nil
}

func (s *Session) limit(t *syntax.Term) (int64, error) {
	if t == nil {
		return unlimited, nil
	}
	v, err := s.nonNullValue(*t, keycodec.Bigint, "a limit")
	if err == nil && v.Int64() <= 0 {
		err = t.At.Errorf("a limit must be positive")
	}
	return v.Int64(), err
}

func (q *selection) setDistinct(s *syntax.Select) error {
	if !s.Distinct {
		return nil
	}
	if i := slices.IndexFunc(q.used, func(c *column) bool { return !c.isPerPartition() }); i >= 0 {
		return s.Table.At.Errorf("SELECT DISTINCT takes only partition and static columns, and %s is neither", q.used[i])
	}
	if !q.staticRows {
		return s.Where[0].Left.At.Errorf("SELECT DISTINCT can restrict only partition and static columns")
	}
	selects := func(columns []*column) bool {
		return !slices.ContainsFunc(columns, func(c *column) bool { return !slices.Contains(q.used, c) })
	}
	onlyRouting := !slices.ContainsFunc(q.used, func(c *column) bool { return !c.Routing })
	q.perGroup = 1
	switch {
	case q.scope == scopePartitions || q.aggregating || selects(q.table.partition):
	case onlyRouting && selects(q.table.routing):
		q.group = q.table.routing
	case q.scope == scopeRing:
		return s.Table.At.Errorf("SELECT DISTINCT must select all of the partition key: (%s)", errorColumnList(q.table.partition))
	}
	return nil
}

// setOrder accepts the table's order or its reverse. A column that has one value may be
// left out.
func (q *selection) setOrder(orderBy []syntax.Ordering, where []*relation) error {
	isFixed := func(c *column) bool {
		return slices.ContainsFunc(where, func(r *relation) bool {
			return r.isChoice() && r.path == nil && r.choices.Len() <= 1 && slices.Contains(r.columns, c)
		})
	}
	rest := q.table.clustering
	for i, o := range orderBy {
		at := o.Column.At
		c, err := q.table.column(at, o.Column.Text)
		if err != nil {
			return err
		}
		for len(rest) > 0 && rest[0] != c && isFixed(rest[0]) {
			rest = rest[1:]
		}
		switch reverse := o.Descending != c.Descending; {
		case q.scope != scopePartitions:
			return at.Errorf("ORDER BY needs all of the partition key (%s) to be given by = or IN", errorColumnList(q.table.partition))
		case len(q.keys) > maxMergedPartitions:
			return at.Errorf("ORDER BY merges at most %d partitions", maxMergedPartitions)
		case len(rest) == 0 || rest[0] != c:
			return at.Errorf("ORDER BY takes the clustering columns in their order, which is (%s)", errorColumnList(q.table.clustering))
		case i > 0 && reverse != q.reverse:
			return at.Errorf("ORDER BY gives the table's clustering order or all of it reversed, and nothing else")
		default:
			q.order = append(q.order, c)
			q.reverse = reverse
			rest = rest[1:]
		}
	}
	return nil
}
