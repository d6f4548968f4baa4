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

// segment stands for a writer's memtable, each of which has a segment of the log to
// itself. Only the commits that bear on the row are in it.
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
		if c.Seq > x.Table.Since && x.bearsOnRow(c) {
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
		return &g.Damage
	})
	return segments, err
}

func (x *explanation) bearsOnRow(c *dump.Commit) bool {
	p := x.point
	for op := batch.NewReader(c.Ops, c.Stamp()); op.Next(); {
		if op.Table != x.Table.ID || !bytes.HasPrefix(p.Key, op.Partition) {
			continue
		}
		if op.IsRangeTombstone && op.RangeTombstone().Contains(p.Key) || !op.IsRangeTombstone && op.Section == p.Section && bytes.Equal(op.Clustering, p.Key[p.Split:]) {
			return true
		}
	}
	return false
}

func (x *explanation) askSegment(s *segment) {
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
	w := x.newWitness(s.path)
	if columnBatch := new(row.ColumnBatch); part.Get(x.point, columnBatch) {
		x.noteRow(w, columnBatch)
	}
	var cover row.Cover
	part.RangeTombstones().AddTo(&cover)
	if tombstone, _, _ := cover.At(x.point.Key); tombstone != nil { // a memtable's spans cannot fail
		x.noteRangeTombstone(w, *tombstone)
	}
}

func list[N int64 | uint64](numbers []N) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
}

func (x *explanation) newWitness(path string) *witness {
	x.witnesses = append(x.witnesses, &witness{path: path})
	return x.witnesses[len(x.witnesses)-1]
}

func (x *explanation) noteRow(w *witness, columnBatch *row.ColumnBatch) {
	w.row.Set(columnBatch.Row(0))
	for i := range w.row.Cells {
		w.row.Cells[i].Bytes = bytes.Clone(w.row.Cells[i].Bytes)
	}
	x.line("  holds\t%s", x.Row(&w.row))
}

func (x *explanation) noteRangeTombstone(w *witness, s row.RangeTombstone) {
	s.Range = s.Clone()
	w.rangeTombstone = &s
	x.line("  holds\t%s", x.RangeTombstone(s))
}

func (x *explanation) askFile(sst *version.VirtualSST) error {
	w := x.newWitness(sst.Path)
	if err := x.askForRow(w, sst.Reader); err != nil || sst.Stats.Entries[sstable.RangeTombstoneStream] == 0 {
		return err
	}
	p := x.point
	if may, err := sst.MayCover(&row.Scan{Partition: p.Key[:p.Split]}); err != nil {
		return err
	} else if !may {
		x.line("  filter\thas no span of the partition or its route")
		return nil
	}
	x.line("  filter\tmay have a span of the partition or its route")
	var cursor sstable.RangeTombstoneCursor
	cursor.Open(sst.Reader)
	defer cursor.Close()
	if err := x.trail(sst.Reader, sstable.RangeTombstoneStream); err != nil {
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

func (x *explanation) askForRow(w *witness, file *sstable.Reader) error {
	p, subject := x.point, "the partition"
	if p.Section == row.Statics || file.Stats.RowFilter {
		subject = "the " + nouns[p.Section]
	}
	switch may, err := file.MayHold(p); {
	case err != nil:
		return err
	case file.Stats.Entries[p.Section] == 0:
		x.line("  statistics\tit has no %ss", nouns[p.Section])
		return nil
	case !may && p.Split < len(p.Key) && !file.Stats.Clustering.Contains(p.Key[p.Split:]):
		x.line("  statistics\tthe clustering key is outside its range")
		return nil
	case !may:
		x.line("  filter\tdoes not have %s", subject)
		return nil
	}
	x.line("  filter\tmay have %s", subject)
	if err := x.trail(file, sstable.Stream(p.Section)); err != nil {
		return err
	}
	var finder sstable.Finder
	defer finder.Release()
	columnBatch := new(row.ColumnBatch)
	found, err := finder.Find(file, p, columnBatch)
	if found && err == nil {
		x.noteRow(w, columnBatch)
	} else if err == nil {
		x.line("  holds\tno version of the row")
	}
	return err
}

func (x *explanation) trail(file *sstable.Reader, s sstable.Stream) error {
	index, block, err := file.Trail(s, x.point.Key)
	if block >= 0 && err == nil {
		x.line("  reads\tindex at %s; block at %d", list(index), block)
	} else if err == nil {
		x.line("  reads\tindex at %s; no block", list(index))
	}
	return err
}
