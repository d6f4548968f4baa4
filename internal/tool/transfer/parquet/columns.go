package parquet

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// tableKey names the entry of a file's metadata that has a tableMetadata, as JSON.
const tableKey = "ringstone.table"

// tableMetadata says what Parquet's schema cannot, such as that a list is a set.
type tableMetadata struct {
	Types        map[string]keycodec.Type `json:"types"`
	PartitionKey []string                 `json:"partition_key"`
	Static       []string                 `json:"static,omitempty"`
}

func metadataOf(columns []engine.Column) tableMetadata {
	m := tableMetadata{Types: map[string]keycodec.Type{}}
	for _, c := range columns {
		m.Types[c.Name] = c.Type
		switch c.Role {
		case engine.PartitionKey:
			m.PartitionKey = append(m.PartitionKey, c.Name)
		case engine.Static:
			m.Static = append(m.Static, c.Name)
		}
	}
	return m
}

// Columns returns a column for each of Names that holds all its values, and may use up
// the rows to find that out. It has no type if it is not wanted, or can only be null. It
// has the role of a partition key or a static column if it had that where it was exported.
func (r *Reader) Columns(ctx context.Context) ([]engine.Column, error) {
	var table tableMetadata
	if text, ok := r.file.Lookup(tableKey); ok {
		if err := json.Unmarshal([]byte(text), &table); err != nil {
			return nil, damaged(err)
		}
	}
	columns := make([]engine.Column, len(r.Names))
	var collections []int // the indexes of those that may turn out to hold a null
	for i, f := range r.fields {
		c := &columns[i]
		c.Name = r.Names[i]
		if slices.Contains(table.PartitionKey, c.Name) {
			c.Role = engine.PartitionKey
		} else if slices.Contains(table.Static, c.Name) {
			c.Role = engine.Static
		}
		switch {
		case f == nil:
		case f.couldBeExportOf(table.Types[c.Name]):
			c.Type = table.Types[c.Name]
		case f.shape == scalarShape:
			c.Type = f.scalar.typ
		default:
			collections = append(collections, i)
		}
	}
	if len(collections) == 0 {
		return columns, nil
	}
	if err := r.readAll(ctx); err != nil {
		return nil, err
	}
	for _, i := range collections {
		columns[i].Type = r.fields[i].exactType()
		if columns[i].Type.Kind() == keycodec.KindNull {
			columns[i].Type = keycodec.Text // as JSON
		}
	}
	return columns, nil
}

func (r *Reader) readAll(ctx context.Context) error {
	var row record.Record
	for ctx.Err() == nil {
		err := r.Next(&row)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// exactType returns the type that holds the values read so far, or else no valid type. A
// collection is frozen, since only then is an empty one not null.
func (f *field) exactType() keycodec.Type {
	if f.shape == structShape {
		return f.structType()
	}
	if slices.ContainsFunc(f.children, func(child *field) bool { return child.hadNull }) {
		return ""
	}
	switch f.shape {
	case listShape:
		return "frozen<list<" + f.children[0].exactType() + ">>"
	case mapShape:
		return "frozen<map<" + f.children[0].exactType() + ", " + f.children[1].exactType() + ">>"
	}
	return f.scalar.typ
}

// structType is exactType for a group. A member that no other type holds is text, as JSON.
func (f *field) structType() keycodec.Type {
	fields := make([]keycodec.Field, len(f.children))
	for i, child := range f.children {
		fields[i] = keycodec.Field{Name: child.name, Type: child.exactType()}
		if fields[i].Type.Kind() == keycodec.KindNull {
			fields[i].Type = keycodec.Text
		}
	}
	t, _ := keycodec.StructOf("", fields...) // if it fails, t is no valid type
	return t
}

// readBackAs has the types whose exported columns may be read as of other types.
var readBackAs = map[keycodec.Type][]keycodec.Type{
	keycodec.ASCII:    {keycodec.Text},
	keycodec.Inet:     {keycodec.Text},
	keycodec.Counter:  {keycodec.Bigint},
	keycodec.TimeUUID: {keycodec.UUID},
	keycodec.Varint:   {keycodec.Decimal, keycodec.Text},
	keycodec.Decimal:  {keycodec.Text},
	keycodec.Instant:  {keycodec.Text},
	keycodec.Duration: {keycodec.Text},
}

// couldBeExportOf reports whether a Writer makes such a field for type t. A program that
// changes a file's columns may keep its metadata, so that alone is not believed.
func (f *field) couldBeExportOf(t keycodec.Type) bool {
	switch t.Kind() {
	case keycodec.KindNull:
		return false
	case keycodec.KindStruct, keycodec.KindTuple:
		return f.shape == structShape && f.couldBeExportOfFields(literal.ShapeOf(t))
	case keycodec.KindList, keycodec.KindSet, keycodec.KindVector:
		return f.shape == listShape && f.children[0].couldBeExportOf(t.Elem())
	case keycodec.KindMap:
		return f.shape == mapShape && f.children[0].couldBeExportOf(t.Key()) && f.children[1].couldBeExportOf(t.Elem())
	}
	return f.scalar.typ == t || slices.Contains(readBackAs[t], f.scalar.typ)
}

func (f *field) couldBeExportOfFields(s *literal.Shape) bool {
	if len(f.children) != len(s.Fields) {
		return false
	}
	for i, child := range f.children {
		if child.name != memberName(s, i) || !child.couldBeExportOf(s.Fields[i].Type) {
			return false
		}
	}
	return true
}
