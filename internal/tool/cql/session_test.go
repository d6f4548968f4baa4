package cql_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

type reading struct {
	Note   *string   `ringstone:"A Note"`
	At     time.Time `ringstone:"at,clustering,desc"`
	Device uint64    `ringstone:"from,partition"`
	Tags   []string
}

func TestStructsAndStatementsShareTables(t *testing.T) {
	r := newRig(t)
	at := time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC)
	readings := must(engine.OpenTable[reading](r.db, "My Readings", nil))(t)
	if err := readings.Put(t.Context(), reading{Device: math.MaxUint64, At: at, Tags: []string{"a"}}); err != nil {
		t.Fatal(err)
	}
	r.run(`UPDATE "My Readings" SET "A Note" = 'hi', tags += ['b'] WHERE "from" = 18446744073709551615 AND at = '2020-01-02 03:04:05.000000006'`)
	want := reading{Note: new("hi"), Device: math.MaxUint64, At: at, Tags: []string{"a", "b"}}
	if got := must(readings.Get(t.Context(), want.Device, at))(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	r.run(`CREATE TABLE ks.made (at instant, "from" uint64, tags list<text>, "A Note" text, PRIMARY KEY ("from", at)) WITH CLUSTERING ORDER BY (at DESC)`)
	if err := must(engine.OpenTable[reading](r.db, "ks.made", nil))(t).Put(t.Context(), want); err != nil {
		t.Fatal(err)
	}
	got := r.run("SELECT * FROM ks.made").lines()
	if want := []string{"18446744073709551615 | 2020-01-02T03:04:05.000000006Z | hi | ['a', 'b']"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDescribeRunsAgain(t *testing.T) {
	names := []string{
		"plain", "Upper", "select", "true", "_x", "1st", "a b", `q"q`, "it's;", "a.b", "a.b.c", ".a", "a.", "[a]", "a]", "é", "\x1b[2J\\\n", "--", "\u202e",
		"abcdefab-abcd-abcd-abcd-abcdefabcdef", "u", "key", "static", "tables",
	}
	from := newRig(t)
	to := newRig(t)
	for i, name := range names {
		other := func(n int) string { return names[(i+n)%len(names)] }
		err := from.db.CreateTable(t.Context(), engine.Schema{
			Name: name, Options: engine.TableOptions{TTL: time.Duration(i) * 1500 * time.Millisecond, Grace: new(time.Duration(i) * time.Microsecond)},
			Columns: []engine.Column{
				{Name: other(0), Type: "map<text, frozen<set<uint64>>>"},
				{Name: other(1), Type: keycodec.Instant, Role: engine.ClusteringKey, Descending: i%2 == 0},
				{Name: other(2), Type: keycodec.Uint64, Role: engine.PartitionKey, Routing: i&1 != 0},
				{Name: other(3), Type: keycodec.Counter, Role: engine.Static},
				{Name: other(4), Type: keycodec.Text, Role: engine.PartitionKey, Routing: i&2 != 0},
				{Name: other(5), Type: keycodec.Blob, Role: engine.PartitionKey, Routing: i&4 != 0},
				{Name: other(6), Type: keycodec.Date, Role: engine.ClusteringKey, Descending: i%3 == 0},
			},
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, row := range from.run("DESCRIBE SCHEMA").rows {
		statement := row[1].String()
		if strings.ContainsFunc(statement, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%q has a control character", statement)
		}
		to.run("%s", must(syntax.NewSplitter(strings.NewReader(statement)).Next())(t).Text)
		to.run("SELECT * FROM %s", row[0])
	}
	if got, want := must(to.db.Schemas())(t), must(from.db.Schemas())(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestTableName(t *testing.T) {
	r := newRig(t)
	r.run(`CREATE TABLE "Exact" (k int PRIMARY KEY)`)
	for typed, want := range map[string]string{
		"Exact": "Exact", "Other": "other", `"Other"`: "Other", "Shop.Orders": "shop.orders", `shop."A b"`: "shop.A b",
		"my table": "my table", "a--b": "a--b", "order": "order",
	} {
		if got := cql.TableName(r.db, typed); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

// watcher is an Output that acts at each row.
type watcher struct {
	transcript
	act func()
}

func (w *watcher) Row(row engine.Row) error {
	w.act()
	return w.transcript.Row(row)
}

func numbers(n int) string {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return spell(values)
}

func TestSelectReadsOneSnapshot(t *testing.T) {
	r := newRig(t)
	r.run("CREATE TABLE t (k int PRIMARY KEY, v int)")
	r.run("UPDATE t SET v = 0 WHERE k IN (1, 2)")
	out := &watcher{act: func() { r.run("DELETE FROM t WHERE k IN (1, 2)") }}
	if err := r.session.Run(t.Context(), syntax.Source{Text: "SELECT k FROM t WHERE k IN (1, 2)"}, out); err != nil || len(out.rows) != 2 {
		t.Errorf("got %q and %v, want both rows", out.lines(), err)
	}
}

func TestCancelledSelectStopsAndReleasesItsSnapshot(t *testing.T) {
	r := newRig(t)
	r.run("CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c))")
	r.run("UPDATE t SET v = 0 WHERE k IN (1, 2) AND c IN (%s)", numbers(3000))
	for _, query := range []string{"SELECT * FROM t", "SELECT * FROM t WHERE k IN (1, 2) ORDER BY c"} {
		ctx, cancel := context.WithCancel(t.Context())
		out := &watcher{act: cancel}
		err := r.session.Run(ctx, syntax.Source{Text: query}, out)
		if open := r.db.Stats().Snapshots; !errors.Is(err, context.Canceled) || len(out.rows) > 1000 || open != 0 {
			t.Errorf("%s: got %v after %d rows, with %d snapshots open", query, err, len(out.rows), open)
		}
	}
}

func TestTooManyKeys(t *testing.T) {
	r := newRig(t)
	many := numbers(5000)
	r.run("CREATE TABLE t (k int, c int, m map<int, int>, PRIMARY KEY (k, c))")
	for statement, want := range map[string]string{
		fmt.Sprintf("DELETE FROM t WHERE k IN (%s) AND c IN (%[1]s)", many): "over 1048576 combinations",
		fmt.Sprintf("SELECT * FROM t WHERE k IN (%s) ORDER BY c", many):     "at most 4096 partitions",

		fmt.Sprintf("UPDATE t SET m[0] = 0%s WHERE k IN (%s) AND c = 1", strings.Repeat(", m[1] = 1", 420), many): "at most 2097152 changes",
	} {
		if _, err := r.try(t.Context(), statement); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30s: got %v, want %q", statement, err, want)
		}
	}
}

func TestManyIncrementsInOneStatement(t *testing.T) {
	r := newRig(t)
	r.run("CREATE TABLE t (k int, c int, a counter, b counter, PRIMARY KEY (k, c))")
	r.run("UPDATE t SET a += 1, b -= 2 WHERE k IN (%s) AND c IN (%[1]s)", numbers(100))
	if got, want := r.run("SELECT count(*), sum(a), sum(b) FROM t").lines()[0], "10000 | 10000 | -20000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDropKeyspaceIsOneCommit(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"ks.a", "ks.b", "ks.c", "other.a"} {
		r.run("CREATE TABLE %s (k int PRIMARY KEY)", name)
	}
	// The context ends as soon as a table is gone.
	ctx := endsWhen{t.Context(), func() bool { return len(must(r.db.Schemas())(t)) < 4 }}
	if _, err := r.try(ctx, "DROP KEYSPACE ks"); err != nil {
		t.Error(err)
	}
	if got := r.run("DESCRIBE TABLES").lines(); !slices.Equal(got, []string{"other.a"}) {
		t.Errorf("there remain %q", got)
	}
}

type endsWhen struct {
	context.Context
	ended func() bool
}

func (c endsWhen) Err() error {
	if c.ended() {
		return context.Canceled
	}
	return nil
}

func TestConditionsAreAtomic(t *testing.T) {
	r := newRig(t)
	r.run("CREATE TABLE t (k int PRIMARY KEY, wins counter, taken boolean)")
	const keys = 100
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			competitor := &rig{session: cql.NewSession(r.db, time.Now)}
			for k := range keys {
				if _, err := competitor.try(t.Context(), fmt.Sprintf("UPDATE t SET wins += 1, taken = true WHERE k = %d IF taken = null", k)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if got := r.run("SELECT sum(wins), max(wins) FROM t").lines()[0]; got != fmt.Sprint(keys, " | 1") {
		t.Errorf("the sum and the most of the wins are %s", got)
	}
}
