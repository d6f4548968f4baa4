package engine_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"index/suffixarray"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/sstable"
)

// residue is all that can be recovered from one SSTable or parcel.
type residue struct {
	// stored is its bytes, and its pages decompressed. decoded is its keys and values.
	stored, decoded []byte
	symbols         []block.Symbols
	// blocks counts the blocks that a parcel holds as verbatim copies.
	blocks int
}

func (r *residue) has(word string) bool {
	return bytes.Contains(r.stored, []byte(word)) || bytes.Contains(r.decoded, []byte(word))
}

// foreignSymbols returns the symbols that are a part of no key or value. It finds fragments of
// a word, which a search for the whole of it would miss.
func (r *residue) foreignSymbols() (found []string) {
	if len(r.symbols) == 0 {
		return nil
	}
	text := suffixarray.New(r.decoded)
	for _, table := range r.symbols {
		for entry := range slices.Chunk(table, 16) {
			symbol := bytes.TrimRight(entry[:15], "\x00")
			if len(symbol) > 1 && text.Lookup(symbol, 1) == nil {
				found = append(found, string(symbol))
			}
		}
	}
	return found
}

func (r *residue) AddRows(_ row.Section, batch *row.ColumnBatch, from, to int) error {
	for i := from; i < to; i++ {
		r.decoded = append(r.decoded, batch.Key(i)...)
		for _, cell := range batch.Row(i).Cells {
			r.decoded = append(r.decoded, cell.Bytes...)
		}
	}
	return nil
}

func (r *residue) AddRangeTombstone(tombstone row.RangeTombstone) error {
	r.decoded = append(append(r.decoded, tombstone.Lo...), tombstone.Hi...)
	return nil
}

func (r *residue) BeginRun(symbols []block.Symbols) error {
	r.symbols = append(r.symbols, symbols...)
	return nil
}

func (r *residue) AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error {
	r.blocks++
	for {
		batch, err := next()
		if batch == nil {
			return err
		}
		if err := r.AddRows(row.Rows, batch, 0, batch.Len); err != nil {
			return err
		}
	}
}

// fileVisitor is the sstable.Visitor that fills in residue.
type fileVisitor struct{ *residue }

func (fileVisitor) Block(*sstable.Page, int)           {}
func (fileVisitor) Column(uint32, block.Encoding, int) {}
func (v fileVisitor) RangeTombstone(tombstone row.RangeTombstone) error {
	return v.AddRangeTombstone(tombstone)
}

func (v fileVisitor) Rows(section row.Section, batch *row.ColumnBatch, _ int64) error {
	return v.AddRows(section, batch, 0, batch.Len)
}

func parcelResidue(t *testing.T, stream []byte) *residue {
	t.Helper()
	found := &residue{stored: stream}
	reader := try(parcel.NewReader(bytes.NewReader(stream))).in(t)
	try(reader.Read(t.Context(), func(table int) (*parcel.Converter, parcel.Sink, error) {
		schema := reader.Label.Tables[table].Schema
		fit, err := parcel.NewConverter(schema, schema, reader.Label.Now)
		return fit, found, err
	})).in(t)
	return found
}

// fileResidue reads an SSTable under the schema that it was written with, so that dropped
// columns show. The file must not be corrupt: a repair page then holds only what its table does.
func fileResidue(t *testing.T, path string) *residue {
	t.Helper()
	content := try(os.ReadFile(path)).in(t)
	found := &residue{stored: slices.Clip(content)}
	if filepath.Ext(path) != ".sst" {
		return found
	}
	budget := memory.NewBudget(4 << 20)
	defer budget.Close()
	fileCache := try(sstable.NewFileCache(env.New(env.OS(), nil), budget, 1)).in(t)
	pageMap := try(fileCache.MapPages(path)).in(t)
	defer pageMap.Close()
	findings := try(pageMap.Read(pageMap.Table, fileVisitor{found})).in(t)
	if len(findings.Corruptions) > 0 {
		t.Fatalf("%s: %v", path, findings.Corruptions)
	}
	for _, page := range pageMap.Pages {
		if page.Kind() == "footer" {
			continue
		}
		payload := pagePayload(t, content[page.Offset:][:page.Size], page.Codec)
		found.stored = append(found.stored, payload...)
		if page.Kind() == "symbols" {
			found.symbols = append(found.symbols, payload)
		}
	}
	return found
}

func pagePayload(t *testing.T, page []byte, codec sstable.Codec) []byte {
	length, n := binary.Uvarint(page[1:])
	payload := page[1+n:][:length]
	switch codec {
	case sstable.S2:
		return try(s2.Decode(nil, payload)).in(t)
	case sstable.Zstd:
		decoder := try(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))).in(t)
		defer decoder.Close()
		_, n = binary.Uvarint(payload)
		return try(decoder.DecodeAll(payload[n:], nil)).in(t)
	}
	return payload
}

// searchFolder returns the files that hold a word, and those that have symbols which are
// not from their own text.
func searchFolder(t *testing.T, dir, word string) (holders, borrowers []string) {
	t.Helper()
	for _, entry := range try(os.ReadDir(dir)).in(t) {
		found := fileResidue(t, filepath.Join(dir, entry.Name()))
		if found.has(word) {
			holders = append(holders, entry.Name())
		}
		if foreign := found.foreignSymbols(); len(foreign) > 0 {
			borrowers = append(borrowers, fmt.Sprintf("%s %.60q", entry.Name(), fmt.Sprint(foreign)))
		}
	}
	return holders, borrowers
}

func folderHas(t *testing.T, dir, word string) {
	t.Helper()
	if holders, _ := searchFolder(t, dir, word); len(holders) == 0 {
		t.Fatalf("the search does not find %q while it is there", word)
	}
}

func folderLacksSecret(t *testing.T, dir string) {
	t.Helper()
	if holders, borrowers := searchFolder(t, dir, secretWord); len(holders)+len(borrowers) > 0 {
		t.Errorf("%q is in %v; symbols of other text are in %v", secretWord, holders, borrowers)
	}
}
