package compat_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// census is the set of things that have been seen. It is an sstable.Visitor.
type census map[string]bool

func (c census) note(seen bool, thing string) {
	if seen {
		c[thing] = true
	}
}

func (c census) has(t *testing.T, things ...string) {
	t.Helper()
	for _, thing := range things {
		if !c[thing] {
			t.Errorf("no %q among %q", thing, slices.Sorted(maps.Keys(c)))
		}
	}
}

// numbered returns a name for each number from first to last, as the formats' pages give them.
func numbered(name string, first, last int) (all []string) {
	for n := first; n <= last; n++ {
		all = append(all, fmt.Sprintf("%s %d", name, n))
	}
	return all
}

func (c census) Block(*sstable.Page, int) {}

func (c census) Column(_ uint32, e block.Encoding, _ int) { c[fmt.Sprintf("encoding %d", e)] = true }

func (c census) Rows(section row.Section, columnBatch *row.ColumnBatch, _ int64) error {
	for i := range columnBatch.Len {
		c.row(section, columnBatch.Row(i))
	}
	return nil
}

func (c census) RangeTombstone(tombstone row.RangeTombstone) error {
	c[fmt.Sprintf("extent %d", tombstone.Extent)] = true
	return nil
}

func (c census) row(section row.Section, r *row.Row) {
	_, shared := r.Stamp()
	c.note(!shared, "several stamps")
	c.note(section == row.Statics, "static row")
	c.note(r.Marker.State != row.Absent, "marker")
	c.note(r.Deletion.State != row.Absent, "row tombstone")
	for _, cell := range r.Cells {
		c.note(cell.State == row.Deleted, "cell tombstone")
		c.note(cell.State == row.Expired, "expired cell")
		c.note(cell.TTL != 0, "TTL")
	}
}

// writes are what both the files and the log must hold.
var writes = append(numbered("extent", 0, 2), "static row", "marker", "row tombstone", "cell tombstone", "TTL")

func frozenManifest(t *testing.T) (env.Env, string, *manifest.Manifest) {
	t.Helper()
	e := env.New(env.OS(), nil)
	dir := filepath.Join(fixtures, "db")
	m, err := manifest.Read(e.FS(), dir)
	must(t, err)
	return e, dir, m
}

func TestFilesHoldAllOfFormat1(t *testing.T) {
	e, dir, m := frozenManifest(t)
	fileCache, err := sstable.NewFileCache(e, memory.NewBudget(32<<20), 4)
	must(t, err)
	defer fileCache.Close()
	c := census{}
	for _, table := range m.Tables {
		c.note(len(table.Runs) > 2, "several runs")
		c.note(int(table.Schema.LastColumn) > len(table.Schema.Columns), "dropped column")
		for _, column := range table.Schema.Columns {
			c[fmt.Sprintf("kind %d", column.Type.Kind())], c[string(column.Type)] = true, true
		}
	}
	for _, f := range m.Files {
		c.note(!f.Bounds.Empty(), "excised file")
		s, err := fileCache.MapPages(filepath.Join(dir, sstable.Name(f.Number)))
		must(t, err)
		c.file(t, s)
		s.Close()
	}
	c.has(t, slices.Concat(writes, numbered("kind", 1, 23), numbered("encoding", 0, 5),
		numbered("rows, codec", 0, 2), numbered("static rows, codec", 0, 2), numbered("large value, codec", 0, 2))...)
	c.has(t, "counter", "several runs", "dropped column", "excised file", "several stamps", "expired cell", "row filter",
		"repair, codec 0", "short symbol table", "full symbol table", "keys in symbols",
		"deep partition index", "deep row index", "several blocks of range tombstones")
	if got := manifest.SpareSchemas(e.FS(), dir); len(got) != len(m.Tables) {
		t.Errorf("the reserve has %d schemas, want %d", len(got), len(m.Tables))
	}
}

func (c census) file(t *testing.T, s *sstable.PageMap) {
	t.Helper()
	_, err := s.Read(s.Table, c)
	must(t, err)
	onlyKeys := !slices.ContainsFunc(s.Table.Columns, func(column schema.Column) bool { return !column.Role.IsKey() })
	c.note(s.Stats.RowFilter, "row filter")
	c.note(len(s.Indexes[sstable.RangeTombstoneStream]) > 2, "several blocks of range tombstones")
	for _, p := range s.Pages {
		c[fmt.Sprintf("%s, codec %d", p.Kind(), p.Codec)] = true
		c.note(p.Kind() == "symbols" && onlyKeys, "keys in symbols")
		c.note(p.Kind() == "symbols" && p.Size < 64<<10, "short symbol table")
		c.note(p.Kind() == "symbols" && p.Size > 64<<10, "full symbol table")
	}
	for _, entry := range s.Indexes[sstable.RowStream] {
		branch := entry.Depth > 0 && entry.Page.Kind() == "index"
		c.note(branch && entry.Partition == nil, "deep partition index")
		c.note(branch && entry.InRowIndex, "deep row index")
	}
}

func TestLogHoldsAllOfFormat1(t *testing.T) {
	e, dir, m := frozenManifest(t)
	c := census{}
	segments, err := wal.Replay(e, dir, m.Log, func(record wal.Record) error {
		h, ops, _ := batch.Split(record.Data)
		c.note(h.Tied, "tied commit")
		for op := batch.NewReader(ops, h.Stamp()); op.Next(); {
			i := slices.IndexFunc(m.Tables, func(t manifest.Table) bool { return t.Schema.ID == op.Table })
			c.note(i < 0, "dropped table")
			c.note(i >= 0 && m.Tables[i].Schema.CreatedSeq >= h.Seq, "truncated table")
			c.note(op.UserTimestamp, "caller's timestamp")
			var r row.Row
			if op.IsRangeTombstone {
				c.note(op.RangeTombstone().Time == h.Time-1, "range tombstone before a put")
				must(t, c.RangeTombstone(op.RangeTombstone()))
			} else if r.Decode(op.Body, h.Stamp()) {
				c.row(op.Section, &r)
			}
		}
		return nil
	})
	must(t, err)
	c.note(len(segments) > 1, "several segments")
	c.has(t, writes...)
	c.has(t, "tied commit", "dropped table", "truncated table", "caller's timestamp", "range tombstone before a put", "several segments")
}

func TestParcelHoldsAllOfFormat1(t *testing.T) {
	const preamble, framing = 16, 13
	c := census{}
	for b := fixture(t, "tokens.parcel")[preamble:]; len(b) > 0; b = b[framing+binary.LittleEndian.Uint32(b[1:]):] {
		c[fmt.Sprintf("frame %d", b[0])] = true
	}
	c.has(t, numbered("frame", 0, 6)...)
}
