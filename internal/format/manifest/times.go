package manifest

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Times is what a database remembers of jumps of the system clock, and of timestamps that were
// issued ahead of it. Usually it is empty. This package only stores it.
type Times struct {
	// Steps are the forward jumps of the clock that purging does not trust yet, oldest first.
	Steps []Step
	// Rollbacks are the jumps that have since been undone.
	Rollbacks []row.Rollback
	// SharedLag is how far the timestamps of the tables that are not in Ahead lie below
	// Counters.Time.
	SharedLag int64
	// Ahead has the tables whose timestamps have run ahead of the others.
	Ahead []TableTimes
}

// Step is a forward jump of the clock, between two consecutive readings.
type Step struct {
	From, To int64
	// Size is how far purging stays behind the clock for it: that distance, plus those of the
	// steps that were merged into it.
	Size int64
	// Until is the reading from which the step is trusted.
	Until int64
}

// StepHold is how long a step is distrusted. If the clock is corrected within that time, no data
// has been purged early.
const StepHold = 24 * time.Hour

// TableTimes is the timestamps of a table whose own are ahead of the others'.
type TableTimes struct {
	Table uint32
	// Last is at least every timestamp in the table.
	Last  int64
	Leads []Lead
}

// Lead is the timestamps from First to Last, which the engine issued ahead of the clock,
// starting when the clock read Since.
type Lead struct{ Since, First, Last int64 }

func hasHistory(t *Times) bool {
	return len(t.Steps)+len(t.Rollbacks)+len(t.Ahead) > 0 || t.SharedLag != 0
}

func appendHistory(b []byte, t *Times) []byte {
	b = wire.AppendCount(b, len(t.Steps))
	for _, s := range t.Steps {
		b = appendTimes(b, s.From, s.To, s.Size, s.Until)
	}
	b = wire.AppendCount(b, len(t.Rollbacks))
	for _, s := range t.Rollbacks {
		b = appendTimes(b, s.From, s.To, s.Written, s.Peak)
	}
	b = appendTimes(b, t.SharedLag)
	b = wire.AppendCount(b, len(t.Ahead))
	for _, table := range t.Ahead {
		b = binary.AppendUvarint(b, uint64(table.Table))
		b = appendTimes(b, table.Last)
		b = wire.AppendCount(b, len(table.Leads))
		for _, l := range table.Leads {
			b = appendTimes(b, l.Since, l.First, l.Last)
		}
	}
	return b
}

func appendTimes(b []byte, times ...int64) []byte {
	for _, t := range times {
		b = binary.AppendVarint(b, t)
	}
	return b
}

// MaxSteps, MaxRollbacks and MaxLeads bound the lists of Times.
const MaxSteps, MaxRollbacks, MaxLeads = 64, 16, 16

func readTimes(in *wire.Reader) (t Times) {
	for range in.Upto(MaxSteps) {
		t.Steps = append(t.Steps, Step{From: in.Varint(), To: in.Varint(), Size: in.Varint(), Until: in.Varint()})
	}
	for range in.Upto(MaxRollbacks) {
		s := row.Rollback{From: in.Varint(), To: in.Varint(), Written: in.Varint(), Peak: in.Varint()}
		if s.Written == row.Forever {
			in.Fail()
		}
		t.Rollbacks = append(t.Rollbacks, s)
	}
	t.SharedLag = in.Varint()
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		table := TableTimes{Table: uint32(in.Upto(math.MaxInt32)), Last: in.Varint()}
		for range in.Upto(MaxLeads) {
			table.Leads = append(table.Leads, Lead{Since: in.Varint(), First: in.Varint(), Last: in.Varint()})
		}
		t.Ahead = append(t.Ahead, table)
	}
	return t
}

// stepOfHold returns the step that the fields holdAt and holdUntil stand for in a manifest
// without featureHistory.
func stepOfHold(at, until int64) Step {
	to := max(until-StepHold.Microseconds(), at)
	return Step{From: at, To: to, Size: to - at, Until: until}
}
