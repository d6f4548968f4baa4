package sstable

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// findSymbols reads the symbol tables. With no directory their repair pages number them.
// With neither they are numbered as they lie, but only up to the first damage, which may
// hide one.
func (s *PageMap) findSymbols() error {
	repairs, err := s.findRepairs()
	if err != nil {
		return err
	}
	var tables []*Page // by number; nil where none is found
	for _, h := range s.symbolPages {
		p, err := s.claim(h, symbolsPage, uint64(s.Size))
		if err != nil {
			return err
		}
		tables = append(tables, p)
	}
	if !s.Described {
		tables = s.tablesAsTheyLie()
		for i, r := range repairs {
			tables[i] = cmp.Or(r.table, tables[i])
		}
	}
	s.symbols = make([]block.Symbols, len(tables))
	for i, p := range tables {
		if p != nil {
			if s.symbols[i], err = s.readSymbols(i, p, repairs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *PageMap) tablesAsTheyLie() []*Page {
	tables, n := make([]*Page, block.MaxTables), 0
	for _, p := range s.Pages {
		if p.kind == unknownPart || n == len(tables) {
			break
		} else if p.kind == symbolsPage {
			tables[n], n = p, n+1
		}
	}
	return tables
}

// lacksSymbols reports whether a symbol table is lost, or may be.
func (s *PageMap) lacksSymbols() bool {
	return slices.ContainsFunc(s.symbols, func(t block.Symbols) bool { return len(t) == 0 })
}

// repair is a repair page's payload, and the table that it mends.
type repair struct {
	payload []byte
	table   *Page
}

// findRepairs returns the repair pages by their tables' numbers. They need no directory,
// and so can stand in for it.
func (s *PageMap) findRepairs() (repairs [block.MaxTables]repair, err error) {
	for _, p := range slices.Clone(s.Pages) { // finding a table may add to them
		if p.kind != repairPage {
			continue
		}
		payload, err := s.payload(p, new(buffers))
		if err != nil {
			return repairs, err
		}
		if len(payload) == 0 || payload[0] >= block.MaxTables || repairs[payload[0]].payload != nil {
			continue
		}
		in := wire.NewReader(payload[1:])
		table, err := s.find(readHandle(&in), symbolsPage)
		if err != nil {
			return repairs, err
		}
		repairs[payload[0]] = repair{payload, table}
	}
	return repairs, nil
}

// readSymbols returns the table in p, mended if need be, or nil if it is lost.
func (s *PageMap) readSymbols(number int, p *Page, r repair) (block.Symbols, error) {
	table, err := s.payload(p, new(buffers))
	if err != nil {
		return nil, err
	}
	if p.Corruption == "" {
		// A repair page that fails its checksum is a flaw already.
		damaged := slices.ContainsFunc(s.Pages[s.at(int64(s.filter.offset)):], func(p *Page) bool { return p.Corruption != "" })
		if s.Described && !damaged && !bytes.Equal(r.payload, repairOf(number, uint64(p.Offset), table)) {
			s.corruptions = append(s.corruptions, Corruption{Offset: p.Offset, Cause: "symbol table has no repair page that matches it"})
		}
		return table, nil
	}
	if r.table != p {
		return nil, nil
	}
	stored := make([]byte, p.Size)
	if err := s.readAt(stored, uint64(p.Offset)); err != nil {
		return nil, err
	}
	return s.fileCache.mend(stored, uint64(p.Offset), r.payload), nil
}
