package engine

import (
	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// converters maps a column id to the converter of its struct field. It is immutable.
type converters map[uint32]bind.Converter

// bindConverters gives a new boundTable the converters of shape, whose fields are bound to its columns.
func (bt *boundTable) bindConverters(shape *bind.Struct) {
	bt.converters = make(converters, len(bt.columns))
	for i, c := range bt.columns {
		converter := shape.Converter(i, c)
		bt.converters[c.ID] = converter
		bt.convertsKey = bt.convertsKey || c.Role.IsKey() && !converter.TakesPlainKeys()
	}
}

// converter returns the converter of the Go values that calls give for a column.
func (bt *boundTable) converter(c *schema.Column) bind.Converter {
	if converter, ok := bt.converters[c.ID]; ok {
		return converter
	}
	return bind.ConverterFor(c)
}
