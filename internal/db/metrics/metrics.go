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
	// StalledByFlush and StalledByCompaction are the nanoseconds that writers have waited.
	StalledByFlush, StalledByCompaction atomic.Int64

	mu     sync.Mutex
	tables map[uint32]*Table // guarded by mu
}

// Table counts the work done on one table.
type Table struct {
	// Gets counts the reads of one row, FilesChecked the files whose range held the key, FilesRead
	// those that their bloom filter did not rule out, and FalsePositives those read in vain.
	Gets, FilesChecked, FilesRead, FalsePositives atomic.Int64
	// Flushed and Compacted are bytes written.
	Flushed, Compacted atomic.Int64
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
