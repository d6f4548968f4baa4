package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
)

// WriteOption is an option of one write: a [TTL], a [Timestamp], [ExpireApart] or a [Durability].
// In a batch or a transaction, the durability is given to Commit or Transact instead. Of two
// of a kind the later counts, and nil is ignored.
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

// TTL makes what is written expire after d, which is from a second to 100 years. Zero,
// or [NoTTL], means never, whatever the table's default.
func TTL(d time.Duration) WriteOption {
	if d == NoTTL {
		d = 0
	}
	return ttlOption(d)
}

// ExpireApart makes a write follow Cassandra's rule, as CQL does: the cells that it writes
// take its [TTL] or the table's, and the row's other cells keep their expiries. Without it a
// row lives and dies whole, for which some writes must first read it.
func ExpireApart() WriteOption { return apartOption{} }

// Timestamp stamps a write with t, to the microsecond, in place of the engine's own
// timestamp. Of two writes to a cell the one with the later timestamp wins, whichever
// came first, and a delete hides the writes stamped up to its own. Once its tombstone has
// been purged, after [TableOptions.Grace], such a write fails with [ErrTimestamp]. So does
// one that would lose to an earlier write which the engine had to stamp ahead of the clock.
//
// The zero time is an [ErrInvalid], and one that is over [Options.MaxTimestampLead] ahead of
// the clock an [ErrLimit]. A TTL runs from the write, and not from t.
func Timestamp(t time.Time) WriteOption { return timestampOption(t) }

// Tied is an option of [Batch.Commit] and [DB.Transact] that makes their writes meet as
// those of a CQL batch do: in no order. A delete then hides every write that it covers,
// and of two values for one cell the greater wins. A transaction's own reads still see
// its writes in order, and an [Edit] replaces the value that it read.
func Tied() WriteOption { return tiedOption{} }

// settings is what the options of a write come to.
type writeSettings struct {
	stamp                 row.Stamp
	durability            Durability
	hasTTL, hasDurability bool
	expireApart           bool
}

func (db *DB) settingsOf(opts []WriteOption) (s writeSettings, err error) {
	s.stamp, s.durability = row.Pending, db.durability
	for i := 0; i < len(opts) && err == nil; i++ {
		switch o := opts[i].(type) {
		case ttlOption:
			s.stamp.TTL = time.Duration(o).Microseconds()
			s.hasTTL = true
			err = checkTTL(time.Duration(o))
		case timestampOption:
			s.stamp.Time, err = time.Time(o).UnixMicro(), db.checkTimestamp(time.Time(o))
		case Durability:
			s.durability = o
			s.hasDurability = true
			err = o.check()
		case apartOption:
			s.expireApart = true
		case tiedOption:
			err = fmt.Errorf("%w: Tied is an option of Commit and Transact", ErrInvalid)
		case nil:
		default:
			err = errIndirectOption
		}
	}
	return s, err
}

var errIndirectOption = fmt.Errorf("%w: give a write option itself, not a pointer to it or a struct that embeds it", ErrInvalid)

func (db *DB) checkTimestamp(t time.Time) error {
	switch {
	case t.IsZero():
		return fmt.Errorf("%w: the timestamp is the zero time", ErrInvalid)
	case t.Before(time.UnixMicro(math.MinInt64 + 1)):
		return fmt.Errorf("%w: the timestamp is too early to be stored", ErrLimit)
	case t.After(time.UnixMicro(db.store.Clock.Now().Clock).Add(db.maxTimestampLead)):
		return fmt.Errorf("%w: the timestamp %s is over %v ahead of the clock", ErrLimit, t.UTC().Format(time.RFC3339), db.maxTimestampLead)
	}
	return nil
}

// durabilityOf is for the calls that take no other option.
func (db *DB) durabilityOf(opts []WriteOption) (Durability, error) {
	s, err := db.settingsOf(opts)
	if err == nil && (s.hasTTL || s.expireApart || s.stamp != row.Pending) {
		err = fmt.Errorf("%w: this call takes no TTL or timestamp", ErrInvalid)
	}
	return s.durability, err
}

// commitOptions is for Commit and Transact, which also take Tied.
func (db *DB) commitOptions(opts []WriteOption) (d Durability, tied bool, err error) {
	isTied := func(o WriteOption) bool { _, ok := o.(tiedOption); return ok }
	if tied = slices.ContainsFunc(opts, isTied); tied {
		opts = slices.DeleteFunc(slices.Clone(opts), isTied)
	}
	d, err = db.durabilityOf(opts)
	return d, tied, err
}
