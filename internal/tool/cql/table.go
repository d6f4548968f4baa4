package cql

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// table is a stored table as one statement sees it.
type table struct {
	name string
	ttl  time.Duration
	// columns are in the order of SELECT *, and begin with key.
	columns                             []*column
	key, partition, routing, clustering []*column
	named                               map[string]*column
	// fetched is the columns of the rows that the statement reads. It begins with key.
	fetched []*column
}

type column struct {
	engine.Column
	// index is the column's position in its table's fetched, and so in a row, or -1.
	index int
}

// String returns the name as a statement spells it, cut to a length that suits an error.
func (c *column) String() string { return errorName(c.Name) }

func (c *column) isKey() bool { return c.Role == engine.PartitionKey || c.Role == engine.ClusteringKey }

// isPerPartition reports whether all the rows of a partition share c's value.
func (c *column) isPerPartition() bool {
	return c.Role == engine.PartitionKey || c.Role == engine.Static
}

var roleOrder = map[engine.Role]int{engine.PartitionKey: 0, engine.ClusteringKey: 1, engine.Static: 2, engine.Regular: 3}

func (s *Session) table(name syntax.TableName) (*table, error) {
	schema, err := s.schema(name)
	if err != nil {
		return nil, err
	}
	t := &table{name: schema.Name, ttl: schema.Options.TTL, named: make(map[string]*column, len(schema.Columns))}
	for _, defined := range schema.Columns {
		c := &column{Column: defined, index: -1}
		t.columns = append(t.columns, c)
		t.named[c.Name] = c
		switch c.Role {
		case engine.PartitionKey:
			t.partition = append(t.partition, c)
		case engine.ClusteringKey:
			t.clustering = append(t.clustering, c)
		}
		if c.Routing {
			t.routing = append(t.routing, c)
		}
	}
	slices.SortStableFunc(t.columns, func(a, b *column) int {
		if a.Role == b.Role && !a.isKey() {
			return cmp.Compare(a.Name, b.Name)
		}
		return cmp.Compare(roleOrder[a.Role], roleOrder[b.Role])
	})
	t.key = slices.Concat(t.partition, t.clustering)
	if t.routing == nil {
		t.routing = t.partition
	}
	for _, c := range t.key {
		t.fetch(c)
	}
	return t, nil
}

func (t *table) column(at syntax.Pos, name string) (*column, error) {
	if c, ok := t.named[name]; ok {
		return c, nil
	}
	for _, c := range t.columns {
		if strings.EqualFold(c.Name, name) {
			return nil, at.Errorf("table %s has no column %s, but has %s", errorTableName(t.name), errorName(name), c)
		}
	}
	return nil, at.Errorf("table %s has no column %s", errorTableName(t.name), errorName(name))
}

// fetch adds c to the columns that the statement reads, if it is not there.
func (t *table) fetch(c *column) {
	if c.index < 0 {
		c.index = len(t.fetched)
		t.fetched = append(t.fetched, c)
	}
}

// open returns the table with rows of the given columns.
func (t *table) open(db *engine.DB, columns []*column) (*engine.Table[engine.Row], error) {
	return db.Table(t.name, namesOf(columns)...)
}

func namesOf(columns []*column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// tuple is the values of some columns.
type tuple []keycodec.Value

func compareTuples(a, b tuple) int { return slices.CompareFunc(a, b, keycodec.Compare) }

// pick appends to t the values that row has for columns.
func (t tuple) pick(row engine.Row, columns []*column) tuple {
	for _, c := range columns {
		t = append(t, row[c.index])
	}
	return t
}

// arguments returns t as the engine takes a key.
func (t tuple) arguments() []any {
	key := make([]any, len(t))
	for i, v := range t {
		key[i] = v
	}
	return key
}

// compareStored orders two values of a clustering column as the table does. The null of
// a partition without rows comes first.
func (c *column) compareStored(a, b keycodec.Value) int {
	if c.Descending && !a.IsNull() && !b.IsNull() {
		a, b = b, a
	}
	return keycodec.Compare(a, b)
}

// compareClustering orders two clustering keys, or prefixes of one length, as t does.
func (t *table) compareClustering(a, b tuple) int {
	for i := range a {
		if order := t.clustering[i].compareStored(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}
