package sstable

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// PageMap is the layout of a file that may be corrupt anywhere. Only the verify and salvage
// tools use it. It is built by walking the pages from the first byte, so it needs neither the
// footer nor the indexes, and can check them. It holds a few words for each page, and no rows.
type PageMap struct {
	// Described is set if the directory was readable. Otherwise Reader has no Table or Stats.
	*Reader
	Described bool
	// Pages cover the file from end to end.
	Pages []*Page
	// Sections are those of the directory.
	Sections []DirectorySection
	// Indexes has the entries of each stream's index, in preorder.
	Indexes [Streams][]IndexEntry
	// FindValueFile, if set before Read, returns the file with an ID, or nil if it is missing. Without it Read
	// does not follow references to other files, and passes them to the visitor as they are.
	FindValueFile func(FileID) (*Reader, error)

	symbols     []block.Symbols // empty where the table is lost
	corruptions []Corruption    // found while mapping, before any block is read
}

// Page is a page, the footer, or a range of bytes in which no page was found.
type Page struct {
	Offset, Size int64
	Codec        Codec
	// Corruption says why the bytes cannot be used, if they cannot.
	Corruption string
	// Entries and Keys are set for each block that Read has read.
	Entries int
	Keys    row.Range

	kind    pageKind
	claimed bool // another page, or the footer, points to it
}

// These are kinds of Page that no file stores.
const (
	footerPart pageKind = 16 + iota
	unknownPart
)

// Kind says in a word or two what p holds.
func (p *Page) Kind() string {
	return cmp.Or(map[pageKind]string{
		rowsPage:            "rows",
		staticsPage:         "static rows",
		rangeTombstonesPage: "spans",
		indexPage:           "index",
		valuePage:           "large value",
		filterPage:          "filter",
		symbolsPage:         "symbols",
		repairPage:          "repair",
		identityPage:        "identity",
		directoryPage:       "directory",
		footerPart:          "footer",
	}[p.kind], "unknown")
}

// Holds reports whether p is a block of a stream.
func (p *Page) Holds(s Stream) bool { return p.kind == pageKind(s) }

func (p *Page) isCorruptIndex() bool { return p.kind == indexPage && p.Corruption != "" }

func (p *Page) end() int64 { return p.Offset + p.Size }

func (p *Page) handle() block.Handle {
	return block.Handle{Offset: uint64(p.Offset), Size: uint64(p.Size)}
}

// DirectorySection is the name and size of a part of the directory.
type DirectorySection struct {
	Name string
	Size int
}

// MapPages builds the page map of a file. Corruption is not an error here: PageMap.Read reports
// it. The caller must Close the map.
func (fc *FileCache) MapPages(path string) (*PageMap, error) {
	m := &PageMap{Reader: fc.newReader(path)}
	if err := m.build(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// build walks the pages, and then follows the pointers from the directory, to identify the
// corrupt pages that the walk could not.
func (m *PageMap) build() error {
	openFailure, err := asCorruption(m.load())
	if err != nil {
		return err
	}
	if m.Pages, err = m.walkPages(); err != nil {
		return err
	}
	if err := m.findDirectory(openFailure); err != nil {
		return err
	}
	if err := m.findIdentity(); err != nil {
		return err
	}
	if err := m.findSymbols(); err != nil || !m.Described {
		return err
	}
	for line := uint64(0); line < m.filter.lines; line += pageLines {
		p, err := m.claim(m.filter.page(line), filterPage, m.filter.offset)
		if err != nil {
			return err
		}
		if p == nil {
			break
		}
	}
	for _, p := range m.Pages[m.at(int64(m.filter.offset)):] {
		if p.kind == unknownPart && len(m.symbols) > 0 && p.Offset < m.directoryOffset() {
			p.kind = repairPage // only these lie between the filter and the directory
		}
	}
	for stream, root := range m.roots {
		if root.Size > 0 {
			if _, err := m.walkIndex(Stream(stream), IndexEntry{}, root, uint64(m.Size)); err != nil {
				return err
			}
		}
	}
	return nil
}

// asCorruption separates corruption, which mapping records and continues past, from other errors.
func asCorruption(err error) (*errs.Corruption, error) {
	if d, ok := errors.AsType[*errs.Corruption](err); ok {
		return d, nil
	}
	return nil, err
}

// findDirectory reads the last directory page, whether the footer points to it or only the walk
// found it. openFailure is the corruption that kept the file from opening, if any. It is
// recorded unless a page already accounts for it.
func (m *PageMap) findDirectory(openFailure *errs.Corruption) error {
	h, err := m.readFooter()
	badFooter, err := asCorruption(err)
	if err != nil {
		return err
	}
	n := len(m.Pages)
	if badFooter == nil {
		m.carve(m.Size-footerSize, footerSize, footerPart, "")
		if _, err := m.claim(h, directoryPage, uint64(m.Size-footerSize)); err != nil {
			return err
		}
	} else if n > 1 && m.Pages[n-2].kind == directoryPage && m.Pages[n-1].Corruption != "" {
		// The unidentified bytes after the directory must be the footer.
		m.Pages[n-1].kind = footerPart
		m.Pages[n-1].Corruption = badFooter.Cause
		openFailure = nil
	}
	for _, p := range slices.Backward(m.Pages) {
		if p.kind != directoryPage {
			continue
		}
		var d directory
		page, err := m.payload(p, new(buffers))
		if err != nil {
			return err
		}
		m.Described = p.Corruption == "" && d.read(page)
		if m.Described {
			m.describe(&d)
			m.Sections = sectionsOf(page)
			p.claimed = true
		}
		if p.Corruption != "" && openFailure != nil && openFailure.Offset == p.Offset {
			openFailure = nil // the page's own Corruption reports it
		}
		break
	}
	if openFailure != nil {
		m.corruptions = append(m.corruptions, Corruption{Offset: openFailure.Offset, Cause: openFailure.Cause})
	}
	return nil
}

// sectionsOf lists the sections of a well-formed directory.
func sectionsOf(page []byte) (sections []DirectorySection) {
	names := map[uint64]string{
		tagSchema:      "schema",
		tagStats:       "statistics",
		tagIndexes:     "indexes",
		tagFilter:      "filter",
		tagSymbols:     "symbols",
		tagPruned:      "pruned",
		tagLargeValues: "large values",
	}
	for in := wire.NewReader(page); in.Len() > 0; {
		name := cmp.Or(names[in.Uvarint()], "unknown")
		sections = append(sections, DirectorySection{Name: name, Size: len(in.Bytes())})
	}
	return sections
}

// directoryOffset returns the offset of the directory, or the file's size if none was found.
func (m *PageMap) directoryOffset() int64 {
	for _, p := range slices.Backward(m.Pages) {
		if p.kind == directoryPage {
			return p.Offset
		}
	}
	return m.Size
}

// payload reads a page into b. If the page is corrupt it sets p.Corruption and returns nil.
func (m *PageMap) payload(p *Page, b *buffers) ([]byte, error) {
	if p.Corruption != "" {
		return nil, nil
	}
	page, err := m.read(p.handle(), p.kind, b)
	damage, err := asCorruption(err)
	if damage != nil {
		p.Corruption = damage.Cause
	}
	return page, err
}

// at returns the index of the page that holds an offset, or len(m.Pages).
func (m *PageMap) at(offset int64) int {
	return sort.Search(len(m.Pages), func(i int) bool { return m.Pages[i].end() > offset })
}

// carve splits a page of the given kind out of a range of unidentified bytes. It returns nil if
// the page does not lie wholly within such a range.
func (m *PageMap) carve(offset, size int64, kind pageKind, corruption string) *Page {
	i := m.at(offset)
	if i == len(m.Pages) || m.Pages[i].kind != unknownPart || size == 0 || offset+size > m.Pages[i].end() {
		return nil
	}
	before, after := *m.Pages[i], *m.Pages[i]
	before.Size = offset - before.Offset
	after.Offset = offset + size
	after.Size = after.Size - before.Size - size
	p := &Page{Offset: offset, Size: size, kind: kind, Corruption: corruption, claimed: true}
	parts := slices.DeleteFunc([]*Page{&before, p, &after}, func(p *Page) bool { return p.Size == 0 })
	m.Pages = slices.Replace(m.Pages, i, i+1, parts...)
	return p
}

// find returns the page that a handle points to, or nil if none of that kind is there.
func (m *PageMap) find(h block.Handle, kind pageKind) (*Page, error) {
	if m.checkHandle(h) != nil {
		return nil, nil
	}
	if p := m.carve(int64(h.Offset), int64(h.Size), kind, ""); p != nil {
		p.claimed = false
		_, err := m.payload(p, new(buffers))
		return p, err
	}
	h = block.Handle{Offset: h.Offset, Size: h.Size} // a Page's handle has no Kind
	if i := m.at(int64(h.Offset)); i < len(m.Pages) && m.Pages[i].kind == kind && m.Pages[i].handle() == h {
		return m.Pages[i], nil
	}
	return nil, nil
}

// claim is find for a page that only one pointer may lead to, which is in the page at offset
// from. A bad or second pointer is recorded as corruption, and claim returns nil. Since no page
// is claimed twice, every walk ends.
func (m *PageMap) claim(h block.Handle, kind pageKind, from uint64) (*Page, error) {
	p, err := m.find(h, kind)
	if err != nil {
		return nil, err
	}
	if p == nil || p.claimed {
		m.corruptions = append(m.corruptions, Corruption{
			Offset: int64(min(from, uint64(m.Size))),
			Cause:  "pointer leads to no " + (&Page{kind: kind}).Kind() + " page of its own",
		})
		return nil, nil
	}
	p.claimed = true
	return p, nil
}
