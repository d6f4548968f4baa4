package sstable

import (
	"encoding/binary"
	"math/bits"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
	"github.com/ringstone/ringstone/internal/format/block"
)

// filter locates a file's blocked Bloom filter: an array of small Bloom filters, each the size
// of a CPU cache line. An entry's hash picks a line and then bits within it, so a lookup touches
// one line of one page.
type filter struct {
	offset uint64 // of the first page; the rest follow it
	lines  uint64
}

const (
	lineBits     = 512
	lineSize     = lineBits / 8
	lineWords    = lineBits / 64
	pageLines    = 64
	bitsPerEntry = 12
	probes       = 7
)

// entryKind says what a filter entry asserts about a key. It salts the key's hash, so that one
// filter can answer several questions.
type entryKind uint64

const (
	hasRows            entryKind = iota + 1 // the partition has rows
	hasStatics                              // the partition has a static row
	hasRangeTombstones                      // the partition or route has a range tombstone
	hasRoute                                // the route has rows or static rows
	hasRow                                  // the row exists; only if Stats.RowFilter
)

// filterEntry returns the value that the filter stores for a key's hash.
func filterEntry(kind entryKind, hash uint64) uint64 {
	return row.Mix(hash + uint64(kind)*0xD6E8FEB86659FD93)
}

// line returns the number of the line that holds entry e.
func (f filter) line(e uint64) uint64 {
	line, _ := bits.Mul64(e, f.lines)
	return line
}

// probeBits returns the bits that entry e sets in its line.
func probeBits(e uint64) (at [probes]uint64) {
	h := row.Mix(e)
	for i := range at {
		at[i], h = h%lineBits, h/lineBits
	}
	return at
}

// filterLine is one of the small Bloom filters, as it is stored.
type filterLine [lineSize]byte

// has reports whether all the probeBits of entry e are set. It has no branch for the CPU to mispredict.
func (l *filterLine) has(e uint64) bool {
	h := row.Mix(e)
	bit := func(n uint64) uint64 { return binary.LittleEndian.Uint64(l[n%lineBits/64*8:]) >> (n % 64) }
	return bit(h)&bit(h>>9)&bit(h>>18)&bit(h>>27)&bit(h>>36)&bit(h>>45)&bit(h>>54)&1 != 0
}

// page returns the page that holds a line.
func (f filter) page(line uint64) block.Handle {
	n := line / pageLines
	return block.Handle{
		Offset: f.offset + n*storedSize(pageLines*lineSize),
		Size:   storedSize(min(f.lines-n*pageLines, pageLines) * lineSize),
	}
}

// writeFilter builds the filter for entries and writes its pages.
func writeFilter(out *output, entries []uint64) filter {
	f := filter{offset: out.size(), lines: uint64(len(entries))*bitsPerEntry/lineBits + 1}
	words := make([]uint64, f.lines*lineWords)
	set := bloom.FromWithM(words, uint(f.lines*lineBits), probes).BitSet()
	for _, e := range entries {
		start := f.line(e) * lineBits
		for _, at := range probeBits(e) {
			set.Set(uint(start + at))
		}
	}
	page := make([]byte, 0, pageLines*lineSize)
	for i, word := range words {
		page = binary.LittleEndian.AppendUint64(page, word)
		if len(page) == cap(page) || i == len(words)-1 {
			out.page(filterPage, page)
			page = page[:0]
		}
	}
	return f
}

// mayContain probes the filter. False means that the entry is certainly absent.
func (r *Reader) mayContain(kind entryKind, hash uint64) (bool, error) {
	e := filterEntry(kind, hash)
	line := r.filter.line(e)
	lines, err := r.residentFilter()
	if lines != nil {
		return lines[line].has(e), nil
	}
	if err != nil {
		return false, err
	}
	var copied filterLine
	err = r.readLine(line, &copied)
	return err == nil && copied.has(e), err
}

// readLine copies one line of the filter through the block cache.
func (r *Reader) readLine(line uint64, to *filterLine) error {
	h := r.filter.page(line)
	page, err := r.page(h, filterPage)
	if err != nil {
		return err
	}
	defer page.Release()
	start := int(line%pageLines) * lineSize
	if start+lineSize > len(page.Data) {
		return r.corruptAt(h.Offset, "filter page is too short")
	}
	*to = filterLine(page.Data[start:])
	return nil
}

// entryOfRow returns the kind and hash of the filter's entry that stands for the row at p.
func (r *Reader) entryOfRow(p *row.Point) (entryKind, uint64) {
	switch {
	case p.Section == row.Statics:
		return hasStatics, p.PartitionHash
	case r.Stats.RowFilter:
		return hasRow, p.RowHash()
	}
	return hasRows, p.PartitionHash
}

// PrefetchFilter prefetches into the CPU cache what MayContainRow will read of a resident filter. A large
// filter will miss that cache, and so will the file's index, so that is prefetched at the same time.
func (r *Reader) PrefetchFilter(p *row.Point) {
	const (
		smallFilter = 16 << 10 / lineSize // which stays in that cache
		largeFilter = 128 << 10 / lineSize
	)
	if lines := r.resident.filter.Load(); lines != nil && r.filter.lines > smallFilter {
		line := r.filter.line(filterEntry(r.entryOfRow(p)))
		simd.Prefetch((*lines)[line][:1])
	}
	if r.filter.lines >= largeFilter {
		r.PrefetchIndex(p)
	}
}

// MayContainRow reports whether the file may have a version of the row at p.
func (r *Reader) MayContainRow(p *row.Point) (bool, error) {
	if r.Stats.Entries[p.Section] == 0 {
		return false, nil
	}
	if p.PartitionLen < len(p.Key) && !r.inClusteringRange(p.Key[p.PartitionLen:]) {
		return false, nil
	}
	return r.mayContain(r.entryOfRow(p))
}

// inClusteringRange reports whether a clustering key lies within the bounds of the file's.
func (r *Reader) inClusteringRange(key []byte) bool {
	n := row.Abbreviate(key)
	if n == r.clusteringSpan.lo || n == r.clusteringSpan.hi {
		return r.Stats.Clustering.Contains(key)
	}
	return r.clusteringSpan.lo < n && n < r.clusteringSpan.hi
}

// MayContainPartition reports whether the file may have rows of the scan's section in its
// partition or route.
func (r *Reader) MayContainPartition(s *row.Scan) (bool, error) {
	switch {
	case r.Stats.Entries[s.Section] == 0:
		return false, nil
	case s.Partition != nil && s.Section == row.Statics:
		return r.mayContain(hasStatics, row.Hash(0, s.Partition))
	case s.Partition != nil:
		return r.mayContain(hasRows, row.Hash(0, s.Partition))
	case s.Route != nil:
		return r.mayContain(hasRoute, row.Hash(0, s.Route))
	}
	return true, nil
}

// SurelyLacks reports whether the file is known, without I/O, to have no rows of the partition with the given
// hash.
func (r *Reader) SurelyLacks(partitionHash uint64) bool {
	if r.Stats.Entries[row.Rows] == 0 {
		return true
	}
	lines := r.resident.filter.Load()
	e := filterEntry(hasRows, partitionHash)
	return lines != nil && !(*lines)[r.filter.line(e)].has(e)
}

// MayCover reports whether the file may have a range tombstone over the scan's partition.
func (r *Reader) MayCover(s *row.Scan) (bool, error) {
	if r.Stats.Entries[RangeTombstoneStream] == 0 {
		return false, nil
	}
	if s.Partition == nil {
		return true, nil
	}
	may, err := r.mayContain(hasRangeTombstones, row.Hash(0, s.Partition))
	if may || err != nil || r.Stats.routeRangeTombstones == 0 {
		return may, err
	}
	return r.mayContain(hasRangeTombstones, row.Hash(0, r.Table.RouteOf(s.Partition)))
}

// FilterSize returns the size of the filter in bytes, without page headers and checksums.
func (r *Reader) FilterSize() int64 { return int64(r.filter.lines * lineSize) }

// MeasureFilter estimates the filter's false positive rate by probing n random keys.
func (r *Reader) MeasureFilter(n int) (float64, error) {
	passed := 0
	for i := range uint64(n) {
		may, err := r.mayContain(hasRows, row.Mix(row.Mix(i+1)))
		if err != nil {
			return 0, err
		}
		if may {
			passed++
		}
	}
	return float64(passed) / float64(n), nil
}
