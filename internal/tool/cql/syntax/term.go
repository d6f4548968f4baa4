package syntax

import "strings"

// term reads a value, a column, an element, a field or a call. Which of them may stand where is
// for the caller of Parse to say.
func (p *parser) term() Term {
	next := p.token
	t := Term{At: next.at, Text: next.text}
	switch {
	case next.kind == constantToken:
		t.Kind = next.constant
		p.advance()
	case p.accept("null"):
	case p.accept("true"), p.accept("false"):
		t.Kind = Boolean
	case p.accept("nan"):
		t.Kind = Float
		t.Text = "NaN"
	case p.accept("infinity"):
		t.Kind = Float
		t.Text = "Infinity"
	case p.accept("-"):
		t.Kind, t.Text = p.negated()
	case next.is("["):
		t.Kind = List
		t.Items = p.terms("[", "]")
	case next.is("("):
		t.Kind = Tuple
		t.Items = p.terms("(", ")")
		atValue := p.token.kind == constantToken || p.token.is("{") || p.token.is("[") || p.token.is("(")
		if atValue && t.Items.Len() == 1 && t.Items.First().Kind == Column {
			p.failAt(t.At, "type hints are not supported")
		}
	case next.is("{"):
		p.bracketed("{", "}", func() { t.Kind, t.Items = p.setOrMap() })
	case next.is("token") && p.peek().is("("):
		p.advance()
		t.Kind = Call
		t.Items = p.terms("(", ")")
	case next.isName(), next.kind == wordToken && !p.startsClause():
		p.named(&t)
	default:
		p.rejectFeature("?", "bind markers are")
		p.rejectFeature(":", "bind markers are")
		p.expected("a column or a value")
	}
	return t
}

// startsClause tells a term that was left out from a reserved word meant as a name.
func (p *parser) startsClause() bool {
	return p.token.is("from") || p.token.is("where") || p.token.is("and")
}

// IsISODuration reports whether a name begins as the durations P1D and PT1H do.
func IsISODuration(name string) bool {
	rest, found := strings.CutPrefix(name, "p")
	rest = strings.TrimPrefix(rest, "t")
	return found && rest != "" && isDigit(rest[0])
}

func (p *parser) negated() (Kind, string) {
	switch t := p.token; {
	case t.kind == constantToken && (t.constant == Integer || t.constant == Float || t.constant == Duration):
		p.advance()
		return t.constant, "-" + t.text
	case t.kind == wordToken && IsISODuration(t.text):
		p.advance()
		return Duration, "-" + t.text
	case p.accept("infinity"):
		return Float, "-Infinity"
	case !p.accept("nan"):
		p.expected("a number")
	}
	return Float, "NaN"
}

func (p *parser) named(t *Term) {
	if p.token.is("cast") && p.peek().is("(") {
		p.rejectFeature("cast", "CAST is")
	}
	p.column()
	t.Kind = Column
	switch {
	case p.token.is("(") && p.peek().is("*"):
		p.advance()
		t.Kind = Call
		t.Items = p.beginItems()
		t.Items.count = 1
		p.expect("*", ")")
	case p.token.is("("):
		t.Kind = Call
		t.Items = p.terms("(", ")")
	}
	for depth := 1; p.token.is("[") || p.token.is("."); depth++ {
		if depth > maxDepth {
			p.failAt(p.token.at, "elements and fields nest at most %d deep", maxDepth)
		}
		*t = p.partOf(*t)
	}
}

// partOf reads the [key] or .field that follows a term.
func (p *parser) partOf(whole Term) Term {
	part := Term{Kind: Element, At: whole.At, Of: &whole}
	if p.accept(".") {
		part.Kind = Field
		part.Text = p.field().Text
		p.rejectFeature("(", "user functions are")
		return part
	}
	p.bracketed("[", "]", func() {
		part.Items = p.beginItems()
		p.item(&part.Items)
	})
	return part
}

func (p *parser) terms(opener, closer string) (items Items) {
	p.bracketed(opener, closer, func() {
		items = p.beginItems()
		for more := !p.token.is(closer); more; more = p.accept(",") {
			p.item(&items)
		}
	})
	return items
}

// value reads a term, and refuses any arithmetic after it.
func (p *parser) value() Term {
	t := p.term()
	if next := p.token; next.kind == symbolToken && len(next.text) == 1 && strings.Contains("+-*/%", next.text) {
		p.rejectFeature(next.text, "arithmetic is")
	}
	return t
}

func (p *parser) setOrMap() (Kind, Items) {
	kind := Set
	items := p.beginItems()
	if p.token.is("}") {
		return kind, items
	}
	p.item(&items)
	if p.accept(":") {
		kind = Map
		p.item(&items)
	}
	for p.accept(",") {
		p.item(&items)
		if kind == Map {
			p.expect(":")
			p.item(&items)
		}
	}
	return kind, items
}

// relations reads the tests of a WHERE or IF clause.
func (p *parser) relations() (all []Relation) {
	for more := true; more; more = p.accept("and") {
		p.checkListLen(len(all), maxListed)
		if p.atBracketedRelation() {
			p.bracketed("(", ")", func() { all = append(all, p.relations()...) })
			continue
		}
		left := p.value()
		if p.accept("between") {
			all = append(all, Relation{Left: left, Operator: GreaterEqual, Right: p.value()})
			p.expect("and")
			all = append(all, Relation{Left: left, Operator: LessEqual, Right: p.value()})
			continue
		}
		operator := p.operator()
		if operator == In && !p.token.is("(") {
			p.rejectFeature("?", "bind markers are")
			p.expect("(")
		}
		all = append(all, Relation{Left: left, Operator: operator, Right: p.value()})
	}
	p.rejectFeature("or", "OR is")
	return all
}

// atBracketedRelation tells (a = 1) and ((a, b) > (1, 2)) from the tuples (a) and (a, b).
func (p *parser) atBracketedRelation() bool {
	if !p.token.is("(") {
		return false
	}
	first := p.peek()
	second, _ := lex(p.text, first.end)
	isTuple := first.is(")") || second.is(",") || second.is(")")
	return first.is("(") || !isTuple
}

func (p *parser) operator() Operator {
	for _, o := range []Operator{Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual} {
		if p.accept(string(o)) {
			return o
		}
	}
	if p.accept("in") {
		return In
	}
	if p.accept("contains") {
		if p.accept("key") {
			return ContainsKey
		}
		return Contains
	}
	p.rejectFeature("like", "LIKE is")
	p.rejectFeature("is", "IS NULL and IS NOT NULL are")
	p.rejectFeature("not", "NOT is")
	p.expected("an operator, such as =, <, IN or CONTAINS")
	return Equal
}
