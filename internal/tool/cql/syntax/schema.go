package syntax

func (p *parser) acceptTable() bool    { return p.accept("table") || p.accept("columnfamily") }
func (p *parser) acceptKeyspace() bool { return p.accept("keyspace") || p.accept("schema") }

// otherObjects gives the feature that each word begins, after CREATE, ALTER or DROP.
var otherObjects = map[string]string{
	"index": "indexes are", "custom": "indexes are", "materialized": "materialized views are",
	"view": "views are", "function": "user functions are", "or": "user functions are", "aggregate": "user aggregates are",
	"trigger": "triggers are", "role": "roles are", "user": "roles are",
}

func (p *parser) rejectOtherObjects() {
	if feature, ok := otherObjects[p.token.text]; ok {
		p.rejectFeature(p.token.text, feature)
	}
}

// expectTable consumes TABLE where TYPE or KEYSPACE would have been valid too.
func (p *parser) expectTable() {
	p.rejectOtherObjects()
	if !p.acceptTable() {
		p.expected("TABLE, TYPE or KEYSPACE")
	}
}

func (p *parser) keyspace() *DefineKeyspace {
	k := &DefineKeyspace{Keyspace: p.name("a keyspace's name")}
	if p.accept("with") {
		k.Options = list(p, "and", p.option)
	}
	return k
}

func (p *parser) create() Statement {
	if p.acceptKeyspace() {
		p.accept("if", "not", "exists")
		return p.keyspace()
	}
	if p.accept("type") {
		return p.createType()
	}
	p.expectTable()
	c := &CreateTable{IfNotExists: p.accept("if", "not", "exists")}
	c.Table = p.tableName()
	p.bracketed("(", ")", func() {
		for more := true; more; more = p.accept(",") && !p.token.is(")") {
			p.tablePart(c)
		}
	})
	if c.Key.Partition == nil {
		p.failAt(c.Table.At, "the table has no PRIMARY KEY")
	}
	for more := p.accept("with"); more; more = p.accept("and") {
		switch at := p.token.at; {
		case p.accept("clustering", "order", "by"):
			p.bracketed("(", ")", func() { c.Order = append(c.Order, list(p, ",", p.ordering)...) })
		case p.accept("compact", "storage"):
			c.Options = append(c.Options, Option{Name: Name{At: at, Text: "compact storage"}})
		default:
			c.Options = append(c.Options, p.option())
		}
	}
	return c
}

// tablePart reads a column's definition or the primary key.
func (p *parser) tablePart(c *CreateTable) {
	inline := !p.token.is("primary")
	if inline {
		c.Columns = append(c.Columns, p.definition())
	}
	at := p.token.at
	switch {
	case !p.accept("primary", "key"):
	case c.Key.Partition != nil:
		p.failAt(at, "the table has a PRIMARY KEY already")
	case inline:
		c.Key.Partition = []Name{c.Columns[len(c.Columns)-1].Name}
	default:
		p.bracketed("(", ")", func() { p.key(&c.Key) })
	}
}

func (p *parser) key(k *Key) {
	if p.token.is("(") {
		p.bracketed("(", ")", func() {
			for more := true; more; more = p.accept(",") {
				p.partitionPart(k)
			}
		})
	} else {
		p.partitionPart(k)
	}
	for p.accept(",") {
		if p.token.is("[") {
			p.failAt(p.token.at, "only partition columns can be routing columns")
		} else if p.token.is("(") {
			p.bracketed("(", ")", func() { k.Clustering = append(k.Clustering, list(p, ",", p.column)...) })
		} else {
			k.Clustering = append(k.Clustering, p.column())
		}
	}
}

func (p *parser) partitionPart(k *Key) {
	if !p.token.is("[") {
		k.Partition = append(k.Partition, p.column())
		return
	}
	p.bracketed("[", "]", func() {
		routing := list(p, ",", p.column)
		k.Partition = append(k.Partition, routing...)
		k.Routing = append(k.Routing, routing...)
	})
}

func (p *parser) definition() Definition {
	d := Definition{Name: p.column(), Type: p.dataType(0), Static: p.accept("static")}
	p.rejectFeature("masked", "masked columns are")
	return d
}

func (p *parser) option() Option {
	o := Option{Name: p.name("an option's name")}
	p.expect("=")
	o.Value = p.value()
	return o
}

func (p *parser) alter() Statement {
	if p.acceptKeyspace() {
		p.accept("if", "exists")
		return p.keyspace()
	}
	if p.accept("type") {
		return p.alterType()
	}
	p.expectTable()
	a := &AlterTable{IfExists: p.accept("if", "exists")}
	a.Table = p.tableName()
	switch {
	case p.accept("add"):
		a.Lenient = p.accept("if", "not", "exists")
		p.rejectKeyChange()
		a.Add = bareOrBracketed(p, p.definition)
	case p.accept("drop"):
		a.Lenient = p.accept("if", "exists")
		p.rejectKeyChange()
		a.Drop = bareOrBracketed(p, p.column)
	case p.accept("rename"):
		p.rename(a)
	case p.accept("with"):
		a.Options = list(p, "and", func() Option {
			p.rejectKeyChange()
			return p.option()
		})
	default:
		p.rejectFeature("alter", "changing a column's type is")
		p.expected("ADD, DROP, RENAME or WITH")
	}
	p.rejectKeyChange()
	return a
}

func (p *parser) rejectKeyChange() {
	atClusteringOrder := p.token.is("clustering") && p.peek().is("order")
	if p.token.is("primary") || atClusteringOrder {
		p.failAt(p.token.at, "the primary key and its order cannot be altered")
	}
}

func bareOrBracketed[T any](p *parser, item func() T) (items []T) {
	if !p.token.is("(") {
		return list(p, ",", item)
	}
	p.bracketed("(", ")", func() { items = list(p, ",", item) })
	return items
}

func (p *parser) drop() Statement {
	if p.acceptKeyspace() {
		return &DropKeyspace{IfExists: p.accept("if", "exists"), Keyspace: p.name("a keyspace's name")}
	}
	if p.accept("type") {
		return &DropType{IfExists: p.accept("if", "exists"), Type: p.typeName()}
	}
	p.expectTable()
	return &DropTable{IfExists: p.accept("if", "exists"), Table: p.tableName()}
}

func (p *parser) describe() *Describe {
	alone := p.peek().kind == endToken
	switch {
	case p.accept("schema"), p.accept("full", "schema"):
		return &Describe{Subject: OfSchema}
	case alone && (p.accept("tables") || p.accept("columnfamilies")):
		return &Describe{Subject: OfTables}
	case alone && p.accept("types"):
		return &Describe{Subject: OfTypes}
	case !alone && !p.peek().is(".") && p.accept("type"):
		return &Describe{Subject: OfType, Name: new(p.typeName())}
	case alone && p.accept("keyspaces"):
		return &Describe{Subject: OfKeyspaces}
	case alone && p.accept("keyspace"):
		return &Describe{Subject: OfKeyspace}
	case p.accept("keyspace"):
		name := p.name("a keyspace's name")
		return &Describe{Subject: OfKeyspace, Name: &TableName{At: name.At, Name: name.Text}}
	case p.acceptTable():
		return &Describe{Subject: OfTable, Name: new(p.tableName())}
	case !alone && !p.peek().is("."):
		p.rejectOtherObjects()
	case p.token.kind == endToken:
		p.expected("a table's name, TABLES, TYPES, KEYSPACES or SCHEMA")
	}
	return &Describe{Subject: OfEither, Name: new(p.tableName())}
}
