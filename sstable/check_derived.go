package sstable

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// The filter, the statistics and the indexes all follow from the blocks, and are judged
// by them.

// checkFilter looks up the filter entries of the block that has just been read.
func (c *checker) checkFilter(stream Stream, p *Page) error {
	entries := c.tally.filter
	c.tally.filter = entries[:0]
	c.Filtered += int64(len(entries))
	if !c.Described {
		return nil
	}
	for _, e := range entries {
		line := c.filter.line(e)
		h := c.filter.page(line)
		if i := c.at(int64(h.Offset)); i == len(c.Pages) || c.Pages[i].handle() != h || c.Pages[i].Corruption != "" {
			continue // that is a flaw of its own
		}
		var words [lineWords]uint64
		damage, err := damageIn(c.readLine(line, &words))
		if err != nil {
			return err
		}
		at := locations(e)
		if damage != nil || slices.ContainsFunc(at[:], func(bit uint64) bool { return words[bit/64]>>(bit%64)&1 == 0 }) {
			c.add(Corruption{Offset: int64(h.Offset), Cause: "filter denies a key that the file has", Stream: stream, Keys: p.Keys})
			break
		}
	}
	return nil
}

// checkStats compares the statistics with what was read. Bounds must hold whatever is
// lost, and counts must be exact if nothing is. Estimates are not judged.
func (c *checker) checkStats() {
	said, found := &c.Stats, &c.tally.Stats
	holds := func(outer, inner row.Range) bool {
		return inner.Hi == nil || bytes.Compare(outer.Lo, inner.Lo) <= 0 && bytes.Compare(inner.Hi, outer.Hi) <= 0
	}
	lossy := slices.ContainsFunc(c.Corruptions, func(f Corruption) bool { return f.Loss != LostNothing })
	var size int64
	for _, n := range said.Bytes {
		size += n
	}
	for _, check := range []struct {
		what string
		ok   bool
	}{
		{"range of keys", holds(said.Keys, found.Keys)},
		{"range of clustering keys", holds(said.Clustering, found.Clustering)},
		{"range of timestamps", said.MinTime <= found.MinTime && said.MaxTime >= found.MaxTime && said.MinLive <= found.MinLive},
		{"expiry", said.Deadline >= found.Deadline && (said.Expiring || !found.Expiring)},
		{"sizes of the streams", uint64(size) == c.filter.offset},
		{"count of entries", lossy || said.Entries == found.Entries},
		{"count of partitions", lossy || said.Partitions == found.Partitions},
		{"count of tombstones", lossy || said.Tombstones == found.Tombstones && said.routeRangeTombstones == found.routeRangeTombstones},
		{"sketch of keys", lossy || said.Sketch == found.Sketch},
		{"largest partitions", lossy || !slices.ContainsFunc(said.Largest, func(p Partition) bool { return c.largest[string(p.Key)] != p.Rows })},
	} {
		if !check.ok {
			c.add(Corruption{Offset: c.directoryOffset(), Cause: "statistics do not match the data: " + check.what})
		}
	}
}

// checkIndex compares a stream's index with its blocks, which have been read.
func (c *checker) checkIndex(stream Stream) {
	entries, whole := c.Indexes[stream], true
	var last *Page // the last readable block so far
	for i, e := range entries {
		whole = whole && (e.Page.kind != indexPage || e.Page.Corruption == "")
		next := firstBlock(entries[i:])
		if e.Depth > 0 && !e.fits(last, next) {
			c.add(Corruption{Offset: e.parent, Cause: "index does not match the blocks", Stream: stream, Keys: c.between(last, next)})
			return
		}
		if e.Page.kind == indexPage && e.Page.Corruption != "" {
			c.add(Corruption{Offset: e.Page.Offset, Cause: "index: " + e.Page.Corruption, Stream: stream, Keys: c.between(last, next)})
		}
		if e.Page.Entries > 0 {
			last = e.Page
		}
	}
	for _, p := range c.Pages {
		if whole && p.Holds(stream) && !p.claimed {
			c.add(Corruption{Offset: p.Offset, Cause: "block is in no index", Stream: stream, Keys: p.Keys})
		}
	}
}

func firstBlock(entries []IndexEntry) *Page {
	for _, e := range entries {
		if e.Page.Entries > 0 {
			return e.Page
		}
	}
	return nil
}

// fits reports whether a search by e's key tells two blocks apart. Either may be nil.
func (e *IndexEntry) fits(before, after *Page) bool {
	key := e.wholeKey()
	if before != nil && bytes.Compare(before.Keys.Hi, key) > 0 || after != nil && bytes.Compare(key, after.Keys.Lo) > 0 {
		return false
	}
	own := e.Page.Keys
	return e.Page.Entries == 0 || bytes.HasPrefix(own.Lo, e.Partition) && bytes.HasPrefix(own.Hi, e.Partition)
}
