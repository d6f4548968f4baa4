//go:build !purego

package block

import "unsafe"

// The block cache keeps a block's parsed headers in front of its page, so that a hit parses and
// checks nothing. They are the structs' own memory, which holds no pointers and never leaves the
// process.
//
//	entry = rowsHeader [clustering:keys] [extras] column[columnCount] uint32[boundCount] page

// These stand in for the parts that an entry leaves out. They are never changed.
var (
	noClustering keys
	noExtras     extras
)

// AppendParsed appends to dst what must precede b's page for OpenParsed. b must not be Bad.
func (b *Rows) AppendParsed(dst []byte) []byte {
	dst = append(dst, bytesOf(unsafe.Slice(b.header, 1))...)
	if b.header.hasClustering {
		dst = append(dst, bytesOf(unsafe.Slice(b.clustering, 1))...)
	}
	if b.header.hasExtras {
		dst = append(dst, bytesOf(unsafe.Slice(b.extras, 1))...)
	}
	dst = append(dst, bytesOf(b.columns)...)
	return append(dst, bytesOf(b.page.bounds)...)
}

// OpenParsed is Open for a page that follows the result of AppendParsed, with the same symbol
// tables. entry must be aligned to eight bytes.
func (b *Rows) OpenParsed(entry []byte, tables []Symbols) {
	at := unsafe.Sizeof(rowsHeader{})
	header := (*rowsHeader)(unsafe.Pointer(&entry[:at][0]))
	b.clustering = &noClustering
	if header.hasClustering {
		b.clustering = (*keys)(unsafe.Pointer(&entry[at]))
		at += unsafe.Sizeof(keys{})
	}
	b.extras = &noExtras
	if header.hasExtras {
		b.extras = (*extras)(unsafe.Pointer(&entry[at]))
		at += unsafe.Sizeof(extras{})
	}
	columns := unsafe.Slice((*column)(unsafe.Pointer(&entry[at])), header.columnCount)
	at += uintptr(len(columns)) * unsafe.Sizeof(column{})
	b.page.bounds = unsafe.Slice((*uint32)(unsafe.Pointer(&entry[at])), header.boundCount)
	at += uintptr(header.boundCount) * unsafe.Sizeof(uint32(0))
	b.use(header, columns, entry[at:], tables)
}

// HeadersSize returns about how many bytes at the start of a cached block any read of it needs, given the
// number of its columns and whether it has clustering keys and TTLs.
func HeadersSize(columns int, clustered, expiring bool) int {
	const prefixes = 40 // and the bounds of a small dictionary
	size := unsafe.Sizeof(rowsHeader{}) + uintptr(min(columns, maxPrefetchedColumns))*unsafe.Sizeof(column{}) + prefixes
	if clustered {
		size += unsafe.Sizeof(keys{})
	}
	if expiring {
		size += unsafe.Sizeof(extras{})
	}
	return int(size)
}

// pointerFree is the types that may lie in plain bytes.
type pointerFree interface {
	rowsHeader | keys | extras | column | uint32
}

func bytesOf[T pointerFree](all []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(all))), len(all)*int(unsafe.Sizeof(one)))
}
