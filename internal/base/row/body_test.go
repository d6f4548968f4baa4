package row

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/testing/spectest"
)

func decoded(t interface{ Fatalf(string, ...any) }, body []byte, base Stamp) *Row {
	r := new(Row)
	if !r.Decode(body, base) {
		t.Fatalf("% x is refused", body)
	}
	return r
}

func TestBodyRoundTripsAgainstAnyBase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRow(t, drawWideStamp)
		base := drawWideStamp(t)
		mustEqual(t, "decoded", decoded(t, r.Append([]byte{0xEE}, base)[1:], base), r)
	})
}

func TestPendingBodyTakesItsCommitsStamp(t *testing.T) {
	commit := Stamp{Time: 1000, Wall: 2000}
	resolve := map[int64]int64{Pending.Time: commit.Time, Pending.Time - 1: commit.Time - 1, 5: 5}
	stamps := func(t *rapid.T) Stamp {
		return Stamp{
			Time: rapid.SampledFrom([]int64{Pending.Time, Pending.Time - 1, 5}).Draw(t, "time"),
			Wall: rapid.SampledFrom([]int64{Pending.Wall, 6}).Draw(t, "wall"),
			TTL:  rapid.Int64Range(0, 1).Draw(t, "ttl"),
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		r := drawRow(t, stamps)
		body := r.Append(nil, Pending)
		mustEqual(t, "still pending", decoded(t, body, Pending), r)
		for c := range r.All {
			c.Time = resolve[c.Time]
			if c.Wall == Pending.Wall {
				c.Wall = commit.Wall
			}
		}
		mustEqual(t, "committed", decoded(t, body, commit), r)
	})
}

func TestDecodeRefusesMalformedBodies(t *testing.T) {
	for name, body := range map[string]string{
		"empty":             "",
		"unknown head bit":  "\x20",
		"unknown stamp bit": "\x04\x10",
		"cut stamp":         "\x04\x01",
		"step of zero":      "\x00\x03",
		"unknown form":      "\x00\x15",
		"cut word":          "\x00\x11\x01",
		"cut bytes":         "\x00\x12\x02a",
		"column 2^32":       "\x00\x83\x80\x80\x80\x80\x02",
	} {
		if new(Row).Decode([]byte(body), Stamp{}) {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestDocumentedBody(t *testing.T) {
	base := Stamp{Time: 1000, Wall: 1000}
	s := Stamp{Time: 1000, Wall: 1000, TTL: 60}
	r := &Row{
		Marker:   Cell{Stamp: s, State: Live},
		Deletion: Cell{Stamp: Stamp{Time: 999, Wall: 1000, TTL: 60}, State: Deleted},
		Cells: []Cell{
			{Stamp: s, Column: 1, State: Live, Word: 21},
			{Stamp: Stamp{Time: 1002, Wall: 1000}, Column: 3, State: Live, IsBytes: true, Bytes: []byte("hi")},
			{Stamp: s, Column: 4, State: Deleted},
		},
	}
	spectest.Match(t, "../../../docs/format/rows.md", r.Append(nil, base))
}

func FuzzBody(f *testing.F) {
	rows := rapid.Custom(func(t *rapid.T) *Row { return drawRow(t, drawWideStamp) })
	for seed := range 20 {
		f.Add(rows.Example(seed).Append(nil, Stamp{Time: 1, Wall: 10}), int64(1), int64(10))
	}
	layout := &Layout{Columns: testColumns}
	f.Fuzz(func(t *testing.T, body []byte, time, wall int64) {
		base, r := Stamp{Time: time, Wall: wall}, new(Row)
		if !r.Decode(body, base) {
			return
		}
		mustEqual(t, "encoded again", decoded(t, r.Append(nil, base), base), r)
		batch := batchOf(new(Row), layout)
		batch.SetBody(0, body, base)
		mustEqual(t, "SetBody", batch.Row(0), batchOf(r, layout).Row(0))
	})
}
