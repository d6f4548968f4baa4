package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// Times says how times are shown.
type Times struct {
	// Now is when expiry is judged, in microseconds.
	Now int64
	// Raw shows microseconds since 1970, and not dates.
	Raw bool
}

// Time returns a time given in microseconds.
func (t Times) Time(microseconds int64) string {
	if t.Raw {
		return strconv.FormatInt(microseconds, 10)
	}
	return time.UnixMicro(microseconds).UTC().Format(time.RFC3339Nano)
}

// Text formats one table's keys, cells and tombstones, each on one line and safe
// for a terminal.
type Text struct {
	Times
	Table *schema.Table
}

// formatValue formats a value of a column, in quotes if it is text.
func formatValue(column schema.Column, v keycodec.Value) string {
	if literal.IsText(v.Kind()) {
		return strconv.QuoteToGraphic(v.String())
	}
	return humanize.Printable(column.Type.Format(v))
}

// tuple returns, in parentheses, the values of the first of a key's columns.
func tuple(columns []schema.Column, values []keycodec.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = formatValue(columns[i], v)
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// Column returns the column with an id, or a stand-in if it has been dropped.
func (t Text) Column(id uint32) schema.Column {
	i, ok := slices.BinarySearchFunc(t.Table.Columns, id, func(c schema.Column, id uint32) int { return cmp.Compare(c.ID, id) })
	if !ok {
		return schema.Column{ID: id, Name: fmt.Sprintf("dropped#%d", id)}
	}
	return t.Table.Columns[i]
}

func valueOf(column schema.Column, c *row.Cell) keycodec.Value {
	if c.IsBytes {
		return keycodec.FromBytes(cmp.Or(column.Type.Kind(), keycodec.KindBlob), c.Bytes)
	}
	return keycodec.FromWord(cmp.Or(column.Type.Kind(), keycodec.KindBigint), c.Word)
}

// name returns the longest key that b begins with, and whether b lies after the keys
// that extend it. Of bytes that are no key it returns the token.
func (t Text) name(b []byte) (name string, after bool) {
	codec := t.Table.Codec
	if partition, _, n, err := codec.DecodePartition(nil, nil, b); err == nil {
		clustering, _, rest, err := codec.DecodeClustering(nil, nil, b[n:])
		name = tuple(t.Table.Partition, partition)
		if err != nil {
			return fmt.Sprintf("%s 0x%x", name, b[n:]), false
		}
		if len(clustering) > 0 {
			name += " " + tuple(t.Table.Clustering, clustering)
		}
		return name, liesAfter(t.Table, clustering, rest)
	}
	if route, _, n, err := codec.Route().DecodePartition(nil, nil, b); err == nil {
		return "route " + tuple(t.Table.Routing, route), n < len(b) && b[n] == 0xFF
	}
	return fmt.Sprintf("token %d", TokenAt(b)), false
}

// liesAfter reports whether a bound, which is values and then rest, lies after the rows
// that begin with those values. Anything that follows a whole key lies after its row.
// After a prefix only 0xFF does.
func liesAfter(table *schema.Table, values []keycodec.Value, rest []byte) bool {
	return len(rest) > 0 && (rest[0] == 0xFF || len(values) == len(table.Clustering))
}

// TokenAt returns the lowest token of the keys at or above a bound.
func TokenAt(bound []byte) keycodec.Token {
	var padded [8]byte
	copy(padded[:], bound)
	return row.KeyToken(padded[:])
}

// Key returns a key as its partition, then its clustering values if it has any.
func (t Text) Key(key []byte) string {
	name, _ := t.name(key)
	return name
}

// Range returns a range of keys, in storage order.
func (t Text) Range(r row.Range) string {
	lo, afterLo := t.name(r.Lo)
	hi, afterHi := t.name(r.Hi)
	if _, _, n, err := t.Table.Codec.DecodePartition(nil, nil, r.Hi); err == nil && n == len(r.Hi)-1 {
		afterHi = afterHi || r.Hi[n] == 0 // it is just above a static row
	}
	from, to := "from "+lo, "before "+hi
	if afterLo {
		from = "after " + lo
	}
	switch {
	case afterHi:
		to = "through " + hi
	case afterLo:
		to = "and " + to
	default:
		to = "to " + to
	}
	noStart := len(r.Lo) == 0
	noEnd := string(r.Hi) >= string(row.Everything.Hi)
	switch {
	case noStart && noEnd:
		return "anywhere"
	case noStart && afterHi:
		return "up to " + hi
	case noStart:
		return "before " + hi
	case noEnd:
		return from + " on"
	case lo == hi && !afterLo && afterHi:
		return "at " + lo
	}
	return from + " " + to
}

// Deletion returns a delete's timestamp, and when it was made if that differs.
func (t Text) Deletion(d Deletion) string {
	if d.Wall != d.Time {
		return "@" + t.Time(d.Time) + " made " + t.Time(d.Wall)
	}
	return "@" + t.Time(d.Time)
}

// ExtentName returns what a range tombstone deletes.
func ExtentName(e row.Extent) string {
	return [...]string{row.OfRange: "range", row.OfPartition: "partition", row.OfRoute: "route"}[e]
}

// RangeTombstone returns the delete of a range, a partition or a route.
func (t Text) RangeTombstone(tombstone row.RangeTombstone) string {
	keys := t.Range(tombstone.Range)
	if tombstone.Extent != row.OfRange {
		keys = strings.TrimPrefix(t.Key(tombstone.Lo[:tombstone.PrefixLen]), "route ")
	}
	return fmt.Sprintf("delete %s %s %s", ExtentName(tombstone.Extent), keys, t.Deletion(Deletion{Time: tombstone.Time, Wall: tombstone.Wall}))
}

// Stamp returns a cell's timestamp and expiry.
func (t Text) Stamp(c *row.Cell) string {
	if c.State == row.Deleted {
		return t.Deletion(Deletion{Time: c.Time, Wall: c.Wall})
	}
	if c.TTL == 0 {
		return "@" + t.Time(c.Time)
	}
	verb := "expires"
	if c.State == row.Expired || c.Expiry() <= t.Now {
		verb = "expired"
	}
	return fmt.Sprintf("@%s ttl %s %s %s", t.Time(c.Time), seconds(c.TTL)+"s", verb, t.Time(c.Expiry()))
}

func seconds(microseconds int64) string {
	return strconv.FormatFloat(float64(microseconds)/1e6, 'f', -1, 64)
}

// Value returns what a cell holds.
func (t Text) Value(c *row.Cell) string {
	switch c.State {
	case row.Deleted:
		return "<deleted>"
	case row.Expired:
		return "<expired>"
	}
	column := t.Column(c.Column)
	return formatValue(column, valueOf(column, c))
}

// Row returns a row's tombstone, marker and cells. A cell's stamp is left out if it is
// the marker's.
func (t Text) Row(r *row.Row) string {
	var parts []string
	if r.Deletion.State != row.Absent {
		parts = append(parts, "deleted "+t.Stamp(&r.Deletion))
	}
	if r.Marker.State != row.Absent {
		parts = append(parts, "inserted "+t.Stamp(&r.Marker))
	}
	for i := range r.Cells {
		c := &r.Cells[i]
		text := humanize.Printable(t.Column(c.Column).Name) + "=" + t.Value(c)
		if !writtenWith(c, &r.Marker) {
			text += " " + t.Stamp(c)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " | ")
}

// writtenWith reports whether a cell's stamp says nothing that its row marker's does not.
func writtenWith(c, marker *row.Cell) bool {
	if marker.State == row.Absent {
		return false
	}
	nullOfSamePut := c.State == row.Deleted && c.Time == marker.Time && c.Wall == c.Time
	return nullOfSamePut || c.Shares(marker.Stamp)
}
