package block

import (
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// Rows reads a block of rows in place. Its methods return no errors: any that meets malformed
// bytes sets Bad, after which all results are meaningless until the next Open. Callers check Bad
// before using a result. It must not be copied while it is open.
type Rows struct {
	Len int
	Bad bool
	// AllowReferences lets spills hold references to large values, which only an SSTable can resolve.
	// Without it they are malformed. Open leaves it as it is.
	AllowReferences bool

	page page
	// The parsed headers lie in the block cache, or in the fields that Open fills.
	header     *rowsHeader
	clustering *keys
	extras     *extras
	columns    []column

	partition []byte // the decoded key of the partition numbered cached
	cached    int
	// The last brief batch began at row briefFrom, and went in direction briefDir.
	briefFrom, briefDir int
	// endsInReferences is set if the last row that FillCells decoded is flagged as referring.
	endsInReferences bool

	// What Open has parsed.
	parsed           rowsHeader
	parsedClustering keys
	parsedExtras     extras
	parsedColumns    []column
	columnSizes      []int // bytes, without the headers
	reader           reader

	// Scratch space.
	scratch []byte
	scratchSpace
	rests  [][]byte
	spill  row.Row
	merged row.Row
}

// rowsHeader is the parsed headers of the vectors that every block needs, and what they say of its rows.
type rowsHeader struct {
	rowCount, partitionCount, columnCount uint16
	// These are set unless the clustering keys, or the extras, could as well be zero values. The block cache
	// keeps those only then.
	hasClustering, hasExtras bool
	// holdsText is set if some column or partition key has strings of its own for each row.
	holdsText bool
	// plain is set if every row has a marker, and no row tombstone or spill. With a TTL it has no null
	// either, since one that has expired would take the marker with it.
	plain      bool
	boundCount uint32 // the length of page.bounds
	flags      smallInts
	// No row's timestamp is below leastTime, and no row expires before leastExpiry.
	leastTime, leastExpiry int64
	// Every key's first eight bytes, as a number, are from firstToken to lastToken.
	firstToken, lastToken uint64

	partitions keys
	ends       ints // one past the last row of each partition
	time       ints
}

// extras is the parsed headers of the vectors that only tombstones, TTLs and spills need.
type extras struct {
	skew, ttl ints
	spills    values // the zero value unless some row has a spill
}

// allZero reports whether e stands for the same as the zero value.
func (e *extras) allZero() bool {
	return e.skew.allZero() && e.ttl.allZero() && !e.spills.holdsStrings()
}

// summarizeStamps sets what h says of all the rows' flags and stamps.
func (h *rowsHeader) summarizeStamps(n int, extras *extras) {
	allowed := row.Marked | row.HasNull
	h.leastTime = h.time.floor(n)
	h.leastExpiry = row.Forever
	if !extras.ttl.allZero() {
		allowed = row.Marked
		h.leastExpiry = row.Never
		if skew, ttl := extras.skew.floor(n), extras.ttl.floor(n); min(h.leastTime, skew, ttl) > row.Never {
			h.leastExpiry = h.leastTime + skew + ttl
		}
	}
	all, some := h.flags.bounds()
	h.plain = row.Flags(all)&row.Marked != 0 && row.Flags(some)&^allowed == 0
}

// column is the parsed header of one column of a block.
type column struct {
	values values
	states smallInts // each row's row.State
	id     uint32
	// fullOfWords is set if every row has a value, and those are words.
	fullOfWords bool
}

// Open points b at a page and its file's symbol tables, and parses the page's headers. Both must
// stay valid while b, or any value decoded from it, is in use.
func (b *Rows) Open(data []byte, tables []Symbols) {
	b.parsedColumns = b.parsedColumns[:0]
	b.columnSizes = b.columnSizes[:0]
	wellFormed := b.reader.open(data, len(tables)) && b.parseHeaders()
	if !wellFormed {
		b.parsed = rowsHeader{}
		b.parsedClustering = keys{}
		b.parsedExtras = extras{}
		b.parsedColumns = b.parsedColumns[:0]
	}
	b.clustering = &b.parsedClustering
	b.extras = &b.parsedExtras
	b.page.bounds = b.reader.bounds
	b.use(&b.parsed, b.parsedColumns, data, tables)
	b.Bad = !wellFormed
}

// use points b at a page whose headers have been parsed.
func (b *Rows) use(header *rowsHeader, columns []column, data []byte, tables []Symbols) {
	b.Len = int(header.rowCount)
	b.Bad = false
	b.page.data = data
	b.page.tables = tables
	b.page.scratchSpace = &b.scratchSpace
	b.header = header
	b.columns = columns
	b.cached = -1
}

// parseHeaders reads all the headers, and reports whether they are well formed.
func (b *Rows) parseHeaders() bool {
	r := &b.reader
	h := &b.parsed
	clustering := &b.parsedClustering
	extras := &b.parsedExtras
	n := r.count(MaxRows)
	partitions := r.count(n)
	h.partitions.read(r, partitions)
	h.ends.read(r, partitions)
	clustering.read(r, n)
	h.flags.read(r, n)
	h.time.read(r, n)
	extras.skew.read(r, n)
	extras.ttl.read(r, n)
	extras.spills = values{}
	if r.byte() != 0 {
		extras.spills.read(r, n)
		r.bad = r.bad || extras.spills.encoding != Plain
	}
	h.holdsText = h.partitions.rests.liesEndToEnd()
	b.parseColumns(n)
	h.summarizeStamps(n, extras)
	h.firstToken, h.lastToken = h.partitions.span(r.page, partitions)
	h.hasClustering = !clustering.allEmpty() || !clustering.heads.allZero()
	h.hasExtras = !extras.allZero()
	h.boundCount = uint32(len(r.bounds))
	h.rowCount = uint16(n)
	h.partitionCount = uint16(partitions)
	h.columnCount = uint16(len(b.parsedColumns))
	return r.done() && partitions > 0
}

func (b *Rows) parseColumns(rows int) {
	r := &b.reader
	columns := b.parsedColumns
	for last := 0; r.head < r.headEnd && !r.bad && len(columns) < schema.MaxColumns; {
		columns = slices.Grow(columns, 1)[:len(columns)+1]
		c := &columns[len(columns)-1]
		start := r.data
		id := r.count(math.MaxInt32)
		r.bad = r.bad || id <= last
		c.id = uint32(id)
		last = id
		c.states.read(r, rows)
		const maxStateWidth = 2
		r.bad = r.bad || c.states.width > maxStateWidth
		c.values.read(r, rows)
		c.fullOfWords = c.states.always(uint8(row.Live)) && !c.values.holdsStrings()
		b.parsed.holdsText = b.parsed.holdsText || c.values.liesEndToEnd()
		b.columnSizes = append(b.columnSizes, r.data-start)
	}
	b.parsedColumns = columns
}

// Page returns the page that b was opened on.
func (b *Rows) Page() []byte { return b.page.data }

// OnePartition reports whether all the block's rows are of one partition.
func (b *Rows) OnePartition() bool { return b.header.partitionCount == 1 }

// Columns calls fn with each column's id, encoding and size in bytes. b must come from Open.
func (b *Rows) Columns(fn func(id uint32, e Encoding, size int)) {
	for i := 0; i < len(b.columns) && !b.Bad; i++ {
		fn(b.columns[i].id, b.columns[i].values.encoding, b.columnSizes[i])
	}
}

// AllVisible reports whether all the rows are visible to a read at which nothing expires after horizon,
// unless something outside the block hides them. If so, all their cells lie in the column vectors.
func (b *Rows) AllVisible(horizon int64) bool {
	return b.header.plain && b.header.leastExpiry > horizon
}

func (b *Rows) partitionCount() int { return int(b.header.partitionCount) }

// spilled reports whether some row has a spill.
func (b *Rows) spilled() bool { return b.extras.spills.holdsStrings() }

func (b *Rows) flagsOf(i int) row.Flags { return row.Flags(b.header.flags.at(b.page.data, i)) }

// rowsOf returns the rows of partition p.
func (b *Rows) rowsOf(p int) (from, to int) {
	var lo uint64
	if p > 0 {
		lo = b.header.ends.at(b.page.data, p-1)
	}
	hi := b.header.ends.at(b.page.data, p)
	if lo >= hi || hi > uint64(b.Len) {
		b.Bad = true
		return 0, 0
	}
	return int(lo), int(hi)
}

// partitionOf returns the number of the partition that has row i.
func (b *Rows) partitionOf(i int) int {
	if b.cached >= 0 {
		return b.header.ends.search(b.page.data, uint64(i+1), 0, b.partitionCount(), b.cached)
	}
	return b.header.ends.search(b.page.data, uint64(i+1), 0, b.partitionCount(), i*b.partitionCount()/b.Len)
}

// partitionKey returns the key of partition p, valid until the next call.
func (b *Rows) partitionKey(p int) []byte {
	if p != b.cached {
		var ok bool
		b.partition, ok = b.header.partitions.appendTo(b.partition[:0], &b.page, p)
		b.cached = p
		b.Bad = b.Bad || !ok
	}
	return b.partition
}

// AppendLastPartition appends the key of the last row's partition to dst.
func (b *Rows) AppendLastPartition(dst []byte) []byte {
	return append(dst, b.partitionKey(b.partitionCount()-1)...)
}

// AppendKey appends the whole key of row i to dst.
func (b *Rows) AppendKey(dst []byte, i int) []byte {
	p := b.partitionOf(i)
	if p == b.partitionCount() {
		b.Bad = true
		return dst
	}
	dst, ok := b.clustering.appendTo(append(dst, b.partitionKey(p)...), &b.page, i)
	b.Bad = b.Bad || !ok
	return dst
}
