// Package batch encodes the writes of one commit, like LevelDB's WriteBatch. The bytes go to the
// memtable as they are, and to the WAL as they are or packed. docs/format/log.md has the grammar.
//
// A batch is encoded before it has a timestamp: its stamps are relative to row.Pending, and the
// commit's Header supplies the real one. A write may instead carry a user timestamp, which it
// keeps.
//
// The other writes share the commit's timestamp and yet, unless the batch is Tied, take effect in
// the order given. Batch.ResolveOrder ensures that between range tombstones and rows, and
// row.Supersede between two writes to one row.
//
// Start with Batch, then Reader. Checker validates what comes from disk. Batch.Seal turns a batch
// into bytes that other databases can apply, and Batch.AddSealed validates and adds those.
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

// The size limits of one write to a row and of one batch, in encoded bytes.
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

	// The bits above those hold the row.Extent of a range tombstone.
	extentShift = iota
)

// Batch is writes that have not been committed. The zero value is empty. It is not safe for
// concurrent use.
type Batch struct {
	// Tied makes the batch's writes unordered, as in a CQL batch: conflicts between them are
	// decided by row.Cell.Beats.
	Tied bool
	// WithoutTTLs lists the tables whose writes are correct only if the table holds nothing
	// with a TTL. The commit checks that.
	WithoutTTLs []uint32

	data   []byte // the encoded operations
	lent   bool   // data may be the buffer of MoveTo
	tables []Use

	rows                                  int // counts the writes to rows
	hasRangeTombstones, hasUserTimestamps bool
	// oldest and newest bound the user timestamps, if there are any.
	oldest, newest int64

	// withdrawn maps a cell to the length of data when it was withdrawn. Writes to the cell
	// that end within that length are void, and finishWithdrawals removes them.
	withdrawn map[cellKey]int
	// afterWithdrawal is the length of data after the last finishWithdrawals.
	afterWithdrawal int

	// These describe the last operation, so that the next need not repeat its table and partition.
	table            uint32
	partition        []byte
	hadUserTimestamp bool

	packer *packer // made by the first call of Packed that needs it
}

// Use is a table that a batch writes to.
type Use struct {
	Table uint32
	// UserTimestamp is set if it does so with a user timestamp, and Plain if with the commit's timestamp.
	UserTimestamp, Plain bool
}

// Reset keeps a small buffer for reuse, and a medium one if it was needed.
const (
	smallBuffer  = 1 << 20
	mediumBuffer = 4 << 20
)

// Reset empties b.
func (b *Batch) Reset() {
	wasNeeded := len(b.data) > cap(b.data)/4
	keep := cap(b.data) <= smallBuffer || cap(b.data) <= mediumBuffer && wasNeeded
	if b.lent || !keep {
		b.data = nil
		b.packer = nil
	}
	*b = Batch{data: b.data[:0], tables: b.tables[:0], WithoutTTLs: b.WithoutTTLs[:0], packer: b.packer}
}

// AssumeNoTTLs adds a table to WithoutTTLs.
func (b *Batch) AssumeNoTTLs(table uint32) {
	if !slices.Contains(b.WithoutTTLs, table) {
		b.WithoutTTLs = append(b.WithoutTTLs, table)
	}
}

// MoveTo makes b keep its operations in buf, for as long as they fit.
func (b *Batch) MoveTo(buf []byte) {
	b.data = append(buf[:0], b.data...)
	b.lent = true
}

// grow makes room for about n more bytes. It doubles a buffer that is not yet large, which append would
// grow by a quarter, and so copy many times over.
func (b *Batch) grow(n int) {
	if len(b.data)+n > cap(b.data) && len(b.data) < mediumBuffer/2 {
		b.data = slices.Grow(b.data, len(b.data)+n)
	}
}

// Bytes returns the encoded operations, valid until b next changes.
func (b *Batch) Bytes() []byte { return b.data }

// Rows returns how many of the operations are writes to rows.
func (b *Batch) Rows() int { return b.rows }

// Tables returns the tables that b writes to, valid until b next changes.
func (b *Batch) Tables() []Use { return b.tables }

// UserTimestampBounds returns the least and greatest of the user timestamps, or
// row.Forever and row.Never if there are none.
func (b *Batch) UserTimestampBounds() (oldest, newest int64) {
	if !b.hasUserTimestamps {
		return row.Forever, row.Never
	}
	return b.oldest, b.newest
}

// AddRow adds a write to the row, or static row, at key, whose first partitionLen bytes
// are the partition key. All its cells have the given timestamp, which may be
// that of row.Pending.
func (b *Batch) AddRow(table uint32, section row.Section, key []byte, partitionLen int, body []byte, timestamp int64) error {
	if err := CheckSizes(len(body), len(b.data)+len(key)+len(body)); err != nil {
		return err
	}
	b.addRow(table, section, key[:partitionLen], key[partitionLen:], body, timestamp)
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
	b.grow(len(partition) + len(clustering) + len(body))
	b.beginOp(byte(section)*opStatic, table, partition, timestamp)
	b.data = wire.AppendBytes(b.data, clustering)
	b.data = wire.AppendBytes(b.data, body)
	b.rows++
}

// AddRangeTombstone adds a range tombstone, whose Time and Wall may be those of row.Pending.
func (b *Batch) AddRangeTombstone(table uint32, tombstone row.RangeTombstone) error {
	if len(b.data)+len(tombstone.Lo)+len(tombstone.Hi) > MaxBatch {
		return errFull
	}
	b.addRangeTombstone(table, tombstone)
	return nil
}

func (b *Batch) addRangeTombstone(table uint32, tombstone row.RangeTombstone) {
	b.beginOp(opRangeTombstone|byte(tombstone.Extent)<<extentShift, table, tombstone.Lo[:tombstone.PrefixLen], tombstone.Time)
	b.data = wire.AppendBytes(b.data, tombstone.Lo[tombstone.PrefixLen:])
	b.data = wire.AppendBytes(b.data, tombstone.Hi[tombstone.PrefixLen:])
	b.data = row.AppendStamp(b.data, row.Stamp{Time: tombstone.Time, Wall: tombstone.Wall}, row.Pending)
	b.hasRangeTombstones = true
}

var errFull = fmt.Errorf("%w: a batch holds at most 256 MiB", errs.ErrLimit)

// beginOp appends the start of an operation: its tag, and its table and partition unless they are
// those of the previous operation.
func (b *Batch) beginOp(tag byte, table uint32, partition []byte, timestamp int64) {
	userTimestamp := timestamp < row.Pending.Time-1 // ResolveOrder uses Pending.Time-1
	if userTimestamp {
		oldest, newest := b.UserTimestampBounds()
		b.oldest = min(oldest, timestamp)
		b.newest = max(newest, timestamp)
		b.hasUserTimestamps = true
		tag |= opUserTimestamp
	}
	newTable := table != b.table
	if newTable || userTimestamp != b.hadUserTimestamp {
		b.noteUse(table, userTimestamp)
	}
	switch {
	case newTable:
		b.data = append(b.data, tag|opNewTable)
		b.data = binary.AppendUvarint(b.data, uint64(table))
	case bytes.Equal(partition, b.partition):
		b.data = append(b.data, tag|opSamePartition)
		return
	default:
		b.data = append(b.data, tag)
	}
	b.data = wire.AppendBytes(b.data, partition)
	b.partition = b.data[len(b.data)-len(partition):]
}

// noteUse notes the table of an operation, and whether that has a user timestamp.
func (b *Batch) noteUse(table uint32, userTimestamp bool) {
	b.tables = withUse(b.tables, Use{Table: table, UserTimestamp: userTimestamp, Plain: !userTimestamp})
	b.table = table
	b.hadUserTimestamp = userTimestamp
}

// withUse merges use into the element of uses for the same table, or appends it.
func withUse(uses []Use, use Use) []Use {
	i := slices.IndexFunc(uses, func(u Use) bool { return u.Table == use.Table })
	if i < 0 {
		return append(uses, use)
	}
	uses[i].UserTimestamp = uses[i].UserTimestamp || use.UserTimestamp
	uses[i].Plain = uses[i].Plain || use.Plain
	return uses
}

// Contents is a batch's operations, with what can be known of them without reading each.
type Contents struct {
	Ops                []byte
	Tables             []Use
	HasRangeTombstones bool
}

// Contents returns b's contents, valid until b next changes.
func (b *Batch) Contents() Contents {
	return Contents{Ops: b.data, Tables: b.tables, HasRangeTombstones: b.hasRangeTombstones}
}

// ContentsOf returns the contents of the batch whose bytes are ops.
func ContentsOf(ops []byte) Contents {
	c := Contents{Ops: ops}
	for op := NewReader(ops, row.Pending); op.Next(); {
		c.Tables = withUse(c.Tables, Use{Table: op.Table, UserTimestamp: op.UserTimestamp, Plain: !op.UserTimestamp})
		c.HasRangeTombstones = c.HasRangeTombstones || op.IsRangeTombstone
	}
	return c
}

// AddAll adds the writes of another batch, which is left as it is.
func (b *Batch) AddAll(other *Batch) error {
	if len(b.data)+len(other.data) > MaxBatch {
		return errFull
	}
	// other's first operation names its table and partition, so its bytes can be appended as they are.
	// Forgetting b's last operation makes the next one name them too.
	b.data = append(b.data, other.data...)
	b.table = 0
	b.partition = nil
	for _, use := range other.tables {
		b.tables = withUse(b.tables, use)
	}
	if other.hasUserTimestamps {
		oldest, newest := b.UserTimestampBounds()
		b.oldest = min(oldest, other.oldest)
		b.newest = max(newest, other.newest)
		b.hasUserTimestamps = true
	}
	b.hasRangeTombstones = b.hasRangeTombstones || other.hasRangeTombstones
	b.rows += other.rows
	return nil
}
