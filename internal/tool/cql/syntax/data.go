package syntax

func (p *parser) selection() *Select {
	s := new(Select)
	if p.atModifier("json") {
		p.rejectFeature("json", "use --format json: SELECT JSON is")
	}
	s.Distinct = p.atModifier("distinct")
	if s.Distinct {
		p.advance()
	}
	if !p.accept("*") {
		s.Selectors = list(p, ",", p.selector)
	}
	p.expect("from")
	s.Table = p.tableName()
	if p.accept("where") {
		s.Where = p.relations()
	}
	p.rejectFeature("group", "GROUP BY is")
	if p.accept("order", "by") {
		s.OrderBy = list(p, ",", p.ordering)
	}
	if p.accept("per", "partition", "limit") {
		s.PerPartition = new(p.value())
	}
	if p.accept("limit") {
		s.Limit = new(p.value())
	}
	s.AllowFiltering = p.accept("allow", "filtering")
	return s
}

// atModifier reports whether the word is next, and is not the name of a column.
func (p *parser) atModifier(word string) bool {
	after := p.peek()
	return p.token.is(word) && !after.is(",") && !after.is("from") && !after.is("as") && !after.is("[") && !after.is(".")
}

func (p *parser) selector() Selector {
	s := Selector{Term: p.value()}
	if p.accept("as") {
		s.Alias = p.name("an alias").Text
	}
	return s
}

func (p *parser) ordering() Ordering {
	o := Ordering{Column: p.column()}
	o.Descending = !p.accept("asc") && p.accept("desc")
	return o
}

func (p *parser) batch() *Batch {
	b := new(Batch)
	p.rejectFeature("transaction", "use BEGIN BATCH: transactions are")
	// Every kind of batch is one transaction here.
	_ = p.accept("unlogged") || p.accept("logged") || p.accept("counter")
	p.expect("batch")
	b.Using = p.using()
	for p.err == nil && !p.accept("apply", "batch") {
		if !p.accept(";") {
			b.Writes = append(b.Writes, p.write())
		}
	}
	return b
}

func (p *parser) write() *Write {
	w := &Write{At: p.token.at}
	switch {
	case p.accept("insert", "into"):
		p.insert(w)
		return w
	case p.accept("update"):
		w.Verb = Update
		w.Table = p.tableName()
		w.Using = p.using()
		p.expect("set")
		w.Changes = p.changes(p.assignment)
	case p.accept("delete"):
		if !p.token.is("from") {
			w.Changes = p.changes(func() Change { return Change{Target: p.target(), Action: Remove} })
		}
		p.expect("from")
		w.Verb = Delete
		w.Table = p.tableName()
		w.Using = p.using()
	default:
		p.expected("INSERT, UPDATE, DELETE or APPLY BATCH")
	}
	p.expect("where")
	w.Where = p.relations()
	if p.accept("if") {
		w.IfExists = p.token.is("exists") && endsWrite(p.peek())
		if w.IfExists {
			p.advance()
		} else {
			w.If = p.relations()
		}
	}
	return w
}

// endsWrite tells IF EXISTS from a condition on a column of that name.
func endsWrite(t token) bool {
	if t.kind == wordToken {
		return !t.is("in") && !t.is("contains")
	}
	return t.kind == endToken || t.is(";")
}

func (p *parser) insert(w *Write) {
	w.Verb = Insert
	w.Table = p.tableName()
	p.rejectFeature("json", "use ringstone import: INSERT JSON is")
	if p.token.is("values") {
		p.expected("the columns' names, in parentheses")
	}
	var columns []Name
	p.bracketed("(", ")", func() { columns = list(p, ",", p.column) })
	p.expect("values")
	at := p.token.at
	values := p.terms("(", ")")
	if values.Len() != len(columns) {
		p.failAt(at, "the number of values (%d) is not that of the columns (%d)", values.Len(), len(columns))
		return
	}
	for i, value := range values.All {
		c := columns[i]
		w.Changes = append(w.Changes, Change{Target: Term{Kind: Column, At: c.At, Text: c.Text}, Value: value})
	}
	w.IfNotExists = p.accept("if", "not", "exists")
	w.Using = p.using()
	w.IfNotExists = w.IfNotExists || p.accept("if", "not", "exists")
}

func (p *parser) using() (u Using) {
	for more := p.accept("using"); more; more = p.accept("and") {
		setting := &u.TTL
		at := p.token.at
		if p.accept("timestamp") {
			setting = &u.Timestamp
		} else if !p.accept("ttl") {
			p.expected("TTL or TIMESTAMP")
		}
		if *setting != nil {
			p.failAt(at, "USING gives this twice")
		}
		*setting = new(p.value())
	}
	return u
}

func (p *parser) target() Term {
	isWord := p.token.kind == wordToken || p.token.kind == quotedToken
	if !isWord || p.startsClause() {
		p.expected("a column's name")
	}
	t := p.term()
	if t.Whole().Kind != Column {
		p.failAt(t.At, "expected a column, or an element or a field of one")
	}
	return t
}

func (p *parser) assignment() Change {
	c := Change{Target: p.target()}
	isTarget := func(t Term) bool { return t.Kind == Column && t.Text == c.Target.Whole().Text }
	switch {
	case p.accept("+="):
		c.Action = Add
		c.Value = p.value()
	case p.accept("-="):
		c.Action = Subtract
		c.Value = p.value()
	default:
		p.expect("=")
		first := p.term()
		plus := p.token.is("+")
		at := p.token.at
		if !p.accept("+") && !p.accept("-") {
			return Change{Target: c.Target, Action: Assign, Value: first}
		}
		c.Value = p.value()
		switch {
		case isTarget(first) && plus:
			c.Action = Add
		case isTarget(first):
			c.Action = Subtract
		case isTarget(c.Value) && plus:
			c.Action = Prepend
			c.Value = first
		default:
			p.failAt(at, "arithmetic is not supported, except c = c + v, c = c - v and c = v + c")
		}
	}
	if c.Target.Kind != Column {
		p.failAt(c.Target.At, "an element or a field can only be given a value")
	}
	return c
}
