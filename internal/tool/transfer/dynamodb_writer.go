package transfer

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// DynamoDB's limits, in bytes.
const mostItem, mostPartitionKey, mostSortKey = 400 << 10, 2048, 1024

// The attributes that stand in for a key that DynamoDB cannot have.
const partitionAttribute, sortAttribute = "_pk", "_sk"

// addedKeys returns the attributes that a table's items have besides its columns.
// DynamoDB's keys are one attribute each, never a boolean, and every item has both.
func addedKeys(l *layout) (names []string) {
	if l.partition > 1 || l.columns[0].Type == keycodec.Boolean {
		names = append(names, partitionAttribute)
	}
	if clustering := l.columns[l.partition:l.key]; len(clustering) > 1 || l.hasStatics || len(clustering) == 1 && clustering[0].Type == keycodec.Boolean {
		names = append(names, sortAttribute)
	}
	return names
}

// itemWriter writes the lines of DynamoDB's export, which its import from S3 reads too.
type itemWriter struct {
	*bufio.Writer
	layout *layout
	added  []string
}

func newItemWriter(w *bufio.Writer, l *layout) (*itemWriter, error) {
	added := addedKeys(l)
	for _, c := range l.columns {
		if slices.Contains(added, c.Name) {
			return nil, fmt.Errorf("column %q has the name of the attribute that must stand in for the key in DynamoDB", c.Name)
		}
	}
	return &itemWriter{w, l, added}, nil
}

func (w *itemWriter) notes() []string {
	if w.added == nil {
		return nil
	}
	return []string{"DynamoDB cannot have this table's key, so make its key there of the added " + strings.Join(w.added, " and ")}
}

func (w *itemWriter) WriteRow(row []keycodec.Value) error {
	l := w.layout
	it := item{text: append(w.AvailableBuffer(), `{"Item":{`...)}
	if err := w.key(&it, partitionAttribute, l.columns[0].Name, row[:l.partition], mostPartitionKey); err != nil {
		return err
	}
	if l.key > l.partition {
		if err := w.key(&it, sortAttribute, l.columns[l.partition].Name, row[l.partition:l.key], mostSortKey); err != nil {
			return err
		}
	}
	for i, v := range row {
		if v.IsNull() {
			continue
		}
		if i >= l.partition && i < l.key {
			if isFarTime(v) {
				return unfit{inField(l.columns[i].Name, []byte(v.String()), errFarSortKey)}
			}
			v = sortable(v)
		}
		if err := it.attribute(l.columns[i].Name, v); err != nil {
			return unfit{inField(l.columns[i].Name, []byte(v.String()), err)}
		}
	}
	if it.size > mostItem {
		return unfit{errors.New("it is larger than DynamoDB's items, which have at most 400 KB")}
	}
	_, err := w.Write(append(literal.CloseJSON(it.text, '}'), "}\n"...))
	return err
}

// key checks one of an item's two keys: the first of values, whose column has the given
// name, or the attribute that stands in for them, which it then writes.
func (w *itemWriter) key(it *item, standIn, name string, values engine.Row, most int) error {
	v := values[0]
	if slices.Contains(w.added, standIn) {
		name = standIn
		v = joinKey(values)
		_ = it.attribute(name, v) // text always fits
	}
	if size := len(v.Bytes()); (literal.IsText(v.Kind()) || v.Kind() == keycodec.KindBlob) && (size == 0 || size > most) {
		return unfit{inField(name, []byte(v.String()), fmt.Errorf("as a key in DynamoDB it must have 1 to %d bytes", most))}
	}
	return nil
}

var errFarSortKey = errors.New("DynamoDB sorts a key as text, which keeps the order of times only in the years 0 to 9999")

// isFarTime reports whether v is a date or a time whose year is not of four digits.
func isFarTime(v keycodec.Value) bool {
	switch v.Kind() {
	case keycodec.KindDate, keycodec.KindTimestamp, keycodec.KindInstant:
		return strings.ContainsAny(v.String()[:1], "+-")
	}
	return false
}

// sortable gives an instant all nine digits of its fraction. DynamoDB sorts it as text, in
// which 00Z comes after 00.5Z.
func sortable(v keycodec.Value) keycodec.Value {
	if v.Kind() != keycodec.KindInstant {
		return v
	}
	seconds, fraction, _ := strings.Cut(strings.TrimSuffix(v.String(), "Z"), ".")
	return textValue([]byte(seconds + "." + fraction + strings.Repeat("0", 9-len(fraction)) + "Z"))
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `#`, `\#`)

// joinKey returns a text that differs for every key: each value after a #. A static row
// has no clustering key, and gets "static".
func joinKey(values engine.Row) keycodec.Value {
	if values[0].IsNull() {
		return textValue([]byte("static"))
	}
	var text []byte
	for _, v := range values {
		text = append(append(text, '#'), keyEscaper.Replace(sortable(v).String())...)
	}
	return textValue(text)
}
