package throttle

import (
	"sync/atomic"
	"time"
)

// flushPace predicts when the flush under way will end, from the speed of the last one, so that writers
// can be paced to fill the active memtable no sooner. The zero value is ready.
type flushPace struct {
	picosPerByte atomic.Int64 // of the last flush of a fair size, or zero
	// began and due are in Unix nanoseconds, and zero while no flush runs.
	began, due atomic.Int64
}

const (
	guessedPicosPerByte = 3000
	// minMeasuredFlush is the size of memtable below which a flush is mostly fixed costs.
	minMeasuredFlush = 256 << 10
)

// expected returns how long the flush of a memtable should take.
func (p *flushPace) expected(size int64) time.Duration {
	picosPerByte := p.picosPerByte.Load()
	if picosPerByte == 0 {
		picosPerByte = guessedPicosPerByte
	}
	return time.Duration(float64(size) * float64(picosPerByte) / 1000)
}

func (p *flushPace) begin(now time.Time, size int64) {
	p.due.Store(now.Add(p.expected(size)).UnixNano())
	p.began.Store(now.UnixNano())
}

func (p *flushPace) end(now time.Time, size int64) {
	took := now.UnixNano() - p.began.Swap(0)
	if size >= minMeasuredFlush {
		p.picosPerByte.Store(max(1, 1000*took/size))
	}
}

// elapsed returns how long the flush has run. With no flush under way, that is decades.
func (p *flushPace) elapsed(now time.Time) time.Duration {
	return time.Duration(now.UnixNano() - p.began.Load())
}

// remaining returns how much longer the flush should take. One that is nearly due, or overdue, is
// expected to need another eighth of the time that it has had.
func (p *flushPace) remaining(now time.Time, size int64) time.Duration {
	began := p.began.Load()
	if began == 0 {
		return p.expected(size)
	}
	return time.Duration(max(p.due.Load()-now.UnixNano(), (now.UnixNano()-began)/8))
}

// flushCost returns the cost of a write while a flush is under way. share is the write's size over that
// of a full memtable. The cost grows without limit as the active memtable fills, from a fullness of zero
// to one, and is less than the write's part of the flush's remaining time until then.
func flushCost(share, fullness float64, remaining time.Duration) time.Duration {
	fullness = min(fullness, 0.99)
	return time.Duration(share * float64(remaining) * fullness / (1 - fullness))
}
