package engine

import (
	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// converters maps a column id to the converter of its struct field, for each field that is
// marshaled or is bound to a marshaled column. It is immutable.
type converters map[uint32]bind.Converter

// convertersOf returns the converters of shape, whose fields are bound to columns. It
// returns nil if there are none.
func convertersOf(shape *bind.Struct, columns []schema.Column) converters {
	var found converters
	for i, c := range columns {
		converter := shape.Converter(i, c)
		if !converter.Marshals() && !c.Marshaled {
			continue
		}
		if found == nil {
			found = converters{}
		}
		found[c.ID] = converter
	}
	return found
}

// mayMarshal reports whether c may need a converter. It saves most keys the map lookup.
func (bt *boundTable) mayMarshal(c *schema.Column) bool { return c.Marshaled || bt.converters != nil }

// converter returns the converter of the Go values that calls give for a column.
func (bt *boundTable) converter(c *schema.Column) bind.Converter {
	if converter, ok := bt.converters[c.ID]; ok {
		return converter
	}
	return bind.ConverterFor(c)
}
