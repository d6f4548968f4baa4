package memtable_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
)

// Both sections of the table have one word column. A memtable does not decode keys.
const column, split = 1, 9

var layout = &row.Layout{Columns: []row.Column{{ID: column}}}

type fixture struct {
	*memtable.Memtable
	table  *schema.Table
	budget *memory.Budget
	seq    uint64
}

func (f *fixture) Schema(id uint32) *schema.Table {
	if id != f.table.ID {
		return nil
	}
	return f.table
}

func newFixture(t testing.TB) *fixture { return newFixtureIn(t, env.New(env.Memory(), nil)) }

func newFixtureIn(t testing.TB, e env.Env) *fixture {
	table := &schema.Table{Definition: schema.Definition{ID: 1}, Clustering: make([]schema.Column, 1)}
	f := &fixture{table: table, budget: memory.NewBudget(64 << 20)}
	idle, _ := f.budget.Usage()
	var err error
	if f.Memtable, err = memtable.New(e, f.budget, 1); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		f.Unref()
		f.budget.Close()
		if total, _ := f.budget.Usage(); total != idle {
			t.Errorf("%d bytes were not given back", total-idle)
		}
	})
	return f
}

func partitionKey(p int) string {
	return string(append(binary.BigEndian.AppendUint64(nil, uint64(p)*0x9E3779B97F4A7C15), 1))
}

// rowKey's clustering keys share more bytes than a tree's item holds.
func rowKey(p, c int) string { return fmt.Sprintf("%s\x40%018d", partitionKey(p), c) }

func sectionOf(key string) row.Section {
	if len(key) == split {
		return row.Statics
	}
	return row.Rows
}

// write sets a row's column, or deletes the row if value is zero.
type write struct {
	key   string
	value uint64
}

func (f *fixture) commit(writes ...write) { f.apply(batchOf(writes)) }

func batchOf(writes []write) *batch.Batch {
	var b batch.Batch
	for _, w := range writes {
		body := row.AppendHead(nil, false, w.value == 0, row.Pending, row.Pending)
		if w.value != 0 {
			body = row.AppendWord(body, column, w.value)
		}
		_ = b.AddRow(1, sectionOf(w.key), []byte(w.key), split, body, row.Pending.Time)
	}
	return &b
}

func (f *fixture) apply(b *batch.Batch) {
	f.seq++
	f.Apply(&batch.Header{Seq: f.seq, Time: int64(f.seq), Oldest: int64(f.seq), Tied: b.Tied}, b.Bytes(), f)
}

func (f *fixture) part() memtable.Part {
	p, _ := f.Snapshot().Part(f.table)
	return p
}

func valueOf(columnBatch *row.ColumnBatch, i int) uint64 {
	if !columnBatch.ResolveVisible(i, row.Never, row.Now{}) {
		return 0
	}
	return columnBatch.Vectors[0].Words[i]
}

func get(p memtable.Part, key string) (uint64, bool) {
	at := row.Point{Section: sectionOf(key), Layout: layout}
	columnBatch := new(row.ColumnBatch)
	at.SetKey([]byte(key), split)
	if !p.Get(&at, columnBatch) {
		return 0, false
	}
	return valueOf(columnBatch, 0), true
}

// scan returns a scan's rows in ascending order.
func scan(p memtable.Part, s row.Scan, limit int) (got []write) {
	var source memtable.Source
	var columnBatch row.ColumnBatch
	s.Layout = layout
	source.Open(p, &s)
	defer source.Close()
	for _, more := source.Bound(); more; _, more = source.Bound() {
		_ = source.Fill(&columnBatch, limit)
		for i := range columnBatch.Len {
			got = append(got, write{string(columnBatch.Key(i)), valueOf(&columnBatch, i)})
		}
	}
	if s.Reverse {
		slices.Reverse(got)
	}
	return got
}

func checkAgainst(t *testing.T, random *rand.Rand, p memtable.Part, model map[string]uint64) {
	keys := slices.Sorted(maps.Keys(model))
	pick := func() string { return keys[random.IntN(len(keys))] }
	for i := range 24 {
		key := pick()
		if got, ok := get(p, key); !ok || got != model[key] {
			t.Errorf("get %x: %d, %v; want %d", key, got, ok, model[key])
		}
		s := row.Scan{Range: row.Everything, Reverse: i&1 != 0, Section: row.Section(i / 2 % 2)}
		a := key[:1+random.IntN(len(key))]
		b := pick()
		if i >= 4 {
			s.Range = row.Range{Lo: []byte(min(a, b)), Hi: []byte(max(a, b))}
		}
		if i >= 16 {
			s.Partition = []byte(key[:split])
			s.Range = s.Intersect(row.Under(s.Partition))
		}
		var want []write
		for _, key := range keys {
			if sectionOf(key) == s.Section && s.Contains([]byte(key)) {
				want = append(want, write{key, model[key]})
			}
		}
		if got := scan(p, s, 1+random.IntN(200)); !slices.Equal(got, want) {
			t.Errorf("scan %x, reverse %v: the %d rows differ from the %d wanted", s.Range, s.Reverse, len(got), len(want))
		}
	}
}

// Each snapshot is checked by a goroutine of its own, while the writer goes on.
func TestSnapshotsAgreeWithAMap(t *testing.T) {
	for name, keyOf := range map[string]func(r *rand.Rand, i int) string{
		"ascending":       func(r *rand.Rand, i int) string { return rowKey(r.IntN(3), i) },
		"descending":      func(r *rand.Rand, i int) string { return rowKey(r.IntN(3), 1e6-i) },
		"scattered":       func(r *rand.Rand, _ int) string { return rowKey(r.IntN(2), r.IntN(2500)) },
		"overwritten":     func(r *rand.Rand, _ int) string { return rowKey(r.IntN(3), r.IntN(4)) },
		"many partitions": func(r *rand.Rand, _ int) string { return rowKey(r.IntN(30000), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			const seed = 1
			t.Log("seed", seed)
			f := newFixture(t)
			random := rand.New(rand.NewPCG(seed, 0))
			model := map[string]uint64{}
			var readers sync.WaitGroup
			for commit := range 1400 {
				writes := make([]write, 4)
				for i := range writes {
					w := write{keyOf(random, 4*commit+i), random.Uint64N(8)}
					if random.IntN(40) == 0 {
						w.key = w.key[:split]
					}
					writes[i], model[w.key] = w, w.value
				}
				f.commit(writes...)
				if commit%199 == 0 {
					p := f.part()
					then := maps.Clone(model)
					readers.Go(func() { checkAgainst(t, rand.New(rand.NewPCG(seed, uint64(commit))), p, then) })
				}
			}
			readers.Wait()
			if got := f.part().Scattered(); name != "overwritten" && got != (name == "scattered") {
				t.Errorf("Scattered is %v", got)
			}
		})
	}
}

func TestReadersSeeWholeCommits(t *testing.T) {
	f := newFixture(t)
	step := func(n int) {
		var b batch.Batch
		key := []byte(partitionKey(n + 100))
		_ = b.AddRangeTombstone(1, row.RangeTombstone{Range: row.Under(key), Time: row.Pending.Time, Extent: row.OfPartition, PrefixLen: split})
		for p := range 8 {
			body := row.AppendWord(row.AppendHead(nil, true, false, row.Pending, row.Pending), column, uint64(n))
			_ = b.AddRow(1, row.Rows, []byte(rowKey(p, 0)), split, body, row.Pending.Time)
		}
		f.apply(&b)
	}
	step(1)
	var done atomic.Bool
	var readers sync.WaitGroup
	for g := range 2 {
		readers.Go(func() {
			for last := false; !last && !t.Failed(); {
				last = done.Load()
				s := f.Snapshot()
				p, _ := s.Part(f.table)
				rows := scan(p, row.Scan{Range: row.Everything, Reverse: g == 1}, 3)
				tombstones := 0
				for _, list := range p.RangeTombstones() {
					tombstones += len(list.RangeTombstones)
				}
				if len(rows) != 8 || tombstones != int(s.Commit) || slices.ContainsFunc(rows, func(w write) bool { return w.value != uint64(s.Commit) }) {
					t.Errorf("commit %d shows %d range tombstones and the rows %x", s.Commit, tombstones, rows)
				}
			}
		})
	}
	for n := 2; n < 3000; n++ {
		step(n)
	}
	done.Store(true)
	readers.Wait()
}

func TestChangedFindsWritesAfterACommit(t *testing.T) {
	f := newFixture(t)
	f.commit(write{rowKey(1, 1), 1})
	f.commit(write{rowKey(1, 2), 1})
	var b batch.Batch
	_ = b.AddRangeTombstone(1, row.RangeTombstone{Range: row.Under([]byte(partitionKey(2))), Time: row.Pending.Time, PrefixLen: split})
	f.apply(&b)
	for key, last := range map[string]uint32{rowKey(1, 0): 0, rowKey(1, 1): 1, rowKey(1, 2): 2, rowKey(2, 9): 3} {
		for after := range uint32(4) {
			if got := f.part().Changed(after, func(r row.Range) bool { return r.Contains([]byte(key)) }); got != (after < last) {
				t.Errorf("%x after commit %d: %v", key, after, got)
			}
		}
	}
}

func TestTruncationStartsATableAfresh(t *testing.T) {
	f := newFixture(t)
	f.commit(write{rowKey(1, 1), 1})
	f.table = &schema.Table{Definition: schema.Definition{ID: 1, CreatedSeq: 2}}
	f.commit(write{rowKey(1, 2), 2})
	f.commit(write{rowKey(1, 3), 3})
	if got := scan(f.part(), row.Scan{Range: row.Everything}, 9); !slices.Equal(got, []write{{rowKey(1, 3), 3}}) {
		t.Errorf("got %x, want only the row written since", got)
	}
}

func TestZeroEnvIsRefused(t *testing.T) {
	if _, err := memtable.New(env.Env{}, nil, 1); !errors.Is(err, errs.ErrInvalid) {
		t.Errorf("got %v, want ErrInvalid", err)
	}
}

// A worker keeps a Part of the last memtable that it flushed.
func TestReleasedMemtableKeepsNoRows(t *testing.T) {
	const size = 4 << 20
	liveHeap := func() int64 {
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	f := newFixture(t)
	before := liveHeap()
	m, err := memtable.New(env.New(env.Memory(), nil), f.budget, 2)
	b := new(batch.Batch)
	head := row.AppendHead(nil, true, false, row.Pending, row.Pending)
	for p := range size / 32 {
		err = errors.Join(err, b.AddRow(1, row.Rows, []byte(partitionKey(p)), split, head, row.Pending.Time))
	}
	large := row.AppendBytes(head, column, make([]byte, size))
	for range 2 { // the second is merged with the first
		err = errors.Join(err, b.AddRow(1, row.Rows, []byte(rowKey(0, 0)), split, large, row.Pending.Time))
	}
	if err != nil {
		t.Fatal(err)
	}
	m.Apply(&batch.Header{Seq: 1, Time: 10}, b.Bytes(), f)
	part, _ := m.Snapshot().Part(f.table)
	m.Unref()
	if kept := liveHeap() - before; kept > size/4 {
		t.Errorf("%d bytes are kept", kept)
	}
	runtime.KeepAlive(part)
}
