package row

import (
	"bytes"
	"math"
)

const (
	// Never is below every timestamp. It is the deletion time of a row that no range tombstone covers.
	Never int64 = math.MinInt64
	// Forever is above every timestamp and every reading of the clock.
	Forever int64 = math.MaxInt64
)

// Stamp says when a cell was written. All three fields are in microseconds.
type Stamp struct {
	// Time is the write timestamp, which decides between versions.
	Time int64
	// Wall is the clock at the write. It matters only to a tombstone, whose
	// grace period it starts, and to a cell with a TTL, which expires at Wall+TTL.
	Wall int64
	// TTL is zero for a cell that does not expire.
	TTL int64
}

// Expiry returns the instant from which a value is invisible, or Forever.
func (s Stamp) Expiry() int64 {
	if s.TTL == 0 {
		return Forever
	}
	return s.Wall + s.TTL
}

// State says what a cell holds.
type State uint8

// The states of a cell. Blocks store these numbers.
const (
	Absent  State = iota
	Live          // a value, which may have expired
	Deleted       // a tombstone
	Expired       // an expiring cell whose value has been thrown away
)

// AllLive reports whether every one of states is Live.
func AllLive(states []State) bool {
	eight := [8]State{Live, Live, Live, Live, Live, Live, Live, Live}
	for ; len(states) >= len(eight); states = states[len(eight):] {
		if [8]State(states) != eight {
			return false
		}
	}
	for _, state := range states {
		if state != Live {
			return false
		}
	}
	return true
}

// Cell is one version of one column of a row.
type Cell struct {
	Stamp
	Column  uint32
	State   State
	IsBytes bool // the value is in Bytes, not in Word
	// IsReference says that the value is a large one, stored apart. Bytes is then its location, which only
	// package sstable can read, and Word its length. See Scan.KeepReferences.
	IsReference bool
	Word        uint64
	Bytes       []byte
}

// Beats reports whether c wins over d. This is Cassandra's reconciliation rule: the greater
// timestamp wins, then a tombstone, then an expiring value, then the greater value. It looks at
// neither the clock nor the order of arrival, so versions merge in any order.
//
// It cannot compare the value behind a reference: see TiesOnReference.
func (c *Cell) Beats(d *Cell) bool {
	switch {
	case c.State == Absent || d.State == Absent:
		return c.State != Absent
	case c.Time != d.Time:
		return c.Time > d.Time
	case c.State == Deleted && d.State == Deleted:
		return c.Wall > d.Wall
	case c.State == Deleted || d.State == Deleted:
		return c.State == Deleted
	case (c.TTL == 0) != (d.TTL == 0):
		return c.TTL != 0
	case c.Expiry() != d.Expiry():
		return c.Expiry() > d.Expiry()
	case c.TTL != d.TTL:
		return c.TTL < d.TTL
	case c.State != d.State:
		return c.State == Expired
	case c.IsBytes:
		return bytes.Compare(c.Bytes, d.Bytes) > 0
	}
	return c.Word > d.Word
}

// Visible reports whether a read at now sees a value in c, given the timestamp
// of the newest deletion that covers it.
func (c *Cell) Visible(deletedAt int64, now Now) bool {
	return c.State == Live && c.Time > deletedAt && !now.Expired(c.Stamp)
}

// ExpiresMarker reports whether c was written together with marker, has expired, and has had its value
// discarded by compaction. The marker then counts as expired even if the clock is reset. Otherwise
// the row would come back without its values.
func (c *Cell) ExpiresMarker(marker *Cell) bool { return c.State == Expired && c.Stamp == marker.Stamp }

// DeadAt returns the wall time at which c was deleted or expires, or Forever.
func (c *Cell) DeadAt() int64 {
	if c.State == Deleted {
		return c.Wall
	}
	return c.Expiry()
}

// Shares reports whether s equals c's stamp in every field that matters to c, so that c need not
// store its own.
func (c *Cell) Shares(s Stamp) bool {
	switch c.State {
	case Absent:
		return true
	case Deleted:
		return c.Time == s.Time && c.Wall == s.Wall
	}
	if c.Time != s.Time || c.TTL != s.TTL {
		return false
	}
	return c.TTL == 0 || c.Wall == s.Wall
}
