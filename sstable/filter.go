package sstable

import (
	"encoding/binary"
	"math/bits"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// A filter is many small bloom filters, each one cache line. An entry's hash
// picks the line and then its bits, so a probe touches one line of one page.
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

// claim is what an entry says of a key. It salts the key's hash.
type claim uint64

const (
	hasRows            claim = iota + 1 // of a partition
	hasStatics                          // of a partition
	hasRangeTombstones                  // of the partition or route that owns one
	hasRoute                            // of a route with rows or static rows
	hasRow                              // of a row, if Stats.RowFilter
)

func entry(c claim, hash uint64) uint64 { return row.Mix(hash + uint64(c)*0xD6E8FEB86659FD93) }

func (f filter) line(e uint64) uint64 {
	line, _ := bits.Mul64(e, f.lines)
	return line
}

func locations(e uint64) (at [probes]uint64) {
	h := row.Mix(e)
	for i := range at {
		at[i], h = h%lineBits, h/lineBits
	}
	return at
}

// page returns the page that holds a line.
func (f filter) page(line uint64) block.Handle {
	n := line / pageLines
	return block.Handle{
		Offset: f.offset + n*storedSize(pageLines*lineSize),
		Size:   storedSize(min(f.lines-n*pageLines, pageLines) * lineSize),
	}
}

func writeFilter(out *output, entries []uint64) filter {
	f := filter{offset: out.size(), lines: uint64(len(entries))*bitsPerEntry/lineBits + 1}
	words := make([]uint64, f.lines*lineWords)
	set := bloom.FromWithM(words, uint(f.lines*lineBits), probes).BitSet()
	for _, e := range entries {
		start := f.line(e) * lineBits
		for _, at := range locations(e) {
			set.Set(uint(start + at))
		}
	}
	page := make([]byte, 0, pageLines*lineSize)
	for i, word := range words {
		if page = binary.LittleEndian.AppendUint64(page, word); len(page) == cap(page) || i == len(words)-1 {
			out.page(filterPage, page)
			page = page[:0]
		}
	}
	return f
}

// claims reports whether the filter may have the entry.
func (r *Reader) claims(c claim, hash uint64) (bool, error) {
	e := entry(c, hash)
	line := r.filter.line(e)
	var copied [lineWords]uint64
	words, err := r.residentFilter()
	if words != nil {
		words = words[line*lineWords:][:lineWords]
	} else if words = copied[:]; err == nil {
		err = r.readLine(line, &copied)
	}
	at := locations(e)
	return err == nil && bloom.FromWithM(words, lineBits, probes).TestLocations(at[:]), err
}

func (r *Reader) readLine(line uint64, words *[lineWords]uint64) error {
	h := r.filter.page(line)
	page, err := r.page(h, filterPage)
	if err != nil {
		return err
	}
	defer page.Release()
	start := int(line%pageLines) * lineSize
	if start+lineSize > len(page.Data) {
		return r.damaged(h.Offset, "filter page is too short")
	}
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(page.Data[start+8*i:])
	}
	return nil
}

// MayHold reports whether the file may have a version of the row at p.
func (r *Reader) MayHold(p *row.Point) (bool, error) {
	switch {
	case r.Stats.Entries[p.Section] == 0:
		return false, nil
	case p.Section == row.Statics:
		return r.claims(hasStatics, p.PartitionHash)
	case p.Split < len(p.Key) && !r.Stats.Clustering.Contains(p.Key[p.Split:]):
		return false, nil
	case r.Stats.RowFilter:
		return r.claims(hasRow, p.RowHash)
	}
	return r.claims(hasRows, p.PartitionHash)
}

// MayServe reports whether the file may have rows of the scan's section in its
// partition or route.
func (r *Reader) MayServe(s *row.Scan) (bool, error) {
	switch {
	case r.Stats.Entries[s.Section] == 0:
		return false, nil
	case s.Partition != nil && s.Section == row.Statics:
		return r.claims(hasStatics, row.Hash(0, s.Partition))
	case s.Partition != nil:
		return r.claims(hasRows, row.Hash(0, s.Partition))
	case s.Route != nil:
		return r.claims(hasRoute, row.Hash(0, s.Route))
	}
	return true, nil
}

// MayCover reports whether the file may have a span in the scan's partition.
func (r *Reader) MayCover(s *row.Scan) (bool, error) {
	if r.Stats.Entries[RangeTombstoneStream] == 0 || s.Partition == nil {
		return r.Stats.Entries[RangeTombstoneStream] > 0, nil
	}
	may, err := r.claims(hasRangeTombstones, row.Hash(0, s.Partition))
	if may || err != nil || r.Stats.routeRangeTombstones == 0 {
		return may, err
	}
	return r.claims(hasRangeTombstones, row.Hash(0, r.Table.RouteOf(s.Partition)))
}

// FilterSize returns the bytes of the filter, without those of its pages' frames.
func (r *Reader) FilterSize() int64 { return int64(r.filter.lines * lineSize) }

// MeasureFilter returns the share of n made-up keys that the filter lets through.
func (r *Reader) MeasureFilter(n int) (float64, error) {
	passed := 0
	for i := range uint64(n) {
		may, err := r.claims(hasRows, row.Mix(row.Mix(i+1)))
		if err != nil {
			return 0, err
		}
		if may {
			passed++
		}
	}
	return float64(passed) / float64(n), nil
}
