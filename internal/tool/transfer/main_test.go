package transfer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

const testMemory = 16 << 20

// newTable returns a database with the table "t", whose columns are each a name, a type
// and perhaps a role: "a text partition", "b int clustering", "c int static".
func newTable(t testing.TB, columns ...string) *engine.DB {
	t.Helper()
	db, err := engine.Open("memory", &engine.Options{InMemory: true, Memory: testMemory})
	must(t, err)
	t.Cleanup(func() { db.Close() }) // unless the test has
	s := engine.Schema{Name: "t"}
	for _, text := range columns {
		name, typ, _ := strings.Cut(text, " ")
		c := engine.Column{Name: name}
		for word, role := range map[string]engine.Role{" partition": engine.PartitionKey, " clustering": engine.ClusteringKey, " static": engine.Static} {
			if bare, ok := strings.CutSuffix(typ, word); ok {
				typ, c.Role = bare, role
			}
		}
		c.Type = keycodec.Type(typ)
		s.Columns = append(s.Columns, c)
	}
	must(t, db.CreateTable(t.Context(), s))
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files gives each text as a file that can be read twice. All are named "f".
func files(texts ...string) Inputs {
	return func(use func(Input) error) error {
		for _, text := range texts {
			if err := use(Input{"f", strings.NewReader(text), strings.NewReader(text)}); err != nil {
				return err
			}
		}
		return nil
	}
}

func load(t testing.TB, db *engine.DB, o Options, texts ...string) (Summary, error) {
	return Import{Options: o, Memory: testMemory}.Run(t.Context(), db, "t", files(texts...))
}

// contents returns the table's rows, sorted, each as its values with | between them.
// Text is quoted.
func contents(t testing.TB, db *engine.DB) (rows []string) {
	t.Helper()
	table, err := db.Table("t")
	must(t, err)
	must(t, table.Scan().StaticRows().Each(t.Context(), func(row engine.Row) error {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = v.String()
			if v.Kind() == keycodec.KindText || v.Kind() == keycodec.KindASCII {
				cells[i] = fmt.Sprintf("%q", v.Bytes())
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
		return nil
	}))
	slices.Sort(rows)
	return rows
}

func wantRows(t testing.TB, db *engine.DB, want ...string) {
	t.Helper()
	if got := contents(t, db); !slices.Equal(got, want) {
		t.Errorf("got the rows\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %.500v\nwant one with %s", err, part)
	}
}
