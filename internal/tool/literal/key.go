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

// SplitKey takes apart the key of so many columns that a flag gives. Its values are joined
// by colons, and `\:` and `\\` stand for a colon and a backslash in one. The key of one column
// is taken as it is, colons and all.
func SplitKey(text string, columns int) (parts []string) {
	if columns == 1 {
		return []string{text}
	}
	var part []byte
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == ':':
			parts = append(parts, string(part))
			part = part[:0]
		case strings.HasPrefix(text[i:], `\:`) || strings.HasPrefix(text[i:], `\\`):
			i++
			fallthrough
		default:
			part = append(part, text[i])
		}
	}
	return append(parts, string(part))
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
