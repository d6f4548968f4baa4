package transfer

import (
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

func TestJoinedFiles(t *testing.T) {
	const note = "f: the header comes again on line 3, as where files were joined, and was not taken for a row"
	for _, file := range []string{
		"k,a,b\n1,x,y\nk,a,b\n2,x,y\nk,a,b\n",
		"k,a,b\n1,x,y\n\uFEFFk,a,b\n2,x,y\n",
		"k, a, b\n1, x, y\nk, a, b\n2, x, y\nk, a, b\n1, x, y\n",
		`"k","a","b"` + "\n" + `1,"x","y"` + "\n\uFEFF" + `"k","a","b"` + "\n" + `2,"x","y"`,
	} {
		db := newTable(t, "k text partition", "a text", "b text")
		s, err := load(t, db, Options{}, file)
		must(t, err)
		if !slices.Equal(s.Notes, []string{note}) {
			t.Errorf("%q: got the notes %q", file, s.Notes)
		}
		wantRows(t, db, `"1"|"x"|"y"`, `"2"|"x"|"y"`)
	}
}

func TestRowsThatAreLikeTheHeaderRoundTrip(t *testing.T) {
	for _, c := range []struct {
		columns []string
		rows    string
	}{
		{[]string{"k text partition", "v text"}, `{"k":"k","v":"v"} {"k":"v","v":"k"} {"k":"\ufeffk","v":"v"}`},
		{[]string{"1 int partition", "2 int"}, `{"1":1,"2":2} {"1":2,"2":1}`},
		{[]string{"=a text partition", "b,c text"}, `{"=a":"=a","b,c":"b,c"}`},
		{[]string{"a,b text partition", "b,c text"}, `{"a,b":"a,b","b,c":"b,c"}`},
	} {
		db := newTable(t, c.columns...)
		_, err := load(t, db, Options{}, c.rows)
		must(t, err)
		must(t, roundTrip(t, db, c.columns, Export{Format: record.CSV}))
	}
}
