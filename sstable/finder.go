package sstable

import (
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
)

// Finder does point lookups. The zero value is ready, and can be reused for any file. It is not
// safe for concurrent use.
type Finder struct{ pinned pinnedBlock }

// Find looks up the row at p and, if it exists, makes it the only row of batch. Its values are
// valid until the next call. Find does not consult the filter; call Reader.MayContainRow first.
func (f *Finder) Find(r *Reader, p *row.Point, batch *row.ColumnBatch) (bool, error) {
	pinned := &f.pinned
	pinned.release()
	if err := pinned.index.seek(r, Stream(p.Section), p.Key, false); err != nil || pinned.index.past {
		return false, err
	}
	r.fileCache.Lookups.Add(1)
	if err := f.open(p.Section); err != nil {
		return false, err
	}
	partition := p.Key[:p.PartitionLen]
	clustering := p.Key[p.PartitionLen:]
	i, found := pinned.rows.Find(partition, clustering)
	if !found {
		return false, pinned.check()
	}
	batch.Reset(p.Layout)
	batch.AddKey(partition, clustering)
	return true, pinned.fillCells(batch, i, 1, r.largeValue)
}

// open opens the block that the index cursor is at, through the block cache.
func (f *Finder) open(section row.Section) error {
	pinned := &f.pinned
	r := pinned.index.reader
	if cached, err := pinned.openCached(); cached {
		return err
	}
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
// blocks, so for a range smaller than a block it is right only on average.
func (f *Finder) EstimateSize(r *Reader, keys row.Range) (int64, error) {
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
