package parcel

import (
	"encoding/binary"
	"math/bits"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Digest is a hash of rows and range tombstones that compaction does not change.
//
// Compaction throws a value away once it has expired, and the rest of a dead cell
// once its grace period is over. So each of the two is hashed separately, as a "fact". A fact
// "lapses" when compaction may remove it, and is added to the sum of the period in which that
// happens. Two digests of one range agree in every period that has not yet begun, unless the
// range was written between them.
type Digest struct {
	// Rows counts the rows and static rows, dead ones too.
	Rows int64
	// Newest is the highest timestamp, or row.Never.
	Newest int64
	// lasting is the sum of the facts that never lapse.
	lasting uint64
	periods [periodCount]period
}

// period is the facts that lapse at about one time.
type period struct {
	sum uint64
	// last is when the last of them does, in microseconds after the label's clock.
	last uint64
}

// Times are in one period if they have the same bit length and the same leading periodBits
// bits. So a period lasts at most 1/32 of the time from the label's clock to its start.
const (
	periodBits  = 6
	periodCount = (64 - periodBits + 2) << (periodBits - 1)
)

func periodOf(after uint64) int {
	shift := max(bits.Len64(after)-periodBits, 0)
	return shift<<(periodBits-1) + int(after>>shift)
}

// Compare reports whether later, a digest of the same range taken the given microseconds
// after d's, shows that whatever has yet to lapse is the same.
//
// In the period that is under way, a purge of what has lapsed cannot be told from a write.
// If they differ only there, wait is the microseconds until it no longer matters.
func (d *Digest) Compare(later *Digest, elapsed uint64) (same bool, wait uint64) {
	if later.Newest > d.Newest || later.lasting != d.lasting {
		return false, 0
	}
	for i := range d.periods {
		was, is := d.periods[i], later.periods[i]
		switch last := max(was.last, is.last); {
		case was.sum == is.sum || last <= elapsed:
		case i == periodOf(elapsed):
			wait = last - elapsed
		default:
			return false, 0
		}
	}
	return wait == 0, wait
}

func (d *Digest) append(dst []byte) []byte {
	dst = binary.AppendVarint(dst, d.Rows)
	dst = binary.AppendVarint(dst, d.Newest)
	dst = binary.LittleEndian.AppendUint64(dst, d.lasting)
	for i := range d.periods {
		if p := d.periods[i]; p.last != 0 {
			dst = binary.AppendUvarint(dst, p.last)
			dst = binary.LittleEndian.AppendUint64(dst, p.sum)
		}
	}
	return dst
}

// read reads what append wrote, and reports whether it is valid.
func (d *Digest) read(b []byte) bool {
	in := wire.NewReader(b)
	d.Rows = in.Varint()
	d.Newest = in.Varint()
	d.lasting = in.Uint64()
	for before := 0; in.Len() > 0; {
		p := period{last: in.Uvarint(), sum: in.Uint64()}
		i := periodOf(p.last)
		if i <= before {
			return false
		}
		d.periods[i] = p
		before = i
	}
	return in.Done() && d.Rows >= 0
}

// Digester makes the Digest of what it is given, which is a label's tables in order.
type Digester struct {
	Digest
	label *Label
	// These are of the current table.
	seed  uint64
	grace int64
}

// NewDigester returns a Digester that has been given nothing.
func NewDigester(l *Label) *Digester { return &Digester{Digest: Digest{Newest: row.Never}, label: l} }

// BeginTable begins the label's table i.
func (d *Digester) BeginTable(i int) {
	d.seed = uint64(i)
	d.grace = d.label.Tables[i].Schema.GracePeriod()
}

// The parts of a row that are not columns.
const markerPart, deletionPart = 1 << 32, 1 << 33

// fact hashes one property of a cell, given the hash of its key and timestamp.
func fact(cellHash, part, value uint64) uint64 { return row.Mix(row.Mix(cellHash+part) ^ value) }

// AddRows implements row.Sink.
func (d *Digester) AddRows(_ row.Section, batch *row.ColumnBatch, from, to int) error {
	d.Rows += int64(to - from)
	for from < to {
		partition := row.Hash(d.seed, batch.Partition(from))
		for end := batch.PartitionEnd(from, to); from < end; from++ {
			key := row.Hash(partition, batch.Clustering(from))
			if batch.Flags[from] == row.Marked && batch.TTL[from] == 0 {
				d.addLasting(key, batch, from)
			} else {
				d.addRow(key, batch.Row(from))
			}
		}
	}
	return nil
}

// addLasting is the fast path of addRow, for a row that has only values that never expire.
func (d *Digester) addLasting(key uint64, batch *row.ColumnBatch, i int) {
	cellHash := row.Mix(key ^ uint64(batch.Time[i]))
	sum := fact(cellHash, markerPart, 0)
	for c, column := range batch.Layout.Columns {
		switch v := &batch.Vectors[c]; {
		case v.States[i] != row.Live:
		case column.Form == row.Bytes:
			sum += fact(cellHash, uint64(column.ID), row.Hash(0, v.Bytes[i]))
		default:
			sum += fact(cellHash, uint64(column.ID), v.Words[i])
		}
	}
	d.lasting += sum
	d.Newest = max(d.Newest, batch.Time[i])
}

func (d *Digester) addRow(key uint64, w *row.Row) {
	d.addCell(key, markerPart, &w.Marker)
	d.addCell(key, deletionPart, &w.Deletion)
	for i := range w.Cells {
		d.addCell(key, uint64(w.Cells[i].Column), &w.Cells[i])
	}
}

func (d *Digester) addCell(key, part uint64, c *row.Cell) {
	if c.State == row.Absent {
		return
	}
	d.Newest = max(d.Newest, c.Time)
	if c.State == row.Deleted && d.grace == 0 {
		return // with no grace period a tombstone may be purged at once, even one from a clock that is ahead
	}
	cellHash := row.Mix(key ^ uint64(c.Time))
	death := c.DeadAt()
	if death != row.Forever {
		d.add(fact(^cellHash, part, uint64(death)), death+d.grace)
	}
	switch {
	case c.State != row.Live:
	case c.IsBytes:
		d.add(fact(cellHash, part, row.Hash(0, c.Bytes)), death)
	default:
		d.add(fact(cellHash, part, c.Word), death)
	}
}

// AddRangeTombstone implements row.Sink.
func (d *Digester) AddRangeTombstone(tombstone row.RangeTombstone) error {
	d.Newest = max(d.Newest, tombstone.Time)
	if d.grace == 0 {
		return nil
	}
	keys := row.Hash(row.Hash(d.seed, tombstone.Lo), tombstone.Hi)
	d.add(fact(keys, uint64(tombstone.Time), uint64(tombstone.Wall)), tombstone.Wall+d.grace)
	return nil
}

// add adds a fact to the sum for the time at which it lapses. One that has lapsed is left out.
func (d *Digester) add(hash uint64, lapses int64) {
	if lapses == row.Forever {
		d.lasting += hash
	} else if lapses > d.label.Now {
		after := uint64(lapses - d.label.Now)
		p := &d.periods[periodOf(after)]
		p.sum += hash
		p.last = max(p.last, after)
	}
}
