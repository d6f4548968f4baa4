package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A WriteOption configures one write. It is a [TTL], a [Timestamp], [ExpireApart], a
// condition ([If], [IfExists]) or a [Durability]. In a batch or a transaction, pass the durability
// to Commit or Transact instead. If an option other than a condition is given twice, the last one
// applies. A nil option is ignored.
type WriteOption interface {
	writeOption()
}

type (
	ttlOption       time.Duration
	timestampOption time.Time
	tiedOption      struct{}
	apartOption     struct{}
)

func (ttlOption) writeOption()       {}
func (timestampOption) writeOption() {}
func (tiedOption) writeOption()      {}
func (apartOption) writeOption()     {}
func (Durability) writeOption()      {}

// TTL returns an option that makes the written values expire after d, which must be between one
// second and 100 years. Zero or [NoTTL] means that they never expire, regardless of the table's
// default.
func TTL(d time.Duration) WriteOption {
	if d == NoTTL {
		d = 0
	}
	return ttlOption(d)
}

// ExpireApart returns an option that makes a write follow Cassandra's expiry rule, as CQL does:
// the cells that it writes take its [TTL] or the table's default, and the row's other cells keep
// their expiries. Without it a row expires as a whole, which requires some writes to read the row
// first.
func ExpireApart() WriteOption { return apartOption{} }

// Timestamp returns an option that gives a write the timestamp t, at microsecond precision,
// instead of one chosen by the engine. Of two writes to a cell, the one with the later timestamp
// wins, regardless of their order. A delete hides the writes whose timestamps are at or before its
// own. Once its tombstone has been purged, after [TableOptions.Grace], such a write fails with
// [ErrTimestamp]. So does a write that would lose to an earlier one which the engine had to
// timestamp ahead of the clock.
//
// The write fails with [ErrInvalid] if t is zero, and with [ErrLimit] if t is more than
// [Options.MaxTimestampLead] ahead of the clock. A TTL counts from the write, not from t.
func Timestamp(t time.Time) WriteOption { return timestampOption(t) }

// Tied returns an option for [Batch.Commit] and [DB.Transact] that resolves their writes as a CQL
// batch does: as a tie, ignoring their order. A delete then hides every write that it covers, and
// of two values for one cell the greater wins. A transaction's own reads still see its writes in
// order, and an [Edit] replaces the value that it read.
func Tied() WriteOption { return tiedOption{} }

// writeSettings is the result of applying a write's options. Its stamp is row.Pending, which the
// commit fills in, except where an option sets the timestamp or the TTL.
type writeSettings struct {
	stamp                 row.Stamp
	durability            Durability
	hasTTL, hasDurability bool
	expireApart           bool
}

func (s *writeSettings) hasUserTimestamp() bool { return s.stamp.Time != row.Pending.Time }

func (db *DB) settingsOf(opts []WriteOption) (s writeSettings, err error) {
	s.stamp = row.Pending
	s.durability = db.durability
	for i := 0; i < len(opts) && err == nil; i++ {
		switch o := opts[i].(type) {
		case ttlOption:
			s.stamp.TTL = time.Duration(o).Microseconds()
			s.hasTTL = true
			err = checkTTL(time.Duration(o))
		case timestampOption:
			s.stamp.Time = time.Time(o).UnixMicro()
			err = db.checkTimestamp(time.Time(o))
		case Durability:
			s.durability = o
			s.hasDurability = true
			err = o.check()
		case apartOption:
			s.expireApart = true
		case tiedOption:
			err = errTiedWrite
		case ifOption, ifExistsOption:
			err = errTakesNoCondition
		case nil:
		default:
			err = errIndirectOption
		}
	}
	return s, err
}

var errTiedWrite = fmt.Errorf("%w: Tied is an option of Commit and Transact", ErrInvalid)

var errIndirectOption = fmt.Errorf("%w: give a write option itself, not a pointer to it or a struct that embeds it", ErrInvalid)

func (db *DB) checkTimestamp(t time.Time) error {
	switch {
	case t.IsZero():
		return fmt.Errorf("%w: the timestamp is the zero time", ErrInvalid)
	case t.Before(time.UnixMicro(math.MinInt64 + 1)):
		return fmt.Errorf("%w: the timestamp is too early to be stored", ErrLimit)
	case t.After(time.UnixMicro(db.store.Clock.Now().Clock).Add(db.maxTimestampLead)):
		return fmt.Errorf("%w: the timestamp %s is over %v ahead of the clock",
			ErrLimit, t.UTC().Format(time.RFC3339), db.maxTimestampLead)
	}
	return nil
}

// durabilityOf parses the options of a call that accepts only a Durability.
func (db *DB) durabilityOf(opts []WriteOption) (Durability, error) {
	s, err := db.settingsOf(opts)
	if err == nil && (s.hasTTL || s.expireApart || s.stamp != row.Pending) {
		err = fmt.Errorf("%w: this call takes no TTL or timestamp", ErrInvalid)
	}
	return s.durability, err
}

// commitOptions parses the options of Commit and Transact, which accept a Durability and Tied.
func (db *DB) commitOptions(opts []WriteOption) (d Durability, tied bool, err error) {
	isTied := func(o WriteOption) bool {
		_, ok := o.(tiedOption)
		return ok
	}
	tied = slices.ContainsFunc(opts, isTied)
	if tied {
		opts = slices.DeleteFunc(slices.Clone(opts), isTied)
	}
	d, err = db.durabilityOf(opts)
	return d, tied, err
}
