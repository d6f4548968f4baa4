package syntax

// Renaming is the old and new names of a column or a field.
type Renaming struct{ From, To Name }

// rename parses what follows RENAME in an ALTER TABLE.
func (p *parser) rename(a *AlterTable) {
	if p.accept("to") {
		a.RenameTo = new(p.tableName())
		return
	}
	a.Lenient = p.accept("if", "exists")
	a.Rename = list(p, "and", func() Renaming {
		from := p.column()
		p.expect("to")
		return Renaming{From: from, To: p.column()}
	})
}
