package batch_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/spectest"
	"github.com/ringstone/ringstone/keycodec"
)

// cell names a row of one of two partitions of one of two tables.
type cell struct {
	table           uint32
	partition, slot byte
}

// After ResolveOrder, the batch must leave under the timestamp rule just what doing its operations
// one by one leaves, also when it is resolved again after more were added.
func TestResolveOrderActsAsTheOrderGiven(t *testing.T) {
	const now, slots = 100, 6
	rapid.Check(t, func(t *rapid.T) {
		var b batch.Batch
		want, hidden := map[cell]byte{}, map[cell]bool{}
		for n := range byte(rapid.IntRange(1, 20).Draw(t, "operations")) {
			c := cell{
				table:     rapid.Uint32Range(1, 2).Draw(t, "table"),
				partition: rapid.ByteRange(0, 1).Draw(t, "partition"),
				slot:      rapid.ByteRange(0, slots-1).Draw(t, "slot"),
			}
			key := []byte{c.partition, c.slot}
			switch rapid.IntRange(0, 4).Draw(t, "kind") {
			case 0:
				b.ResolveOrder()
			case 1, 2:
				want[c] = n
				_ = b.AddRow(c.table, row.Rows, key, 1, []byte{n}, row.Pending.Time)
			default:
				end := rapid.ByteRange(c.slot+1, slots).Draw(t, "end")
				keys := row.Range{Lo: key, Hi: []byte{c.partition, end}}
				_ = b.AddRangeTombstone(c.table, row.RangeTombstone{Range: keys, Time: row.Pending.Time, Wall: row.Pending.Wall, PrefixLen: 1})
				for ; c.slot < end; c.slot++ {
					delete(want, c)
					hidden[c] = true
				}
			}
		}
		b.ResolveOrder()
		got, cover := map[cell]byte{}, map[cell]int64{}
		for r := batch.NewReader(b.Bytes(), row.Stamp{Time: now}); r.Next(); {
			if !r.IsRangeTombstone {
				got[cell{r.Table, r.Partition[0], r.Clustering[0]}] = r.Body[0]
				continue
			}
			tombstone := r.RangeTombstone()
			for c := (cell{r.Table, tombstone.Lo[0], tombstone.Lo[1]}); c.slot < tombstone.Hi[1]; c.slot++ {
				cover[c] = max(cover[c], tombstone.Time)
			}
		}
		maps.DeleteFunc(got, func(c cell, _ byte) bool { return cover[c] >= now })
		// Every range tombstone must still hide the commit before this one.
		if !maps.Equal(got, want) || !maps.EqualFunc(cover, hidden, func(time int64, _ bool) bool { return time >= now-1 }) {
			t.Fatalf("got %v under %v; want %v, and range tombstones over %v", got, cover, want, hidden)
		}
	})
}

func TestResolveOrderKeepsUserTimestamps(t *testing.T) {
	var b batch.Batch
	tombstone := row.RangeTombstone{Range: row.Under([]byte("p")), Time: 7, Wall: row.Pending.Wall, PrefixLen: 1}
	_ = b.AddRow(1, row.Rows, []byte("pa"), 1, []byte{1}, 9)
	_ = b.AddRangeTombstone(2, tombstone)
	_ = b.AddRow(2, row.Rows, []byte("pa"), 1, []byte{1}, row.Pending.Time)
	tombstone.Time = row.Pending.Time
	_ = b.AddRangeTombstone(1, tombstone)
	before := bytes.Clone(b.Bytes())
	b.ResolveOrder()
	oldest, newest := b.UserTimestampBounds()
	wantUses := []batch.Use{{Table: 1, UserTimestamp: true, Plain: true}, {Table: 2, UserTimestamp: true, Plain: true}}
	if !bytes.Equal(b.Bytes(), before) || oldest != 7 || newest != 9 || !slices.Equal(b.Tables(), wantUses) {
		t.Errorf("got % x\nwant % x\nwith stamps from %d to %d, in %v", b.Bytes(), before, oldest, newest, b.Tables())
	}
}

func TestOversizedRowIsRefused(t *testing.T) {
	var b batch.Batch
	if err := b.AddRow(1, row.Rows, []byte("p"), 1, make([]byte, batch.MaxRow+1), 0); !errors.Is(err, errs.ErrLimit) || len(b.Bytes()) > 0 {
		t.Errorf("got %v and %d bytes, want ErrLimit and none", err, len(b.Bytes()))
	}
}

var table, _ = schema.New(schema.Definition{ID: 1, Name: "t"}.With(
	schema.Column{Name: "k", Type: "int", Role: schema.Partition},
	schema.Column{Name: "c", Type: "int", Role: schema.Clustering},
	schema.Column{Name: "v", Type: "int"},
))

// exampleBatch deletes a partition and then puts a row in it.
func exampleBatch() *batch.Batch {
	one := []keycodec.Value{keycodec.FromWord(keycodec.KindInt, 1)}
	partition, _ := table.Codec.AppendPartition(nil, one)
	key, _ := table.Codec.AppendClustering(bytes.Clone(partition), 0, one)
	var b batch.Batch
	_ = b.AddRangeTombstone(1, row.RangeTombstone{
		Range:     row.Under(partition),
		Time:      row.Pending.Time,
		Wall:      row.Pending.Wall,
		Extent:    row.OfPartition,
		PrefixLen: len(partition),
	})
	body := row.AppendWord(row.AppendHead(nil, true, false, row.Pending, row.Pending), 3, 21)
	_ = b.AddRow(1, row.Rows, key, len(partition), body, row.Pending.Time)
	return &b
}

func example() (batch.Header, []byte) {
	b := exampleBatch()
	b.ResolveOrder()
	return batch.Header{Seq: 7, Time: 1002, Wall: 1000, Oldest: 1002}, b.Bytes()
}

func TestDocumentedCommit(t *testing.T) {
	h, ops := example()
	record := append(h.Append(nil), ops...)
	spectest.Match(t, "../../../docs/format/log.md", record)
	if got, rest, ok := batch.Split(record); !ok || got != h || !bytes.Equal(rest, ops) {
		t.Errorf("Split gives %v, % x, %v", got, rest, ok)
	}
}

func TestCheckerRefusesMalformedOperations(t *testing.T) {
	h, ops := example()
	const second = 19 // where the row begins
	set := func(at int, b byte) []byte { return slices.Concat(ops[:at], []byte{b}, ops[at+1:]) }
	check := func(ops []byte) bool {
		return new(batch.Checker).Check(&h, ops, func(id uint32) *schema.Table { return map[uint32]*schema.Table{1: table}[id] })
	}
	if !check(ops) || !check(set(1, 2)) {
		t.Error("a sound batch, or one for a dropped table, is refused")
	}
	for name, ops := range map[string][]byte{
		"cut short":               ops[:len(ops)-1],
		"no table":                slices.Concat([]byte{ops[0] &^ 0x04}, ops[2:]),
		"table zero":              set(1, 0),
		"unknown extent":          set(0, ops[0]|0x60),
		"static range tombstone":  set(0, ops[0]|0x01),
		"row with an extent":      set(second, ops[second]|0x20),
		"clustered static row":    set(second, ops[second]|0x01),
		"bad clustering key":      set(second+2, 0),
		"unknown form of a value": set(len(ops)-2, 0x37),
	} {
		if check(ops) {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestCheckerAcceptsOnlyTheNextCommit(t *testing.T) {
	h, ops := example()
	record := func(seq uint64, ops []byte) []byte {
		h.Seq = seq
		return append(h.Append(nil), ops...)
	}
	var checker batch.Checker
	for _, step := range []struct {
		name    string
		record  []byte
		wantSeq uint64
		wantOK  bool
	}{
		{"the first, with any number", record(7, ops), 7, true},
		{"a repeat", record(7, ops), 7, false},
		{"a gap", record(9, ops), 9, false},
		{"malformed operations", record(8, ops[:len(ops)-1]), 8, false},
		{"a truncated header", record(8, nil)[:3], 0, false},
		{"the next, after refusals", record(8, ops), 8, true},
		{"the one after", record(9, ops), 9, true},
	} {
		got, gotOps, ok := checker.Next(step.record, func(uint32) *schema.Table { return table })
		if ok != step.wantOK || got.Seq != step.wantSeq {
			t.Errorf("%s: got commit %d, %v; want %d, %v", step.name, got.Seq, ok, step.wantSeq, step.wantOK)
		}
		if ok && !bytes.Equal(gotOps, ops) {
			t.Errorf("%s: got the operations % x, want % x", step.name, gotOps, ops)
		}
	}
}

func TestResetKeepsABufferOnlyWhileItIsNeeded(t *testing.T) {
	key := make([]byte, 10)
	body := make([]byte, 100<<10)
	var b batch.Batch
	capacityAfter := func(rows int) int {
		for range rows {
			if err := b.AddRow(1, row.Rows, key, len(key), body, row.Pending.Time); err != nil {
				t.Fatal(err)
			}
		}
		b.Reset()
		return cap(b.Bytes())
	}
	if got := capacityAfter(15); got < 15*len(body) {
		t.Errorf("after a medium batch %d bytes are kept, too few for the next", got)
	}
	if got := capacityAfter(1); got != 0 {
		t.Errorf("after a small batch, %d bytes of a medium buffer are kept", got)
	}
	if got := capacityAfter(50); got != 0 {
		t.Errorf("after a large batch %d bytes are kept", got)
	}
	b.MoveTo(make([]byte, 2<<20))
	if got := capacityAfter(15); got != 0 {
		t.Errorf("%d bytes of a lent buffer are kept", got)
	}
}
