package transfer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// RowError is a row that cannot be imported. The rows after it still could be.
type RowError struct {
	File string
	// Line is where the row begins. Element is its place in a JSON array, or 0.
	Line, Element int
	// Header and Raw are the file's header, if it has one, and the row, without line
	// ends. They are lent until the import goes on.
	Header, Raw []byte
	Err         error
}

func (e *RowError) Error() string {
	if e.Line == 0 { // Parquet has no lines
		return fmt.Sprintf("%s: row %d: %v", e.File, e.Element, e.Err)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: line %d: ", e.File, e.Line)
	if e.Element > 0 {
		fmt.Fprintf(&text, "element %d: ", e.Element)
	}
	return text.String() + e.Err.Error()
}

func (e *RowError) Unwrap() error { return e.Err }

// NamesFlag reports whether the message already says which flag may help.
func (e *RowError) NamesFlag() bool { return namesFlag(e.Err) }

// quotedText matches the names and values in a message, which may hold anything.
var quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func namesFlag(err error) bool {
	return strings.Contains(quotedText.ReplaceAllString(err.Error(), ""), "--")
}

// inField adds to err the column and the value that it is about.
func inField(name string, value []byte, err error) error {
	return fmt.Errorf("column %.100q: value %s: %w", name, excerpt(value), err)
}

// excerpt quotes the start of text, so that it is short and safe on a terminal.
func excerpt(text []byte) string {
	quoted := fmt.Sprintf("%.80q", text)
	if len(text) > 80 && quoted != fmt.Sprintf("%.81q", text) {
		quoted += "..."
	}
	return quoted
}

// inRecord adds the record itself to a flaw, which has no column.
func inRecord(r *record.Record) error { return fmt.Errorf("%s: %w", excerpt(r.Raw), r.Flaw) }

func missingFromKey(column string) error {
	return fmt.Errorf("column %.100q of the key is missing", column)
}

func namedTwice(first, second, column string) error {
	return fmt.Errorf("both %.100q and %.100q name the column %.100q", first, second, column)
}

// listNames quotes the first few of names.
func listNames(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, excerpt([]byte(name)))
	}
	if len(names) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}

var (
	errNullKey = errors.New("a column of the key cannot be null")
	errNoName  = errors.New(`the header gives this field no name: leave it out with --ignore ""`)
)
