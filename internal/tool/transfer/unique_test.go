package transfer

import (
	"strings"
	"testing"
)

func TestUniqueKeys(t *testing.T) {
	const memory = 1 << 20
	many := readings(50 * memory >> 10) // far more keys than can be remembered
	_, rows, _ := strings.Cut(many, "\n")
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"unique": {[]string{many}, ""},
		"a late repeat": {[]string{many, `{"device":"dev-00007","at":"2026-01-01 01:50:00.125+01"}`},
			`f: line 1: "device" = "dev-00007", "at" = "2026-01-01T00:50:00.125Z", as in f: line 50009; the key is not unique, and 1 of`},
		"all twice":       {[]string{many + rows}, "and 51200 of the rows would be lost"},
		"a row set aside": {[]string{"device,at,n\na,2026-01-01,1\na,2026-01-01,x\n"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			im := Import{Memory: memory, Unique: true, Skip: func(*RowError) error { return nil }}
			_, err := im.Run(t.Context(), newTable(t, readingColumns...), "t", files(c.files...))
			if c.want == "" {
				must(t, err)
			} else {
				wantError(t, err, c.want)
				wantError(t, err, ", as in f: line ")
			}
		})
	}
}

func TestEqualKeysThatAreSpelledApart(t *testing.T) {
	im := Import{Memory: testMemory, Unique: true}
	_, err := im.Run(t.Context(), newTable(t, "k decimal partition"), "t", files("k\n1.0\n2\n1.00\n2\n"))
	wantError(t, err, `f: line 4: "k" = "1.00", as in f: line 2`)
}

func TestAChangeMayRepeatAKey(t *testing.T) {
	db := newTable(t, "k int partition")
	im := Import{Memory: testMemory, Unique: true}
	_, err := im.Run(t.Context(), db, "t", files(`{"k":{"N":"1"}} {"k":{"N":"2"}}`, changeLine(1, `"k":{"N":"1"}`, "")))
	must(t, err)
	wantRows(t, db, "2")
}
