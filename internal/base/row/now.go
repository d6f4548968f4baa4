package row

import "slices"

// Now is the instant at which a read judges expiry.
type Now struct {
	// Clock is the reading of the expiry clock.
	Clock int64
	// Rollbacks lists the clock rollbacks that the clock has not yet caught up with. It is nearly
	// always empty.
	Rollbacks []Rollback
}

// Rollback records that the clock jumped forward by mistake and was then set back. Values that
// expired because of the jump stay expired, since compaction may already have discarded them.
// Values written after the rollback expire on time.
//
// Stamp.Wall tells the two kinds apart: the clock returns into the interval that it jumped over, in
// which nothing was written.
type Rollback struct {
	// The jump was from From to To, and the last write before the rollback was at Written.
	From, To, Written int64
	// Peak is the highest reading before the rollback.
	Peak int64
}

// precedes reports whether a write at wall was made before the rollback.
func (b Rollback) precedes(wall int64) bool {
	return wall <= b.From || b.duringJump(wall)
}

// duringJump reports whether wall is among the readings of the writes between the jump and the rollback.
func (b Rollback) duringJump(wall int64) bool { return b.To <= wall && wall <= b.Written }

// Expired reports whether a value with the stamp s is invisible.
func (n Now) Expired(s Stamp) bool {
	if s.TTL == 0 {
		return false
	}
	expiry := s.Expiry()
	for _, b := range n.Rollbacks {
		if expiry <= b.Peak && b.precedes(s.Wall) {
			return true
		}
	}
	return expiry <= n.Clock
}

// Horizon returns a time such that every value that expires after it is visible.
func (n Now) Horizon() int64 {
	horizon := n.Clock
	for _, b := range n.Rollbacks {
		horizon = max(horizon, b.Peak)
	}
	return horizon
}

// HidesEarly reports whether a rollback hides some values before their expiry.
func (n Now) HidesEarly() bool {
	return slices.ContainsFunc(n.Rollbacks, func(b Rollback) bool { return b.Peak > n.Clock })
}

// Wall returns the Stamp.Wall of a write made now. That is the clock, except while the clock
// passes again through the readings at which writes were made before a rollback.
func (n Now) Wall() int64 {
	wall := n.Clock
	for moved := len(n.Rollbacks) > 0; moved; {
		moved = false
		for _, b := range n.Rollbacks {
			if b.duringJump(wall) {
				wall = b.Written + 1
				moved = true
			}
		}
	}
	return wall
}
