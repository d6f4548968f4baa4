package parcel

import (
	"bytes"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// checker vets one table's part of a parcel. Its methods return what is wrong, or "".
type checker struct {
	table *schema.Table
	keys  schema.KeyChecker
	// wide is set if each clustering component is any eight bytes.
	wide    bool
	area    Area
	columns [row.Sections][]checkedColumn // as in the layouts
	// last is the stream's last key, or the end of its last span, and partition the last
	// that was found good.
	last, partition []byte
}

type checkedColumn struct {
	schema.Column
	kind keycodec.Kind
}

func newChecker(area Area, t *schema.Table) *checker {
	c := &checker{table: t, area: area, wide: true}
	for _, column := range t.Clustering {
		c.wide = c.wide && takesAnyWord(column.Type.Kind()) && column.Type != keycodec.Double // which has one NaN
	}
	for _, column := range t.Columns {
		if !column.Role.IsKey() {
			c.columns[column.Section()] = append(c.columns[column.Section()], checkedColumn{column, column.Type.Kind()})
		}
	}
	return c
}

func takesAnyWord(k keycodec.Kind) bool {
	return k == keycodec.KindBigint || k == keycodec.KindTimestamp || k == keycodec.KindUint64 || k == keycodec.KindDouble
}

// restart begins a piece or a stream, whose keys need not follow the last.
func (c *checker) restart() { c.last = c.last[:0] }

const (
	// farthest bounds timestamps and clocks, at 73,000 years, so that their sums cannot
	// overflow and the engine can always issue a later one.
	farthest = 1 << 61
	// longestBound is above the length of any key within the limits, all escaped.
	longestBound = 320 << 10

	badKey     = "key is malformed, or has the wrong token"
	badOrder   = "keys are out of order"
	badStamp   = "timestamp, expiry or TTL is out of range"
	outOfArea  = "key lies outside the parcel's range"
	impossible = "row is one that no write makes"
)

func isClock(t int64) bool     { return -farthest < t && t < farthest }
func isTimestamp(t int64) bool { return row.Never < t && t < farthest }

// isStamp reports whether s can be a value's stamp.
func isStamp(s row.Stamp) bool {
	return isTimestamp(s.Time) && (s.TTL == 0 || isClock(s.Wall) && schema.IsTTL(s.TTL))
}

func (c *checker) checkRows(section row.Section, batch *row.ColumnBatch) string {
	if corruption := c.checkKeys(section, batch); corruption != "" {
		return corruption
	}
	for i := range c.columns[section] {
		if corruption := c.columns[section][i].check(&batch.Vectors[i], batch); corruption != "" {
			return corruption
		}
	}
	for i, flags := range batch.Flags[:batch.Len] {
		if flags == row.Marked && section == row.Rows && isStamp(batch.Stamp(i)) {
			continue
		}
		if corruption := checkCells(section, batch.Row(i)); corruption != "" {
			return corruption
		}
	}
	return ""
}

func (c *checker) checkKeys(section row.Section, batch *row.ColumnBatch) string {
	last := c.last
	for i := range batch.Len {
		if partition := batch.Partition(i); len(partition) == 0 || !bytes.Equal(partition, c.partition) {
			if !c.keys.IsPartition(c.table, partition) {
				return badKey
			} else if !c.area.holds(partition) {
				return outOfArea
			}
			c.partition = append(c.partition[:0], partition...)
		}
		if clustering := batch.Clustering(i); section == row.Statics && len(clustering) > 0 || section == row.Rows && !c.isClustering(clustering) {
			return badKey
		}
		if bytes.Compare(last, batch.Key(i)) >= 0 {
			return badOrder
		}
		last = batch.Key(i)
	}
	c.last = append(c.last[:0], last...)
	return ""
}

// isClustering is asked of every row, so it decodes nothing where any bytes would do.
func (c *checker) isClustering(key []byte) bool {
	if !c.wide {
		return c.keys.IsClustering(c.table, key)
	}
	const component = 1 + 8 // a separator and a word
	for i := 0; i < len(key); i += component {
		if key[i] != keyframe.Separator {
			return false
		}
	}
	return len(key) == component*len(c.table.Clustering)
}

// check vets the column's vector in run.
func (c *checkedColumn) check(v *row.Vector, batch *row.ColumnBatch) string {
	anyWord := takesAnyWord(c.kind)
	for i, state := range v.States[:batch.Len] {
		var err error
		switch {
		case state == row.Absent || state == row.Live && anyWord:
		case state != row.Live:
			if batch.Flags[i]&row.HasNull == 0 {
				return impossible
			}
		case c.kind.IsWord():
			err = keycodec.FromWord(c.kind, v.Words[i]).Check()
		default:
			err = c.CheckBytes(c.kind, v.Bytes[i])
		}
		if err != nil {
			return fmt.Sprintf("column %.100q: %v", c.Name, err)
		}
	}
	return ""
}

func checkCells(section row.Section, w *row.Row) string {
	deleted := w.Deletion.State != row.Absent
	if w.Empty() || section == row.Statics && (deleted || w.Marker.State != row.Absent) {
		return impossible
	}
	for c := range w.All {
		switch {
		case c.State == row.Deleted && (!isTimestamp(c.Time) || !isClock(c.Wall)), c.State != row.Deleted && !isStamp(c.Stamp):
			return badStamp
		case c.State == row.Expired && c.TTL == 0, deleted && c != &w.Deletion && c.Time <= w.Deletion.Time:
			return impossible
		}
	}
	return ""
}

func (c *checker) checkRangeTombstone(s row.RangeTombstone) string {
	owner := s.Lo[:s.Owner]
	switch {
	case s.Extent == row.OfRoute && (!c.table.Routed() || !c.keys.IsRoute(c.table, owner)),
		s.Extent != row.OfRoute && !c.keys.IsPartition(c.table, owner),
		s.Extent == row.OfRange && len(s.Lo) == s.Owner, // it would cover the static row
		bytes.Compare(s.Hi[s.Owner:], []byte{0xFF}) > 0, max(len(s.Lo), len(s.Hi)) > longestBound:
		return badKey
	case !c.area.holds(owner):
		return outOfArea
	case bytes.Compare(c.last, s.Lo) > 0:
		return badOrder
	case !isTimestamp(s.Time) || !isClock(s.Wall):
		return badStamp
	}
	c.last = append(c.last[:0], s.Hi...)
	return ""
}
