package inspect

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/sstable"
)

// Layout lists a file's pages and indexes, and returns the damage that it met. Given
// partitions, it lists only where each of those lies.
func Layout(w io.Writer, s *sstable.PageMap, partitions []row.Range) (damage []error, err error) {
	found, err := s.Read(s.Table, Ignore{})
	if err != nil {
		return nil, err
	}
	l := &layout{printer: newPrinter(w), Text: dump.Text{Table: s.Table}, file: s}
	if s.Described {
		l.line("%s: %s, table %s", s.Path, humanize.Size(s.Size), s.Table.Name)
	} else {
		l.line("%s: %s", s.Path, humanize.Size(s.Size))
	}
	for _, keys := range partitions {
		l.partition(keys)
	}
	if partitions == nil {
		l.pages()
		for stream, name := range [sstable.Streams]string{"Partition index", "Index of static rows", "Index of spans"} {
			if entries := s.Indexes[stream]; len(entries) > 0 {
				l.heading("%s", name)
				l.index(entries, false)
			}
		}
	}
	return damageOf(s.Path, found), l.w.Flush()
}

type layout struct {
	printer
	dump.Text
	file *sstable.PageMap
}

func (l *layout) pages() {
	l.heading("  OFFSET\tBYTES\tPAGE\tHOLDS")
	for _, p := range l.file.Pages {
		kind := p.Kind() + map[sstable.Codec]string{sstable.S2: ", s2", sstable.Zstd: ", zstd"}[p.Codec]
		l.line("  %d\t%d\t%s\t%s", p.Offset, p.Size, kind, l.contents(p))
	}
	if l.file.Described {
		l.heading("  SECTION\tBYTES")
	}
	for _, s := range l.file.Sections {
		l.line("  %s\t%d", s.Name, s.Size)
	}
	if len(l.file.LargeValues.Links) > 0 {
		l.heading("  VALUE FILE\tBYTES REFERRED TO")
	}
	for _, link := range l.file.LargeValues.Links {
		l.line("  %v\t%d", link.ID, link.Bytes)
	}
}

func (l *layout) contents(p *sstable.Page) string {
	if p.Corruption != "" {
		return "DAMAGED: " + p.Corruption
	}
	for stream := range sstable.Streams {
		if p.Holds(stream) && p.Entries > 0 {
			return humanize.Count(p.Entries, nouns[stream]) + " " + l.Range(p.Keys)
		}
	}
	return "-"
}

// maxKeyShown is how many bytes of an index's key are shown.
const maxKeyShown = 24

// index lists a tree of entries, less those in row indexes unless they are wanted.
func (l *layout) index(entries []sstable.IndexEntry, rowIndexes bool) {
	l.line("  KEY\tOFFSET\tLEADS TO")
	for i, e := range entries {
		if e.InRowIndex && !rowIndexes {
			continue
		}
		key := fmt.Sprintf("0x%x", e.Key[:min(len(e.Key), maxKeyShown)])
		target := l.contents(e.Page)
		if i == 0 {
			key = "top"
		} else if len(e.Key) > maxKeyShown {
			key += "..."
		}
		if e.Partition != nil && !e.InRowIndex && e.Page.Corruption == "" {
			blocks, rows := 0, 0
			for _, below := range rowIndexAt(entries[i:]) {
				blocks += min(below.Page.Entries, 1)
				rows += below.Page.Entries
			}
			target = fmt.Sprintf("row index of %s: %s in %s",
				l.Key(e.Partition), humanize.Count(rows, "row"), humanize.Count(blocks, "block"))
		} else if target == "-" {
			target = e.Page.Kind() + " page"
		}
		l.line("  %s%s\t%d\t%s", strings.Repeat("  ", e.Depth-entries[0].Depth), key, e.Page.Offset, target)
	}
}

// rowIndexAt returns the first entry, which leads to a row index, and those under it.
func rowIndexAt(entries []sstable.IndexEntry) []sstable.IndexEntry {
	n := 1
	for n < len(entries) && entries[n].InRowIndex {
		n++
	}
	return entries[:n]
}

func (l *layout) partition(keys row.Range) {
	entries := l.file.Indexes[sstable.RowStream]
	name := l.Key(keys.Lo)
	isRowIndex := func(e sstable.IndexEntry) bool { return bytes.Equal(e.Partition, keys.Lo) }
	if i := slices.IndexFunc(entries, isRowIndex); i >= 0 {
		l.heading("Row index of %s", name)
		l.index(rowIndexAt(entries[i:]), true)
		return
	}
	isBlock := func(e sstable.IndexEntry) bool { return e.Page.Entries > 0 && e.Page.Keys.Overlaps(keys) }
	if i := slices.IndexFunc(entries, isBlock); i >= 0 {
		block := entries[i].Page
		l.heading("%s has no row index. Any rows of it are in the block at %d, of %s.", name, block.Offset, l.contents(block))
		return
	}
	l.heading("%s has no rows here.", name)
}
