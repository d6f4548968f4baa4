package literal_test

import (
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		typ        keycodec.Type
		text, want string // want is empty for an error
	}{
		{keycodec.Timestamp, "2024-05-01", "2024-05-01T00:00:00.000Z"},
		{keycodec.Timestamp, "2024-5-1 9:05 +02", "2024-05-01T07:05:00.000Z"},
		{keycodec.Instant, "2024-05-01 12:00:00.000000001 UTC", "2024-05-01T12:00:00.000000001Z"},
		{keycodec.Timestamp, "2024-05-01 12:00:00.0001", ""},
		{keycodec.Timestamp, "2024-02-30", ""},
		{keycodec.Timestamp, "20240501", ""},
		{keycodec.Date, "2024-05-01 12:00", ""},
		{keycodec.Text, " 'a' ", " 'a' "},
	} {
		v, err := literal.Parse(c.typ, c.text)
		wrongValue := err == nil && v.String() != c.want
		if (err != nil) != (c.want == "") || wrongValue {
			t.Errorf("%s %q: got %v and %v, want %q", c.typ, c.text, v, err, c.want)
		}
	}
}

func TestSplitKeyUndoesJoinKey(t *testing.T) {
	texts := []string{"", "a", ":", `\`, `\:`, `a\\:b\`}
	for _, a := range texts {
		for _, b := range texts {
			for _, key := range [][]string{{a}, {a, b}, {b, a, b}} {
				if got := literal.SplitKey(literal.JoinKey(key), len(key)); !slices.Equal(got, key) {
					t.Errorf("%q comes back as %q", key, got)
				}
			}
		}
	}
}
