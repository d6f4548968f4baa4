package parquet

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// A row group is held in memory until it is whole, so its size follows the budget within
// these bounds. The pages that are being filled share as much again.
const (
	minGroup, maxGroup = 512 << 10, 64 << 20
	minPage, maxPage   = 4 << 10, 256 << 10
)

// Writer writes a table's rows as a file, a row group at a time.
type Writer struct {
	// The library's generic writer makes a Go type for each group, and panics at some names.
	out     *parquet.Writer //nolint:staticcheck // see above
	columns []engine.Column
	parts   []*part // one for each column
	// leaves has the row's values for each leaf column.
	leaves [][]parquet.Value

	groupSize  int64
	groupStart int64 // the size of the file when the group began
}

// NewWriter returns a writer to w, which takes a small share of memory bytes. Scan must
// give the very rows that are to be written.
func NewWriter(w io.Writer, columns []engine.Column, scan Scan, memory int64) (*Writer, error) {
	parts, err := plan(columns, scan)
	if err != nil {
		return nil, err
	}
	metadata, err := json.Marshal(metadataOf(columns))
	if err != nil {
		return nil, err
	}
	root := orderedGroup{Group: parquet.Group{}}
	for i, c := range columns {
		root.add(c.Name, parts[i].node())
	}
	schema := parquet.NewSchema("schema", root)
	leaves := len(schema.Columns())
	groupSize := min(max(memory/16, minGroup), maxGroup)
	pageSize := min(max(int(groupSize)/leaves, minPage), maxPage)
	options := []parquet.WriterOption{
		schema,
		parquet.KeyValueMetadata(tableKey, string(metadata)),
		parquet.PageBufferSize(pageSize),
		parquet.DataPageStatistics(false),
		// Every reader knows these three, unlike the library's own choices.
		parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain),
	}
	// The minimum and maximum of each group stay in memory, and bytes may be of any length.
	// Those of floats leave out NaN, so that a reader's filter would miss it.
	for _, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		switch leaf.Node.Type().Kind() {
		case parquet.ByteArray, parquet.Float, parquet.Double:
			options = append(options, parquet.SkipPageBounds(path...))
		}
	}
	out := parquet.NewWriter(w, options...)
	return &Writer{out: out, columns: columns, parts: parts, leaves: make([][]parquet.Value, leaves), groupSize: groupSize}, nil
}

// orderedGroup keeps the order of columns or fields, where a Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	order []string
}

// add appends a member that may be null.
func (g *orderedGroup) add(name string, node parquet.Node) {
	g.Group[name] = parquet.Optional(node)
	g.order = append(g.order, name)
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := make([]parquet.Field, len(g.order))
	for _, f := range g.Group.Fields() {
		fields[slices.Index(g.order, f.Name())] = f
	}
	return fields
}

// Notes names the columns that have to be written as text.
func (w *Writer) Notes() (notes []string) {
	for i, c := range w.columns {
		isDuration := func(leaf *part) bool { return leaf.kind == keycodec.KindDuration }
		if anyPart(w.parts[i:i+1], func(leaf *part) bool { return leaf.asText && !isDuration(leaf) }) {
			notes = append(notes, fmt.Sprintf("column %.100q has its values as text: Parquet's decimals have one scale and 38 digits, "+
				"and its nanoseconds the years 1678 to 2261", c.Name))
		}
		if anyPart(w.parts[i:i+1], func(leaf *part) bool { return leaf.asText && isDuration(leaf) }) {
			notes = append(notes, fmt.Sprintf("column %.100q has its durations as text: Parquet's intervals are never negative, "+
				"and have whole milliseconds, up to 1,193 hours of them", c.Name))
		}
	}
	return notes
}

// WriteRow writes a row that has a value for each column.
func (w *Writer) WriteRow(row []keycodec.Value) error {
	leaf := 0
	for i, v := range row {
		leaf = w.addOptional(w.parts[i], v, leaf, levels{}, 0)
	}
	for i, column := range w.out.ColumnWriters() {
		if _, err := column.WriteRowValues(w.leaves[i]); err != nil {
			return err
		}
		w.leaves[i] = w.leaves[i][:0]
	}
	if w.out.Size()-w.groupStart < w.groupSize {
		return nil
	}
	err := w.out.Flush()
	w.groupStart = w.out.Size()
	return err
}

// add takes a value of p, whose first leaf column is leaf, and returns the column after
// its last. The value begins at the given levels, and lies within depth collections.
func (w *Writer) add(p *part, v keycodec.Value, leaf int, at levels, depth int) (next int) {
	if !p.kind.IsNested() {
		w.leaves[leaf] = append(w.leaves[leaf], p.physical(v).Level(at.repetition, at.definition, leaf))
		return leaf + 1
	}
	if p.kind.HasFields() {
		for i, field := range p.shape.FieldValues(v) {
			leaf = w.addOptional(p.children[i], field, leaf, at, depth)
		}
		return leaf
	}
	entry := levels{definition: at.definition + 1, repetition: at.repetition}
	isEmpty := true
	for element, value := range v.Elements() {
		next = w.add(p.children[0], element, leaf, entry, depth+1)
		if p.kind == keycodec.KindMap {
			next = w.add(p.children[1], value, next, entry, depth+1)
		}
		entry.repetition = depth + 1
		isEmpty = false
	}
	if isEmpty {
		return w.addPlaceholders(p, leaf, at)
	}
	return next
}

// addOptional is add for a column or a field, which may be null. The levels are its parent's.
func (w *Writer) addOptional(p *part, v keycodec.Value, leaf int, parent levels, depth int) (next int) {
	if v.IsNull() {
		return w.addPlaceholders(p, leaf, parent)
	}
	parent.definition++
	return w.add(p, v, leaf, parent, depth)
}

// addPlaceholders is add for a null or an empty collection.
func (w *Writer) addPlaceholders(p *part, leaf int, at levels) (next int) {
	if !p.kind.IsNested() {
		w.leaves[leaf] = append(w.leaves[leaf], parquet.NullValue().Level(at.repetition, at.definition, leaf))
		return leaf + 1
	}
	for _, child := range p.children {
		leaf = w.addPlaceholders(child, leaf, at)
	}
	return leaf
}

// Flush ends the file.
func (w *Writer) Flush() error { return w.out.Close() }
