package memory

import "testing"

// BenchmarkCacheLookup looks up 4 KiB pages, in scattered order, in a block cache that holds 16 MiB of them.
func BenchmarkCacheLookup(b *testing.B) {
	const pages, pageSize = 4096, 4096
	budget := NewBudget(64 << 20)
	defer budget.Close()
	c := budget.Cache()
	cached := c.NewFile()
	uncached := c.NewFile()
	key := func(file uint64, i int) Key {
		return Key{File: file, Offset: uint64(i) * 1237 % pages * pageSize}
	}
	data := make([]byte, pageSize)
	for i := range pages {
		put(c, key(cached, i), data)
	}

	b.Run("hit", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if !has(c, key(cached, i)) {
				b.Fatal("a cached page is missing")
			}
		}
	})
	b.Run("miss", func(b *testing.B) {
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if has(c, key(uncached, i)) {
				b.Fatal("found a page that was never cached")
			}
		}
	})
	b.Run("parallel hit", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for i := 0; pb.Next(); i++ {
				has(c, key(cached, i))
			}
		})
	})
}
