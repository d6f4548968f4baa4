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

// PageMap is a map of a file that may be damaged anywhere. It is made by walking the
// pages from the first byte, so it needs neither the footer nor the indexes, and can
// judge them. It holds a few words for each page, and no rows.
type PageMap struct {
	// Reader has no Table or Stats unless Described is set.
	*Reader
	Described bool
	// Pages cover the file from end to end.
	Pages []*Page
	// Sections are those of the directory.
	Sections []DirectorySection
	// Indexes has the entries of each stream's index, in the order of a walk from its top.
	Indexes [Streams][]IndexEntry

	symbols     []block.Symbols // empty where the table is lost
	corruptions []Corruption    // those that need no block to be read
}

// Page is a page, the footer, or a stretch of bytes in which no page was found.
type Page struct {
	Offset, Size int64
	Codec        Codec
	// Corruption says why the bytes cannot be used, if they cannot.
	Corruption string
	// Entries and Keys are set for each block that Read has read.
	Entries int
	Keys    row.Range

	kind    pageKind
	claimed bool // something points to it
}

// These are kinds of Page that no file stores.
const (
	footerPart pageKind = 16 + iota
	unknownPart
)

// Kind says in a word or two what p holds.
func (p *Page) Kind() string {
	return cmp.Or(map[pageKind]string{
		rowsPage: "rows", staticsPage: "static rows", rangeTombstonesPage: "spans", indexPage: "index", valuePage: "large value",
		filterPage: "filter", symbolsPage: "symbols", repairPage: "repair", directoryPage: "directory", footerPart: "footer",
	}[p.kind], "unknown")
}

// Holds reports whether p is a block of a stream.
func (p *Page) Holds(s Stream) bool { return p.kind == pageKind(s) }

func (p *Page) handle() block.Handle {
	return block.Handle{Offset: uint64(p.Offset), Size: uint64(p.Size)}
}

// DirectorySection is the name and size of a part of the directory.
type DirectorySection struct {
	Name string
	Size int
}

// MapPages maps a file. Damage is no error: Read reports it.
func (s *FileCache) MapPages(path string) (*PageMap, error) {
	v := &PageMap{Reader: s.newReader(path)}
	if err := v.chart(); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

func (s *PageMap) chart() error {
	unopened, err := damageIn(s.load())
	if err != nil {
		return err
	}
	if s.Pages, err = s.walkPages(); err != nil {
		return err
	}
	if err := s.findDirectory(unopened); err != nil {
		return err
	}
	if err := s.findSymbols(); err != nil || !s.Described {
		return err
	}
	for line := uint64(0); line < s.filter.lines; line += pageLines {
		p, err := s.claim(s.filter.page(line), filterPage, s.filter.offset)
		if err != nil {
			return err
		} else if p == nil {
			break
		}
	}
	for _, p := range s.Pages[s.at(int64(s.filter.offset)):] {
		if p.kind == unknownPart && len(s.symbols) > 0 && p.Offset < s.directoryOffset() {
			p.kind = repairPage // nothing else lies there
		}
	}
	for stream, top := range s.tops {
		if top.Size > 0 {
			if _, err := s.walkIndex(Stream(stream), IndexEntry{}, top, uint64(s.Size)); err != nil {
				return err
			}
		}
	}
	return nil
}

// damageIn tells damage, which a survey goes past, from other errors.
func damageIn(err error) (*errs.Damage, error) {
	if d, ok := errors.AsType[*errs.Damage](err); ok {
		return d, nil
	}
	return nil, err
}

// findDirectory reads the directory that the footer points to or, if the file did not
// open, the last that the walk found.
func (s *PageMap) findDirectory(unopened *errs.Damage) error {
	h, err := s.readFooter()
	if bad, err := damageIn(err); err != nil {
		return err
	} else if bad == nil {
		s.carve(s.Size-footerSize, footerSize, footerPart, "")
		if _, err := s.claim(h, directoryPage, uint64(s.Size-footerSize)); err != nil {
			return err
		}
	} else if n := len(s.Pages); n > 1 && s.Pages[n-2].kind == directoryPage && s.Pages[n-1].Corruption != "" {
		s.Pages[n-1].kind, s.Pages[n-1].Corruption, unopened = footerPart, bad.Cause, nil
	}
	for _, p := range slices.Backward(s.Pages) {
		if p.kind != directoryPage {
			continue
		}
		var d directory
		page, err := s.payload(p, new(buffers))
		if err != nil {
			return err
		}
		if s.Described = p.Corruption == "" && d.read(page); s.Described {
			s.Table = d.table
			s.Stats = d.stats
			s.contents = d.contents
			s.Sections = sectionsOf(page)
			p.claimed = true
		}
		if p.Corruption != "" && unopened != nil && unopened.Offset == p.Offset {
			unopened = nil // the page's own flaw says it
		}
		break
	}
	if unopened != nil {
		s.corruptions = append(s.corruptions, Corruption{Offset: unopened.Offset, Cause: unopened.Cause})
	}
	return nil
}

// sectionsOf lists the sections of a well-formed directory.
func sectionsOf(page []byte) (sections []DirectorySection) {
	names := map[uint64]string{
		tagSchema: "schema", tagStats: "statistics", tagIndexes: "indexes", tagFilter: "filter", tagSymbols: "symbols", tagPruned: "pruned",
	}
	for in := wire.NewReader(page); in.Len() > 0; {
		sections = append(sections, DirectorySection{Name: cmp.Or(names[in.Uvarint()], "unknown"), Size: len(in.Bytes())})
	}
	return sections
}

func (s *PageMap) directoryOffset() int64 {
	for _, p := range slices.Backward(s.Pages) {
		if p.kind == directoryPage {
			return p.Offset
		}
	}
	return s.Size
}

// payload returns what a page holds, which lies in b, or nil if it has a flaw.
func (s *PageMap) payload(p *Page, b *buffers) ([]byte, error) {
	if p.Corruption != "" {
		return nil, nil
	}
	page, err := s.read(p.handle(), p.kind, b)
	damage, err := damageIn(err)
	if damage != nil {
		p.Corruption = damage.Cause
	}
	return page, err
}

// at returns the index of the page that holds an offset, or len(s.Pages).
func (s *PageMap) at(offset int64) int {
	return sort.Search(len(s.Pages), func(i int) bool { return s.Pages[i].Offset+s.Pages[i].Size > offset })
}

// carve names some of the bytes in which no page was found. It returns nil if they are
// not all such.
func (s *PageMap) carve(offset, size int64, kind pageKind, corruption string) *Page {
	i := s.at(offset)
	if i == len(s.Pages) || s.Pages[i].kind != unknownPart || size == 0 || offset+size > s.Pages[i].Offset+s.Pages[i].Size {
		return nil
	}
	before, after := *s.Pages[i], *s.Pages[i]
	before.Size = offset - before.Offset
	after.Offset = offset + size
	after.Size = after.Size - before.Size - size
	p := &Page{Offset: offset, Size: size, kind: kind, Corruption: corruption, claimed: true}
	s.Pages = slices.Replace(s.Pages, i, i+1, slices.DeleteFunc([]*Page{&before, p, &after}, func(p *Page) bool { return p.Size == 0 })...)
	return p
}

// find returns the page that a handle points to, or nil if none of that kind is there.
func (s *PageMap) find(h block.Handle, kind pageKind) (*Page, error) {
	if s.checkHandle(h) != nil {
		return nil, nil
	}
	if p := s.carve(int64(h.Offset), int64(h.Size), kind, ""); p != nil {
		p.claimed = false
		_, err := s.payload(p, new(buffers))
		return p, err
	}
	if i := s.at(int64(h.Offset)); i < len(s.Pages) && s.Pages[i].kind == kind && s.Pages[i].handle() == (block.Handle{Offset: h.Offset, Size: h.Size}) {
		return s.Pages[i], nil
	}
	return nil, nil
}

// claim is find for a page that only one other, at from, may point to. That no page is
// claimed twice bounds every walk.
func (s *PageMap) claim(h block.Handle, kind pageKind, from uint64) (*Page, error) {
	p, err := s.find(h, kind)
	if err != nil {
		return nil, err
	}
	if p == nil || p.claimed {
		s.corruptions = append(s.corruptions, Corruption{Offset: int64(min(from, uint64(s.Size))), Cause: "pointer leads to no " + (&Page{kind: kind}).Kind() + " page of its own"})
		return nil, nil
	}
	p.claimed = true
	return p, nil
}
