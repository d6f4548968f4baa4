package parcel

import (
	"bytes"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// checker validates one table's part of a parcel. Its methods return what is wrong, or "".
type checker struct {
	table *schema.Table
	keys  schema.KeyChecker
	// wordsOnly is set if any eight bytes are valid for each clustering column.
	wordsOnly bool
	area      Area
	columns   [row.Sections][]checkedColumn // as in the layouts
	last      []byte                        // the stream's last key, or the end of its last range tombstone
	partition []byte                        // the last partition key that was found valid
}

type checkedColumn struct {
	schema.Column
	kind keycodec.Kind
}

func newChecker(area Area, t *schema.Table) *checker {
	c := &checker{table: t, area: area, wordsOnly: true}
	for _, column := range t.Clustering {
		c.wordsOnly = c.wordsOnly && takesAnyWord(column.Type.Kind()) && column.Type != keycodec.Double // which has one NaN
	}
	for _, column := range t.Columns {
		if !column.Role.IsKey() {
			section := column.Section()
			c.columns[section] = append(c.columns[section], checkedColumn{Column: column, kind: column.Type.Kind()})
		}
	}
	return c
}

func takesAnyWord(k keycodec.Kind) bool {
	return k == keycodec.KindBigint || k == keycodec.KindTimestamp || k == keycodec.KindUint64 || k == keycodec.KindDouble
}

// restart begins a sorted run or a stream, whose keys need not follow the last.
func (c *checker) restart() { c.last = c.last[:0] }

const (
	// maxTime bounds timestamps and clocks, at 73,000 years, so that their sums cannot
	// overflow and the engine can always issue a later timestamp.
	maxTime = 1 << 61
	// maxBoundSize is above the length of any key within the limits, all escaped.
	maxBoundSize = 320 << 10

	badKey    = "key is malformed, or has the wrong token"
	badOrder  = "keys are out of order"
	badStamp  = "timestamp, expiry or TTL is out of range"
	outOfArea = "key lies outside the parcel's range"
	badRow    = "row is one that no write makes"
)

func isClock(t int64) bool     { return -maxTime < t && t < maxTime }
func isTimestamp(t int64) bool { return row.Never < t && t < maxTime }

// isStamp reports whether s can be a value's stamp.
func isStamp(s row.Stamp) bool {
	if s.TTL == 0 {
		return isTimestamp(s.Time)
	}
	return isTimestamp(s.Time) && isClock(s.Wall) && schema.IsTTL(s.TTL)
}

// hasValidStamp is isStamp for a cell of any state.
func hasValidStamp(c *row.Cell) bool {
	if c.State == row.Deleted {
		return isTimestamp(c.Time) && isClock(c.Wall)
	}
	return isStamp(c.Stamp)
}

func (c *checker) checkRows(section row.Section, batch *row.ColumnBatch) string {
	if problem := c.checkKeys(section, batch); problem != "" {
		return problem
	}
	for i := range c.columns[section] {
		if problem := c.columns[section][i].check(&batch.Vectors[i], batch); problem != "" {
			return problem
		}
	}
	for i, flags := range batch.Flags[:batch.Len] {
		if flags == row.Marked && section == row.Rows && isStamp(batch.Stamp(i)) {
			continue
		}
		if problem := checkCells(section, batch.Row(i)); problem != "" {
			return problem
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
			}
			if !c.area.holds(partition) {
				return outOfArea
			}
			c.partition = append(c.partition[:0], partition...)
		}
		clustering := batch.Clustering(i)
		if section == row.Statics && len(clustering) > 0 {
			return badKey
		}
		if section == row.Rows && !c.isClustering(clustering) {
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
	if !c.wordsOnly {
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

// check validates the column's vector in a batch.
func (c *checkedColumn) check(v *row.Vector, batch *row.ColumnBatch) string {
	anyWord := takesAnyWord(c.kind)
	for i, state := range v.States[:batch.Len] {
		var err error
		switch {
		case state == row.Absent:
		case state == row.Live && anyWord:
		case state != row.Live:
			if batch.Flags[i]&row.HasNull == 0 {
				return badRow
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

func checkCells(section row.Section, r *row.Row) string {
	if r.Empty() {
		return badRow
	}
	deleted := r.Deletion.State != row.Absent
	hasMarker := r.Marker.State != row.Absent
	if section == row.Statics && (deleted || hasMarker) {
		return badRow
	}
	for c := range r.All {
		if !hasValidStamp(c) {
			return badStamp
		}
		expiredWithoutTTL := c.State == row.Expired && c.TTL == 0
		underRowTombstone := deleted && c != &r.Deletion && c.Time <= r.Deletion.Time
		if expiredWithoutTTL || underRowTombstone {
			return badRow
		}
	}
	return ""
}

// isOwner reports whether a range tombstone of the given extent can belong to the key owner.
func (c *checker) isOwner(extent row.Extent, owner []byte) bool {
	if extent == row.OfRoute {
		return c.table.Routed() && c.keys.IsRoute(c.table, owner)
	}
	return c.keys.IsPartition(c.table, owner)
}

func (c *checker) checkRangeTombstone(tombstone row.RangeTombstone) string {
	owner := tombstone.Lo[:tombstone.PrefixLen]
	rangeCoversStaticRow := tombstone.Extent == row.OfRange && len(tombstone.Lo) == tombstone.PrefixLen
	endsBeyondOwner := bytes.Compare(tombstone.Hi[tombstone.PrefixLen:], []byte{0xFF}) > 0
	tooLong := max(len(tombstone.Lo), len(tombstone.Hi)) > maxBoundSize
	switch {
	case !c.isOwner(tombstone.Extent, owner), rangeCoversStaticRow, endsBeyondOwner, tooLong:
		return badKey
	case !c.area.holds(owner):
		return outOfArea
	case bytes.Compare(c.last, tombstone.Lo) > 0:
		return badOrder
	case !isTimestamp(tombstone.Time) || !isClock(tombstone.Wall):
		return badStamp
	}
	c.last = append(c.last[:0], tombstone.Hi...)
	return ""
}
