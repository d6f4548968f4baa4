package record

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

// drain describes every record, and the error at the end.
func drain(next func(*Record) error) (lines []string) {
	for r := new(Record); ; {
		if err := next(r); err != nil {
			return append(lines, err.Error())
		} else if r.Problem != nil {
			lines = append(lines, fmt.Sprintf("%d %q %v", r.Line, r.Raw, r.Problem))
		} else {
			lines = append(lines, fmt.Sprintf("%d %d %q %q %v", r.Line, r.Element, r.Raw, r.Names, r.Fields))
		}
	}
}

// checkAnyWindow checks that a reader gives the same wherever its window ends.
func checkAnyWindow(t *testing.T, text []byte, reader func(*window) func(*Record) error) {
	var want []string
	for _, size := range []int{len(text) + 1, 1, 3, 7, 20} {
		w := &window{source: bytes.NewReader(text), buf: make([]byte, 0, size), line: 1}
		got := drain(reader(w))
		if want == nil {
			want = got
		} else if !slices.Equal(got, want) {
			t.Fatalf("%q in a window of %d:\n%s\nwant\n%s", text, size, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		"a,b\r\n1,\"x\"\"y\r\nz\"\r\n\r\n,\n", "a\rb\r", "\"open,1\n2,3", "\"a\" b,c\nd, \"e\" ,f", "a\\,b,\"c\\\"\",\\\n\\", "a\t\"b\" c\t\"d\"\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, o := range []Options{{Delimiter: ','}, {Delimiter: '\t', Trim: true}, {Delimiter: ',', Format: CQLSH}} {
			checkAnyWindow(t, text, func(w *window) func(*Record) error { return newSplitter(w, o.Delimiter, o).next })
		}
		standard := csv.NewReader(bytes.NewReader(text))
		standard.FieldsPerRecord = -1
		want, err := standard.ReadAll()
		if err != nil || bytes.Contains(text, []byte("\r")) { // which it drops, even within quotes
			return
		}
		var got [][]string
		s := newSplitter(&window{buf: text, err: io.EOF}, ',', Options{})
		for r := new(Record); s.next(r) == nil; {
			if len(r.Raw) > 0 {
				got = append(got, namesOf(r))
			}
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q: got %q, and encoding/csv %q", text, got, want)
		}
	})
}

func FuzzObjects(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1}\r\n{\"a\":\"x\\n\",\"b\":[1, {}]}\n{\"a\":\n{\"a\":2}\nnonsense\n", "// c\r\n[ {\"a\":null},\n 12, {\"b\":true}, ]\n[]", "[{\"a\":1}", "{\n\"a\":}",
		`{"Item":{"a":{"N":"+.5"},"b":{"M":{"c":{"L":[{"B":"AA=="},{"NULL":true}]}}},"d":{"SS":["x"]}}}` + "\n" + `{"Item":{"a":{"X":1}}}`,
		"[          {\"a\":1}]", "[1]\n{}", "é\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, items := range []bool{false, true} {
			checkAnyWindow(t, text, func(w *window) func(*Record) error { return (&objects{window: w, items: items}).next })
		}
	})
}

// FuzzDecode checks that UTF-8 and UTF-16 come through exactly, however they arrive.
func FuzzDecode(f *testing.F) {
	f.Add("café 😀 \uFFFD")
	f.Add("caf\xe9 \x81")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(file []byte) (string, error) {
			d, err := decode(iotest.OneByteReader(bytes.NewReader(file)), "")
			if err != nil {
				t.Fatal(err)
			}
			got, err := io.ReadAll(d)
			return string(got), err
		}
		_, _ = read([]byte(text))
		text = "ab" + text
		if got, err := read([]byte(text)); err != nil || got != text {
			t.Fatalf("%q gives %q, %v", text, got, err)
		}
		var wide []byte
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		if got, err := read(wide); err != nil || got != string([]rune(text)) {
			t.Fatalf("%q in UTF-16 gives %q, %v", text, got, err)
		}
	})
}
