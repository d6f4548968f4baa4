package salvage

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/sstable"
)

// salvagedSST is a virtual SSTable in the destination.
type salvagedSST struct {
	manifest.File
	keys row.Range
}

// salvageFiles gives the destination the tables of plan, which is the source's manifest or a rebuilt
// one, with what is left of their files.
func (j *job) salvageFiles(plan *manifest.Manifest) error {
	var done, total int64
	files := map[uint64]*inspect.File{}
	for _, f := range j.files {
		files[f.Number] = f
		total += f.Size
	}
	for _, t := range plan.Tables {
		salvaged := map[uint64]*salvagedSST{} // by number in the source; a file may be listed twice
		table := manifest.Table{Schema: t.Schema, Purged: t.Purged}
		for _, run := range t.Runs {
			var ssts []salvagedSST
			for _, listed := range run.Files {
				f := files[listed.Number]
				whole, seen := salvaged[f.Number]
				if !seen {
					var err error
					if whole, err = j.salvageFile(f, t.Schema); err != nil {
						return err
					}
					salvaged[f.Number] = whole
					done += f.Size
					j.progress(1)(min(done, total), total)
				}
				if whole == nil {
					continue
				}
				sst := salvagedSST{File: whole.File, keys: whole.keys.Intersect(inspect.BoundsOf(listed))}
				sst.Bounds = listed.Bounds
				if !sst.keys.Empty() {
					ssts = append(ssts, sst)
				}
			}
			table.Runs = append(table.Runs, j.runsOf(ssts)...)
		}
		j.manifest.Tables = append(j.manifest.Tables, table)
	}
	return nil
}

// runsOf puts SSTables in as few sorted runs as can hold them.
func (j *job) runsOf(ssts []salvagedSST) (runs []manifest.SortedRun) {
	slices.SortStableFunc(ssts, func(a, b salvagedSST) int { return bytes.Compare(a.keys.Lo, b.keys.Lo) })
	var ends [][]byte
	for _, sst := range ssts {
		i := slices.IndexFunc(ends, func(end []byte) bool { return bytes.Compare(end, sst.keys.Lo) <= 0 })
		if i < 0 {
			i = len(runs)
			runs = append(runs, manifest.SortedRun{ID: j.number()})
			ends = append(ends, nil)
		}
		runs[i].Files = append(runs[i].Files, sst.File)
		ends[i] = sst.keys.Hi
	}
	return runs
}

// salvageFile copies or rewrites f, and returns all of the new file, or nil if nothing is left.
func (j *job) salvageFile(f *inspect.File, table *schema.Table) (*salvagedSST, error) {
	if err := j.ctx.Err(); err != nil {
		return nil, err
	}
	if f.Useless || f.Table.ID != table.ID {
		j.noteCorruptions(f, f.Corruptions)
		return nil, nil
	}
	number := j.number()
	written := true
	var err error
	if j.canCopy(f) {
		err = j.copy(f, number)
	}
	if !j.canCopy(f) { // asked again, since the copy may have met a bad sector
		written, err = j.rewrite(f, number)
	}
	if err != nil || !written {
		return nil, err
	}
	r, err := j.built.Open(j.dest.path(sstable.Name(number)))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	j.count(r)
	return &salvagedSST{File: manifest.File{Number: number, Size: r.Size}, keys: r.Stats.Keys}, nil
}

// canCopy reports whether f needs no other file, and no corruption or read error has been seen in it so far.
func (j *job) canCopy(f *inspect.File) bool {
	return len(f.Links) == 0 && len(f.Corruptions) == 0 && j.disk.failures[f.Path] == nil
}

// count notes a file that the destination has gained.
func (j *job) count(r *sstable.Reader) {
	j.manifest.Time = max(j.manifest.Time, r.Stats.MaxTime)
	j.report.Files++
	for s, n := range r.Stats.Entries {
		j.report.Entries[s] += n
	}
}

func (j *job) copy(f *inspect.File, number uint64) error {
	from, err := j.source.Env.FS().Open(f.Path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }() // it was only read
	return j.dest.write(sstable.Name(number), func(w io.Writer) error {
		_, err := io.CopyBuffer(w, io.NewSectionReader(from, 0, f.Size), make([]byte, min(f.Size, 1<<20)))
		return err
	})
}

// rewrite writes the readable entries of f to a new file, and reports whether it has any.
func (j *job) rewrite(f *inspect.File, number uint64) (bool, error) {
	s, err := j.fileCache.MapWithValues(f.Path)
	if err != nil {
		return false, err
	}
	defer s.Close()
	table := f.Table
	if s.Described {
		table = s.Table
	}
	if err := j.writer.Begin(j.dest.path(sstable.Name(number)), table, s.Stats.RowFilter); err != nil {
		return false, err
	}
	// Only the sum of the bytes that the range tombstones hide is stored, so it is carried over whole.
	j.writer.AddShadowedBytes(s.Stats.ShadowedBytes)
	found, err := s.Read(table, &copier{job: j})
	if err == nil {
		// The audit has also judged the file against the manifest.
		corruptions := found.Corruptions
		if len(corruptions) == 0 {
			corruptions = f.Corruptions
		}
		f.Entries = found.Entries
		j.noteCorruptions(f, corruptions)
	}
	if err != nil || found.Entries == [sstable.Streams]int64{} {
		j.writer.Abort()
		return false, err
	}
	return true, j.writer.Finish(s.Stats.PurgedAt)
}

// copier is the sstable.Visitor that passes every readable entry to the job's writer.
type copier struct {
	inspect.Ignore
	*job
}

func (c *copier) Rows(section row.Section, batch *row.ColumnBatch, _ int64) error {
	c.writer.AddRows(section, batch, 0, batch.Len)
	return cmp.Or(c.ctx.Err(), c.writer.Err())
}

func (c *copier) RangeTombstone(tombstone row.RangeTombstone) error {
	c.writer.AddRangeTombstone(tombstone, 0)
	return c.writer.Err()
}
