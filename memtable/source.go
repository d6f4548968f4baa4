package memtable

import (
	"bytes"
	"runtime"
	"sort"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
)

// Source is the iterator over a Part, and implements row.Source. Its zero value is ready to Open,
// and it can be opened again after Close.
//
// It remembers its position as a key and seeks to it for each column batch, so it holds no lock
// between calls, and concurrent writes cannot invalidate it.
type Source struct {
	part      Part
	scan      *row.Scan
	remaining row.Range // the keys still to come
	bound     []byte    // backs the end of remaining that moves
	done      bool
	found     []foundRow // the rows of the column batch being filled
	bodies    []row.Body // theirs
	visited   int        // how many partitions the last batch took, and so how many to prefetch
}

// foundRow is a row that was collected under the lock, to be decoded after its release.
type foundRow struct{ partition, entry ref }

// maxPartitionsPerLock bounds the partitions looked at under one hold of a lock.
const maxPartitionsPerLock = 2 * row.MaxRows

// Open readies s for the rows of scan, which must stay unchanged until Close.
func (s *Source) Open(p Part, scan *row.Scan) {
	s.part = p
	s.scan = scan
	s.remaining = scan.Range
	s.done = !p.Has(scan.Section) || scan.Empty()
}

// Bound implements row.Source.
func (s *Source) Bound() ([]byte, bool) {
	if s.scan.Reverse {
		return s.remaining.Hi, !s.done
	}
	return s.remaining.Lo, !s.done
}

// moveBound advances the scan to s.bound.
func (s *Source) moveBound() {
	if s.scan.Reverse {
		s.remaining.Hi = s.bound
	} else {
		s.remaining.Lo = s.bound
	}
	s.done = s.done || s.remaining.Empty()
}

// skipPartition advances the scan past the partition with the given key.
func (s *Source) skipPartition(key []byte) {
	s.bound = append(s.bound[:0], key...)
	if !s.scan.Reverse {
		s.bound = append(s.bound, keyframe.AfterAll)
	}
	s.moveBound()
}

// Skip implements row.Source.
func (s *Source) Skip(to []byte, newest int64) bool {
	if s.done {
		return false
	}
	allOlder := s.part.Newest() <= newest || s.partitionIsOlder(newest)
	if !allOlder {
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
	st := &s.part.tableState.stripes[stripeOf(key)]
	st.mu.Lock()
	defer st.mu.Unlock()
	p := st.find(key, hashOf(key))
	return p == 0 || partition(st.arena.at(p)).newest() <= newest
}

// Fill implements row.Source.
func (s *Source) Fill(batch *row.ColumnBatch, limit int) error {
	batch.Reset(s.scan.Layout)
	s.found = s.found[:0]
	limit = min(limit, s.scan.Layout.Rows())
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
	if len(s.found) == limit {
		s.stopAfter(st, s.found[limit-1])
	}
	// Entries are scattered over the arena, so each is prefetched some rows before its turn.
	const ahead = 6
	for _, h := range s.found[:min(ahead, len(s.found))] {
		a.prefetch(h.entry)
	}
	var partitionRef ref
	var partitionKey []byte
	for i, h := range s.found {
		if i+ahead < len(s.found) {
			a.prefetch(s.found[i+ahead].entry)
		}
		if h.partition != partitionRef {
			partitionRef = h.partition
			partitionKey = st.key(partitionRef)
		}
		e := entry(a.at(h.entry))
		if e.commit() > s.part.commit {
			r := a.visible(h.entry, s.part.commit)
			if r == 0 { // the row was first written after the snapshot
				if s.scan.IncludeSkipped {
					batch.AddKey(partitionKey, e.clustering())
					s.bodies = append(s.bodies, row.Body{Bytes: blankBody, Base: row.Stamp{Time: row.Never}})
				}
				continue
			}
			e = a.at(r)
		}
		body, stamp := e.body()
		if s.scan.Copies {
			body = batch.CopyBytes(body)
		}
		batch.AddKey(partitionKey, e.clustering())
		s.bodies = append(s.bodies, row.Body{Bytes: body, Base: stamp})
		if len(batch.Buffer) > maxCopiedBytes {
			s.done = false
			s.stopAfter(st, h)
			break
		}
	}
	batch.SetBodies(s.bodies)
	clear(s.bodies) // they may point to a large value
	s.bodies = s.bodies[:0]
	return nil
}

// maxCopiedBytes ends a column batch early once it holds this many bytes of copied values.
const maxCopiedBytes = 64 << 10

// stopAfter advances the scan to just past a row.
func (s *Source) stopAfter(st *stripe, last foundRow) {
	s.bound = append(s.bound[:0], st.key(last.partition)...)
	s.bound = append(s.bound, entry(st.arena.at(last.entry)).clustering()...)
	if !s.scan.Reverse {
		s.bound = append(s.bound, 0)
	}
	s.moveBound()
}

// blankBody is a row with no marker and no cell.
var blankBody = row.AppendHead(nil, false, false, row.Stamp{}, row.Stamp{})

// prefetch asks for the first cache lines of an entry.
func (a *arena) prefetch(r ref) {
	const typicalEntry = 96
	e := a.at(r)
	simd.Prefetch(e[:min(typicalEntry, len(e))])
}

// nextStripe returns the stripe that the next row would lie in.
func (s *Source) nextStripe() *stripe { return &s.part.tableState.stripes[s.stripeIndex()] }

func (s *Source) stripeIndex() int {
	bound, _ := s.Bound()
	i := stripeOf(bound)
	atStripeStart := len(bound) == 1 && int(bound[0]) == i*256/stripes
	if s.scan.Reverse && atStripeStart && i > 0 {
		return i - 1 // an upper bound is exclusive
	}
	return i
}

// comparePartition compares a partition's key with a bound. It returns zero if the bound lies
// inside the partition.
func comparePartition(key, bound []byte) int {
	return bytes.Compare(key, bound[:min(len(bound), len(key))])
}

// collectStripe adds rows of one stripe to s.found. Unless it reaches limit, it advances the scan
// past all that it has looked at. st.mu must be held.
func (s *Source) collectStripe(st *stripe, limit int) {
	order := st.ordered(s.part.commit)
	index := s.stripeIndex()
	i := sort.Search(len(order), func(i int) bool { return comparePartition(st.key(order[i]), s.remaining.Lo) >= 0 })
	dir := 1
	if s.scan.Reverse {
		i = sort.Search(len(order), func(i int) bool { return bytes.Compare(st.key(order[i]), s.remaining.Hi) >= 0 }) - 1
		dir = -1
	}
	// Prefetch the next partitions, which are scattered over the arena.
	var seen byte
	for k, j := 0, i; k < min(limit, s.visited+1) && j >= 0 && j < len(order); k, j = k+1, j+dir {
		seen += st.arena.at(order[j])[partitionHeader]
	}
	runtime.KeepAlive(seen)
	for visited := 1; i >= 0 && i < len(order); visited++ {
		key := st.key(order[i])
		s.visited = visited
		s.done = comparePartition(key, s.remaining.Hi) > 0 || comparePartition(key, s.remaining.Lo) < 0
		if s.done || !s.collect(st, order[i], limit) {
			return
		}
		if visited == maxPartitionsPerLock {
			s.skipPartition(key)
			return
		}
		i += dir
	}
	// The stripe is exhausted: advance to its boundary with the next one.
	if !s.scan.Reverse {
		index++
	}
	s.bound = append(s.bound[:0], byte(index*256/stripes))
	s.done = index == 0 || index == stripes
	s.moveBound()
}

// afterAllRows is greater than every clustering key.
var afterAllRows = []byte{keyframe.AfterAll}

// collect adds a partition's remaining rows to s.found, and reports whether there is room for more.
// st.mu must be held.
func (s *Source) collect(st *stripe, partitionRef ref, limit int) bool {
	p := partition(st.arena.at(partitionRef))
	key := p.key()
	var lo []byte
	hi := afterAllRows
	if bytes.HasPrefix(s.remaining.Lo, key) {
		lo = s.remaining.Lo[len(key):]
	}
	if bytes.HasPrefix(s.remaining.Hi, key) {
		hi = s.remaining.Hi[len(key):]
	}
	add := func(r ref) bool {
		s.found = append(s.found, foundRow{partition: partitionRef, entry: r})
		return len(s.found) < limit
	}
	if s.scan.Section == row.Rows {
		st.walk(p, lo, hi, s.scan.Reverse, add)
	} else if p.static() != 0 && len(lo) == 0 && len(hi) > 0 {
		add(p.static())
	}
	return len(s.found) < limit
}

// Close implements row.Source.
func (s *Source) Close() {
	s.part = Part{}
	s.done = true
}
