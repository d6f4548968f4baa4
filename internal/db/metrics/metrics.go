// Package metrics holds the counters that the parts of a database add to, and that Stats
// reports. They count from Open, and are safe for concurrent use.
package metrics

import (
	"sync"
	"sync/atomic"
)

// Counters counts a database's work. The zero value is ready.
type Counters struct {
	// WALBytes counts the bytes of commits, SSTableBytes those of all new SSTables, and
	// FlushedBytes those of the SSTables that flushes wrote.
	WALBytes, SSTableBytes, FlushedBytes atomic.Int64
	// PackingSaved counts the bytes by which commits were shorter in the WAL than in their batches.
	PackingSaved atomic.Int64
	// StalledByFlush and StalledByCompaction are the nanoseconds that writers have waited.
	StalledByFlush, StalledByCompaction atomic.Int64

	mu     sync.Mutex
	tables map[uint32]*Table // guarded by mu
}

// Table counts the work done on one table.
type Table struct {
	Gets Gets
	// FalsePositives counts the files that gets read in vain.
	FalsePositives atomic.Int64
	// Flushed and Compacted are bytes written.
	Flushed, Compacted atomic.Int64
}

// Gets counts the reads of one row, the files that they checked because their range held the key, and
// the files that they read because their Bloom filter did not rule it out. It is a histogram, so that
// a get costs one atomic operation and not three.
type Gets struct {
	byFiles [8][4]atomic.Int64 // by files checked, and files read
	// These count the files of a get beyond what the histogram has room for.
	moreChecked, moreRead atomic.Int64
}

// Add counts one get.
func (g *Gets) Add(checked, read int64) {
	i := min(checked, int64(len(g.byFiles)-1))
	j := min(read, int64(len(g.byFiles[0])-1))
	g.byFiles[i][j].Add(1)
	if i < checked || j < read {
		g.moreChecked.Add(checked - i)
		g.moreRead.Add(read - j)
	}
}

// Totals returns the sums so far.
func (g *Gets) Totals() (gets, checked, read int64) {
	for i := range g.byFiles {
		for j := range g.byFiles[i] {
			n := g.byFiles[i][j].Load()
			gets += n
			checked += n * int64(i)
			read += n * int64(j)
		}
	}
	return gets, checked + g.moreChecked.Load(), read + g.moreRead.Load()
}

// Table returns a table's counters.
func (c *Counters) Table(id uint32) *Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tables == nil {
		c.tables = map[uint32]*Table{}
	}
	if c.tables[id] == nil {
		c.tables[id] = new(Table)
	}
	return c.tables[id]
}

// ForgetTable drops the counters of a table that no longer exists.
func (c *Counters) ForgetTable(id uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tables, id)
}
