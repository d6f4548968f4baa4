package row_test

import (
	"reflect"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
)

func valueAt(time int64, value string) row.Cell {
	return row.Cell{Column: 2, State: row.Live, Stamp: row.Stamp{Time: time}, IsBytes: true, Bytes: []byte(value)}
}

func referenceAt(time int64, location string) row.Cell {
	c := valueAt(time, "")
	c.SetReference([]byte(location), 70000)
	return c
}

func TestOnlyASpillMayHoldAReference(t *testing.T) {
	want := row.Row{Cells: []row.Cell{referenceAt(5, "there")}}
	body := want.Append(nil, row.Stamp{})
	var got row.Row
	if got.Decode(body, row.Stamp{}) {
		t.Error("Decode accepts a reference")
	}
	if !got.DecodeWithReferences(body, row.Stamp{}) || !reflect.DeepEqual(got.Cells, want.Cells) {
		t.Errorf("got %+v, want %+v", got.Cells, want.Cells)
	}
}

func TestTiesOnReference(t *testing.T) {
	expiring := referenceAt(5, "b")
	expiring.TTL = 9
	for name, test := range map[string]struct {
		other row.Cell
		ties  bool
	}{
		"another reference":  {referenceAt(5, "b"), true},
		"a value":            {valueAt(5, "a"), true},
		"the same reference": {referenceAt(5, "a"), false},
		"a later reference":  {referenceAt(6, "b"), false},
		"one with a TTL":     {expiring, false},
		"a tombstone":        {row.Cell{Column: 2, State: row.Deleted, Stamp: row.Stamp{Time: 5}}, false},
	} {
		a := &row.Row{Cells: []row.Cell{{Column: 1, State: row.Live}, referenceAt(5, "a")}}
		b := &row.Row{Cells: []row.Cell{test.other}}
		if row.TiesOnReference(a, b) != test.ties || row.TiesOnReference(b, a) != test.ties {
			t.Errorf("%s: want %v", name, test.ties)
		}
	}
}
