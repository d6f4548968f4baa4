// Package sstable writes and reads Ringstone's immutable sorted files.
// docs/format/sstable.md specifies the bytes.
//
// It is a part of package engine, and not a supported API: any name in it may
// change, and its constructors refuse callers in other modules.
//
// A file is a sequence of checksummed pages and a footer. A page is a block, or part of an index
// or of the Bloom filter, as stored with its checksum. A file holds three sorted streams, each
// with its own index: rows, static rows and range tombstones. Rows are indexed in two tiers, as
// in Cassandra: the partition index leads either to a block of small partitions or to the row
// index of one large partition.
//
// Invariants:
//
//   - A page points only to pages before it, so no walk can loop.
//   - No byte is used before its checksum is verified, and no stored length is
//     trusted beyond the size of the file.
//   - A file's FSST symbol tables hold only substrings of its own text.
//   - A reference to a large value leads straight to the file that has its page.
//   - An open file needs only its statistics and index roots in memory. The rest
//     can go through the block cache.
//
// The package has four parts, best read in this order:
//
//   - The format: page.go and directory.go, then the pages that package block does
//     not encode, in stats.go, filter.go, repair.go and large_values.go.
//   - Writing: [Writer], in writer*.go.
//   - Reading: a [FileCache] opens a [Reader], in reader*.go. A [Finder] does point
//     lookups, a [Cursor] scans rows, and a [RangeTombstoneCursor] finds range
//     tombstones. All three search the index with index_cursor.go, whose resident
//     pages are in index_node.go. pinned_block.go keeps blocks in the block cache.
//     cursor_shortcuts.go and partition_start.go serve rows that need no merging.
//   - Corrupt files, which only the tools read: a [PageMap] locates the pages, in
//     page_map*.go, and [PageMap.Read] checks their contents, in check*.go.
package sstable

import "fmt"

// Stream names one of a file's three sorted sequences of entries.
type Stream uint8

// The streams. The first two have the values of the matching row.Section.
const (
	RowStream Stream = iota
	StaticStream
	RangeTombstoneStream
	Streams // their number
)

// Name returns the name of the file with the given number.
func Name(number uint64) string { return fmt.Sprintf("%06d.sst", number) }

// ParseName returns the number in a name that Name made.
func ParseName(name string) (uint64, bool) {
	var number uint64
	_, err := fmt.Sscanf(name, "%d.sst", &number)
	return number, err == nil && Name(number) == name
}
