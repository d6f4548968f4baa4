package memory

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"testing"
)

// content returns the bytes of the page that k names: 0 to 16 KiB of them.
func content(k Key) []byte {
	return bytes.Repeat(binary.LittleEndian.AppendUint64(nil, k.File<<32|k.Offset), int((k.File*31+k.Offset*97)%2048))
}

func put(c *Cache, k Key, data []byte) {
	page := c.Put(k, nil, data)
	page.Release()
}

func has(c *Cache, k Key) bool {
	page, ok := c.Get(k, 64)
	page.Release()
	return ok
}

// flood puts the given number of bytes, in pages of a new file.
func flood(c *Cache, size int) {
	file := c.NewFile()
	data := make([]byte, 4096)
	for at := 0; at < size; at += len(data) {
		put(c, Key{file, uint64(at)}, data)
	}
}

func mustHaveEverythingBack(t *testing.T, b *Budget) {
	t.Helper()
	if _, cache := b.Usage(); b.inUse != 0 || len(b.spare) != 0 || cache != 0 {
		t.Errorf("%d bytes in use, %d spare chunks, %d bytes cached", b.inUse, len(b.spare), cache)
	}
}

func TestCacheKeepsWhatFits(t *testing.T) {
	b := NewBudget(32 * ChunkSize)
	defer b.Close()
	c := b.Cache()
	file := c.NewFile()
	other := c.NewFile()
	hits := 0
	const pages = 800
	for i := range uint64(pages) {
		put(c, Key{file, i}, content(Key{file, i}))
	}
	for i := range uint64(pages) {
		if page, ok := c.Get(Key{file, i}, 0); ok {
			hits++
			if !bytes.Equal(page.Data, content(Key{file, i})) {
				t.Fatalf("page %d has the wrong bytes", i)
			}
			page.Release()
		}
		if has(c, Key{other, i}) {
			t.Fatalf("page %d is found in another file", i)
		}
	}
	if hits < pages*99/100 {
		t.Errorf("%d hits in %d", hits, pages)
	}
}

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	b := NewBudget(4 * ChunkSize)
	defer b.Close()
	put(b.Cache(), Key{File: 1}, []byte("one"))
	if has(b.Cache(), Key{Offset: 1 << 40}) {
		t.Error("found another key's page")
	}
}

func TestOnlyPagesUpToMaxPageAreCached(t *testing.T) {
	b := NewBudget(8 * ChunkSize)
	defer b.Close()
	for _, size := range []int{0, MaxPage, MaxPage + 1} {
		k := Key{1, uint64(size)}
		data := bytes.Repeat([]byte{7}, size)
		page := b.Cache().Put(k, nil, data)
		clear(data)
		if bytes.Count(page.Data, []byte{7}) != size || has(b.Cache(), k) != (size <= MaxPage) {
			t.Errorf("a page of %d bytes: cached %v", size, has(b.Cache(), k))
		}
		page.Release()
	}
}

func TestAddressLeadsToItsPageOrNowhere(t *testing.T) {
	b := NewBudget(32 * ChunkSize)
	c := b.Cache()
	first := c.Put(Key{c.NewFile(), 0}, []byte("head, "), []byte("data"))
	address := first.Address
	first.Release()
	var pinned Page
	if c.At(0, 0, &pinned) || !c.At(address, 64, &pinned) {
		t.Fatal("the zero address leads somewhere, or a fresh one nowhere")
	}
	// The address's slot in the ring is reused twice.
	for i := range 2*len(c.ring) + 1 {
		flood(c, ChunkSize)
		c.Prefetch(address, ChunkSize-1, ChunkSize)
		var page Page
		found := c.At(address, 64, &page)
		if found && (i > 32 || string(page.Data) != "head, data") {
			t.Fatalf("after %d chunks the address leads to %.20q", i, page.Data)
		}
		page.Release()
	}
	if string(pinned.Data) != "head, data" {
		t.Errorf("the pinned page has become %.20q", pinned.Data)
	}
	pinned.Release()
	b.Close()
	mustHaveEverythingBack(t, b)
}

func TestHotPageIsRenewedThoughReadByAddress(t *testing.T) {
	b := NewBudget(32 * ChunkSize)
	defer b.Close()
	c := b.Cache()
	flood(c, 33*ChunkSize)
	hot := Key{c.NewFile(), 0}
	page := c.Put(hot, nil, []byte("hot"))
	for i := range 70 {
		address := page.Address
		page.Release()
		flood(c, ChunkSize)
		found := c.At(address, 0, &page)
		if !found {
			page, found = c.Get(hot, 0)
		}
		if !found {
			t.Fatalf("evicted after %d chunks", i)
		}
	}
	page.Release()
}

func TestHotPageOutlivesColdOnes(t *testing.T) {
	b := NewBudget(32 * ChunkSize)
	defer b.Close()
	c := b.Cache()
	flood(c, 33*ChunkSize)
	hot := Key{c.NewFile(), 0}
	cold := Key{c.NewFile(), 0}
	put(c, hot, []byte("hot"))
	put(c, cold, []byte("cold"))
	for i := range 70 {
		flood(c, ChunkSize)
		if !has(c, hot) {
			t.Fatalf("evicted after %d chunks", i)
		}
	}
	if has(c, cold) {
		t.Error("the cold page was not evicted")
	}
}

func TestHitDoesNotAllocate(t *testing.T) {
	b := NewBudget(4 * ChunkSize)
	defer b.Close()
	put(b.Cache(), Key{1, 2}, []byte("page"))
	hit := false
	if n := testing.AllocsPerRun(10, func() { hit = has(b.Cache(), Key{1, 2}) }); n != 0 || !hit {
		t.Errorf("%v allocations, hit %v", n, hit)
	}
}

func TestCacheYieldsToChunksAndCharges(t *testing.T) {
	const limit = 16 * ChunkSize
	b := NewBudget(limit)
	check := func(when string, chunksCached int64) {
		t.Helper()
		total, cache := b.Usage()
		if total+int64(len(b.spare))*ChunkSize > limit || cache != chunksCached*ChunkSize {
			t.Errorf("%s: %d in use, %d cached, %d spare chunks", when, total, cache, len(b.spare))
		}
	}
	flood(b.Cache(), 2*limit)
	check("full", 15) // the index takes part of a chunk
	chunks := [][]byte{b.Take(), b.Take(), b.Take()}
	check("after Take", 12)
	b.Charge(3 * ChunkSize)
	check("after Charge", 6) // as much again is left for garbage
	b.Charge(-3 * ChunkSize)
	for _, chunk := range chunks {
		b.Return(chunk)
	}
	flood(b.Cache(), 2*limit)
	check("full again", 15)
	b.Close()
	mustHaveEverythingBack(t, b)
}

func TestBudgetGoesOverRatherThanRefuse(t *testing.T) {
	b := NewBudget(0)
	flood(b.Cache(), 10*ChunkSize)
	chunk := b.Take()
	if total, cache := b.Usage(); len(chunk) != ChunkSize || cache != minSegments*ChunkSize || total < cache+ChunkSize {
		t.Errorf("a chunk of %d bytes; %d in use, %d cached", len(chunk), total, cache)
	}
	b.Close()
	b.Return(chunk)
	mustHaveEverythingBack(t, b)
}

func TestPinnedPageSurvivesEvictionAndClose(t *testing.T) {
	b := NewBudget(4 * ChunkSize)
	c := b.Cache()
	k := Key{c.NewFile(), 5}
	put(c, k, content(k))
	page, _ := c.Get(k, 64)
	flood(c, 12*ChunkSize)
	if has(c, k) {
		t.Error("the page was not evicted")
	}
	b.Close()
	late := c.Put(k, nil, content(k))
	if !bytes.Equal(page.Data, content(k)) || !bytes.Equal(late.Data, content(k)) || b.inUse != ChunkSize {
		t.Errorf("a page changed, or the %d bytes in use are not its chunk", b.inUse)
	}
	page.Release()
	page.Release()
	mustHaveEverythingBack(t, b)
}

func TestConcurrentReadersGetTheRightBytesOrAMiss(t *testing.T) {
	const seed, limit, readers = 1, 24 * ChunkSize, 4
	t.Log("seed", seed)
	b := NewBudget(limit)
	c := b.Cache()
	var group sync.WaitGroup
	for reader := range uint64(readers) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, reader))
			hits := 0
			var held Page
			var want []byte
			for range 3000 {
				k := Key{1 + random.Uint64N(2), random.Uint64N(500)}
				page, ok := c.Get(k, 64)
				if ok {
					hits++
				} else {
					page = c.Put(k, nil, content(k))
				}
				if total, _ := b.Usage(); total > limit || !bytes.Equal(held.Data, want) {
					t.Errorf("%d bytes in use, or a held page changed", total)
				}
				held.Release()
				held = page
				want = content(k)
			}
			held.Release()
			if hits == 0 {
				t.Error("no hits")
			}
		})
	}
	group.Go(func() {
		scribble := bytes.Repeat([]byte{0xEE}, ChunkSize)
		for range 200 {
			chunk := b.Take()
			copy(chunk, scribble)
			b.Charge(3 * ChunkSize)
			if !bytes.Equal(chunk, scribble) {
				t.Error("a taken chunk changed")
			}
			b.Charge(-3 * ChunkSize)
			b.Return(chunk)
		}
	})
	group.Wait()
	b.Close()
	mustHaveEverythingBack(t, b)
}

// Fresh chunks are given their memory ahead of use, by other goroutines.
func TestFreshChunksAreDistinctAndKeepWhatIsWritten(t *testing.T) {
	b := NewBudget(256 << 20)
	defer b.Close()
	chunks := make([][]byte, 160)
	for i := range chunks {
		chunks[i] = b.Take()
		chunks[i][0] = byte(i)
		chunks[i][ChunkSize-1] = byte(i)
	}
	for i, chunk := range chunks {
		if cap(chunk) != ChunkSize || chunk[0] != byte(i) || chunk[ChunkSize-1] != byte(i) {
			t.Errorf("chunk %d has the capacity %d, and holds %d and %d", i, cap(chunk), chunk[0], chunk[ChunkSize-1])
		}
		b.Return(chunk)
	}
}
