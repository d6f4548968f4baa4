package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/peterh/liner"

	"github.com/ringstone/ringstone/engine"
)

// typist is a lineEditor that types its lines, and then Ctrl-D. The line ^C is Ctrl-C.
type typist struct {
	lines, history []string
	terminal       strings.Builder
}

func (t *typist) AppendHistory(entry string) { t.history = append(t.history, entry) }

func (t *typist) Prompt(prompt string) (line string, _ error) {
	t.terminal.WriteString(prompt)
	if len(t.lines) == 0 {
		return "", io.EOF
	}
	line, t.lines = t.lines[0], t.lines[1:]
	t.terminal.WriteString(line + "\n")
	if line == "^C" {
		return "", liner.ErrPromptAborted
	}
	return line, nil
}

func TestShell(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	t.Setenv("RINGSTONE_HISTORY", path)
	db, err := engine.Open("db", &engine.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	session := func(lines ...string) *typist {
		user := &typist{lines: lines}
		printer := resultFormats["csv"](&user.terminal)
		if err := readEvalLoop(t.Context(), user, newStatementRunner(db, printer, &user.terminal), &user.terminal); err != nil {
			t.Fatal(err)
		}
		return user
	}

	// Neither Ctrl-C nor Ctrl-D runs what has been typed so far.
	first := session("USE ks; CREATE TABLE t (k int -- the key", "  PRIMARY KEY);", "", "INSERT INTO t (k) VALUES (1); oops;",
		"DELETE FROM t WHERE k = 1", "^C", "SELECT", "exit", "FROM t;", "DELETE FROM t WHERE k = 1")
	want := `cql> USE ks; CREATE TABLE t (k int -- the key
 ...   PRIMARY KEY);
cql:ks> 
cql:ks> INSERT INTO t (k) VALUES (1); oops;
error: line 1, column 31: expected a statement, such as SELECT, INSERT or CREATE, found "oops"
cql:ks> DELETE FROM t WHERE k = 1
    ... ^C
cql:ks> SELECT
    ... exit
    ... FROM t;
error: line 2, column 1: table ks.t has no column exit
cql:ks> DELETE FROM t WHERE k = 1
    ... 
`
	if got := first.terminal.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	second := session("SELECT * FROM ks.t;", "quit;", "DROP TABLE ks.t;")
	if got := second.terminal.String(); got != "cql> SELECT * FROM ks.t;\nk\n1\ncql> quit;\n" {
		t.Errorf("got\n%s", got)
	}
	if want := append(first.history, "SELECT * FROM ks.t;"); !slices.Equal(second.history, want) || want[0] != "USE ks; CREATE TABLE t (k int PRIMARY KEY);" {
		t.Errorf("the history is %q, after %q", second.history, first.history)
	}

	// A long file is cut to its newest entries.
	err = os.WriteFile(path, []byte(strings.Repeat("old;\n", 2*liner.HistoryLimit)+"new;\n"), 0o600)
	session()
	kept, readErr := os.ReadFile(path)
	if err = errors.Join(err, readErr); err != nil || string(kept) != strings.Repeat("old;\n", liner.HistoryLimit-1)+"new;\n" {
		t.Errorf("the file has %d bytes: %v", len(kept), err)
	}
}
