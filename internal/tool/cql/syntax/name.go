package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reserved holds the words that are names only in quotes. They are Cassandra's.
var reserved = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`add allow alter and apply asc authorize batch begin by columnfamily
		create delete desc describe drop entries execute false from full grant if in index infinity insert into is
		keyspace limit materialized modify nan norecursive not null of on or order primary rename revoke schema
		select set table to token true truncate unlogged update use using view where with`) {
		words[word] = true
	}
	return words
}()

// Quote returns name as a statement must spell it. A name that has a character which
// does not print takes SQL's form U&"\+00001B", so the result is safe on a terminal.
func Quote(name string) string {
	isWord := name != "" && isLetter(name[0]) && skipWhile(name, 0, isWordByte) == len(name)
	if isWord && name == strings.ToLower(name) && !reserved[name] {
		return name
	}
	name = strings.ReplaceAll(name, `"`, `""`)
	if !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return `"` + name + `"`
	}
	var escaped strings.Builder
	for _, r := range name {
		if r == '\\' || !unicode.IsPrint(r) {
			fmt.Fprintf(&escaped, `\+%06X`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return `U&"` + escaped.String() + `"`
}

var errEscape = errors.New(`in U&"...", a backslash begins \\, \XXXX or \+XXXXXX, with the hex digits of a character`)

// unescape reads the body of a U&"..." name.
func unescape(body string) (string, error) {
	var name strings.Builder
	for {
		plain, rest, found := strings.Cut(body, `\`)
		name.WriteString(plain)
		if !found {
			return name.String(), nil
		}
		if body, found = strings.CutPrefix(rest, `\`); found {
			name.WriteByte('\\')
			continue
		}
		digits := 4
		if rest, found = strings.CutPrefix(rest, "+"); found {
			digits = 6
		}
		code, err := strconv.ParseUint(rest[:min(digits, len(rest))], 16, 24)
		if err != nil || len(rest) < digits || !utf8.ValidRune(rune(code)) {
			return "", errEscape
		}
		name.WriteRune(rune(code))
		body = rest[digits:]
	}
}

// Name is the name of a column, a keyspace or an option, as it is stored: in lower case
// unless it was quoted.
type Name struct {
	At   Pos
	Text string
}

// TableName is the name of a table or a type, perhaps after a keyspace's.
type TableName struct {
	At             Pos
	Keyspace, Name string
	// Qualified is set if a keyspace was given. It may be "", which stands for none.
	Qualified bool
}

// ParseTableName reads text that is a table's name and nothing more, not even a comment.
func ParseTableName(text string) (TableName, error) {
	p := newParser(text)
	name := p.tableName()
	p.expectEnd()
	if p.err == nil && int(p.previousEnd) != len(text) {
		p.failAt(p.previousEnd, "expected nothing after the name")
	}
	return name, p.err
}

func (t token) isName() bool {
	if t.kind == wordToken {
		return !reserved[t.text]
	}
	return t.kind == quotedToken
}

// name reads a name, which may be empty. An error describes it as what.
func (p *parser) name(what string) Name {
	t := p.token
	if t.kind == wordToken && reserved[t.text] {
		p.failAt(t.at, `expected %s, found %s, which is a reserved word (as a name, write "%s")`, what, p.found(), t.text)
	} else if !t.isName() {
		p.expected(what)
	}
	p.advance()
	return Name{At: t.at, Text: t.text}
}

func (p *parser) column() Name { return p.name("a column's name") }

func (p *parser) field() Name { return p.name("a field's name") }

func (p *parser) tableName() TableName { return p.qualifiedName("a table's name") }

func (p *parser) qualifiedName(what string) TableName {
	first := p.name(what)
	if !p.accept(".") {
		return TableName{At: first.At, Name: first.Text}
	}
	return TableName{At: first.At, Keyspace: first.Text, Name: p.name(what).Text, Qualified: true}
}
