package literal

import (
	"fmt"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/keycodec"
)

// Column is a column of a key or of a row.
type Column struct {
	Name string
	Type keycodec.Type
}

// ParseKey parses one text for each column.
func ParseKey(columns []Column, texts []string) ([]keycodec.Value, error) {
	if len(texts) != len(columns) {
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = humanize.Printable(c.Name) + " " + string(c.Type)
		}
		return nil, fmt.Errorf("give one value for each of (%s), not %d", strings.Join(names, ", "), len(texts))
	}
	values := make([]keycodec.Value, len(columns))
	for i, c := range columns {
		var err error
		if values[i], err = Parse(c.Type, texts[i]); err != nil {
			return nil, fmt.Errorf("column %.100q: %w", c.Name, err)
		}
	}
	return values, nil
}

// SplitKey takes apart the key that a flag gives for some columns. Its values are joined
// by colons, and `\:` and `\\` stand for a colon and a backslash in one. Within the brackets of a
// nested value, as in {a: 1}, a colon needs no backslash. The key of one column is taken as it is.
func SplitKey(text string, columns []Column) (parts []string) {
	if len(columns) == 1 {
		return []string{text}
	}
	var part []byte
	var brackets bracketCounter
	for i := 0; i < len(text); i++ {
		if text[i] == ':' && brackets.depth == 0 {
			parts = append(parts, string(part))
			part = part[:0]
			continue
		}
		if strings.HasPrefix(text[i:], `\:`) || strings.HasPrefix(text[i:], `\\`) {
			i++
		}
		part = append(part, text[i])
		if len(parts) < len(columns) && columns[len(parts)].Type.Kind().IsNested() {
			brackets.add(text[i])
		}
	}
	return append(parts, string(part))
}

// bracketCounter follows a CQL literal, a byte at a time.
type bracketCounter struct {
	depth int  // how many brackets are open
	quote byte // the quote that is open, or 0
}

func (b *bracketCounter) add(c byte) {
	switch {
	case c == b.quote:
		b.quote = 0
	case b.quote != 0:
	case c == '\'' || c == '"':
		b.quote = c
	case c == '(' || c == '[' || c == '{':
		b.depth++
	case c == ')' || c == ']' || c == '}':
		b.depth = max(b.depth-1, 0)
	}
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `:`, `\:`)

// JoinKey is the reverse of SplitKey.
func JoinKey(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = keyEscaper.Replace(part)
	}
	return strings.Join(escaped, ":")
}
