package version

import (
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Numbers issues the numbers that order commits and name files. Every manifest records them.
// It is safe for concurrent use.
type Numbers struct {
	// LastSequence is the sequence number of the last commit, and LastSegment the number of
	// the last WAL segment. Only recovery and the holder of the commit lock change them.
	LastSequence, LastSegment atomic.Uint64
	// LastFile is the last number given to an SSTable or to a sorted run.
	LastFile atomic.Uint64
}

// NewFileNumber returns a number that no SSTable or sorted run has had.
func (n *Numbers) NewFileNumber() uint64 { return n.LastFile.Add(1) }

func (n *Numbers) load(from manifest.Counters) {
	n.LastSequence.Store(from.Seq)
	n.LastSegment.Store(max(from.LastLog, from.Log))
	n.LastFile.Store(from.LastFile)
}

func (n *Numbers) save(to *manifest.Counters) {
	to.Seq = n.LastSequence.Load()
	to.LastLog = n.LastSegment.Load()
	to.LastFile = n.LastFile.Load()
}
