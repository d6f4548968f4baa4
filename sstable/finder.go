package sstable

import (
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
)

// Finder does point lookups. The zero value is ready, and can be reused for any file. It is not
// safe for concurrent use.
type Finder struct {
	pinned pinnedBlock
	at     int    // the row that Seek found
	text   []byte // backs the values that ReadValues decodes
}

// Find looks up the row at p and, if it exists, makes it the only row of batch. Its values are
// valid until the next call. Find does not consult the filter; call Reader.MayContainRow first.
func (f *Finder) Find(r *Reader, p *row.Point, batch *row.ColumnBatch) (bool, error) {
	found, err := f.Seek(r, p)
	if found {
		err = f.Fill(p, batch)
	}
	return found, err
}

// Seek is the first half of Find. If it finds the row, Fill or ReadValues can decode that.
func (f *Finder) Seek(r *Reader, p *row.Point) (found bool, err error) {
	pinned := &f.pinned
	if pinned.index.reader != nil {
		pinned.release()
	}
	if err := pinned.index.jump(r, Stream(p.Section), p.Key, false); err != nil || pinned.index.past {
		return false, err
	}
	r.fileCache.Lookups.Add(1)
	cached, err := pinned.openCached(p.Section)
	if !cached {
		err = f.readBlock(p.Section)
	}
	if err != nil {
		return false, err
	}
	f.at, found = pinned.rows.Find(p.Key[:p.PartitionLen], p.Key[p.PartitionLen:])
	if pinned.rows.Bad {
		return false, pinned.corrupt(malformedBlock)
	}
	return found, nil
}

// Fill makes the row that Seek has found the only row of batch.
func (f *Finder) Fill(p *row.Point, batch *row.ColumnBatch) error {
	batch.Reset(p.Layout)
	batch.AddKey(p.Key[:p.PartitionLen], p.Key[p.PartitionLen:])
	return f.pinned.fillCells(batch, f.at, 1, valueAccess{keepReferences: p.KeepReferences})
}

// ReadValues sets the outputs of a get from the row that Seek has found, and reports whether that
// settles them. If not, the caller must go on to Fill.
func (f *Finder) ReadValues(get *row.Get) bool {
	f.text = f.text[:0]
	if cap(f.text) > maxIdleBuffer {
		f.text = nil
	}
	return f.pinned.rows.ReadValues(f.at, get, &f.text) && !f.pinned.rows.Bad
}

// readBlock reads, opens and caches the block that the index cursor is at.
func (f *Finder) readBlock(section row.Section) error {
	pinned := &f.pinned
	r := pinned.index.reader
	r.fileCache.Misses.Add(1)
	b := spareBuffers.Get().(*buffers)
	payload, err := r.read(pinned.index.block(), pageKind(section), b)
	if err == nil {
		err = pinned.open(payload)
	}
	if err != nil || len(payload) > memory.MaxPage {
		return err // the block stays open in b, which is not returned to the pool
	}
	pinned.cache()
	spareBuffers.Put(b)
	return nil
}

// EstimateSize estimates from the index how many bytes of r's rows lie in keys. It counts whole
// blocks, so for a range smaller than a block it is right only on average. The large values in other
// files count as if they were spread evenly over the blocks.
func (f *Finder) EstimateSize(r *Reader, keys row.Range) (int64, error) {
	size, err := f.estimateOwnSize(r, keys)
	share := float64(size) / float64(max(r.Stats.Bytes[RowStream], size, 1))
	return size + int64(share*float64(r.LargeValues.Linked)), err
}

func (f *Finder) estimateOwnSize(r *Reader, keys row.Range) (int64, error) {
	f.pinned.release()
	if r.Stats.Entries[RowStream] == 0 {
		return 0, nil
	}
	wholeFile := keys.Contains(r.Stats.Keys.Lo) && !r.Stats.Keys.Contains(keys.Hi)
	if wholeFile {
		return r.Stats.Bytes[RowStream], nil
	}
	p := &f.pinned.index
	if err := p.seek(r, RowStream, keys.Lo, false); err != nil {
		return 0, err
	}
	from := p.block().Offset
	if err := p.seek(r, RowStream, keys.Hi, false); err != nil {
		return 0, err
	}
	to := p.block().Offset
	if p.past || !r.Stats.Keys.Contains(keys.Hi) {
		to += p.block().Size
	}
	return int64(to - min(from, to)), nil
}

// Release unpins the Finder's pages, which invalidates the last row found.
func (f *Finder) Release() { f.pinned.release() }
