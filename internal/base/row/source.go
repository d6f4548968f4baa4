package row

// Section names one of a table's two sequences of rows.
type Section uint8

// The sections.
const (
	Rows    Section = iota
	Statics         // one row for each partition, keyed by the partition alone
	Sections
)

// Point names one row, with the hashes that every file's filter needs.
type Point struct {
	Key     []byte
	Split   int // the length of the partition key
	Section Section
	Layout  *Layout
	Copies  bool // as in Scan

	PartitionHash, RowHash uint64
}

// Locate sets p's key.
func (p *Point) Locate(key []byte, split int) {
	p.Key, p.Split = key, split
	p.PartitionHash = Hash(0, key[:split])
	p.RowHash = Hash(p.PartitionHash, key[split:])
}

// Scan says which rows a Source hands out. It is fixed while the source is open.
type Scan struct {
	Range
	Section Section
	Layout  *Layout
	Reverse bool
	// Partition, if not nil, is the partition that holds the whole range.
	Partition []byte
	// Route, if not nil, is the route that holds the whole range.
	Route []byte
	// Bulk marks a long scan, whose rows evict nothing from the cache. With Once as
	// well they pass it by, as those of a flush or a compaction do.
	Bulk, Once bool
	// Blanks asks a memtable for an empty row at each key that was first written after its
	// snapshot. The scan then knows what passing those costs.
	Blanks bool
	// Copies asks a memtable for copies of its values, which stay when it is freed.
	Copies bool
}

// Source hands out the rows of a memtable or of a sorted run of files.
//
// A source has an edge: the rows still to come are at or above it going
// forward, and below it in reverse. The edge lets a merge leave the source
// unread until it is needed.
type Source interface {
	// Bound returns the edge, lent until the next Fill or Skip, or false when no
	// row is left. It does no I/O.
	Bound() ([]byte, bool)
	// Fill resets run and puts up to limit of the next rows in it. It may give
	// none, but then moves the edge on.
	Fill(batch *ColumnBatch, limit int) error
	// Skip moves the edge on towards to, for as long as the source can tell
	// without I/O that no timestamp exceeds newest. It reports whether it moved.
	Skip(to []byte, newest int64) bool
	// Close ends the loan of every byte that the source handed out.
	Close()
}
