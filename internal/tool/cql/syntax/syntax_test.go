package syntax

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// split returns each statement after its place, or its error.
func split(r io.Reader) (all []string) {
	for s := NewSplitter(r); ; {
		source, err := s.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		if err == nil {
			all = append(all, fmt.Sprintf("%d:%d %s", source.Line, source.Column, source.Text))
			continue
		}
		all = append(all, err.Error())
		if _, tooLong := errors.AsType[*Error](err); !tooLong {
			return all
		}
	}
}

var splits = map[string][]string{
	"":                                nil,
	" ;; -- a;\n// b;\n/* c; */ ":     nil,
	"a;b ;\n  c":                      {"1:1 a", "1:3 b ", "2:3 c"},
	"\uFEFFa;'é';b":                   {"1:1 a", "1:3 'é'", "1:7 b"},
	`a ';''' ";""" $$;$ $$;b`:         {`1:1 a ';''' ";""" $$;$ $$`, "1:23 b"},
	"a /*/;**/ -- ';\n- / $;b":        {"1:1 a /*/;**/ -- ';\n- / $", "2:7 b"},
	"a; /* b;":                        {"1:1 a", "line 1, column 9: a comment has no closing */"},
	"a 'b; c":                         {"1:1 a 'b; c"},
	"a-":                              {"1:1 a-"},
	"BEGIN; begin transaction; b":     {"1:1 BEGIN", "1:8 begin transaction", "1:27 b"},
	"Begin Batch a; Apply/**/Batch;b": {"1:1 Begin Batch a; Apply/**/Batch", "1:31 b"},
	"begin batch 'apply batch'; apply batches; apply batch; b":   {"1:1 begin batch 'apply batch'; apply batches; apply batch", "1:56 b"},
	"begn batch a; b; apply batch; begin bach a; b; apply batch": {"1:1 begn batch a; b; apply batch", "1:31 begin bach a; b; apply batch"},

	// A column called batch begins none, and a missing semicolon lets no part of one run alone.
	"select batch from t; b":                         {"1:1 select batch from t", "1:22 b"},
	"a b (n counter, batch int); b":                  {"1:1 a b (n counter, batch int)", "1:29 b"},
	"a b c begin batch a; b; apply batch; c":         {"1:1 a b c begin batch a; b; apply batch", "1:38 c"},
	"a b c begin counter batch a; b; apply batch; c": {"1:1 a b c begin counter batch a; b; apply batch", "1:46 c"},
	"begin batch a; apply batch b; c":                {"1:1 begin batch a; apply batch b", "1:31 c"},
	"begin batch (apply, batch); b; apply batch":     {"1:1 begin batch (apply, batch); b; apply batch"},
}

func TestSplit(t *testing.T) {
	for input, want := range splits {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			if got := split(r); !slices.Equal(got, want) {
				t.Errorf("%q: got %q, want %q", input, got, want)
			}
		}
	}
}

// A statement cut short may be valid, and delete more than the whole one would.
func TestSplitDiscardsWhatAFailedReadCutShort(t *testing.T) {
	broken := errors.New("broken")
	got := split(io.MultiReader(strings.NewReader("a; DELETE FROM t WHERE k = 1"), iotest.ErrReader(broken)))
	if want := []string{"1:1 a", "broken"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ';'
	}
	e.read += len(p)
	return len(p), nil
}

func TestLongStatementIsRefusedAndSkipped(t *testing.T) {
	filler := new(endless)
	s := NewSplitter(io.MultiReader(strings.NewReader("\n a '"), io.LimitReader(filler, maxBytes+1<<20), strings.NewReader("' b;\nc;")))
	if _, err := s.Next(); fmt.Sprint(err) != "line 2, column 2: a statement is at most 64 MiB" || filler.read > maxBytes+128<<10 {
		t.Errorf("got %v after %d bytes", err, filler.read)
	}
	if source, err := s.Next(); source != (Source{"c", 3, 1}) {
		t.Errorf("the next is %.20v, %v", source, err)
	}
}

func TestParseErrors(t *testing.T) {
	nest := func(n int) string {
		return "UPDATE t SET a = " + strings.Repeat("[", n) + strings.Repeat("]", n) + " WHERE k = 1"
	}
	for text, want := range map[string]string{
		nest(32):      "<nil>",
		nest(33):      "line 5, column 52: brackets nest at most 32 deep",
		nest(1 << 20): "line 5, column 52: brackets nest at most 32 deep",
		"CREATE TABLE t (a " + strings.Repeat("list<", 1<<16): "line 5, column 186: types nest at most 32 deep",
		"SELECT 'é' FORM t":       `line 5, column 14: expected FROM, found "FORM"`,
		"SELECT /*\n*/ 'é', \xff": "line 6, column 9: the byte 0xff is not UTF-8",
		"SELECT 'a":               "line 5, column 10: a string has no closing quote",
		"SELECT a /* b":           "line 5, column 12: a comment has no closing */",
		`USE U&"\D800"`:           "line 5, column 7: " + errEscape.Error(),
		"USE a \x1b":              `line 5, column 9: expected the end of the statement, found "\x1b"`,
		"BEGIN BATCH":             "line 5, column 14: expected INSERT, UPDATE, DELETE or APPLY BATCH, found the end of the statement",
	} {
		_, err := Parse(text)
		if got := fmt.Sprint(Source{text, 5, 3}.Locate(err)); got != want {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func TestTooManyTokensAreRefusedBeforeATreeIsBuilt(t *testing.T) {
	text := "UPDATE t SET l = [" + strings.Repeat("1,", 1<<22) + "1] WHERE k = 1"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Parse(text)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 || !strings.Contains(fmt.Sprint(err), "at most 8388608 words, values and symbols") {
		t.Errorf("got %v, after allocating %d bytes", err, used)
	}
}

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"DELETE FROM t -- why\n  WHERE k = '--'  AND\n\tc = 1;": "DELETE FROM t WHERE k = '--'  AND c = 1;",
		"a 'b\nc'": "",
	} {
		if got, ok := OneLine(text); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, ok)
		}
	}
}

// FuzzParse checks that nothing panics, that the splitter and the lexer agree on what is
// quoted, and that any name can be quoted.
func FuzzParse(f *testing.F) {
	for input := range splits {
		f.Add(input)
	}
	f.Add(`SELECT DISTINCT a AS "B", count(*), m[-1.5e3] FROM k.t WHERE (a, b) IN ((1, 0xff)) AND token(a) >= token('x') ORDER BY a DESC PER PARTITION LIMIT 1 LIMIT 2 ALLOW FILTERING`)
	f.Add(`BEGIN BATCH USING TIMESTAMP 1 INSERT INTO t (a) VALUES ({1: [NaN, {}]}) IF NOT EXISTS; UPDATE t USING TTL 1 SET a = [1] + a, b -= 1 WHERE k = 50554d6e-29bb-11e5-b345-feff819cdc9f IF a != null; DELETE a[1] FROM t WHERE k BETWEEN 1 AND 2 IF EXISTS APPLY BATCH`)
	f.Add(`CREATE TABLE IF NOT EXISTS U&"\0041" (a map<int, frozen<set<text>>> STATIC, PRIMARY KEY (([a], b), (c))) WITH CLUSTERING ORDER BY (c DESC) AND x = {'a': 1}; ALTER TABLE t DROP (a, b); DESC KEYSPACE k`)
	f.Fuzz(func(t *testing.T, input string) {
		if whole, bytewise := split(strings.NewReader(input)), split(iotest.OneByteReader(strings.NewReader(input))); !slices.Equal(whole, bytewise) {
			t.Fatalf("read at once it is %q, and byte by byte %q", whole, bytewise)
		}
		for s := NewSplitter(strings.NewReader(input)); ; {
			source, err := s.Next()
			if err != nil {
				break
			}
			statement, err := Parse(source.Text)
			if located := source.Locate(err); (statement == nil) == (located == nil) {
				t.Fatalf("%q gives %v and %v", source.Text, statement, located)
			}
			for next := (token{kind: wordToken}); next.kind != endToken && !strings.Contains(strings.ToLower(source.Text), "b"); {
				if next, err = lex(source.Text, next.end); err != nil {
					break
				} else if next.is(";") {
					t.Fatalf("%q is no batch, and was not split", source.Text)
				}
			}
			if again := split(strings.NewReader(source.Text + "\n;x")); statement != nil && len(again) != 2 && !strings.Contains(strings.ToLower(source.Text), "batch") {
				t.Fatalf("%q parses, but splits as %q", source.Text, again)
			}
		}
		if utf8.ValidString(input) {
			if got, err := Parse("USE " + Quote(input)); !reflect.DeepEqual(got, &Use{Name{4, input}}) {
				t.Fatalf("%q is quoted as %s, which gives %v, %v", input, Quote(input), got, err)
			}
		}
	})
}
