//go:build !purego

package block

import "unsafe"

// The block cache keeps a block's parsed headers in front of its page, so that a hit parses and
// checks nothing. They are the structs' own memory, which holds no pointers and never leaves the
// process.
//
//	entry = rowsHeader column[columnCount] page

// AppendParsed appends to dst what must precede b's page for OpenParsed. b must not be Bad.
func (b *Rows) AppendParsed(dst []byte) []byte {
	dst = append(dst, bytesOf(unsafe.Slice(b.header, 1))...)
	return append(dst, bytesOf(b.columns)...)
}

// OpenParsed is Open for a page that follows the result of AppendParsed, with the same symbol
// tables. entry must be aligned to eight bytes.
func (b *Rows) OpenParsed(entry []byte, tables []Symbols) {
	headers, entry := cutAs[rowsHeader](entry, 1)
	columns, entry := cutAs[column](entry, int(headers[0].columnCount))
	b.use(&headers[0], columns, entry, tables)
}

// pointerFree is the types that may lie in plain bytes.
type pointerFree interface{ rowsHeader | column }

func bytesOf[T pointerFree](all []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(all))), len(all)*int(unsafe.Sizeof(one)))
}

// cutAs returns the n values at the start of b, in place, and the bytes after them.
func cutAs[T pointerFree](b []byte, n int) (all []T, rest []byte) {
	var one T
	rest = b[n*int(unsafe.Sizeof(one)):]
	if n == 0 {
		return nil, rest
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n), rest
}
