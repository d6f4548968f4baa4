package syntax

// Items is the terms between a pair of brackets. It holds only their text, which has been
// checked, and reads them again when asked: as Terms, a long list would take many times the
// memory of its statement.
type Items struct {
	text  *string // of the statement; a pointer keeps a Term small
	from  Pos
	count int32
}

// Len returns the number of terms.
func (items Items) Len() int { return int(items.count) }

// All yields the terms in order, with their indexes.
func (items Items) All(yield func(int, Term) bool) {
	if items.count == 0 {
		return
	}
	p := parser{text: *items.text, shared: items.text, token: token{end: items.from}}
	for i := range items.Len() {
		p.advance() // to the first term, or past a separator
		t := Term{Kind: Star, At: p.token.at}
		if !p.token.is("*") {
			t = p.term()
		}
		if !yield(i, t) {
			return
		}
	}
}

// First returns the first term, of which there must be one.
func (items Items) First() Term {
	for _, t := range items.All {
		return t
	}
	return Term{}
}

// beginItems returns an empty list whose first term will be at the next token.
func (p *parser) beginItems() Items { return Items{text: p.shared, from: p.token.at} }

// item parses one term, only to check it, and counts it in items.
func (p *parser) item(items *Items) {
	p.value()
	if p.err != nil {
		*items = Items{} // so that All never parses bad text
		return
	}
	items.count++
}
