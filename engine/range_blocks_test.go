package engine_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/keycodec"
)

func prose(random *rand.Rand, words int) string {
	var b strings.Builder
	for range words {
		b.WriteString([]string{"the ", "ring ", "stone ", "holds ", "every ", "row, ", "até ", "once. "}[random.IntN(8)])
	}
	return b.String()
}

// writeNotes flushes runs that interleave, of large and small partitions with text that
// FSST compresses. A few rows are large, overwritten or short-lived.
func writeNotes(r *rig, seed uint64, runs int) *engine.Table[note] {
	random := rand.New(rand.NewPCG(seed, 0))
	notes := try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
	for run := range runs {
		b := r.db.NewBatch()
		for p := range 60 {
			for c := range []int{1, 1, 3, 20, 300}[random.IntN(5)] {
				n := note{fmt.Sprint("k", p), runs*c + run, prose(random, 30)}
				opts := []engine.WriteOption{}
				switch random.IntN(1000) {
				case 0:
					n.Text = prose(random, 1000)
				case 1, 2, 3:
					opts = append(opts, engine.TTL(time.Minute))
				case 4, 5, 6:
					n.C = runs * c
				}
				r.ok(notes.In(b).Put(ctx, n, opts...))
			}
		}
		r.ok(b.Commit(ctx))
		r.flush()
	}
	return notes
}

func TestBlocksMoveWithoutBeingReencoded(t *testing.T) {
	const seed = 1
	t.Log("seed", seed)
	src := newRig(t)
	notes := writeNotes(src, seed, 3)
	src.ok(notes.Partition("k1").DeleteAll(ctx))
	src.ok(notes.Put(ctx, note{"k2", -1, "in memory"}))
	src.pass(time.Hour)
	what := engine.Range{Tables: []string{"notes"}, Tokens: keycodec.TokenRange{From: 1 << 60, To: -1 << 61}}
	want := try(notes.Tokens(what.Tokens).All(ctx)).in(t)
	parcel := src.parcel(what)
	size := 0
	for _, n := range want {
		size += len(n.Text)
	}
	// Rows that are encoded anew have their text plain.
	atMost(t, "bytes of the parcel over those of its text", float64(len(parcel))/float64(size), 0.8)

	for name, prepare := range map[string]func() *rig{
		"clock ahead":  func() *rig { r := newRig(t); r.pass(2 * time.Hour); return r },
		"clock behind": func() *rig { return newRig(t) },
		"small files": func() *rig {
			return newRig(t, func(c *store.Config) { c.Files.FileSize, c.Files.BlockSize = 20<<10, 256 })
		},
		"other ids": func() *rig {
			r := newRig(t)
			columns := notes.Columns()
			slices.Reverse(columns)
			r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "notes", Columns: columns}))
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			dst := prepare()
			dst.take(parcel)
			for range 2 {
				got := try(engine.OpenTable[note](dst.db, "notes", nil)).in(t)
				mirror := try(got.Scan().Reverse().All(ctx)).in(t)
				slices.Reverse(mirror)
				same(t, mirror, want)
				for _, n := range want {
					same(t, try(got.Get(ctx, n.P, n.C)).in(t), n)
				}
				dst.compact()
			}
		})
	}
}

func TestARoutesParcelHoldsNothingElse(t *testing.T) {
	r := newRig(t)
	notes := writeNotes(r, 2, 1)
	b := r.db.NewBatch()
	for c := range 3000 {
		r.ok(notes.In(b).Put(ctx, note{"tenant", c, fmt.Sprintf("%x", noise(byte(c), 20+c%30))}))
	}
	r.ok(notes.In(b).Put(ctx, note{"tenant", -1, "secret"}))
	r.ok(b.Commit(ctx))
	r.compact()
	r.ok(notes.Row("tenant", -1).Delete(ctx))
	parcel, receipt := r.export(engine.Range{Tables: []string{"notes"}, Route: []any{"tenant"}})
	same(t, receipt.Rows(), 3001)
	if !bytes.Contains(parcel, fmt.Appendf(nil, "%x", noise(100, 30))) {
		t.Fatal("the parcel's text is not plain, so it cannot be searched")
	}
	for _, word := range []string{"secret", "stone", "every"} {
		if bytes.Contains(parcel, []byte(word)) {
			t.Errorf("the parcel holds %q", word)
		}
	}
}

// heapWatcher notes the most that is live on the heap, at each mebibyte that passes.
type heapWatcher struct {
	passed int
	peak   uint64
}

func (w *heapWatcher) Write(p []byte) (int, error) {
	before := w.passed
	w.passed += len(p)
	if before>>20 != w.passed>>20 {
		w.peak = max(w.peak, heapInUse())
	}
	return len(p), nil
}

func heapInUse() uint64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m.HeapAlloc
}

func TestAMoveIsNotHeldInMemory(t *testing.T) {
	type blob struct {
		K int `ringstone:",partition"`
		V []byte
	}
	const memory, rows = 8 << 20, 8_000
	opts := &engine.Options{Memory: memory, Durability: engine.Buffered}
	src := openOnDisk(t, t.TempDir(), opts)
	dst := openOnDisk(t, t.TempDir(), opts)
	blobs := try(engine.OpenTable[blob](src, "blobs", nil)).in(t)
	random := noise(1, 1<<20)
	for k := range rows {
		succeeds(t, blobs.Put(ctx, blob{k, random[k*100:][:[]int{1000, 5000}[k%2]]}))
	}
	succeeds(t, src.Compact(ctx))
	r, w := io.Pipe()
	defer r.Close()
	watcher := &heapWatcher{}
	before := heapInUse()
	go func() { w.CloseWithError(errOf(exportNow(ctx, src, w, wholeRing))) }()
	same(t, try(dst.ImportRange(ctx, io.TeeReader(r, watcher))).in(t).Rows(), rows)
	atMost(t, "twice the budget, over the bytes moved", 2.0*memory/float64(watcher.passed), 1)
	atMost(t, "growth of the heap, for both sides", int64(watcher.peak)-int64(before), memory/2)
}

func TestSplitGivesEqualShares(t *testing.T) {
	type sized struct {
		K int `ringstone:",partition"`
		V []byte
	}
	r := newRig(t)
	table := try(engine.OpenTable[sized](r.db, "sized", nil)).in(t)
	random := noise(1, 1<<20)
	same(t, try(table.Split(ctx, 3)).in(t), keycodec.SplitRing(3))
	// A quarter of the ring has rows ten times the size.
	put := func(from, to int) {
		b := r.db.NewBatch()
		for k := from; k < to; k++ {
			size := 100
			if try(keycodec.TokenOf(keycodec.FromWord(keycodec.KindBigint, uint64(k)))).in(t) > 1<<62 {
				size = 1000
			}
			r.ok(table.In(b).Put(ctx, sized{k, random[k*97%(1<<19):][:size]}))
		}
		r.ok(b.Commit(ctx))
	}
	check := func(n int) {
		t.Helper()
		ranges := try(table.Split(ctx, n)).in(t)
		total := 0
		largest := 0
		from := keycodec.MaxToken
		for _, tokens := range ranges {
			same(t, tokens.From, from)
			size := 0
			r.ok(table.Tokens(tokens).Each(ctx, func(s sized) error { size += 16 + len(s.V); return nil }))
			total += size
			largest = max(largest, size)
			from = tokens.To
		}
		same(t, []int64{int64(len(ranges)), int64(from)}, []int64{int64(n), int64(keycodec.MaxToken)})
		atMost(t, "the largest share over the mean", float64(largest*n)/float64(total), 1.1)
	}
	put(0, 2000)
	check(5) // in memory
	r.flush()
	check(1)
	check(16) // in a file that is read
	put(2000, 6000)
	r.flush()
	put(6000, 9000)
	read := r.db.Stats().Read
	try(table.Split(ctx, 4)).in(t)
	atMost(t, "bytes read of large files", r.db.Stats().Read-read, 64<<10)
	check(4)

	// One partition cannot be divided, and no range may come out as the whole ring.
	r.fill(r.a, "p", 100)
	rows := 0
	for _, tokens := range try(r.a.Split(ctx, 4)).in(t) {
		rows += count(t, r.a.Tokens(tokens))
	}
	same(t, rows, 100)
	r.is(errOf(table.Split(ctx, 0)), engine.ErrInvalid)
}
