package memtable

import (
	"math"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
)

// clusteringBounds bounds the clustering keys of a table's rows, by their first bytes. In a time series the
// memtable has the newest rows of nearly every partition, so without them a get of an older row would search
// that partition in vain, at the cost of five CPU cache misses. They are safe for concurrent use.
type clusteringBounds struct {
	// least is stored inverted, so that the zero value admits nothing.
	least, greatest atomic.Uint64
}

// abbreviate returns the eight bytes after the separator that begins every clustering key.
func abbreviate(key []byte) uint64 { return row.Abbreviate(key[min(1, len(key)):]) }

// add widens the bounds to an abbreviated key. It must be called before the row can be seen.
func (b *clusteringBounds) add(head uint64) {
	raise(&b.least, math.MaxUint64-head)
	raise(&b.greatest, head)
}

// raise makes a bound at least n.
func raise(bound *atomic.Uint64, n uint64) {
	for old := bound.Load(); old < n && !bound.CompareAndSwap(old, n); {
		old = bound.Load()
	}
}

// admit reports whether a key may be among those added.
func (b *clusteringBounds) admit(key []byte) bool {
	n := abbreviate(key)
	return math.MaxUint64-b.least.Load() <= n && n <= b.greatest.Load()
}
