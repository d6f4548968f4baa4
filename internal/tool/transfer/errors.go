package transfer

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// RowError is a row that cannot be imported. The rows after it still could be.
type RowError struct {
	File string
	// Line is where the row begins. Element is its place in a JSON array, or 0.
	Line, Element int
	// Header and Raw are the file's header, if it has one, and the row, without line
	// ends. They are valid until the import reads the next row.
	Header, Raw []byte
	Err         error
}

func (e *RowError) Error() string {
	return fmt.Sprintf("%s: %v", position(e.File, e.Line, e.Element), e.Err)
}

// position says where a row is. The line is 0 in Parquet, which has none.
func position(file string, line, element int) string {
	switch {
	case line == 0:
		return fmt.Sprintf("%s: row %d", file, element)
	case element > 0:
		return fmt.Sprintf("%s: line %d: element %d", file, line, element)
	}
	return fmt.Sprintf("%s: line %d", file, line)
}

func (e *RowError) Unwrap() error { return e.Err }

// NamesFlag reports whether the message already says which flag may help.
func (e *RowError) NamesFlag() bool { return namesFlag(e.Err) }

// quotedText matches the names and values in a message, which may hold anything.
var quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func namesFlag(err error) bool {
	return strings.Contains(quotedText.ReplaceAllString(err.Error(), ""), "--")
}

// inFile adds the file's name to err, unless that is nil.
func inFile(in Input, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", in.Name, err)
}

// inField adds to err the column and the value that it is about.
func inField(name string, value []byte, err error) error {
	return fmt.Errorf("column %.100q: value %s: %w", name, excerpt(value), err)
}

// inNestedField adds to err which field of a struct or a tuple it is about.
func inNestedField(s *literal.Shape, i int, err error) error {
	if name := s.Fields[i].Name; name != "" {
		return fmt.Errorf("field %.64q: %w", name, err)
	}
	return fmt.Errorf("field %d: %w", i+1, err)
}

// excerpt quotes the start of text, so that it is short and safe on a terminal.
func excerpt(text []byte) string {
	quoted := fmt.Sprintf("%.80q", text)
	if len(text) > 80 && quoted != fmt.Sprintf("%.81q", text) {
		quoted += "..."
	}
	return quoted
}

// inRecord adds the record itself to its problem, which is about no one column.
func inRecord(r *record.Record) error { return fmt.Errorf("%s: %w", excerpt(r.Raw), r.Problem) }

func missingFromKey(column string) error {
	return fmt.Errorf("column %.100q of the key is missing", column)
}

func namedTwice(first, second, column string) error {
	return fmt.Errorf("both %.100q and %.100q name the column %.100q", first, second, column)
}

// listNames quotes the first few of names.
func listNames(names []string) string {
	const maxListed = 20
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, excerpt([]byte(name)))
	}
	if len(names) > maxListed {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
