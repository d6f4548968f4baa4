package transfer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// DynamoDB's limits, in bytes.
const (
	maxItem         = 400 << 10
	maxPartitionKey = 2048
	maxSortKey      = 1024
)

// The attributes that stand in for a key that DynamoDB cannot have.
const partitionAttribute, sortAttribute = "_pk", "_sk"

// addedKeys returns the attributes that a table's items have besides its columns.
// DynamoDB's keys are one attribute each, never a boolean or a nested value, and every item has both.
func addedKeys(l *layout) (names []string) {
	unsuitable := func(key []engine.Column) bool {
		return len(key) > 1 || len(key) == 1 && (key[0].Type == keycodec.Boolean || key[0].Type.Kind().IsNested())
	}
	if unsuitable(l.columns[:l.partition]) {
		names = append(names, partitionAttribute)
	}
	if l.hasStatics || unsuitable(l.columns[l.partition:l.key]) {
		names = append(names, sortAttribute)
	}
	return names
}

// itemWriter writes the lines of DynamoDB's export, which its import from S3 reads too.
type itemWriter struct {
	*bufio.Writer
	layout *layout
	added  []string // see addedKeys
	nulls  int      // see nullsIndex
}

func newItemWriter(w io.Writer, l *layout) (*itemWriter, error) {
	added := addedKeys(l)
	for _, c := range l.columns {
		if slices.Contains(added, c.Name) {
			return nil, fmt.Errorf("column %q has the name of the attribute that must stand in for the key in DynamoDB", c.Name)
		}
	}
	return &itemWriter{Writer: bufio.NewWriterSize(w, writeBuffer), layout: l, added: added, nulls: nullsIndex(l)}, nil
}

func (w *itemWriter) Notes() []string {
	if w.added == nil {
		return nil
	}
	return []string{"DynamoDB cannot have this table's key, so make its key there of the added " + strings.Join(w.added, " and ")}
}

func (w *itemWriter) WriteRow(row []keycodec.Value) error {
	return writeLine(w.Writer, w.layout, row, w.appendRow)
}

func (w *itemWriter) appendRow(line []byte, row engine.Row) ([]byte, error) {
	l := w.layout
	it := item{text: append(line, `{"Item":{`...)}
	err := w.key(&it, partitionAttribute, l.columns[0].Name, row[:l.partition], maxPartitionKey)
	if err == nil && l.key > l.partition {
		err = w.key(&it, sortAttribute, l.columns[l.partition].Name, row[l.partition:l.key], maxSortKey)
	}
	if err != nil {
		return nil, err
	}
	for i, v := range row {
		switch c := l.columns[i]; {
		case i == w.nulls, v.IsNull() && !w.wasNull(row, c.Name):
		case c.Role != engine.ClusteringKey:
			err = it.attribute(c.Name, l.shapes[i], v)
		case isFarTime(v):
			err = errFarSortKey
		default:
			err = it.attribute(c.Name, l.shapes[i], sortable(v))
		}
		if err != nil {
			return nil, inField(l.columns[i].Name, []byte(l.columns[i].Type.Format(v)), err)
		}
	}
	if it.size > maxItem {
		return nil, errors.New("it is larger than DynamoDB's items, which have at most 400 KB")
	}
	return append(literal.CloseJSON(it.text, '}'), "}\n"...), nil
}

// wasNull reports whether a row's nullsColumn names a column.
func (w *itemWriter) wasNull(row engine.Row, column string) bool {
	if w.nulls < 0 {
		return false
	}
	for name := range row[w.nulls].Elements() {
		if string(name.Bytes()) == column {
			return true
		}
	}
	return false
}

// key checks the size of an item's partition key or sort key. That is the one of values,
// whose column has the given name, or else the added attribute standIn, which it writes.
func (w *itemWriter) key(it *item, standIn, name string, values engine.Row, maxSize int) error {
	v := values[0]
	if slices.Contains(w.added, standIn) {
		name = standIn
		v = joinKey(values)
		_ = it.attribute(name, literal.ShapeOf(keycodec.Text), v) // text always fits
	}
	isBytes := literal.IsText(v.Kind()) || v.Kind() == keycodec.KindBlob
	if size := len(v.Bytes()); isBytes && (size == 0 || size > maxSize) {
		return inField(name, []byte(v.String()), fmt.Errorf("as a key in DynamoDB it must have 1 to %d bytes", maxSize))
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

// joinKey returns a text that differs for every key: each value after a #. A struct is
// by position, so that adding or renaming a field changes no item's key.
// A static row has no clustering key, and gets "static".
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
