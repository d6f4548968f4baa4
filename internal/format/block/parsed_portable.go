//go:build purego

package block

// Without package unsafe the block cache keeps only the page, and each hit parses it again.

// AppendParsed appends to dst what must precede b's page for OpenParsed.
func (b *Rows) AppendParsed(dst []byte) []byte { return dst }

// OpenParsed is Open for a page that follows the result of AppendParsed.
func (b *Rows) OpenParsed(entry []byte, tables []Symbols) { b.Open(entry, tables) }

// HeadersSize returns about how many bytes at the start of a cached block any read of it needs.
func HeadersSize(columns int, _, _ bool) int { return 96 + 16*min(columns, maxPrefetchedColumns) }
