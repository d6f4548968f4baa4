package dump_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/tool/dump"
)

// A key, the keys alone and an exclusion each pass over a large partition unread.
func TestLargePartitionIsSoughtPast(t *testing.T) {
	dir := t.TempDir()
	ctx := t.Context()
	db, items := openItems(t, dir)
	for i := range int32(20000) {
		check(t, items.Put(ctx, item{B: 1, C: i, V: int64(row.Mix(uint64(i)))}))
	}
	check(t, errors.Join(items.Partition(0, 1).LT(-5).DeleteRange(ctx), items.Put(ctx, item{B: 0}), items.Put(ctx, item{B: 2}), db.Close()))
	for _, c := range []struct {
		query   dump.Query
		options dump.Options
		want    string
	}{
		{dump.Query{Keys: []string{"0:2", "0:0"}}, dump.Options{Rows: true}, "(0, 0) (0, 0) (0, 2) (0, 0)"},
		{dump.Query{Excluded: []string{"0:1"}}, dump.Options{Rows: true}, "(0, 0) (0, 0) (0, 2) (0, 0)"},
		{dump.Query{}, dump.Options{Keys: true, Lines: true}, `["0", "0"] ["0", "1"] ["0", "2"]`},
	} {
		source, err := dump.Open(disk, dir)
		check(t, err)
		var out bytes.Buffer
		printer := dump.NewPrinter(&out, c.options)
		sst := source.SSTs[0]
		check(t, errors.Join(printer.Add(sst, c.query.Select(sst.Table)), printer.Close()))
		var got []string
		for line := range strings.Lines(out.String()) {
			line, _, _ = strings.Cut(strings.TrimSpace(line), " inserted")
			if _, keys, isRow := strings.Cut(line, " items "); isRow {
				line = keys
			}
			got = append(got, line)
		}
		if read := source.FileCache.BytesRead.Load(); strings.Join(got, " ") != c.want || read > sst.Size/4 {
			t.Errorf("%+v gives %q after reading %d of %d bytes, want %q", c.query, got, read, sst.Size, c.want)
		}
		source.Close()
	}
}

// The files of a pinned directory stay readable when the writer has removed them all.
func TestPinOutlastsTheWriter(t *testing.T) {
	dir := t.TempDir()
	ctx := t.Context()
	db, items := openItems(t, dir)
	check(t, errors.Join(items.Put(ctx, item{C: 1}), db.Flush(ctx), items.Put(ctx, item{C: 2}), db.Sync(ctx)))
	folder, err := dump.Pin(disk, dir)
	check(t, err)
	defer folder.Close()
	check(t, errors.Join(db.Compact(ctx), items.Put(ctx, item{C: 3}), db.Compact(ctx), db.Close()))

	var out strings.Builder
	damage, err := dump.PrintLog(&out, folder, dump.Times{})
	check(t, errors.Join(append(damage, err)...))
	if !strings.Contains(out.String(), "items (0, 0) (2, 0) inserted") {
		t.Errorf("the log is\n%s", &out)
	}
	source, err := dump.Open(folder.Env, folder.Path(folder.Files[0]))
	check(t, err)
	defer source.Close()
	check(t, dump.NewPrinter(io.Discard, dump.Options{}).Add(source.SSTs[0], dump.Everything))
}
