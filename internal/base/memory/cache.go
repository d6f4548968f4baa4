package memory

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/simd"
)

// Cache is the block cache. It holds SSTable pages (blocks, indexes and filters) after they are
// verified and decompressed. It is safe for concurrent use.
//
// It is log-structured: pages are appended to the newest segment, which is one chunk, and the
// oldest segment is evicted whole. So there is no fragmentation and no LRU list. Eviction is
// FIFO with reinsertion: a page that is hit shortly before its eviction is appended again.
//
// A lookup takes no lock, unless it reinserts. The index is only a hint from a hash to a
// position in a segment. The page's own header confirms the key, and a position in an evicted
// segment is a miss. A caller that keeps a page's Address can skip the index.
type Cache struct {
	budget *Budget
	// index is a hash table of buckets of bucketSlots slots. From the high bits down, a slot holds an
	// Address and a tag from the hash.
	index []atomic.Uint64
	ring  []atomic.Pointer[segment] // by segment number, modulo its length
	stale atomic.Uint64             // segments below this number are close to eviction
	files atomic.Uint64             // the last number that NewFile returned

	oldest, next uint64 // guarded by budget.mu: the segment numbers in use
	filled       int    // guarded by budget.mu: bytes used in the newest segment
}

// segment is one chunk of the cache. It returns to the budget when it has been evicted and no
// page in it is pinned.
type segment struct {
	refs   atomic.Int64 // one for the cache and one for each pinned Page
	number uint64
	data   []byte
	budget *Budget
}

// Page is a pinned page: Data stays valid until Release, even if the page is evicted. Data must
// not be modified. The zero Page is valid and empty.
type Page struct {
	Data    []byte
	Address Address  // zero if Data is on the heap
	segment *segment // likewise nil
}

// Address is the position of a page in a Cache: from the high bits down, a segment number and an
// offset in units of alignment. Segment numbers are never reused, so an Address either leads to its
// page or is seen to be evicted. Zero leads nowhere.
type Address uint64

// Key names a page.
type Key struct {
	File   uint64 // from NewFile
	Offset uint64
}

const (
	// MaxPage is the size of the largest page that is cached.
	MaxPage = ChunkSize / 2

	minSegments  = 2
	bucketSlots  = 8
	bytesPerSlot = 2048 // half a typical page, so that buckets seldom overflow
	headerSize   = 24   // key and length, padded so that Page.Data is aligned to eight bytes
	alignment    = 64

	tagBits    = 12
	offsetBits = 12 // ChunkSize / alignment
)

// init sizes the cache for its budget and returns the heap bytes it took.
func (c *Cache) init(b *Budget) int64 {
	powerOfTwo := func(n int64) int { return 1 << bits.Len64(uint64(n-1)) }
	c.budget = b
	c.index = make([]atomic.Uint64, powerOfTwo(max(b.limit/bytesPerSlot, bucketSlots)))
	c.ring = make([]atomic.Pointer[segment], powerOfTwo(b.limit/ChunkSize+minSegments+2))
	c.oldest, c.next = 1, 1
	return 8 * int64(len(c.index)+len(c.ring))
}

// Budget returns the budget that the cache is a part of.
func (c *Cache) Budget() *Budget { return c.budget }

// NewFile returns a number for Key.File that no other file has had.
func (c *Cache) NewFile() uint64 { return c.files.Add(1) }

func (c *Cache) bucket(k Key) (slots []atomic.Uint64, tag uint64) {
	hi, lo := bits.Mul64(k.File<<40^k.Offset, 0x9E3779B97F4A7C15)
	h := (hi ^ lo) * 0xD6E8FEB86659FD93
	at := int(h>>24) & (len(c.index) - bucketSlots)
	return c.index[at : at+bucketSlots], h >> (64 - tagBits)
}

// Get returns the page, pinned, if it is cached. The caller must Release it. The page's first
// prefetch bytes are prefetched into the CPU cache, so that their misses overlap.
func (c *Cache) Get(k Key, prefetch int) (Page, bool) {
	slots, tag := c.bucket(k)
	for i := range slots {
		slot := slots[i].Load()
		if slot&(1<<tagBits-1) != tag {
			continue
		}
		address := Address(slot >> tagBits)
		s := c.segmentOf(address)
		if s == nil || !s.pin() {
			continue
		}
		s.prefetch(address.offset(), headerSize+prefetch)
		header := s.data[address.offset():]
		if binary.LittleEndian.Uint64(header) != k.File || binary.LittleEndian.Uint64(header[8:]) != k.Offset {
			s.unpin()
			continue
		}
		page := s.page(address)
		// Reinsert a page that is about to be evicted. Clearing the slot picks one reader to do so.
		if s.number < c.stale.Load() && slots[i].CompareAndSwap(slot, 0) {
			fresh := c.Put(k, nil, page.Data)
			page.Release()
			return fresh, true
		}
		return page, true
	}
	return Page{}, false
}

// At is Get for a caller that has kept the page's address. It sets *page, which must be empty. It also
// fails for a page that is about to be evicted, which Get will then reinsert at a new address.
func (c *Cache) At(address Address, prefetch int, page *Page) bool {
	s := c.segmentOf(address)
	if s == nil || s.number < c.stale.Load() || !s.pin() {
		return false
	}
	s.prefetch(address.offset(), headerSize+prefetch)
	page.Data = s.bytesAt(address)
	page.Address = address
	page.segment = s
	return true
}

// Prefetch prefetches some bytes of a page into the CPU cache, without waiting for them. They need not
// all lie within it.
func (c *Cache) Prefetch(address Address, offset, size int) {
	if s := c.segmentOf(address); s != nil {
		s.prefetch(address.offset()+headerSize+offset, size)
	}
}

// segmentOf returns the segment of an address, unpinned, or nil if it has been evicted.
func (c *Cache) segmentOf(address Address) *segment {
	number := uint64(address >> offsetBits)
	if s := c.slot(number).Load(); s != nil && s.number == number {
		return s
	}
	return nil
}

func (s *segment) prefetch(offset, size int) {
	simd.Prefetch(s.data[min(offset, ChunkSize):min(offset+size, ChunkSize)])
}

// offset returns where in its segment a page's header lies.
func (a Address) offset() int { return int(a&(1<<offsetBits-1)) * alignment }

// bytesAt returns the data of the page at an address in s.
func (s *segment) bytesAt(address Address) []byte {
	b := s.data[address.offset():]
	end := headerSize + binary.LittleEndian.Uint32(b[16:])
	return b[headerSize:end:end]
}

// page returns the page at an address in s, which the caller has pinned for it.
func (s *segment) page(address Address) Page {
	return Page{Data: s.bytesAt(address), Address: address, segment: s}
}

// Put caches a copy of head followed by data, and returns it, pinned. The caller must Release it. A
// page above MaxPage is copied to the heap and not cached.
func (c *Cache) Put(k Key, head, data []byte) Page {
	size := len(head) + len(data)
	s, at := c.reserve(headerSize + size)
	if s == nil {
		return Page{Data: slices.Concat(head, data)}
	}
	b := s.data[at : at+headerSize+size]
	binary.LittleEndian.PutUint64(b, k.File)
	binary.LittleEndian.PutUint64(b[8:], k.Offset)
	binary.LittleEndian.PutUint32(b[16:], uint32(size))
	copy(b[headerSize:], head)
	copy(b[headerSize+len(head):], data)
	address := Address(s.number<<offsetBits | uint64(at/alignment))

	// Replace the smallest slot, which is empty or else points to the oldest page.
	slots, tag := c.bucket(k)
	victim := &slots[0]
	for i := range slots {
		if slots[i].Load() < victim.Load() {
			victim = &slots[i]
		}
	}
	victim.Store(uint64(address)<<tagBits | tag)
	return s.page(address)
}

// HasRoom reports whether a page can be cached without evicting another.
func (c *Cache) HasRoom() bool { return c.room() >= ChunkSize }

// Roomy reports whether so much of the budget is unused, somewhat over half, that a page may as well be
// cached in a form that is twice as large and quicker to read.
func (c *Cache) Roomy() bool { return c.room() >= c.budget.limit/16*9 }

func (c *Cache) room() int64 {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.limit - b.footprint()
}

// reserve allocates n bytes in the newest segment, and returns it, pinned, with their offset. It
// returns nil if n is too large or the budget is closed.
func (c *Cache) reserve(n int) (*segment, int) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > headerSize+MaxPage || b.closed {
		return nil, 0
	}
	if c.segments() == 0 || c.filled+n > ChunkSize {
		s := &segment{number: c.next, data: b.take(), budget: b}
		s.refs.Store(1)
		c.slot(c.next).Store(s)
		c.next++
		c.filled = 0
	}
	s := c.slot(c.next - 1).Load()
	at := c.filled
	s.refs.Add(1)
	c.filled += (n + alignment - 1) &^ (alignment - 1)
	return s, at
}

func (c *Cache) slot(number uint64) *atomic.Pointer[segment] {
	return &c.ring[number&uint64(len(c.ring)-1)]
}

// segments returns how many segments are in use. The caller holds budget.mu.
func (c *Cache) segments() int { return int(c.next - c.oldest) }

// evict drops the oldest segment. The caller holds budget.mu.
func (c *Cache) evict() {
	s := c.slot(c.oldest).Swap(nil)
	c.oldest++
	c.stale.Store(c.oldest + uint64(c.segments()/8))
	if s.refs.Add(-1) == 0 {
		c.budget.give(s.data)
	}
}

// pin adds a reference, unless the segment has already been freed.
func (s *segment) pin() bool {
	for {
		n := s.refs.Load()
		if n == 0 {
			return false
		}
		if s.refs.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (s *segment) unpin() {
	if s.refs.Add(-1) == 0 {
		s.budget.Return(s.data)
	}
}

// Release unpins the page and empties p. Releasing an empty Page does nothing.
func (p *Page) Release() {
	if p.Data != nil {
		p.release()
	}
}

func (p *Page) release() {
	if p.segment != nil {
		p.segment.unpin()
	}
	p.Data = nil
	p.Address = 0
	p.segment = nil
}
