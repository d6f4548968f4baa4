// Package sstable writes and reads Ringstone's immutable sorted files.
// docs/format/sstable.md specifies the bytes.
//
// It is a part of package engine, and not a supported API: any name in it may
// change, and its constructors refuse callers in other modules.
//
// A file is a sequence of checksummed pages and a footer. It holds three streams,
// each under an index of its own: rows, static rows and spans. In the first,
// the partition index leads to a block of small partitions or to the row index
// of a large one. These hold throughout:
//
//   - A page points only to pages before it, so no walk can loop.
//   - No byte is used before its checksum is verified, and no length is believed
//     beyond the file's own.
//   - A file's symbol tables hold only pieces of its own text.
//   - An open file needs only its statistics and top index pages in memory. The
//     rest can pass through the cache.
//
// The package has four parts, best read in this order:
//
//   - The format: page.go and directory.go, then the pages that package block does
//     not encode, in stats.go, filter.go and repair.go.
//   - Writing: Writer, in writer*.go.
//   - Reading: a Shelf opens a Reader, in reader*.go. A Finder reads one row from it,
//     and a Cursor or a SpanCursor many. Each follows a path down an index.
//   - Damaged files, which only the tools read: a Survey finds the pages, in
//     survey*.go, and Survey.Read checks what they hold, in check*.go.
package sstable

import "fmt"

// Stream names one of a file's three sequences.
type Stream uint8

// The streams. The first two are the sections of package row.
const (
	RowStream Stream = iota
	StaticStream
	RangeTombstoneStream
	Streams
)

// Name returns the name of the file with the given number.
func Name(number uint64) string { return fmt.Sprintf("%06d.sst", number) }

// ParseName returns the number in a name that Name made.
func ParseName(name string) (uint64, bool) {
	var number uint64
	_, err := fmt.Sscanf(name, "%d.sst", &number)
	return number, err == nil && Name(number) == name
}
