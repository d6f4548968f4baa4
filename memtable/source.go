package memtable

import (
	"bytes"
	"runtime"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
)

// Source is the row.Source of a Part. Its zero value is ready to Open, and it
// can be opened again after Close.
//
// It keeps its place as a key, and finds that again for each run, so writes
// between two runs cannot disturb it.
type Source struct {
	part  Part
	scan  *row.Scan
	left  row.Range // the keys still to come
	bound []byte    // memory for the near end of left
	done  bool
	hits  []hit
	// visited is how many partitions the last run took.
	visited int
}

// hit is a row that is waiting to be decoded.
type hit struct{ partition, entry ref }

// mostVisited bounds the partitions looked at under one hold of a lock.
const mostVisited = 2 * row.MaxRows

// Open readies s for the rows of scan, which must stay unchanged until Close.
func (s *Source) Open(p Part, scan *row.Scan) {
	s.part = p
	s.scan = scan
	s.left = scan.Range
	s.done = !p.Has(scan.Section) || scan.Empty()
}

// Bound implements row.Source.
func (s *Source) Bound() ([]byte, bool) {
	if s.scan.Reverse {
		return s.left.Hi, !s.done
	}
	return s.left.Lo, !s.done
}

// moveBound makes s.edge the edge.
func (s *Source) moveBound() {
	if s.scan.Reverse {
		s.left.Hi = s.bound
	} else {
		s.left.Lo = s.bound
	}
	s.done = s.done || s.left.Empty()
}

// leave moves the edge past a partition.
func (s *Source) leave(key []byte) {
	s.bound = append(s.bound[:0], key...)
	if !s.scan.Reverse {
		s.bound = append(s.bound, 0xFF)
	}
	s.moveBound()
}

// Skip implements row.Source.
func (s *Source) Skip(to []byte, newest int64) bool {
	if s.done || s.part.Newest() > newest && !s.partitionIsOlder(newest) {
		return false
	}
	s.bound = append(s.bound[:0], to...)
	s.moveBound()
	return true
}

// partitionIsOlder reports whether the scan is of one partition, in which no
// timestamp exceeds newest.
func (s *Source) partitionIsOlder(newest int64) bool {
	key := s.scan.Partition
	if key == nil {
		return false
	}
	st := &s.part.listing.stripes[stripeOf(key)]
	st.mu.Lock()
	defer st.mu.Unlock()
	p := st.find(key, hashOf(key))
	return p == 0 || partition(st.arena.at(p)).newest() <= newest
}

// Fill implements row.Source.
func (s *Source) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(s.scan.Layout)
	s.hits, limit = s.hits[:0], min(limit, s.scan.Layout.Rows())
	st := s.nextStripe()
	st.mu.Lock()
	if key := s.scan.Partition; key == nil {
		s.collectStripe(st, limit)
	} else {
		p := st.find(key, hashOf(key))
		s.done = p == 0 || s.collect(st, p, limit)
	}
	st.mu.Unlock()

	a := st.arena
	if len(s.hits) == limit {
		s.stopAfter(st, s.hits[limit-1])
	}
	a.touch(s.hits)
	for _, h := range s.hits {
		r := a.visible(h.entry, s.part.commit)
		if r == 0 {
			if s.scan.Blanks {
				batch.SetBody(batch.AddKey(st.key(h.partition), entry(a.at(h.entry)).clustering()), blankBody, row.Stamp{Time: row.Never})
			}
			continue
		}
		e := entry(a.at(r))
		body, stamp := e.body()
		if s.scan.Copies {
			body = batch.Keep(body)
		}
		batch.SetBody(batch.AddKey(st.key(h.partition), e.clustering()), body, stamp)
		if len(batch.Buffer) > mostCopied {
			s.done = false
			s.stopAfter(st, h)
			break
		}
	}
	return nil
}

// mostCopied is the bytes of copies at which a run ends.
const mostCopied = 64 << 10

// stopAfter moves the edge to just past a row.
func (s *Source) stopAfter(st *stripe, last hit) {
	s.bound = append(append(s.bound[:0], st.key(last.partition)...), entry(st.arena.at(last.entry)).clustering()...)
	if !s.scan.Reverse {
		s.bound = append(s.bound, 0)
	}
	s.moveBound()
}

// blankBody is a row with no marker and no cell.
var blankBody = row.AppendHead(nil, false, false, row.Stamp{}, row.Stamp{})

// touch reads the first lines of scattered entries, so that their misses overlap. It may
// read bytes that are being written, and makes no use of them.
//
//go:norace
func (a *arena) touch(hits []hit) {
	chunks := *a.chunks.Load()
	seen := byte(0)
	for _, h := range hits {
		e := chunks[h.entry>>offsetBits][h.entry&(1<<offsetBits-1)*4:]
		seen += e[0] + e[min(64, len(e)-1)] + e[min(128, len(e)-1)]
	}
	runtime.KeepAlive(seen)
}

// nextStripe returns the stripe that the next row would lie in.
func (s *Source) nextStripe() *stripe { return &s.part.listing.stripes[s.stripeIndex()] }

func (s *Source) stripeIndex() int {
	bound, _ := s.Bound()
	i := stripeOf(bound)
	if s.scan.Reverse && i > 0 && len(bound) == 1 && int(bound[0]) == i*256/stripes {
		return i - 1
	}
	return i
}

// place compares a partition's key with a bound, as zero if the bound lies in it.
func place(key, bound []byte) int { return bytes.Compare(key, bound[:min(len(bound), len(key))]) }

// collectStripe gathers rows from one stripe. Unless it reaches limit, it moves
// the edge past all that it has looked at.
func (s *Source) collectStripe(st *stripe, limit int) {
	order := st.ordered(s.part.commit)
	index := s.stripeIndex()
	i := sort.Search(len(order), func(i int) bool { return place(st.key(order[i]), s.left.Lo) >= 0 })
	dir := 1
	if s.scan.Reverse {
		i = sort.Search(len(order), func(i int) bool { return bytes.Compare(st.key(order[i]), s.left.Hi) >= 0 }) - 1
		dir = -1
	}
	// The partitions lie scattered: touch the next ones together, so that the misses overlap.
	var seen byte
	for k, j := 0, i; k < min(limit, s.visited+1) && j >= 0 && j < len(order); k, j = k+1, j+dir {
		seen += st.arena.at(order[j])[partitionHeader]
	}
	runtime.KeepAlive(seen)
	for visited := 1; i >= 0 && i < len(order); i, visited = i+dir, visited+1 {
		key := st.key(order[i])
		s.visited = visited
		if s.done = place(key, s.left.Hi) > 0 || place(key, s.left.Lo) < 0; s.done || !s.collect(st, order[i], limit) {
			return
		}
		if visited == mostVisited {
			s.leave(key)
			return
		}
	}
	if !s.scan.Reverse {
		index++
	}
	s.bound = append(s.bound[:0], byte(index*256/stripes))
	s.done = index == 0 || index == stripes
	s.moveBound()
}

var afterAllRows = []byte{0xFF}

// collect gathers a partition's rows that are still to come, and reports whether
// there is room for more.
func (s *Source) collect(st *stripe, home ref, limit int) bool {
	p := partition(st.arena.at(home))
	key := p.key()
	lo := []byte(nil)
	hi := afterAllRows
	if bytes.HasPrefix(s.left.Lo, key) {
		lo = s.left.Lo[len(key):]
	}
	if bytes.HasPrefix(s.left.Hi, key) {
		hi = s.left.Hi[len(key):]
	}
	add := func(r ref) bool {
		s.hits = append(s.hits, hit{home, r})
		return len(s.hits) < limit
	}
	if s.scan.Section == row.Rows {
		st.walk(p, lo, hi, s.scan.Reverse, add)
	} else if p.static() != 0 && len(lo) == 0 && len(hi) > 0 {
		add(p.static())
	}
	return len(s.hits) < limit
}

// Close implements row.Source.
func (s *Source) Close() { s.part, s.done = Part{}, true }
