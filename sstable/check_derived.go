package sstable

import (
	"bytes"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// The filter, the statistics and the indexes are derived from the blocks, so this file checks
// them against the blocks.

// checkFilter checks that the filter has every entry of the block p, which has just been read.
func (c *checker) checkFilter(stream Stream, p *Page) error {
	entries := c.collector.filter
	c.collector.filter = entries[:0]
	c.Filtered += int64(len(entries))
	if !c.Described {
		return nil
	}
	for _, e := range entries {
		line := c.filter.line(e)
		h := c.filter.page(line)
		i := c.at(int64(h.Offset))
		if i == len(c.Pages) || c.Pages[i].handle() != h || c.Pages[i].Corruption != "" {
			continue // a missing or corrupt filter page is reported separately
		}
		var stored filterLine
		damage, err := asCorruption(c.readLine(line, &stored))
		if err != nil {
			return err
		}
		if damage != nil || !stored.has(e) {
			c.add(Corruption{Offset: int64(h.Offset), Cause: "filter denies a key that the file has", Stream: stream, Keys: p.Keys})
			break
		}
	}
	return nil
}

// checkStats compares the stored statistics with the recomputed ones. Bounds must hold even if
// data is lost, and counts must be exact if none is. Estimates are not checked.
func (c *checker) checkStats() {
	stored, found := &c.Stats, &c.collector.Stats
	holds := func(outer, inner row.Range) bool {
		if inner.Hi == nil {
			return true // nothing was read
		}
		return bytes.Compare(outer.Lo, inner.Lo) <= 0 && bytes.Compare(inner.Hi, outer.Hi) <= 0
	}
	expiryHolds := stored.Expiring || !found.Expiring
	sameTombstones := stored.Tombstones == found.Tombstones && stored.routeRangeTombstones == found.routeRangeTombstones
	miscounted := func(p Partition) bool { return c.largest[string(p.Key)] != p.Rows }
	lossy := slices.ContainsFunc(c.Corruptions, func(f Corruption) bool { return f.Loss != LostNothing })
	var size int64
	for _, n := range stored.Bytes {
		size += n
	}
	for _, check := range []struct {
		what string
		ok   bool
	}{
		{"range of keys", holds(stored.Keys, found.Keys)},
		{"range of clustering keys", holds(stored.Clustering, found.Clustering)},
		{"range of timestamps", stored.MinTime <= found.MinTime && stored.MaxTime >= found.MaxTime && stored.MinValueTime <= found.MinValueTime},
		{"expiry", stored.AllDeadAt >= found.AllDeadAt && expiryHolds},
		{"sizes of the streams", uint64(size) == c.filter.offset},
		{"count of entries", lossy || stored.Entries == found.Entries},
		{"count of partitions", lossy || stored.Partitions == found.Partitions},
		{"count of tombstones", lossy || sameTombstones},
		{"sketch of keys", lossy || stored.Sketch == found.Sketch},
		{"sizes of large values", lossy || c.referencesMatch()},
		{"largest partitions", lossy || !slices.ContainsFunc(stored.Largest, miscounted)},
	} {
		if !check.ok {
			c.add(Corruption{Offset: c.directoryOffset(), Cause: "statistics do not match the data: " + check.what})
		}
	}
}

// checkIndex compares a stream's index with its blocks, which have been read.
func (c *checker) checkIndex(stream Stream) {
	entries := c.Indexes[stream]
	intact := true // every index page is readable
	var last *Page // the last readable block so far
	for i, e := range entries {
		next := firstBlock(entries[i:])
		if e.Depth > 0 && !e.separates(last, next) {
			c.add(Corruption{Offset: e.parent, Cause: "index does not match the blocks", Stream: stream, Keys: c.between(last, next)})
			return
		}
		if e.Page.isCorruptIndex() {
			intact = false
			c.add(Corruption{Offset: e.Page.Offset, Cause: "index: " + e.Page.Corruption, Stream: stream, Keys: c.between(last, next)})
		}
		if e.Page.Entries > 0 {
			last = e.Page
		}
	}
	for _, p := range c.Pages {
		if intact && p.Holds(stream) && !p.claimed {
			c.add(Corruption{Offset: p.Offset, Cause: "block is in no index", Stream: stream, Keys: p.Keys})
		}
	}
}

// firstBlock returns the first readable block among entries, or nil.
func firstBlock(entries []IndexEntry) *Page {
	for _, e := range entries {
		if e.Page.Entries > 0 {
			return e.Page
		}
	}
	return nil
}

// separates reports whether e's key lies between two adjacent blocks, either of which may be
// nil, and whether e's own block stays within e's partition.
func (e *IndexEntry) separates(before, after *Page) bool {
	key := e.wholeKey()
	if before != nil && bytes.Compare(before.Keys.Hi, key) > 0 {
		return false
	}
	if after != nil && bytes.Compare(key, after.Keys.Lo) > 0 {
		return false
	}
	if e.Page.Entries == 0 {
		return true
	}
	own := e.Page.Keys
	return bytes.HasPrefix(own.Lo, e.Partition) && bytes.HasPrefix(own.Hi, e.Partition)
}
