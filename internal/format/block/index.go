package block

// Kind says what a page holds.
type Kind uint8

// The kinds that an index entry can point to. Files store these numbers.
const (
	Leaf     Kind = iota // a block of rows or of range tombstones
	Branch               // a further page of the same index
	RowIndex             // the root page of one partition's row index
	kinds                // their number
)

// Handle locates a page in a file, like LevelDB's BlockHandle. A zero Size means no page.
type Handle struct {
	Offset, Size uint64
	Kind         Kind
}

// IndexBuilder gathers the entries of one index page.
type IndexBuilder struct {
	keys                  list
	offsets, sizes, kinds []uint64
	w                     writer
}

// Add appends an entry. Every key under the handle is at least key, and every
// key under the entries before it is less.
func (b *IndexBuilder) Add(key []byte, h Handle) {
	b.keys.add(key)
	b.offsets = append(b.offsets, h.Offset)
	b.sizes = append(b.sizes, h.Size)
	b.kinds = append(b.kinds, uint64(h.Kind))
}

// Len returns the number of entries.
func (b *IndexBuilder) Len() int { return len(b.offsets) }

// Weight returns about how many bytes the page would take.
func (b *IndexBuilder) Weight() int { return len(b.keys.data) + 4*b.Len() }

// First returns the first entry's key.
func (b *IndexBuilder) First() []byte { return b.keys.at(0) }

// Reset empties b.
func (b *IndexBuilder) Reset() {
	b.keys.reset()
	b.offsets = b.offsets[:0]
	b.sizes = b.sizes[:0]
	b.kinds = b.kinds[:0]
}

// Encode appends the page to dst.
func (b *IndexBuilder) Encode(dst []byte) []byte {
	b.w.reset()
	b.w.count(b.Len())
	b.w.putKeys(b.keys, nil)
	putInts(&b.w, b.offsets)
	putInts(&b.w, b.sizes)
	putInts(&b.w, b.kinds)
	return b.w.finish(dst)
}

// Index reads an index page in place.
type Index struct {
	Len int

	page                  page
	keys                  keys
	offsets, sizes, kinds ints
}

// Open points x at a page and reports whether it is well formed.
func (x *Index) Open(data []byte) bool {
	r := reader{bounds: x.page.bounds}
	if !r.open(data, 0) {
		return false
	}
	x.page.data = data
	x.Len = r.count(MaxRows)
	x.keys.read(&r, x.Len)
	x.offsets.read(&r, x.Len)
	x.sizes.read(&r, x.Len)
	x.kinds.read(&r, x.Len)
	x.page.bounds = r.bounds
	return r.done() && x.Len > 0
}

// Search returns the first entry whose key is at least key, or Len, and whether it is equal. ok
// is false if the page is malformed. It may grow *scratch.
func (x *Index) Search(key []byte, scratch *[]byte) (i int, equal, ok bool) {
	return x.keys.search(&x.page, key, 0, x.Len, x.Len, scratch)
}

// Prefix returns the prefix of all the keys.
func (x *Index) Prefix() ShortPrefix { return x.keys.short }

// Head returns the eight bytes of entry i's key that follow the prefix, as a number. Keys with
// different heads sort as their heads do.
func (x *Index) Head(i int) uint64 { return x.keys.heads.at(x.page.data, i) }

// Handle returns entry i's handle, and whether its kind is a known one.
func (x *Index) Handle(i int) (Handle, bool) {
	data := x.page.data
	kind := x.kinds.at(data, i)
	return Handle{Offset: x.offsets.at(data, i), Size: x.sizes.at(data, i), Kind: Kind(kind)}, kind < uint64(kinds)
}

// AppendKey appends entry i's key to dst, and reports whether it is well formed.
func (x *Index) AppendKey(dst []byte, i int) ([]byte, bool) { return x.keys.appendTo(dst, &x.page, i) }
