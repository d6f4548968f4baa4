// Package batch encodes the writes of one commit. The same bytes go to the log
// and to the memtable, and come back from the log in recovery.
//
// A batch is encoded before it has a timestamp: its stamps are relative to
// row.Pending, and the commit's Header supplies the real one. docs/format/log.md
// has the grammar.
//
// Its writes share that timestamp and yet, unless it is Tied, take effect in the
// order given. Settle sees to that between spans and rows, and the memtable
// between writes to one row.
//
// Start with Batch, then Reader. Batch.Seal turns a batch into bytes for other
// databases, and Batch.AddSealed checks and takes them.
package batch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// The limits on one write, in bytes as logged.
const (
	MaxRow   = 64 << 20
	MaxBatch = 256 << 20
)

// The bits of an operation's first byte.
const (
	opStatic = 1 << iota
	opRangeTombstone
	opNewTable
	opSamePartition
	opUserTimestamp

	extentShift = iota
)

// Batch is writes that have not been committed. The zero value is empty.
type Batch struct {
	// Tied makes the batch's writes meet as if they had no order.
	Tied bool
	// WithoutTTLs lists the tables whose writes are right only while they hold nothing with a TTL.
	WithoutTTLs []uint32

	data   []byte
	tables []Use
	// oldest and newest bound the callers' timestamps, if stamped.
	oldest, newest                 int64
	stamped, rangeTombstones, rows bool

	// withdrawn gives, for some cells, the length of data up to which their writes are void.
	// afterWithdrawal is that length when they were last taken out.
	withdrawn       map[cellKey]int
	afterWithdrawal int

	// These are of the last operation.
	table            uint32
	partition        []byte
	hadUserTimestamp bool
}

// Use is a table that a batch writes to.
type Use struct {
	Table uint32
	// UserTimestamp is set if it does so with a caller's timestamp, and Plain if with the commit's.
	UserTimestamp, Plain bool
}

// keptBytes bounds what an empty batch holds on to.
const keptBytes = 1 << 20

// Reset empties b.
func (b *Batch) Reset() {
	if cap(b.data) > keptBytes {
		b.data = nil
	}
	*b = Batch{data: b.data[:0], tables: b.tables[:0], WithoutTTLs: b.WithoutTTLs[:0]}
}

// AssumeNoTTLs adds a table to WithoutTTLs.
func (b *Batch) AssumeNoTTLs(table uint32) {
	if !slices.Contains(b.WithoutTTLs, table) {
		b.WithoutTTLs = append(b.WithoutTTLs, table)
	}
}

// MoveTo makes b keep its operations in buf, for as long as they fit.
func (b *Batch) MoveTo(buf []byte) { b.data = append(buf[:0], b.data...) }

// Bytes returns the encoded operations, lent until b next changes.
func (b *Batch) Bytes() []byte { return b.data }

// Tables returns the tables that b writes to, lent until b next changes.
func (b *Batch) Tables() []Use { return b.tables }

// Stamps returns the least and greatest of the callers' timestamps, or
// row.Forever and row.Never if there are none.
func (b *Batch) Stamps() (oldest, newest int64) {
	if !b.stamped {
		return row.Forever, row.Never
	}
	return b.oldest, b.newest
}

// AddRow adds a write to the row, or static row, at key, whose first split bytes
// are the partition key. All its cells have the given timestamp, which may be
// that of row.Pending.
func (b *Batch) AddRow(table uint32, section row.Section, key []byte, split int, body []byte, timestamp int64) error {
	if err := CheckSizes(len(body), len(b.data)+len(key)+len(body)); err != nil {
		return err
	}
	b.addRow(table, section, key[:split], key[split:], body, timestamp)
	return nil
}

// CheckSizes fails if a write to a row, or the batch with it, is over its limit.
func CheckSizes(write, batch int) error {
	if write > MaxRow {
		return fmt.Errorf("%w: a row of %d bytes, and one write holds at most 64 MiB", errs.ErrLimit, write)
	}
	if batch > MaxBatch {
		return errFull
	}
	return nil
}

func (b *Batch) addRow(table uint32, section row.Section, partition, clustering, body []byte, timestamp int64) {
	b.begin(byte(section)*opStatic, table, partition, timestamp)
	b.data = wire.AppendBytes(wire.AppendBytes(b.data, clustering), body)
	b.rows = true
}

// AddRangeTombstone adds a span, whose Time and Wall may be those of row.Pending.
func (b *Batch) AddRangeTombstone(table uint32, s row.RangeTombstone) error {
	if len(b.data)+len(s.Lo)+len(s.Hi) > MaxBatch {
		return errFull
	}
	b.addRangeTombstone(table, s)
	return nil
}

func (b *Batch) addRangeTombstone(table uint32, s row.RangeTombstone) {
	b.begin(opRangeTombstone|byte(s.Extent)<<extentShift, table, s.Lo[:s.Owner], s.Time)
	b.data = wire.AppendBytes(wire.AppendBytes(b.data, s.Lo[s.Owner:]), s.Hi[s.Owner:])
	b.data = row.AppendStamp(b.data, row.Stamp{Time: s.Time, Wall: s.Wall}, row.Pending)
	b.rangeTombstones = true
}

var errFull = fmt.Errorf("%w: a batch holds at most 256 MiB", errs.ErrLimit)

func (b *Batch) begin(tag byte, table uint32, partition []byte, timestamp int64) {
	stamped := timestamp < row.Pending.Time-1
	if stamped {
		oldest, newest := b.Stamps()
		b.oldest = min(oldest, timestamp)
		b.newest = max(newest, timestamp)
		b.stamped = true
		tag |= opUserTimestamp
	}
	if table != b.table || stamped != b.hadUserTimestamp {
		b.tables = withUse(b.tables, Use{Table: table, UserTimestamp: stamped, Plain: !stamped})
		b.hadUserTimestamp = stamped
	}
	switch {
	case table != b.table:
		b.data = binary.AppendUvarint(append(b.data, tag|opNewTable), uint64(table))
	case bytes.Equal(partition, b.partition):
		b.data = append(b.data, tag|opSamePartition)
		return
	default:
		b.data = append(b.data, tag)
	}
	b.data = wire.AppendBytes(b.data, partition)
	b.table = table
	b.partition = b.data[len(b.data)-len(partition):]
}

func withUse(uses []Use, use Use) []Use {
	i := slices.IndexFunc(uses, func(u Use) bool { return u.Table == use.Table })
	if i < 0 {
		return append(uses, use)
	}
	uses[i].UserTimestamp = uses[i].UserTimestamp || use.UserTimestamp
	uses[i].Plain = uses[i].Plain || use.Plain
	return uses
}

// AppendUses appends what Tables returned for the batch whose bytes are ops.
func AppendUses(uses []Use, ops []byte) []Use {
	for op := NewReader(ops, row.Pending); op.Next(); {
		uses = withUse(uses, Use{Table: op.Table, UserTimestamp: op.UserTimestamp, Plain: !op.UserTimestamp})
	}
	return uses
}

// AddAll adds the writes of another batch, which is left as it is.
func (b *Batch) AddAll(other *Batch) error {
	if len(b.data)+len(other.data) > MaxBatch {
		return errFull
	}
	// The first operation of a batch names its table and partition, as the next will have to.
	b.data = append(b.data, other.data...)
	b.table, b.partition = 0, nil
	for _, use := range other.tables {
		b.tables = withUse(b.tables, use)
	}
	if other.stamped {
		oldest, newest := b.Stamps()
		b.oldest = min(oldest, other.oldest)
		b.newest = max(newest, other.newest)
		b.stamped = true
	}
	b.rangeTombstones = b.rangeTombstones || other.rangeTombstones
	b.rows = b.rows || other.rows
	return nil
}
