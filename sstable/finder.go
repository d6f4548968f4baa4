package sstable

import (
	"github.com/ringstone/ringstone/internal/base/row"
)

// Finder reads single rows. Its zero value is ready, and it can be used again.
type Finder struct{ pinned pinnedBlock }

// Find looks for the row at p without asking the filter, and makes it the only
// row of run. Its values are lent until the next call.
func (f *Finder) Find(r *Reader, p *row.Point, batch *row.ColumnBatch) (bool, error) {
	l := &f.pinned
	l.release()
	if err := l.path.seek(r, Stream(p.Section), p.Key, false); err != nil || l.path.past {
		return false, err
	}
	if err := l.openCached(p.Section); err != nil {
		return false, err
	}
	partition := p.Key[:p.Split]
	clustering := p.Key[p.Split:]
	i, found := l.rows.Find(partition, clustering)
	if !found {
		return false, l.check()
	}
	batch.Reset(p.Layout)
	batch.AddKey(partition, clustering)
	return true, l.fillCells(batch, i, 1, r.largeValue)
}

// openCached opens the block where the path ends, by way of the cache.
func (l *pinnedBlock) openCached(section row.Section) (err error) {
	l.page.Release()
	l.path.reader.fileCache.Lookups.Add(1)
	if l.page, err = l.path.reader.page(l.path.block, pageKind(section)); err != nil {
		return err
	}
	return l.open(l.page.Data)
}

// Measure returns about how many bytes of r's rows lie in keys. It counts whole
// blocks, so it is right only on average for a range smaller than one.
func (f *Finder) Measure(r *Reader, keys row.Range) (int64, error) {
	f.pinned.release()
	if r.Stats.Entries[RowStream] == 0 {
		return 0, nil
	}
	if keys.Contains(r.Stats.Keys.Lo) && !r.Stats.Keys.Contains(keys.Hi) {
		return r.Stats.Bytes[RowStream], nil
	}
	p := &f.pinned.path
	if err := p.seek(r, RowStream, keys.Lo, false); err != nil {
		return 0, err
	}
	from := p.block.Offset
	if err := p.seek(r, RowStream, keys.Hi, false); err != nil {
		return 0, err
	}
	to := p.block.Offset
	if p.past || !r.Stats.Keys.Contains(keys.Hi) {
		to += p.block.Size
	}
	return int64(to - min(from, to)), nil
}

// Release ends the loan of the last row found.
func (f *Finder) Release() { f.pinned.release() }
