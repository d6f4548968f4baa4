package row

import "slices"

// Now is the instant at which a read judges expiry.
type Now struct {
	// Clock is the reading of the expiry clock.
	Clock int64
	// Rollbacks are the times that it has gone back from a reading that it has not reached
	// again. There is rarely one.
	Rollbacks []Rollback
}

// Rollback is a step forward of the clock that has been taken back. What the step expired
// stays expired, though the clock now reads less, and what is written since expires on time.
//
// The two are told apart by Stamp.Wall. The clock came back into the stretch that it had
// stepped over, in which nothing had been written.
type Rollback struct {
	// The step was from From to To, and the last write before the setback was at Written.
	From, To, Written int64
	// Peak is the highest reading before the setback.
	Peak int64
}

// precedes reports whether a write at wall was made before the setback.
func (b Rollback) precedes(wall int64) bool {
	return wall <= b.From || b.To <= wall && wall <= b.Written
}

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

// HidesEarly reports whether a setback hides some values before their expiry.
func (n Now) HidesEarly() bool {
	return slices.ContainsFunc(n.Rollbacks, func(b Rollback) bool { return b.Peak > n.Clock })
}

// Wall returns the Stamp.Wall of a write made now. That is the clock, except while the clock
// passes again through the readings at which writes were made before a setback.
func (n Now) Wall() int64 {
	wall := n.Clock
	for moved := len(n.Rollbacks) > 0; moved; {
		moved = false
		for _, b := range n.Rollbacks {
			if b.To <= wall && wall <= b.Written {
				wall, moved = b.Written+1, true
			}
		}
	}
	return wall
}
