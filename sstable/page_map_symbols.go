package sstable

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// findSymbols reads the symbol tables, whose numbers come from the directory. Without a
// directory the numbers come from the repair pages, and failing that from the order in the file.
func (m *PageMap) findSymbols() error {
	repairs, err := m.findRepairs()
	if err != nil {
		return err
	}
	var tables []*Page // by number; nil where none is found
	for _, h := range m.symbolPages {
		p, err := m.claim(h, symbolsPage, uint64(m.Size))
		if err != nil {
			return err
		}
		tables = append(tables, p)
	}
	if !m.Described {
		tables = m.tablesInFileOrder()
		for i, r := range repairs {
			tables[i] = cmp.Or(r.table, tables[i])
		}
	}
	m.symbols = make([]block.Symbols, len(tables))
	for i, p := range tables {
		if p != nil {
			if m.symbols[i], err = m.readSymbols(i, p, repairs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// tablesInFileOrder numbers the symbol tables by position. It stops at the first unidentified
// bytes, which may hide a table.
func (m *PageMap) tablesInFileOrder() []*Page {
	tables := make([]*Page, block.MaxTables)
	n := 0
	for _, p := range m.Pages {
		if p.kind == unknownPart || n == len(tables) {
			break
		}
		if p.kind == symbolsPage {
			tables[n] = p
			n++
		}
	}
	return tables
}

// lacksSymbols reports whether a symbol table is lost, or may be.
func (m *PageMap) lacksSymbols() bool {
	return slices.ContainsFunc(m.symbols, func(t block.Symbols) bool { return len(t) == 0 })
}

// repair is a repair page's payload, and the page of the symbol table that it protects.
type repair struct {
	payload []byte
	table   *Page
}

// findRepairs returns the repair pages by the number of their symbol table. It needs no directory.
func (m *PageMap) findRepairs() (repairs [block.MaxTables]repair, err error) {
	// Iterate over a copy, because finding a table may add to m.Pages.
	for _, p := range slices.Clone(m.Pages) {
		if p.kind != repairPage {
			continue
		}
		payload, err := m.payload(p, new(buffers))
		if err != nil {
			return repairs, err
		}
		if len(payload) == 0 || payload[0] >= block.MaxTables || repairs[payload[0]].payload != nil {
			continue
		}
		in := wire.NewReader(payload[1:])
		table, err := m.find(readHandle(&in), symbolsPage)
		if err != nil {
			return repairs, err
		}
		repairs[payload[0]] = repair{payload: payload, table: table}
	}
	return repairs, nil
}

// readSymbols returns the symbol table in p, repaired if necessary, or nil if it is lost.
func (m *PageMap) readSymbols(number int, p *Page, r repair) (block.Symbols, error) {
	table, err := m.payload(p, new(buffers))
	if err != nil {
		return nil, err
	}
	if p.Corruption == "" {
		// A corrupt repair page is reported separately.
		tail := m.Pages[m.at(int64(m.filter.offset)):]
		damaged := slices.ContainsFunc(tail, func(p *Page) bool { return p.Corruption != "" })
		if m.Described && !damaged && !bytes.Equal(r.payload, repairOf(number, uint64(p.Offset), table)) {
			m.corruptions = append(m.corruptions, Corruption{Offset: p.Offset, Cause: "symbol table has no repair page that matches it"})
		}
		return table, nil
	}
	if r.table != p {
		return nil, nil
	}
	stored := make([]byte, p.Size)
	if err := m.readAt(stored, uint64(p.Offset)); err != nil {
		return nil, err
	}
	return m.fileCache.repairSymbols(stored, uint64(p.Offset), r.payload), nil
}
