package block

// Symbols is a symbol table for a variant of FSST (Fast Static Symbol Table) compression: up to
// 4,096 strings of 1 to 15 bytes. Text is stored as their 12-bit codes, where standard FSST has
// 8-bit codes and an escape. Each string decodes on its own, with one load and one store for
// each code: see simd.Expand.
//
// An entry is 16 bytes: the symbol, padded with zeros, and its length. The
// first 256 are the single bytes, so that any text can be written.
type Symbols []byte

const (
	maxSymbols   = 4096
	entrySize    = 16
	maxSymbolLen = entrySize - 1 // also the offset of the length within an entry
)

// MaxTables is the most symbol tables that a file has.
const MaxTables = 8

type entryBytes = [entrySize]byte

// Valid reports whether s has the size of a symbol table.
func (s Symbols) Valid() bool {
	return len(s) > 0 && len(s)%entrySize == 0 && len(s) <= maxSymbols*entrySize
}
