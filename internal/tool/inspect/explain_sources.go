package inspect

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
)

// segment stands for a writer's memtable, each of which has a segment of the WAL to
// itself. Only the commits that touch the row are in it.
type segment struct {
	path     string
	memtable *memtable.Memtable
	commits  []uint64 // the last few
	count    int
}

const commitsShown = 5

func (x *explanation) replay(source *dump.Source) (segments []*segment, err error) {
	tables := dump.Tables{x.Table.ID: x.Table}
	ended := false
	err = source.Folder.Commits(tables, func(c *dump.Commit) error {
		if ended {
			return nil
		}
		if n := len(segments); n == 0 || segments[n-1].path != c.File {
			m, err := memtable.New(source.Folder.Env, source.FileCache.Budget, uint64(n))
			if err != nil {
				return err
			}
			segments = append(segments, &segment{path: c.File, memtable: m})
		}
		x.Now = max(x.Now, c.Wall)
		if c.Seq > x.Table.CreatedSeq && x.touchesRow(c) {
			s := segments[len(segments)-1]
			s.memtable.Apply(&c.Header, c.Ops, tables)
			s.commits = append(s.commits[max(0, len(s.commits)+1-commitsShown):], c.Seq)
			s.count++
		}
		return nil
	}, func(g *dump.Gap) error {
		ended = true
		if g.Torn {
			return nil
		}
		return &g.Corruption
	})
	return segments, err
}

func (x *explanation) touchesRow(c *dump.Commit) bool {
	p := x.point
	for op := batch.NewReader(c.Ops, c.Stamp()); op.Next(); {
		if op.Table != x.Table.ID || !bytes.HasPrefix(p.Key, op.Partition) {
			continue
		}
		coversRow := op.IsRangeTombstone && op.RangeTombstone().Contains(p.Key)
		writesRow := !op.IsRangeTombstone && op.Section == p.Section && bytes.Equal(op.Clustering, p.Key[p.PartitionLen:])
		if coversRow || writesRow {
			return true
		}
	}
	return false
}

func (x *explanation) explainSegment(s *segment) {
	x.heading("%s, as a memtable", s.path)
	part, ok := s.memtable.Snapshot().Part(x.Table)
	if !ok {
		x.line("  commits\tnone bears on the row")
		return
	}
	commits := list(s.commits)
	if s.count > len(s.commits) {
		commits += fmt.Sprintf(", and %d before", s.count-len(s.commits))
	}
	x.line("  commits\t%s", commits)
	w := x.newSourceRow(s.path)
	columnBatch := new(row.ColumnBatch)
	if part.Get(x.point, columnBatch) {
		x.noteRow(w, columnBatch)
	}
	var cover row.Cover
	part.RangeTombstones().AddTo(&cover)
	if tombstone, _, _ := cover.At(x.point.Key); tombstone != nil { // a memtable does no I/O, so there is no error
		x.noteRangeTombstone(w, *tombstone)
	}
}

func list[N int64 | uint64](numbers []N) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
}

func (x *explanation) newSourceRow(path string) *sourceRow {
	x.sourceRows = append(x.sourceRows, &sourceRow{path: path})
	return x.sourceRows[len(x.sourceRows)-1]
}

func (x *explanation) noteRow(w *sourceRow, columnBatch *row.ColumnBatch) {
	w.row.Set(columnBatch.Row(0))
	for i := range w.row.Cells {
		w.row.Cells[i].Bytes = bytes.Clone(w.row.Cells[i].Bytes)
	}
	x.line("  holds\t%s", x.Row(&w.row))
}

func (x *explanation) noteRangeTombstone(w *sourceRow, tombstone row.RangeTombstone) {
	tombstone.Range = tombstone.Clone()
	w.rangeTombstone = &tombstone
	x.line("  holds\t%s", x.RangeTombstone(tombstone))
}

func (x *explanation) explainFile(sst *version.VirtualSST) error {
	w := x.newSourceRow(sst.Path)
	if err := x.explainRow(w, sst.Reader); err != nil {
		return err
	}
	if sst.Stats.Entries[sstable.RangeTombstoneStream] == 0 {
		return nil
	}
	p := x.point
	may, err := sst.MayCover(&row.Scan{Partition: p.Key[:p.PartitionLen]})
	if err != nil {
		return err
	}
	if !may {
		x.line("  filter\thas no span of the partition or its route")
		return nil
	}
	x.line("  filter\tmay have a span of the partition or its route")
	var cursor sstable.RangeTombstoneCursor
	cursor.Open(sst.Reader)
	defer cursor.Close()
	if err := x.printPagesRead(sst.Reader, sstable.RangeTombstoneStream); err != nil {
		return err
	}
	tombstone, found, err := cursor.Find(p.Key, false)
	if found && tombstone.Contains(p.Key) {
		x.noteRangeTombstone(w, tombstone)
	} else if err == nil {
		x.line("  holds\tno span over the row")
	}
	return err
}

func (x *explanation) explainRow(w *sourceRow, file *sstable.Reader) error {
	p := x.point
	subject := "the partition"
	if p.Section == row.Statics || file.Stats.RowFilter {
		subject = "the " + nouns[p.Section]
	}
	switch may, err := file.MayContainRow(p); {
	case err != nil:
		return err
	case file.Stats.Entries[p.Section] == 0:
		x.line("  statistics\tit has no %ss", nouns[p.Section])
		return nil
	case !may && p.PartitionLen < len(p.Key) && !file.Stats.Clustering.Contains(p.Key[p.PartitionLen:]):
		x.line("  statistics\tthe clustering key is outside its range")
		return nil
	case !may:
		x.line("  filter\tdoes not have %s", subject)
		return nil
	}
	x.line("  filter\tmay have %s", subject)
	if err := x.printPagesRead(file, sstable.Stream(p.Section)); err != nil {
		return err
	}
	var finder sstable.Finder
	defer finder.Release()
	columnBatch := new(row.ColumnBatch)
	found, err := finder.Find(file, p, columnBatch)
	if err != nil {
		return err
	}
	if found {
		x.noteRow(w, columnBatch)
	} else {
		x.line("  holds\tno version of the row")
	}
	return nil
}

// printPagesRead prints the offsets of the index pages and the block that a lookup of the row reads.
func (x *explanation) printPagesRead(file *sstable.Reader, s sstable.Stream) error {
	index, block, err := file.SearchPath(s, x.point.Key)
	if err != nil {
		return err
	}
	if block >= 0 {
		x.line("  reads\tindex at %s; block at %d", list(index), block)
	} else {
		x.line("  reads\tindex at %s; no block", list(index))
	}
	return nil
}
