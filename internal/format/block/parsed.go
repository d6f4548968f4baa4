//go:build !purego

package block

import "unsafe"

// The block cache keeps a block's parsed headers in front of its page, so that a hit parses and
// checks nothing. They are the structs' own memory, which holds no pointers and never leaves the
// process.
//
//	entry = rowsHeader column[columnCount] uint32[boundCount] page

// AppendParsed appends to dst what must precede b's page for OpenParsed. b must not be Bad.
func (b *Rows) AppendParsed(dst []byte) []byte {
	dst = append(dst, bytesOf(unsafe.Slice(b.header, 1))...)
	dst = append(dst, bytesOf(b.columns)...)
	return append(dst, bytesOf(b.page.bounds)...)
}

// OpenParsed is Open for a page that follows the result of AppendParsed, with the same symbol
// tables. entry must be aligned to eight bytes.
func (b *Rows) OpenParsed(entry []byte, tables []Symbols) {
	header := (*rowsHeader)(unsafe.Pointer(&entry[:unsafe.Sizeof(rowsHeader{})][0]))
	const columnsAt = unsafe.Sizeof(rowsHeader{})
	boundsAt := columnsAt + uintptr(header.columnCount)*unsafe.Sizeof(column{})
	pageAt := boundsAt + uintptr(header.boundCount)*unsafe.Sizeof(uint32(0))
	data := entry[pageAt:]
	b.page.bounds = unsafe.Slice((*uint32)(unsafe.Add(unsafe.Pointer(header), boundsAt)), header.boundCount)
	b.use(header, unsafe.Slice((*column)(unsafe.Add(unsafe.Pointer(header), columnsAt)), header.columnCount), data, tables)
}

// HeadersSize returns about how many bytes at the start of a cached block any read of it needs.
func HeadersSize(columns int) int {
	const prefixes = 48 // and the bounds of a small dictionary
	return int(unsafe.Sizeof(rowsHeader{})) + min(columns, maxPrefetchedColumns)*int(unsafe.Sizeof(column{})) + prefixes
}

// pointerFree is the types that may lie in plain bytes.
type pointerFree interface{ rowsHeader | column | uint32 }

func bytesOf[T pointerFree](all []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(all))), len(all)*int(unsafe.Sizeof(one)))
}
