package compat_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// contents is the lines that describe each table, by its name.
type contents map[string][]string

// expected reads files of contents. A table in a later one replaces that in an earlier.
func expected(t *testing.T, files ...string) contents {
	t.Helper()
	c, table := contents{}, ""
	for _, file := range files {
		for _, line := range lines(string(fixture(t, file))) {
			if words := strings.Fields(line); words[0] == "table" {
				table = words[1]
				c[table] = nil
			}
			c[table] = append(c[table], line)
		}
	}
	return c
}

// check compares db with c, by every way of reading it.
func (c contents) check(t *testing.T, db *engine.DB) {
	t.Helper()
	schemas, err := db.Schemas()
	must(t, err)
	var names []string
	for _, s := range schemas {
		names = append(names, s.Name)
		r := reader{t, tableOf(t, db, s.Name), s.Columns}
		statics := r.scan(r.Scan().Partitions(), r.staticLine)
		rows := r.scan(r.Scan(), r.rowLine)
		sameLines(t, s.Name, slices.Concat(definition(s), statics, rows), c[s.Name])

		backward := r.scan(r.Scan().Reverse(), r.rowLine)
		slices.Reverse(backward)
		sameLines(t, s.Name+" in reverse", backward, rows)
		r.checkLookups()
	}
	sameLines(t, "tables", names, slices.Sorted(maps.Keys(c)))
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	got = slices.Concat(got, []string{"the end"})
	want = slices.Concat(want, []string{"the end"})
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s, line %d:\n got %s\nwant %s", what, i+1, got[i], want[i])
		}
	}
}

func definition(s engine.Schema) []string {
	all := []string{fmt.Sprintf("table %s ttl=%v", s.Name, s.Options.TTL)}
	if s.Options.Grace != nil {
		all[0] += fmt.Sprintf(" grace=%v", *s.Options.Grace)
	}
	roles := map[engine.Role]string{engine.PartitionKey: " partition", engine.ClusteringKey: " clustering", engine.Static: " static"}
	for _, c := range s.Columns {
		line := fmt.Sprintf("column %s %s%s", c.Name, c.Type, roles[c.Role])
		if c.Routing {
			line += " routing"
		}
		if c.Descending {
			line += " desc"
		}
		all = append(all, line)
	}
	return all
}

// reader reads one table as text.
type reader struct {
	t *testing.T
	*engine.Table[engine.Row]
	columns []engine.Column
}

func inKey(c engine.Column) bool       { return inPartition(c) || c.Role == engine.ClusteringKey }
func inPartition(c engine.Column) bool { return c.Role == engine.PartitionKey }
func inRoute(c engine.Column) bool     { return c.Routing }

func (r reader) pick(row engine.Row, wanted func(engine.Column) bool) (values []any) {
	for i, c := range r.columns {
		if wanted(c) {
			values = append(values, row[i])
		}
	}
	return values
}

// scan returns the line of each result that has one.
func (r reader) scan(q engine.Query[engine.Row], line func(*engine.Cursor) string) (all []string) {
	c := q.Cursor(ctx)
	defer c.Close()
	for c.Next() {
		if text := line(c); text != "" {
			all = append(all, text)
		}
	}
	must(r.t, c.Err())
	return all
}

func (r reader) staticLine(c *engine.Cursor) string {
	if cells := r.cells(c, engine.Static, ""); cells != "" {
		return "static" + r.key(c.Row(), inPartition) + cells
	}
	return ""
}

func (r reader) rowLine(c *engine.Cursor) string {
	info, err := r.Row(r.pick(c.Row(), inKey)...).Info(ctx)
	must(r.t, err)
	return "row" + r.key(c.Row(), inKey) + " " + when(info) + r.cells(c, engine.Regular, when(info))
}

func (r reader) key(row engine.Row, wanted func(engine.Column) bool) (text string) {
	for i, c := range r.columns {
		if wanted(c) {
			text += " " + spell(row[i])
		}
	}
	return text
}

// cells spells the values of one role, each with its times unless those are the row's.
func (r reader) cells(c *engine.Cursor, role engine.Role, ofRow string) (text string) {
	for i, column := range r.columns {
		if info, ok := c.Info(i); ok && column.Role == role {
			text += " " + column.Name + "=" + spell(c.Row()[i])
			if when(info) != ofRow {
				text += when(info)
			}
		}
	}
	return text
}

// checkLookups finds each row, partition and route of a scan by its key, which takes the
// filters and indexes that a scan does without.
func (r reader) checkLookups() {
	rows := r.all(r.Scan())
	var got, ofPartitions, ofRoutes []engine.Row
	routed := slices.ContainsFunc(r.columns, inRoute)
	for i, row := range rows {
		one, err := r.Get(ctx, r.pick(row, inKey)...)
		must(r.t, err)
		got = append(got, one)
		if i == len(ofPartitions) {
			ofPartitions = append(ofPartitions, r.all(r.Partition(r.pick(row, inPartition)...).Query)...)
		}
		if routed && i == len(ofRoutes) {
			ofRoutes = append(ofRoutes, r.all(r.Route(r.pick(row, inRoute)...).Query)...)
		}
	}
	want := spellRows(rows)
	sameLines(r.t, "rows by key", spellRows(got), want)
	sameLines(r.t, "rows by partition", spellRows(ofPartitions), want)
	if routed {
		sameLines(r.t, "rows by route", spellRows(ofRoutes), want)
	}
}

func (r reader) all(q engine.Query[engine.Row]) []engine.Row {
	rows, err := q.All(ctx)
	must(r.t, err)
	return rows
}

func spellRows(rows []engine.Row) []string {
	all := make([]string, len(rows))
	for i, row := range rows {
		for _, v := range row {
			all[i] += " " + spell(v)
		}
	}
	return all
}

func spell(v keycodec.Value) string {
	text := v.String()
	if len(text) > 120 {
		return fmt.Sprintf("#%d:%.6x", len(v.Bytes()), sha256.Sum256(v.Bytes()))
	}
	switch v.Kind() {
	case keycodec.KindASCII, keycodec.KindText, keycodec.KindList, keycodec.KindSet, keycodec.KindMap:
		return strconv.Quote(text)
	default:
		return text
	}
}

func when(i engine.Info) string {
	if i.Expires.IsZero() {
		return fmt.Sprint("@", i.Written.Sub(origin))
	}
	return fmt.Sprint("@", i.Written.Sub(origin), "..", i.Expires.Sub(origin))
}
