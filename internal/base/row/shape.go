package row

import "github.com/ringstone/ringstone/internal/base/wire"

// Shape is a body without its values. The rows that a program writes to one table mostly have the same
// shape, so the WAL stores it once. Only a body whose cells share its stamp, and have headers of one
// byte, has a shape. The zero value is that of no body.
type Shape struct {
	// Head is all that comes before the first cell. It shares the bytes of the body.
	Head  []byte
	Cells []CellHeader
}

// CellHeader is the header of a cell in a Shape.
type CellHeader byte

// Reset makes s the shape of no body.
func (s *Shape) Reset() {
	s.Head = nil
	s.Cells = s.Cells[:0]
}

// Set makes s the shape of a body, or resets it if the body has none or is malformed.
func (s *Shape) Set(body []byte) {
	s.Reset()
	in := wire.NewReader(body)
	bits := in.Byte()
	if bits&bodyStamp != 0 {
		ReadStamp(&in, Stamp{})
	}
	head := body[:len(body)-in.Len()]
	if bits&(bodyMarkerOwn|bodyDeletionOwn) != 0 {
		in.Fail()
	}
	for in.Len() > 0 {
		header := CellHeader(in.Byte())
		if header >= 0x80 || header&(formMask|cellOwn) > formDeleted {
			in.Fail()
		}
		header.skipValue(&in)
		s.Cells = append(s.Cells, header)
	}
	if in.Failed() {
		s.Reset()
		return
	}
	s.Head = head
}

// IsFixedWord reports whether the cell's value is eight bytes, as that of nearly every double is.
func (h CellHeader) IsFixedWord() bool { return h&formMask == formFixed }

// IsBytes reports whether the cell's value is a length and that many bytes.
func (h CellHeader) IsBytes() bool { return h&formMask == formBytes }

// IsNull reports whether the cell has no value. Any other that a Shape has holds a varint.
func (h CellHeader) IsNull() bool { return h&formMask == formDeleted }

// skipValue reads the cell's value.
func (h CellHeader) skipValue(in *wire.Reader) {
	switch h & formMask {
	case formVarint:
		in.Uvarint()
	case formFixed:
		in.Uint64()
	case formBytes:
		in.Bytes()
	}
}
