package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// maxColumns is the engine's limit, and here bounds memory.
const maxColumns = 4096

// Infer reads all of the files, and returns the columns of a table that holds them. The
// columns of key, which need no type, come first. DynamoDB's items may change their case.
func Infer(ctx context.Context, key []engine.Column, inputs Inputs, o Options) ([]engine.Column, error) {
	if o.File.Format == record.CQLSH && o.File.Columns == nil {
		return nil, errors.New("a file of cqlsh does not say what its columns are: name them with --columns")
	}
	n := &inference{options: o}
	n.setKey(key)
	if err := inputs(func(in Input) error { return n.readFile(ctx, in) }); err != nil {
		return nil, err
	}
	var columns []engine.Column
	for i, g := range n.guesses {
		if i < len(key) || g.hasName || g.hasValue { // a delimiter at the end of each line makes no column
			column := g.Column
			column.Type = g.result()
			columns = append(columns, column)
		}
	}
	missing := slices.IndexFunc(n.guesses[:len(key)], func(g *guess) bool { return !g.inFile })
	if missing < 0 {
		return n.withNullsColumn(columns), nil
	}
	cause := fmt.Sprintf("no field is named %.100q, as the key has it", columns[missing].Name)
	if others := columns[len(key):]; len(others) > 0 {
		return nil, fmt.Errorf("%s; the others are %s", cause, listNames(namesOf(others)))
	}
	return nil, cmp.Or(n.firstBadRow, fmt.Errorf("%s: the files are empty, or have only the rest of the key", cause))
}

// inference is the columns found so far.
type inference struct {
	options Options
	key     *layout
	guesses []*guess // those of the key are first
	// byName and byFold have each of guesses, by its name and by that folded.
	byName, byFold map[string]*guess
	begun          bool // some names have been bound
	hasNulls       bool // some attribute of DynamoDB has been NULL
	// firstBadRow is left for the import to report, unless there is no good row to make a table from.
	firstBadRow error
}

// withNullsColumn adds nullsColumn if the items need it, and the user has not left it out.
func (n *inference) withNullsColumn(columns []engine.Column) []engine.Column {
	if !n.hasNulls || n.byName[nullsColumn] != nil || slices.Contains(n.options.Ignore, nullsColumn) {
		return columns
	}
	return append(columns, engine.Column{Name: nullsColumn, Type: nullsType})
}

// setKey makes the columns of key the only ones.
func (n *inference) setKey(key []engine.Column) {
	n.key = layoutOf(engine.Schema{Columns: key})
	n.guesses = nil
	n.byName = map[string]*guess{}
	n.byFold = map[string]*guess{}
	for _, c := range n.key.columns {
		n.add(c).values.Key = true
	}
}

func (n *inference) add(c engine.Column) *guess {
	g := &guess{Column: c, values: parse.NewGuesser(n.options.Values)}
	n.guesses = append(n.guesses, g)
	n.byName[c.Name] = g
	n.byFold[parse.FoldName(c.Name)] = g
	return g
}

func (n *inference) readFile(ctx context.Context, in Input) error {
	file, err := openReader(in.Data, n.key, n.options)
	if err != nil {
		return inFile(in, err)
	}
	defer file.Close()
	var names []string
	var columns []*guess    // one for each of names
	if file.Header != nil { // it counts even if no row follows
		names = file.Header.Names
		columns, err = n.bind(file, names)
		if err := cmp.Or(err, checkDistinct(names, columns)); err != nil {
			return inFile(in, &record.Error{Line: file.Header.Line, Err: err})
		}
	}
	if file.parquet != nil {
		return inFile(in, n.takeSchema(ctx, file.parquet, columns))
	}
	return file.each(ctx, in, func(r *record.Record) error {
		if r.Problem != nil {
			if n.firstBadRow == nil {
				n.firstBadRow = &RowError{File: in.Name, Line: r.Line, Element: r.Element, Err: inRecord(r)}
			}
			return nil
		}
		if !slices.Equal(names, r.Names) {
			names = r.Names
			if columns, err = n.bind(file, names); err != nil {
				return inFile(in, err)
			}
		}
		for i, g := range columns {
			if g != nil {
				g.values.Semicolons = file.Delimiter == ';'
				g.add(r, i)
				n.hasNulls = n.hasNulls || file.Format == record.DynamoDB && r.Fields[i].Form == record.Null
			}
		}
		return nil
	})
}

// checkDistinct refuses a header that names a column twice, before a table is made for it.
func checkDistinct(names []string, columns []*guess) error {
	for i, g := range columns {
		if first := slices.Index(columns, g); g != nil && first < i {
			return namedTwice(names[first], names[i], g.Name)
		}
	}
	return nil
}

// bind returns the column for each of names, or nil for one that is left out. It adds
// columns as needed.
func (n *inference) bind(file *reader, names []string) ([]*guess, error) {
	isItem := file.Format == record.DynamoDB
	if isItem && !n.begun {
		n.takeKeyCase(file, names)
	}
	n.begun = true
	keepsNames := isItem || file.parquet != nil && file.parquet.Exported
	fields := file.match(names)
	folds := map[string]int{}
	for _, f := range fields {
		folds[parse.FoldName(f.target)]++
	}
	columns := make([]*guess, len(fields))
	for i, f := range fields {
		if f.column == ignored || f.target == "" {
			continue
		}
		name := f.target
		g := n.byName[name]
		collides := folds[parse.FoldName(name)] > 1 // only its exact name tells it from another field
		switch {
		case g != nil, collides:
		case f.column >= 0:
			g = n.guesses[f.column]
		case !keepsNames && f.target == f.name: // the user's names stay as they are too
			g = n.byFold[parse.FoldName(name)]
			name = snakeCase(name)
		}
		if g == nil {
			g = n.add(engine.Column{Name: name})
		}
		if len(n.guesses) > maxColumns {
			return nil, fmt.Errorf("it has over %d columns, the most that a table can", maxColumns)
		}
		g.inFile = true
		g.hasName = g.hasName || f.written != ""
		columns[i] = g
	}
	return columns, nil
}

// takeKeyCase gives the key's names the case that they have in a DynamoDB item. CQL puts
// a name without quotes in lower case, and the table could not go back to DynamoDB so.
func (n *inference) takeKeyCase(file *reader, names []string) {
	var targets []string
	for _, f := range file.match(names) {
		targets = append(targets, f.target)
	}
	n.setKey(KeyInCaseOf(n.key.columns, targets))
	file.matcher = newMatcher(n.key.columns, n.options)
}

// guess is a column whose type is being found.
type guess struct {
	engine.Column // its Type is that which the file's syntax gives, if any
	values        *parse.Guesser
	attributes    attributeGuess // takes the values of DynamoDB's items, in place of values
	inFile        bool           // some file has a field for it
	hasName       bool           // some file names that field
	hasValue      bool           // some row has text in that field
}

// add takes field i of a record.
func (g *guess) add(r *record.Record, i int) {
	f := r.Fields[i]
	g.hasValue = g.hasValue || len(f.Text) > 0
	switch {
	case f.Form == record.Blank, f.Form == record.Null:
	case len(r.Attributes) > 0:
		g.attributes.add(r.Attributes[i])
	case f.Form == record.Cell, f.Form == record.Quoted:
		g.values.Add(f.Text)
	case f.Form == record.String:
		g.values.AddString(f.Text)
	case f.Form == record.Number, f.Form == record.Boolean:
		g.values.AddLiteral(f.Text)
	default:
		g.Type = keycodec.Text // as JSON
	}
}

func (g *guess) result() keycodec.Type {
	t := commonType(g.Type, g.attributes.result(g.values.Key))
	if t != "" && g.values.Seen() && t != g.values.Type() {
		return keycodec.Text // values of several types
	}
	return cmp.Or(t, g.values.Type())
}
