package cql_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

var update = flag.Bool("update", false, "rewrite the expected output of the scenarios")

// rig is a session on a database in memory, with a clock that moves only when told to.
type rig struct {
	testing.TB
	db      *engine.DB
	session *cql.Session
	elapsed atomic.Int64
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t}
	clock := func() time.Time {
		return time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(r.elapsed.Load()))
	}
	var err error
	if r.db, err = engine.Open("db", &engine.Options{InMemory: true, Clock: clock, Memory: 16 << 20}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.db.Close() })
	r.session = cql.NewSession(r.db, clock)
	return r
}

// transcript is a cql.Output that keeps everything.
type transcript struct {
	header cql.Header
	rows   []engine.Row
	notes  []string
}

func (t *transcript) Begin(h cql.Header) error { t.header = h; return nil }
func (t *transcript) Row(row engine.Row) error { t.rows = append(t.rows, row.Clone()); return nil }
func (t *transcript) Note(text string)         { t.notes = append(t.notes, text) }

func (t *transcript) lines() (lines []string) {
	for _, row := range t.rows {
		values := make([]string, len(row))
		for i, v := range row {
			values[i] = t.header.Types[i].Format(v)
		}
		lines = append(lines, strings.Join(values, " | "))
	}
	return lines
}

func (r *rig) try(ctx context.Context, statement string) (*transcript, error) {
	t := new(transcript)
	return t, r.session.Run(ctx, syntax.Source{Text: strings.TrimSuffix(statement, ";"), Line: 1, Column: 1}, t)
}

func (r *rig) run(format string, args ...any) *transcript {
	r.Helper()
	statement := fmt.Sprintf(format, args...)
	t, err := r.try(r.Context(), statement)
	if err != nil {
		r.Fatalf("%s: %v", statement, err)
	}
	return t
}

// TestScenarios plays the files in testdata. Each line is a statement, a comment, or "wait"
// and a duration. What a statement gives follows it, indented.
func TestScenarios(t *testing.T) {
	for name, want := range scenarios(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			got := newRig(t).play(want)
			if *update {
				if err := os.WriteFile(name, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			gotLines := strings.Split(got+"(end)", "\n")
			wantLines := strings.Split(want+"(end)", "\n")
			for i := range min(len(gotLines), len(wantLines)) {
				if gotLines[i] != wantLines[i] {
					t.Fatalf("%s:%d:\ngot  %s\nwant %s", name, i+1, gotLines[i], wantLines[i])
				}
			}
		})
	}
}

func scenarios(t testing.TB) map[string]string {
	names, err := filepath.Glob("testdata/*.txt")
	if len(names) == 0 {
		t.Fatal("found no scenarios", err)
	}
	texts := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

func (r *rig) play(scenario string) string {
	var out strings.Builder
	for line := range strings.Lines(scenario) {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		out.WriteString(line)
		line = strings.TrimSpace(line)
		if d, err := time.ParseDuration(strings.TrimPrefix(line, "wait ")); err == nil {
			r.elapsed.Add(int64(d))
		} else if line != "" && !strings.HasPrefix(line, "--") {
			for _, answer := range r.answer(line) {
				fmt.Fprintf(&out, "  %s\n", strings.ReplaceAll(answer, "\n", "\n  "))
			}
		}
	}
	return out.String()
}

func (r *rig) answer(statement string) (lines []string) {
	t, err := r.try(r.Context(), statement)
	for _, note := range t.notes {
		lines = append(lines, "note: "+note)
	}
	if t.header.Columns != nil {
		lines = append(append(lines, "# "+strings.Join(t.header.Columns, " | ")), t.lines()...)
	}
	if err != nil {
		lines = append(lines, "error: "+err.Error())
	}
	return lines
}

// FuzzRun checks that no statement panics, that each error has a place, and that a statement
// which fails changes nothing.
func FuzzRun(f *testing.F) {
	for _, statement := range []string{
		"SELECT k, token(k), writetime(v), ttl(s), m['a'], toDate(now()) FROM t WHERE k IN (1, 2) AND (c, d) > (1, 'a') ORDER BY c DESC LIMIT 3",
		"SELECT DISTINCT k, s FROM t WHERE token(k) >= token(1) AND s != 2 PER PARTITION LIMIT 1 ALLOW FILTERING",
		"SELECT count(*), sum(v), avg(n), min(l), max(d) FROM t WHERE l CONTAINS 1 AND m CONTAINS KEY 'a' ALLOW FILTERING",
		"INSERT INTO t (k, c, d, s, v, l, m) VALUES (1, 2, 'b', 3, 1.5e3, [1], {'a': {1}}) IF NOT EXISTS USING TTL 5",
		"BEGIN BATCH UPDATE t SET l = [0] + l, l[7] = 1, n = n - 1 WHERE k = 1 AND c = 1 AND d = 'a' IF v < 2; DELETE FROM t WHERE k = 1 AND c < 5; APPLY BATCH",
		"DELETE m['a'], s FROM t USING TIMESTAMP 5 WHERE k = 1 AND (c, d) IN ((1, 'a'))",
		"CREATE TABLE u (a int, b text, c uuid, PRIMARY KEY (([a], b), c)) WITH CLUSTERING ORDER BY (c DESC) AND gc_grace_seconds = 1",
		"ALTER TABLE t ADD (x set<inet>, y instant STATIC)", "ALTER TABLE t DROP (v, l)", "DESCRIBE t",
		"CREATE TYPE IF NOT EXISTS ks.q (a tuple<int, duration>, b frozen<struct s<v vector<float, 2>>>,)", "DROP TYPE p",
		"ALTER TYPE p ADD z list<frozen<set<int>>>", "ALTER TYPE p RENAME x TO y AND y TO x", "DESCRIBE TYPE p",
		"UPDATE t SET u.x = 2, u.y = (1h30m, [1, 2]) WHERE k = 1 AND c = 1 AND d = 'a' IF u.x IN (1, null) AND u != {y: (-P1D)}",
		"SELECT u.x, max(u).y, m['a'][1] FROM t WHERE u.x > 0 ALLOW FILTERING",
	} {
		f.Add(statement)
	}
	f.Fuzz(func(t *testing.T, statement string) {
		r := newRig(t)
		r.run("CREATE TYPE p (x int, y tuple<duration, vector<float, 2>>)")
		r.run(`CREATE TABLE t (k int, c int, d text, s int STATIC, v decimal, n counter, l list<int>, u p,
			m map<text, frozen<set<int>>>, PRIMARY KEY (k, c, d)) WITH CLUSTERING ORDER BY (c DESC)`)
		r.run("INSERT INTO t (k, c, d, s, v, n, l, m) VALUES (1, 1, 'a', 1, 1.5, 1, [1, 2], {'a': {1}})")
		state := func() string { return fmt.Sprint(r.answer("DESCRIBE SCHEMA"), r.answer("SELECT * FROM t")) }
		before := state()
		if _, err := r.try(t.Context(), statement); err != nil && (!strings.HasPrefix(err.Error(), "line ") || state() != before) {
			t.Fatalf("after the error %q, %s has become %s", err, before, state())
		}
	})
}
