package salvage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/sstable"
)

// blocksOf returns the offset of each entry's block, as the engine's cursors find it.
func blocksOf(t *testing.T, f folder) map[place]int64 {
	source, err := dump.Open(env.New(f.disk(t), nil), "db")
	check(t, err)
	defer source.Close()
	blocks := map[place]int64{}
	for at := range f.rows(t) {
		_, blocks[at], err = source.SSTs[0].SearchPath(sstable.Stream(at.stream), []byte(at.key))
		check(t, err)
	}
	return blocks
}

func TestADamagedPageCostsOnlyItself(t *testing.T) {
	f := varied()
	all := f.rows(t)
	blocks := blocksOf(t, f)
	kinds := map[string]int{}
	text := regexp.MustCompile(` \| text=".*$`)
	for i, p := range f.pages(t, first) {
		// The first two bytes say what the page is and where it ends.
		for j, offset := range []int64{p.Offset, p.Offset + 1, p.Offset + p.Size/2, p.Offset + p.Size - 1} {
			if kinds[p.Kind()] >= 4 && j != i%4 || testing.Short() && j != i%4 {
				continue
			}
			kinds[p.Kind()]++
			what := fmt.Sprintf("%s at %d, byte %d", p.Kind(), p.Offset, offset-p.Offset)
			fs := f.with(first, flip(offset)).disk(t)
			if v := verify(t, fs, "db"); len(v.Problems) != 1 || v.Problems[0].Offset != p.Offset {
				t.Fatalf("%s: verify finds %+v", what, v.Problems)
			}
			report, got := rescue(t, fs, salvage.Options{})
			want := all.less(func(at place, _ string) bool { return blocks[at] == p.Offset })
			lost := len(all) - len(want)
			if p.Kind() == "large value" {
				for at, was := range all {
					if len(was) > 4000 && (len(was) > 15000) == (p.Size > 15000) {
						want[at] = text.ReplaceAllString(was, "")
						lost = -1
					}
				}
			}
			same(t, what, got, want)
			if len(report.Lost) != min(1, lost*lost) || lost > 0 && !strings.Contains(report.Lost[0], fmt.Sprintf(", %d in all", lost)) {
				t.Fatalf("%s: %d entries are lost, and the report has %q", what, lost, report.Lost)
			}
		}
	}
	if len(kinds) != 9 || kinds["rows"] < 5 {
		t.Errorf("the file has only %v", kinds)
	}
}

// Whatever is wiped, the blocks outside it are kept, and the corruptions hold every key lost.
func TestWideDamage(t *testing.T) {
	f := varied()
	all := f.rows(t)
	blocks := blocksOf(t, f)
	pages := f.pages(t, first)
	all = all.less(func(_ place, text string) bool { return len(text) > 4000 })
	seed := rand.Uint64()
	r := rand.New(rand.NewPCG(seed, 0))
	size := int64(len(f[first]))
	for i := range 24 {
		b := bytes.Clone(f[first])
		hit := map[int64]bool{}
		for range 1 + i%3 {
			from := r.Int64N(size)
			to := min(size, from+1+r.Int64N(6000))
			switch {
			case i%4 == 3: // the directory too
				copy(b[size-300:], make([]byte, 300))
				fallthrough
			case i%2 == 0:
				clear(b[from:to])
			default:
				copy(b[from:to], noise(r, int(to-from)))
			}
		}
		if i%8 == 7 {
			b = b[:pages[r.IntN(len(pages))].Offset+r.Int64N(2)]
		}
		for _, p := range pages {
			hit[p.Offset] = p.Offset+p.Size > int64(len(b)) || !bytes.Equal(b[p.Offset:][:p.Size], f[first][p.Offset:][:p.Size])
		}
		what := fmt.Sprintf("seed %d, round %d", seed, i)
		fs := f.with(first, func([]byte) []byte { return b }).disk(t)
		_, got := rescue(t, fs, salvage.Options{})
		got = got.less(func(at place, _ string) bool { return all[at] == "" })
		same(t, what, got, all.less(func(at place, _ string) bool { return hit[blocks[at]] }))
		corruptions := corruptionsOf(t, fs)
		checkHarmless(t, what, corruptions, pages)
		for at := range all {
			if got[at] == "" && !slices.ContainsFunc(corruptions, func(f sstable.Corruption) bool {
				return f.Loss == sstable.LostEntries && int(f.Stream) == at.stream && f.Keys.Contains([]byte(at.key))
			}) {
				t.Fatalf("%s: stream %d at %x is lost, and in none of %+v", what, at.stream, at.key, corruptions)
			}
		}
	}
}

// checkHarmless fails if bytes that are said to lose nothing begin with a block.
func checkHarmless(t *testing.T, what string, corruptions []sstable.Corruption, pages []*sstable.Page) {
	for _, p := range pages {
		if strings.HasSuffix(p.Kind(), "rows") && slices.ContainsFunc(corruptions, func(f sstable.Corruption) bool {
			return f.Offset == p.Offset && f.Loss == sstable.LostNothing && f.Cause == "bytes are no sound page"
		}) {
			t.Fatalf("%s: the block at %d is lost, and the corruptions are %+v", what, p.Offset, corruptions)
		}
	}
}

// Damage that takes several pages of an index is one loss, and none of it passes for harmless.
func TestDamageAcrossIndexPages(t *testing.T) {
	f := build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) (err error) {
		r := rand.New(rand.NewPCG(4, 4))
		for i := range int32(6000) {
			err = errors.Join(err, items.Put(ctx, item{P: i / 2000, C: i, N: r.Int64()}))
		}
		return errors.Join(err, db.Flush(ctx))
	})
	pages := f.pages(t, first)
	index := slices.DeleteFunc(slices.Clone(pages), func(p *sstable.Page) bool { return p.Kind() != "index" })
	corruptions := corruptionsOf(t, f.with(first, func(b []byte) []byte { clear(b[index[0].Offset-100 : index[1].Offset+10]); return b }).disk(t))
	checkHarmless(t, "wiped", corruptions, pages)
	if len(corruptions) != 3 {
		t.Errorf("the corruptions are %+v", corruptions)
	}
}

func corruptionsOf(t *testing.T, fs env.FS) []sstable.Corruption {
	folder, err := dump.Pin(env.New(fs, nil), "db")
	check(t, err)
	defer folder.Close()
	fileCache, err := dump.NewFileCache(folder.Env)
	check(t, err)
	defer fileCache.Close()
	return inspect.Audit(folder, fileCache, nil)[0].Corruptions
}

func TestUnreadableSector(t *testing.T) {
	f := varied()
	blocks := blocksOf(t, f)
	p := f.page(t, first, "rows")
	sector := (p.Offset + 512) &^ 511
	fs := f.disk(t)
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Read && strings.HasPrefix(op.Name, "db") && strings.HasSuffix(op.Name, first) && op.Offset < sector+512 && op.Offset+op.Bytes > sector {
			return crashfs.ErrInjected
		}
		return nil
	})
	if v, err := inspect.Verify(env.New(fs, nil), "db", nil); err != nil || !errors.Is(errors.Join(v.Errors...), crashfs.ErrInjected) {
		t.Errorf("verify gives %+v, %v", v, err)
	}
	report, got := rescue(t, fs, salvage.Options{})
	same(t, "a bad sector", got, f.rows(t).less(func(at place, _ string) bool { return blocks[at] == p.Offset }))
	if len(report.Lost) != 1 || !strings.Contains(fmt.Sprint(report.Notes), "injected") {
		t.Errorf("the report is %+v", report)
	}
}

func TestDamagedSymbolTable(t *testing.T) {
	f := build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) (err error) {
		r := rand.New(rand.NewPCG(3, 3))
		words := make([]string, 300)
		for i := range words {
			words[i] = noise(r, 7) + " "
		}
		for i := range int32(700) {
			text := prose(r, 4)
			for range 16 {
				text += words[r.IntN(len(words))]
			}
			err = errors.Join(err, items.Put(ctx, item{C: i, N: int64(i), Text: text}))
		}
		// A large value is written before the tables are.
		return errors.Join(err, items.Put(ctx, item{C: -1, Text: noise(r, 5000)}), db.Flush(ctx))
	})
	all := f.rows(t)
	p := f.page(t, first, "symbols")
	repair := f.page(t, first, "repair")
	if v := verify(t, f.disk(t), "db"); len(v.Problems) > 0 || p.Size < 10<<10 {
		t.Fatalf("the table has %d bytes, and verify finds %+v", p.Size, v.Problems)
	}
	invert := func(from, n int64) func([]byte) []byte {
		return func(b []byte) []byte {
			for i := range n {
				b[p.Offset+from+i] ^= 0xFF
			}
			return b
		}
	}
	for what, edits := range map[string][]func([]byte) []byte{
		"its length":         {invert(1, 1)},
		"its checksum":       {invert(p.Size-1, 1)},
		"its first 4 KiB":    {invert(0, 4096)},
		"its last 4 KiB":     {invert(p.Size-4096, 4096)},
		"nine chunks":        {invert(2047, 4096)},
		"two places":         {invert(100, 1), invert(9000, 1)},
		"the directory too":  {invert(0, 600), flip(f.page(t, first, "directory").Offset + 9)},
		"the repair page":    {flip(repair.Offset + 20)},
		"a repair that lies": {flip(repair.Offset + 20), func(b []byte) []byte { reseal(b, repair); return b }},
	} {
		broken := f
		for _, edit := range edits {
			broken = broken.with(first, edit)
		}
		fs := broken.disk(t)
		v := verify(t, fs, "db")
		if len(v.Problems) == 0 || strings.Contains(fmt.Sprint(v.Problems), "loses rows") || strings.Contains(fmt.Sprint(v.Problems), "loses cells") {
			t.Errorf("%s: verify finds %+v", what, v.Problems)
		}
		_, got := rescue(t, fs, salvage.Options{})
		same(t, what, got, all)
	}

	if v := verify(t, f.with(first, flip(repair.Offset)).disk(t), "db"); !strings.HasPrefix(v.Problems[0].Cause, "repair: ") {
		t.Errorf("verify finds %+v", v.Problems)
	}

	// With no directory, it is the repair page that says which table comes after damage.
	large := place{}
	for at, text := range all {
		if len(text) > 4000 {
			large = at
		}
	}
	_, got := rescue(t, f.with(first, flip(9)).with(first, flip(f.page(t, first, "directory").Offset+9)).disk(t), salvage.Options{})
	got[large] = all[large]
	same(t, "after a lost value", got, all)

	// Past mending, it costs only the column that needs it.
	report, got := rescue(t, f.with(first, invert(100, 5000)).disk(t), salvage.Options{})
	for at, text := range all {
		all[at], _, _ = strings.Cut(text, " | text=")
	}
	same(t, "past mending", got, all)
	if len(report.Lost) != 1 || !strings.HasPrefix(report.Lost[0], "cells of text in rows of items from (0) (") {
		t.Errorf("the report is %+v", report)
	}
}

func TestRevivedRowsAreReported(t *testing.T) {
	f := small()
	all := f.rows(t)
	for kind, revived := range map[string]int{"spans": 1, "rows": 1, "static rows": 0} {
		report, got := rescue(t, f.with(second, flip(f.page(t, second, kind).Offset+9)).disk(t), salvage.Options{})
		back := got.less(func(at place, text string) bool { return all[at] == text })
		if len(back) != revived || revived > 0 && (len(report.Revived) != 1 || !strings.HasSuffix(report.Revived[0], "from "+first)) {
			t.Errorf("without its %s, %d rows are back, and the report is %+v", kind, len(back), report)
		}
	}
	// Nothing is older than the first file.
	if report, _ := rescue(t, f.with(first, flip(f.page(t, first, "rows").Offset+9)).disk(t), salvage.Options{}); len(report.Revived) > 0 {
		t.Errorf("the report is %+v", report)
	}
	if report, got := rescue(t, f.with(second, remove).disk(t), salvage.Options{}); len(report.Revived) != 1 || len(got) != 61+4 {
		t.Errorf("without the file there are %d rows, and the report is %+v", len(got), report)
	}
}

func TestLostManifest(t *testing.T) {
	f := small()
	all := f.rows(t)
	for what, edit := range map[string]func([]byte) []byte{"missing": remove, "damaged": flip(40), "empty": func(b []byte) []byte { return b[:0] }} {
		_, got := rescue(t, f.with("MANIFEST", edit).disk(t), salvage.Options{})
		same(t, what, got, all)
	}
	_, got := rescue(t, f.with("MANIFEST", remove).with(first, flip(f.page(t, first, "directory").Offset+9)).disk(t), salvage.Options{})
	same(t, "with a directory", got, all)
}

func TestLostManifestWithUnflushedSchemas(t *testing.T) {
	type wider struct {
		P           int32 `ringstone:"p,partition"`
		C           int32 `ringstone:"c,clustering"`
		N           int64
		Text, Added string
		S           int32 `ringstone:"s,static"`
	}
	f := build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) error {
		err := errors.Join(items.Put(ctx, item{P: 1, N: 1}), db.Flush(ctx))
		for _, name := range []string{"items", "fresh"} {
			table, openErr := engine.OpenTable[wider](db, name, nil)
			check(t, openErr)
			err = errors.Join(err, table.Put(ctx, wider{P: 2, Added: name}, engine.Synced))
		}
		return err
	})
	all := f.rows(t)
	lost := f.with("MANIFEST", remove)
	report, got := rescue(t, lost.disk(t), salvage.Options{})
	same(t, "with the reserve", got, all)
	if len(all) != 3 || len(report.Lost) > 0 {
		t.Errorf("of %d rows, the report is %+v", len(all), report)
	}
	for _, offset := range []int64{0, 3, 40} {
		if report, _ := rescue(t, lost.with("RESERVE", flip(offset)).disk(t), salvage.Options{}); len(report.Lost) != 2 {
			t.Errorf("with byte %d of the reserve changed, the report is %+v", offset, report)
		}
	}
}

// The files' numbers need not tell which has the longer struct: a merge may end after a later flush.
func TestFilesFromBeforeAFieldWasAdded(t *testing.T) {
	type place struct{ City string }
	type laterPlace struct {
		City string
		Zip  *int32
	}
	type visit[Place any] struct {
		At Place `ringstone:"at,partition"`
	}
	f := build(func(ctx context.Context, db *engine.DB, _ *engine.Table[item]) error {
		visits, err := engine.OpenTable[visit[place]](db, "visits", nil)
		check(t, err)
		check(t, errors.Join(visits.Put(ctx, visit[place]{place{"Oslo"}}), db.Flush(ctx)))
		later, err := engine.OpenTable[visit[laterPlace]](db, "visits", nil)
		check(t, err)
		return errors.Join(later.Put(ctx, visit[laterPlace]{laterPlace{"Oslo", new(int32(1))}}), db.Flush(ctx))
	})
	if v := verify(t, f.disk(t), "db"); len(v.Problems) > 0 {
		t.Errorf("verify finds %+v", v.Problems)
	}
	lost := f.with("MANIFEST", remove).with("RESERVE", remove)
	swapped := maps.Clone(lost)
	swapped[first], swapped[second] = lost[second], lost[first]
	for what, damaged := range map[string]folder{"whole": f, "with no manifest": lost, "with the files swapped": swapped} {
		_, got := rescue(t, damaged.disk(t), salvage.Options{})
		same(t, what, got, f.rows(t))
	}
}

// Files that a crash kept from being removed do not undo a truncate, a drop or the
// dropping of a column, if a later file shows it.
func TestLostManifestWithStaleFiles(t *testing.T) {
	for what, change := range map[string]func(context.Context, *engine.DB) error{
		"truncate": func(ctx context.Context, db *engine.DB) error { return db.Truncate(ctx, "items") },
		"drop":     func(ctx context.Context, db *engine.DB) error { return db.DropTable(ctx, "items") },
		"column":   func(ctx context.Context, db *engine.DB) error { return db.DropColumns(ctx, "items", "n") },
	} {
		fill := func(ctx context.Context, db *engine.DB, items *engine.Table[item]) error {
			return errors.Join(items.Put(ctx, item{P: 1, N: 1}), db.Flush(ctx))
		}
		f := build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) error {
			err := errors.Join(fill(ctx, db, items), change(ctx, db))
			items, openErr := engine.OpenTable[item](db, "items", nil)
			return errors.Join(err, openErr, items.Put(ctx, item{P: 2, N: 2}), db.Flush(ctx))
		})
		stale := f.with(first, func([]byte) []byte { return build(fill)[first] })
		_, got := rescue(t, stale.with("MANIFEST", remove).with("RESERVE", remove).disk(t), salvage.Options{})
		same(t, what, got, f.rows(t))
	}
}

// A file that lies under good checksums is found out, and put right from its blocks.
func TestWrongContentsUnderValidChecksums(t *testing.T) {
	f := varied()
	all := f.rows(t)
	var least []byte
	for at := range all {
		if least == nil || at.key < string(least) {
			least = []byte(at.key)
		}
	}
	pages := f.pages(t, first)
	for cause, lie := range map[string]struct {
		kind string
		edit func(page []byte)
	}{
		"filter denies":  {"filter", func(page []byte) { clear(page[10:70]) }},
		"range of keys":  {"directory", func(page []byte) { page[bytes.Index(page, least)+7]++ }},
		"sketch of keys": {"directory", func(page []byte) { page[len(page)-500]++ }},
	} {
		i := slices.IndexFunc(pages, func(p *sstable.Page) bool { return p.Kind() == lie.kind })
		fs := f.with(first, func(b []byte) []byte {
			lie.edit(b[pages[i].Offset:][:pages[i].Size])
			reseal(b, pages[i])
			return b
		}).disk(t)
		if v := verify(t, fs, "db"); len(v.Problems) == 0 || !strings.Contains(v.Problems[0].Cause, cause) {
			t.Errorf("verify finds %+v, want %q", v.Problems, cause)
		}
		_, got := rescue(t, fs, salvage.Options{})
		same(t, cause, got, all)
	}
}

// Whichever bit of an index is wrong under a good checksum, verify objects unless every
// row is still found.
func TestWrongIndexUnderAValidChecksum(t *testing.T) {
	f := varied()
	caught := map[string]bool{}
	blocks := blocksOf(t, f)
	edges := map[int64][2]place{} // the first and last of each block
	for at, block := range blocks {
		e, seen := edges[block]
		if !seen || at.key < e[0].key {
			e[0] = at
		}
		if !seen || at.key > e[1].key {
			e[1] = at
		}
		edges[block] = e
	}
	for _, p := range f.pages(t, first) {
		for offset := p.Offset + 2; p.Kind() == "index" && offset < p.Offset+p.Size-12; offset += 2 {
			fs := f.with(first, func(b []byte) []byte { b[offset] ^= 2; reseal(b, p); return b }).disk(t)
			if v := verify(t, fs, "db"); len(v.Problems) > 0 {
				caught[v.Problems[0].Cause] = true
				continue
			}
			source, err := dump.Open(env.New(fs, nil), "db")
			check(t, err)
			for block, e := range edges {
				for _, at := range e {
					if _, got, err := source.SSTs[0].SearchPath(sstable.Stream(at.stream), []byte(at.key)); got != block {
						t.Fatalf("with byte %d changed the file passes, but %x leads to %d and not %d: %v", offset, at.key, got, block, err)
					}
				}
			}
			source.Close()
		}
	}
	if !caught["index does not match the blocks"] {
		t.Errorf("verify found only %v", caught)
	}
}

// A block can scan well and yet fail a seek, which reads other parts of it.
func TestWrongBlockUnderAValidChecksum(t *testing.T) {
	f := small().with(small().log(), func(b []byte) []byte { return b[:32] })
	p := f.page(t, second, "static rows")
	for offset := p.Offset + 2; offset < p.Offset+p.Size-12; offset++ {
		for _, bits := range []byte{1, 2, 0x10, 0x80} {
			fs := f.with(second, func(b []byte) []byte { b[offset] ^= bits; reseal(b, p); return b }).disk(t)
			if len(verify(t, fs, "db").Problems) > 0 {
				continue
			}
			if _, err := read(t, fs, "db"); err != nil {
				t.Fatalf("with %#x changed at %d the file passes, but %v", bits, offset, err)
			}
		}
	}
}
