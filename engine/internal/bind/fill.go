package bind

import (
	"reflect"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A Filler sets a slice of structs a column at a time. It is for one goroutine at a time.
type Filler struct {
	structs  reflect.Value
	columns  []fillColumn
	resolved int // how many structs the typed columns have pointers into
}

// A fillColumn is one field of all of a Filler's structs.
type fillColumn struct {
	index []int // for reflect.Value.FieldByIndex
	// single is bound to this field alone, in a spare struct. It can convert any
	// value, and is the source of every error.
	single Access
	typed  typedColumn // the fast path; nil if the field has none
}

// NewFiller returns the Filler of structs, which must be a slice of the type that
// s describes. Field i is bound to columns[i], which must have passed [Struct.Fits].
// The cost does not depend on the slice's length: a struct is first looked at when it is filled.
func NewFiller(s *Struct, structs any, columns []schema.Column) *Filler {
	f := &Filler{structs: reflect.ValueOf(structs), columns: make([]fillColumn, len(s.sources))}
	spare := reflect.New(f.structs.Type().Elem()).Elem()
	slots := make([]slot, len(s.sources))
	for i := range f.columns {
		c := &f.columns[i]
		c.index = s.sources[i].index
		c.single.slots = slots[i : i : i+1]
		c.single.addField(s, i, spare, columns[i])
		c.typed = newTypedColumn(&c.single)
	}
	return f
}

// Fill sets field f of structs[i] from row i of vectors[f], for each i below n, as
// [Access.Set] would. If a value does not fit its field, Fill returns how many leading
// structs are wholly set, and the error that Set gives for the next row. A word must be
// valid for its kind: Fill checks its range only if some valid words do not fit the field.
//
// Fill keeps no bytes of the vectors, and writes through no pointer, slice or map that
// a struct held. A change made through one struct never shows in another. But one allocation
// serves a column's pointees, and one about 4 KiB of its text or blobs, so keeping
// a value keeps its neighbors' memory alive.
func (f *Filler) Fill(vectors []Vector, n int) (filled int, err error) {
	if n > f.resolved {
		f.resolve(n)
	}
	// Set reports the first bad field of the first bad row. So once a row is
	// bad, the later columns stop short of it.
	filled = n
	for i := 0; i < len(f.columns) && filled > 0; i++ {
		c := &f.columns[i]
		if c.typed != nil && c.typed.fill(&vectors[i], filled) {
			continue
		}
		good, columnErr := c.fillByValue(f.structs, &vectors[i], filled)
		if columnErr != nil {
			filled = good
			err = columnErr
		}
	}
	return filled, err
}

// resolve gives the typed columns their pointers into the first n structs.
func (f *Filler) resolve(n int) {
	for i := range f.columns {
		c := &f.columns[i]
		if c.typed != nil {
			c.typed.resolve(f.structs, c.index, n)
		}
	}
	f.resolved = n
}

// fillByValue is the slow path. It converts even a repeated value once for each
// row, so that every struct gets memory of its own.
func (c *fillColumn) fillByValue(structs reflect.Value, v *Vector, n int) (filled int, err error) {
	converted := c.single.slots[0].field
	for i := range n {
		if err := c.single.Set([]keycodec.Value{v.At(i)}); err != nil {
			return i, err
		}
		structs.Index(i).FieldByIndex(c.index).Set(converted)
	}
	return n, nil
}
