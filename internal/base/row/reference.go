package row

import "bytes"

// ValueLen returns the length of a cell's bytes, or of those that it refers to.
func (c *Cell) ValueLen() int64 {
	if c.IsReference {
		return int64(c.Word)
	}
	return int64(len(c.Bytes))
}

// SetReference replaces a cell's bytes with a reference to them.
func (c *Cell) SetReference(location []byte, length int64) {
	c.IsReference = true
	c.Bytes = location
	c.Word = uint64(length)
}

// Resolve replaces a reference with the value.
func (c *Cell) Resolve(value []byte) {
	c.IsReference = false
	c.Bytes = value
	c.Word = 0
}

// HasReference reports whether some cell of r is a reference.
func (r *Row) HasReference() bool {
	for i := range r.Cells {
		if r.Cells[i].IsReference {
			return true
		}
	}
	return false
}

// TiesOnReference reports whether merging two versions of a row would have to compare a value that one
// of them only refers to. Row.Merge may then pick the wrong cell.
func TiesOnReference(a, b *Row) bool {
	others := b.Cells
	for i := range a.Cells {
		c := &a.Cells[i]
		for len(others) > 0 && others[0].Column < c.Column {
			others = others[1:]
		}
		if len(others) > 0 && others[0].Column == c.Column && c.tiesOnReference(&others[0]) {
			return true
		}
	}
	return false
}

func (c *Cell) tiesOnReference(d *Cell) bool {
	if !c.IsReference && !d.IsReference {
		return false
	}
	sameValue := c.IsReference && d.IsReference && bytes.Equal(c.Bytes, d.Bytes)
	bothLive := c.State == Live && d.State == Live
	return bothLive && c.Shares(d.Stamp) && !sameValue
}
