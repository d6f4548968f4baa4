package block

import (
	"bytes"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// Rows reads a block of rows in place. Its methods return no errors: any that meets malformed
// bytes sets Bad, after which all results are meaningless until the next Open. Callers check Bad
// before using a result.
type Rows struct {
	Len int
	Bad bool

	partitionCount         int
	partitions, clustering keys
	ends                   ints // one past the last row of each partition
	flags, time, skew, ttl ints
	spilled                bool // some row has a spill
	spills                 texts

	// The column headers are parsed on first use, so a failed search does not pay for them.
	rest    reader
	tables  []Symbols
	parsed  bool
	columns []vector

	partition []byte // the decoded key of the partition numbered cached
	cached    int

	// Scratch space.
	scratch []byte
	numbers [row.MaxRows + 1]uint64
	spill   row.Row
	merged  row.Row
}

// vector is one column of a block.
type vector struct {
	id       uint32
	size     int // bytes, without the header
	encoding Encoding
	exponent int   // if Scaled
	states   ints  // each row's row.State
	words    ints  // if Packed or Scaled
	texts    texts // otherwise
}

// Open points b at a page and its file's symbol tables. Both must stay valid while b, or any
// value decoded from it, is in use.
func (b *Rows) Open(page []byte, tables []Symbols) {
	r := &b.rest
	b.Len = 0
	b.tables = tables
	b.parsed = false
	b.cached = -1
	b.Bad = !r.open(page)
	if b.Bad {
		return
	}
	n := r.count(MaxRows)
	b.partitionCount = r.count(n)
	b.partitions.read(r, b.partitionCount, tables)
	b.ends.read(r, b.partitionCount)
	b.clustering.read(r, n, tables)
	b.flags.read(r, n)
	b.time.read(r, n)
	b.skew.read(r, n)
	b.ttl.read(r, n)
	b.spilled = r.byte() != 0
	if b.spilled {
		b.spills.read(r, Encoding(r.byte()), n, nil)
	}
	badSpills := b.spilled && b.spills.encoding != Plain
	b.Bad = r.bad || b.partitionCount == 0 || badSpills
	if !b.Bad {
		b.Len = n
	}
}

// Page returns the page that b was opened on.
func (b *Rows) Page() []byte { return b.rest.page }

// OnePartition reports whether all the block's rows are of one partition.
func (b *Rows) OnePartition() bool { return b.partitionCount == 1 }

func (b *Rows) ensureColumns() {
	if !b.Bad && !b.parsed {
		b.parseColumns()
	}
}

func (b *Rows) parseColumns() {
	r := &b.rest
	b.parsed = true
	b.columns = b.columns[:0]
	for last := 0; r.head < r.headEnd && !r.bad && len(b.columns) < schema.MaxColumns; {
		b.columns = slices.Grow(b.columns, 1)[:len(b.columns)+1]
		v := &b.columns[len(b.columns)-1]
		start := r.data
		id := r.count(math.MaxInt32)
		r.bad = r.bad || id <= last
		v.id = uint32(id)
		last = id
		v.states.read(r, b.Len)
		v.encoding = Encoding(r.byte())
		switch v.encoding {
		case Scaled:
			v.exponent = r.count(len(powersOfTen) - 1)
			fallthrough
		case Packed:
			v.words.read(r, b.Len)
		default:
			v.texts.read(r, v.encoding, b.Len, b.tables)
		}
		v.size = r.data - start
	}
	b.Bad = b.Bad || !r.done()
}

// Columns calls fn with each column's id, encoding and size in bytes.
func (b *Rows) Columns(fn func(id uint32, e Encoding, size int)) {
	b.ensureColumns()
	for i := 0; i < len(b.columns) && !b.Bad; i++ {
		fn(b.columns[i].id, b.columns[i].encoding, b.columns[i].size)
	}
}

// rowsOf returns the rows of partition p.
func (b *Rows) rowsOf(p int) (from, to int) {
	var lo uint64
	if p > 0 {
		lo = b.ends.at(p - 1)
	}
	hi := b.ends.at(p)
	if lo >= hi || hi > uint64(b.Len) {
		b.Bad = true
		return 0, 0
	}
	return int(lo), int(hi)
}

// partitionKey returns the key of partition p, valid until the next call.
func (b *Rows) partitionKey(p int) []byte {
	if p != b.cached {
		var ok bool
		b.partition, ok = b.partitions.appendTo(b.partition[:0], p)
		b.cached = p
		b.Bad = b.Bad || !ok
	}
	return b.partition
}

func (b *Rows) search(v *keys, key []byte, lo, hi int) (int, bool) {
	i, equal, ok := v.search(key, lo, hi, &b.scratch)
	b.Bad = b.Bad || !ok
	return i, equal
}

// Find returns the row with the given keys, if the block has it.
func (b *Rows) Find(partition, clustering []byte) (int, bool) {
	if b.Bad {
		return 0, false
	}
	p, equal := b.search(&b.partitions, partition, 0, b.partitionCount)
	if !equal {
		return 0, false
	}
	from, to := b.rowsOf(p)
	return b.search(&b.clustering, clustering, from, to)
}

// Seek returns the first row whose key is at least key, or Len.
func (b *Rows) Seek(key []byte) int {
	if b.Bad {
		return 0
	}
	// No partition key is a prefix of another, so key can lie inside only the
	// last partition that is not above it.
	p, equal := b.search(&b.partitions, key, 0, b.partitionCount)
	if !equal {
		p--
		if p < 0 {
			return 0
		}
	}
	from, to := b.rowsOf(p)
	if equal {
		return from
	}
	if clustering, inside := bytes.CutPrefix(key, b.partitionKey(p)); inside {
		to, _ = b.search(&b.clustering, clustering, from, to)
	}
	return to
}

// Within returns the rows [from, to) whose keys lie in r. Both bounds of r must start with
// partition.
func (b *Rows) Within(partition []byte, r row.Range) (from, to int) {
	if b.Bad {
		return 0, 0
	}
	p, equal := b.search(&b.partitions, partition, 0, b.partitionCount)
	if !equal {
		if p < b.partitionCount {
			from, _ = b.rowsOf(p)
			return from, from
		}
		return b.Len, b.Len
	}
	b.partition = append(b.partition[:0], partition...)
	b.cached = p
	from, to = b.rowsOf(p)
	from, _ = b.search(&b.clustering, r.Lo[len(partition):], from, to)
	to, _ = b.search(&b.clustering, r.Hi[len(partition):], from, to)
	return from, to
}
