package row

// Section names one of a table's two sequences of rows.
type Section uint8

// The sections.
const (
	Rows    Section = iota
	Statics         // one row for each partition, keyed by the partition alone
	Sections
)

// Point is the key of a point read, with the hash that the filters of SSTables need, computed
// once.
type Point struct {
	Key          []byte
	PartitionLen int // the length of the partition key
	Section      Section
	Layout       *Layout
	// These are as in Scan.
	Copies, KeepReferences bool

	PartitionHash uint64
}

// SetKey sets p's key, whose first partitionLen bytes are the partition key, and hashes that.
func (p *Point) SetKey(key []byte, partitionLen int) {
	p.Key = key
	p.PartitionLen = partitionLen
	p.PartitionHash = Hash(0, key[:partitionLen])
}

// RowHash returns the hash of the whole key, which only some filters need.
func (p *Point) RowHash() uint64 { return Hash(p.PartitionHash, p.Key[p.PartitionLen:]) }

// Scan says which rows a Source returns. It is fixed while the source is open.
type Scan struct {
	Range
	Section Section
	Layout  *Layout
	Reverse bool
	// Partition, if not nil, is the partition that holds the whole range.
	Partition []byte
	// Route, if not nil, is the route that holds the whole range.
	Route []byte
	// Bulk marks a long scan, whose blocks evict nothing from the block cache. With BypassCache as well they
	// bypass it, as for a flush or a compaction.
	Bulk, BypassCache bool
	// IncludeSkipped asks a memtable for an empty row at each key that was first written after its snapshot,
	// so that the scan can count the work of skipping those.
	IncludeSkipped bool
	// Copies asks a memtable for copies of its values, which stay valid after it is freed.
	Copies bool
	// KeepReferences asks an SSTable not to read its large values, and to return cells that are references to
	// them. Only ColumnBatch.Row tells those from values, and their rows are always Mixed.
	KeepReferences bool

	// IdentifySymbols, if not nil, asks a forward scan of a file for CodedText. It returns a number for a
	// symbol table, or zero if text coded with that is of no use.
	IdentifySymbols func(table []byte) uint32

	// Horizon is that of the read's Now. It and the rest matter only to brief batches.
	Horizon int64
	// KeyWords says that a clustering key is one 64-bit integer, and lets a batch have it as a number:
	// its eight bytes, with the bits of KeyFlip inverted.
	KeyWords bool
	KeyFlip  uint64
}

// Source is an iterator over the rows of a memtable or of a sorted run of files.
//
// Its position is a bound: the remaining rows are at or above it going forward, and below it in
// reverse. The bound is known without I/O, so a merge can leave a source unread until it is needed.
type Source interface {
	// Bound returns the bound, or false when no row is left. It does no I/O. The bytes are
	// valid until the next Fill or Skip.
	Bound() ([]byte, bool)
	// Fill resets batch and puts up to limit of the next rows in it. It may return
	// none, but then it advances the bound.
	Fill(batch *ColumnBatch, limit int) error
	// Skip advances the bound towards to, for as long as the source can tell without I/O
	// that no skipped timestamp exceeds newest. It reports whether the bound moved.
	Skip(to []byte, newest int64) bool
	// Close releases the source, and invalidates all the bytes that it has returned.
	Close()
}
