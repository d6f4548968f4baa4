package syntax

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Parse reads one statement, as a [Splitter] gives it. [Source.Locate] gives its error a line and column.
func Parse(text string) (Statement, error) {
	p := newParser(text)
	s := p.statement()
	p.expectEnd()
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

// parser is a recursive-descent parser. After its first error it sees only the end of the text,
// so every loop stops and no rule needs to check.
type parser struct {
	text        string
	shared      *string // text, for Items
	token       token   // the next token, not yet consumed
	previousEnd Pos     // the end of the last token consumed
	err         error
	depth       int
}

func newParser(text string) *parser {
	p := &parser{text: text, shared: &text, err: cmp.Or(checkEncoding(text), checkTokens(text))}
	p.advance()
	return p
}

func checkEncoding(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == utf8.RuneError && size == 1 {
			return Pos(at).Errorf("the byte 0x%02x is not UTF-8", text[at])
		}
		at += size
	}
}

// checkTokens enforces maxTokens before any tree is built. It leaves other errors for the parser to meet.
func checkTokens(text string) error {
	var t token
	for n := 0; n <= maxTokens; n++ {
		if len(text)-int(t.end) <= maxTokens-n {
			return nil // too few bytes are left to reach the limit
		}
		var err error
		if t, err = lex(text, t.end); err != nil || t.kind == endToken {
			return nil
		}
	}
	return t.at.Errorf("a statement has at most %d words, values and symbols", maxTokens)
}

func (p *parser) advance() {
	if p.err == nil {
		p.previousEnd = p.token.end
		p.token, p.err = lex(p.text, p.previousEnd)
	}
	if p.err != nil {
		p.token = token{}
	}
}

// peek returns the token after the next. An error in it is met when it is reached.
func (p *parser) peek() token {
	t, _ := lex(p.text, p.token.end)
	return t
}

func (p *parser) failAt(at Pos, format string, args ...any) {
	if p.err == nil {
		p.err = at.Errorf(format, args...)
		p.token = token{}
	}
}

func (p *parser) found() string {
	if p.token.kind == endToken {
		return "the end of the statement"
	}
	text := p.text[p.token.at:p.token.end]
	if len(text) > 40 {
		text = strings.ToValidUTF8(text[:40], "") + "..."
	}
	return strconv.Quote(text)
}

func (p *parser) expected(what string) {
	p.failAt(p.token.at, "expected %s, found %s", what, p.found())
}

// rejectFeature fails with "<feature> not supported" if the next token is text.
func (p *parser) rejectFeature(text, feature string) {
	if p.token.is(text) {
		p.failAt(p.token.at, "%s not supported", feature)
	}
}

// is reports whether t is the given symbol, or keyword in lower case.
func (t token) is(text string) bool {
	return t.text == text && (t.kind == wordToken || t.kind == symbolToken)
}

// accept consumes first if it is the next token, and then requires the others to follow.
func (p *parser) accept(first string, others ...string) bool {
	if !p.token.is(first) {
		return false
	}
	p.advance()
	p.expect(others...)
	return true
}

func (p *parser) expect(texts ...string) {
	for _, text := range texts {
		if p.token.is(text) {
			p.advance()
		} else if isLetter(text[0]) {
			p.expected(strings.ToUpper(text))
		} else {
			p.expected(strconv.Quote(text))
		}
	}
}

func (p *parser) expectEnd() {
	if p.token.kind != endToken {
		p.expected("the end of the statement")
	}
}

// bracketed reads what stands between two brackets.
func (p *parser) bracketed(opener, closer string, read func()) {
	p.depth++
	if p.depth > maxDepth {
		p.failAt(p.token.at, "brackets nest at most %d deep", maxDepth)
	}
	p.expect(opener)
	if p.err == nil {
		read()
	}
	p.expect(closer)
	p.depth--
}

// list reads one or more items with a separator between them.
func list[T any](p *parser, separator string, item func() T) []T {
	return listUpTo(p, maxListed, separator, item)
}

// changes is list for those of an UPDATE or DELETE, of which one collection can take very many.
func (p *parser) changes(item func() Change) []Change { return listUpTo(p, maxTokens, ",", item) }

func listUpTo[T any](p *parser, limit int, separator string, item func() T) []T {
	items := []T{item()}
	for p.accept(separator) {
		p.checkListLen(len(items), limit)
		items = append(items, item())
	}
	return items
}

// checkListLen fails if a clause already has as many parts as its limit.
func (p *parser) checkListLen(parts, limit int) {
	if parts >= limit {
		p.failAt(p.token.at, "a clause has at most %d parts", limit)
	}
}

func (p *parser) statement() Statement {
	switch {
	case p.accept("select"):
		return p.selection()
	case p.token.is("insert"), p.token.is("update"), p.token.is("delete"):
		return p.write()
	case p.accept("begin"):
		return p.batch()
	case p.accept("create"):
		return p.create()
	case p.accept("alter"):
		return p.alter()
	case p.accept("drop"):
		return p.drop()
	case p.accept("truncate"):
		p.acceptTable()
		return &Truncate{Table: p.tableName()}
	case p.accept("use"):
		return &Use{Keyspace: p.name("a keyspace's name")}
	case p.accept("describe"), p.accept("desc"):
		return p.describe()
	case p.accept("flush"):
		return &Flush{Table: p.optionalTable()}
	case p.accept("compact"):
		return &Compact{Table: p.optionalTable()}
	}
	for _, word := range []string{"grant", "revoke", "list"} {
		p.rejectFeature(word, "roles and permissions are")
	}
	p.rejectFeature("copy", "use ringstone import or ringstone export: COPY is")
	p.rejectFeature("source", "use ringstone exec --file: SOURCE is")
	p.rejectFeature("consistency", "consistency levels are")
	p.expected("a statement, such as SELECT, INSERT or CREATE")
	return nil
}

func (p *parser) optionalTable() *TableName {
	if !p.acceptTable() && p.token.kind == endToken {
		return nil
	}
	return new(p.tableName())
}
