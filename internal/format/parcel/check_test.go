package parcel_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/keycodec"
)

func refuses(t *testing.T, b []byte, want error, words string) {
	t.Helper()
	if _, err := parcel.Verify(ctx, bytes.NewReader(b)); !errors.Is(err, want) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want %v with %q", err, want, words)
	}
}

func TestRowsThatNoCommitWritesAreRefused(t *testing.T) {
	changed := func(change func(*entry)) []entry {
		e := put(1, "c")
		change(&e)
		return []entry{e}
	}
	withStamp := func(s row.Stamp) []entry { return changed(func(e *entry) { e.Marker.Stamp = s }) }
	none := must(keycodec.Type("frozen<list<int>>").ValueOf([]int{}))
	texts := must(keycodec.Type("list<text>").ValueOf([]string{"x"}))
	for name, c := range map[string]struct {
		entries []entry
		words   string
	}{
		"wrong token":        {changed(func(e *entry) { e.partition[7]++ }), "wrong token"},
		"only a route":       {changed(func(e *entry) { e.partition = route("a") }), "malformed"},
		"no partition":       {changed(func(e *entry) { e.partition = nil }), "malformed"},
		"no clustering":      {changed(func(e *entry) { e.clustering = nil }), "malformed"},
		"after clustering":   {changed(func(e *entry) { e.clustering = append(e.clustering, 0xFF) }), "malformed"},
		"key is not UTF-8":   {changed(func(e *entry) { e.clustering[1] = 0xFE }), "malformed"},
		"out of order":       {[]entry{put(1, "b"), put(1, "a")}, "out of order"},
		"twice":              {[]entry{put(1, "a"), put(1, "a")}, "out of order"},
		"partitions":         {[]entry{put(2, "a"), put(1, "b")}, "out of order"},
		"too large":          {[]entry{put(1, "a", word(number, 128))}, `column "number"`},
		"value is not UTF-8": {[]entry{put(1, "a", blob(words, "\xff"))}, `column "words"`},
		"other elements":     {[]entry{put(1, "a", blob(list, string(texts.Bytes())))}, `column "list"`},
		"empty list":         {[]entry{put(1, "a", blob(list, string(none.Bytes())))}, `column "list"`},
		"endless timestamp":  {withStamp(row.Stamp{Time: math.MaxInt64}), "out of range"},
		"no timestamp":       {withStamp(row.Stamp{Time: row.Never}), "out of range"},
		"negative TTL":       {withStamp(row.Stamp{TTL: -1e6}), "out of range"},
		"expiry overflows":   {withStamp(row.Stamp{Wall: math.MaxInt64, TTL: 1e6}), "out of range"},
		"empty":              {changed(func(e *entry) { e.Reset() }), "no write makes"},
		"under its deletion": {changed(func(e *entry) { e.Deletion = row.Cell{State: row.Deleted, Stamp: stamp} }), "no write makes"},
		"expired for ever":   {[]entry{put(1, "a", row.Cell{Stamp: stamp, Column: number, State: row.Expired})}, "no write makes"},
	} {
		t.Run(name, func(t *testing.T) {
			refuses(t, build(t, parcel.Area{}, rows(row.Rows, c.entries...)), errs.ErrCorrupt, c.words)
			refuses(t, build(t, parcel.Area{}, stored(table.Layouts[row.Rows], c.entries...)), errs.ErrCorrupt, c.words)
		})
	}
}

func TestPartsThatNoExportWritesAreRefused(t *testing.T) {
	p := partition(1)
	token := row.KeyToken(route("a"))
	statics := entry{p, nil, row.Row{Cells: []row.Cell{word(static, 1)}}}
	elsewhere := parcel.Area{Tokens: keycodec.TokenRange{From: token, To: token - 1}}
	for name, c := range map[string]struct {
		area  parcel.Area
		parts []part
		words string
	}{
		"row of another range":             {elsewhere, []part{rows(row.Rows, put(1, "a"))}, "outside"},
		"row of another route":             {parcel.Area{Route: route("b")}, []part{rows(row.Rows, put(1, "a"))}, "outside"},
		"range tombstone of another range": {elsewhere, []part{rangeTombstone(row.OfPartition, p, "", "\xff")}, "outside"},
		"route is a token":                 {parcel.Area{Route: route("a")[:8]}, nil, "label"},
		"order across frames":              {parts: []part{rows(row.Rows, put(1, "b")), stored(table.Layouts[row.Rows], put(1, "a"))}, words: "out of order"},
		"rows after statics":               {parts: []part{rows(row.Statics, statics), rows(row.Rows, put(1, "a"))}, words: "frame is out of order"},
		"run after range tombstones":       {parts: []part{rangeTombstone(row.OfPartition, p, "", "\xff"), sortedRun()}, words: "frame is out of order"},
		"clustered statics":                {parts: []part{rows(row.Statics, entry{p, clustering("a"), statics.Row})}, words: "malformed"},
		"statics with a marker":            {parts: []part{rows(row.Statics, entry{p, nil, put(1, "").Row})}, words: "no write makes"},
		"range tombstones overlap":         {parts: []part{rangeTombstone(row.OfRange, p, "\x40a", "\x40c"), rangeTombstone(row.OfRange, p, "\x40b", "\xff")}, words: "out of order"},
		"range tombstone of a token":       {parts: []part{rangeTombstone(row.OfRoute, p[:8], "", "\xff")}, words: "malformed"},
		"range tombstone of the ring":      {parts: []part{rangeTombstone(row.OfPartition, nil, "", "\xff")}, words: "malformed"},
		"range over statics":               {parts: []part{rangeTombstone(row.OfRange, p, "", "\xff")}, words: "malformed"},
		"range tombstone beyond its owner": {parts: []part{rangeTombstone(row.OfPartition, p, "", "\xff\x00")}, words: "malformed"},
		"short symbol table":               {parts: []part{sortedRun(make(block.Symbols, 15))}, words: "symbol table"},
		"many symbol tables":               {parts: []part{sortedRun(slices.Repeat([]block.Symbols{make(block.Symbols, 16)}, 9)...)}, words: "symbol table"},
	} {
		t.Run(name, func(t *testing.T) { refuses(t, build(t, c.area, c.parts...), errs.ErrCorrupt, c.words) })
	}
}

func TestOtherStreamsAreNamedAsSuch(t *testing.T) {
	later := sample(t)
	later[8]++
	refuses(t, resealed(later), errs.ErrVersion, "format 2")
	refuses(t, []byte("device,at,temp\n"), errs.ErrCorrupt, "does not begin as a parcel")
	refuses(t, nil, errs.ErrCorrupt, "cut short")
}

func TestALengthIsNotBelievedBeforeItsBytesCome(t *testing.T) {
	b := sample(t)
	binary.LittleEndian.PutUint32(b[17:], 1<<30)
	if n := allocatedBy(func() { refuses(t, resealed(b), errs.ErrCorrupt, "cut short") }); n > 1<<20 {
		t.Errorf("%d bytes were allocated", n)
	}
}

func TestARowOfCountlessCellsIsRefusedUndecoded(t *testing.T) {
	e := put(1, "a")
	for column := range uint32(1 << 19) {
		e.Cells = append(e.Cells, row.Cell{Stamp: stamp, Column: list + 1 + column, State: row.Deleted})
	}
	crowded := e.Append(nil, stamp)
	layout := table.Layouts[row.Rows]
	var b block.Builder
	b.Reset(layout)
	b.StartPartition(e.partition)
	b.AddIrregular(batchOf(layout, []entry{put(1, "a", blob(words, strings.Repeat("x", 1<<16)))}), 0, func([]byte) []byte { return crowded })
	page := b.Encode(nil, 0, 1)
	bad := build(t, parcel.Area{}, func(w *parcel.Writer) error { return w.AddBlock(page) })
	if n := allocatedBy(func() { refuses(t, bad, errs.ErrCorrupt, "malformed") }); n > 64<<20 {
		t.Errorf("%d bytes were allocated for a parcel of %d", n, len(bad))
	}
}

func allocatedBy(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
