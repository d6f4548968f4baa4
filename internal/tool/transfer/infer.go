package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// mostColumns is the engine's limit, and here bounds memory.
const mostColumns = 4096

// Infer reads all of the files, and returns the columns of a table that holds them. The
// columns of key, which need no type, come first.
func Infer(ctx context.Context, key []engine.Column, inputs Inputs, o Options) ([]engine.Column, error) {
	if o.File.Format == record.CQLSH && o.File.Columns == nil {
		return nil, errors.New("a file of cqlsh does not say what its columns are: name them with --columns")
	}
	n := &inference{options: o, key: key, byName: map[string]*guess{}, byFold: map[string]*guess{}}
	for _, c := range key {
		n.add(c)
	}
	err := inputs(func(in Input) error {
		if err := n.file(ctx, in); err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var columns []engine.Column
	for i, g := range n.guesses {
		if i < len(key) || g.headed || g.filled { // a delimiter at the end of each line makes no column
			column := g.Column
			column.Type = g.result()
			columns = append(columns, column)
		}
	}
	for _, g := range n.guesses[:len(key)] {
		if !g.named && len(columns) == len(key) {
			if n.flaw != nil {
				return nil, n.flaw
			}
			return nil, fmt.Errorf("no field is named %.100q, as the key has it: the files are empty, or have only the rest of the key", g.Name)
		}
		if !g.named {
			return nil, fmt.Errorf("no field is named %.100q, as the key has it; the others are %s", g.Name, listNames(namesOf(columns[len(key):])))
		}
	}
	return columns, nil
}

// inference is the columns found so far.
type inference struct {
	options Options
	key     []engine.Column
	guesses []*guess
	// byName and byFold have each of guesses, by its name and by that folded.
	byName, byFold map[string]*guess
	// flaw is the first. The import will report it, unless no table can be made for want of good rows.
	flaw error
}

func (n *inference) add(c engine.Column) *guess {
	g := &guess{Column: c, values: parse.NewGuesser(n.options.Values)}
	g.values.Key = len(n.guesses) < len(n.key)
	n.guesses = append(n.guesses, g)
	n.byName[c.Name] = g
	n.byFold[fold(c.Name)] = g
	return g
}

func (n *inference) file(ctx context.Context, in Input) error {
	reader, m, guarded, err := openRecords(in.Data, n.key, n.options)
	if err != nil {
		return err
	}
	defer reader.Close()
	var fields []*guess
	if reader.Header != nil { // it counts even if no row follows
		if err := n.header(reader.Header.Names, m, guarded, reader.Format); err != nil {
			return &record.Error{Line: reader.Header.Line, Err: err}
		}
	}
	if file, ok := in.Data.(parquetData); ok {
		fields, _ = n.bind(reader.Header.Names, m, guarded, reader.Format) // header has had its error
		return n.declare(ctx, file, m, fields)
	}
	for err == nil {
		var r *record.Record
		if r, err = reader.Next(); err != nil {
			break
		}
		if r.Flaw != nil {
			if n.flaw == nil {
				n.flaw = &RowError{File: in.Name, Line: r.Line, Element: r.Element, Err: inRecord(r)}
			}
			continue
		}
		if r.Renamed {
			fields, err = n.bind(r.Names, m, guarded, reader.Format)
		}
		for i, g := range fields {
			if g != nil {
				g.values.Semicolons = reader.Delimiter == ';'
				g.add(r.Fields[i], reader.Format)
			}
		}
		err = cmp.Or(err, ctx.Err())
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return nil
	}
	return err
}

// header binds names, and refuses those for which a table would be made in vain.
func (n *inference) header(names []string, m *matcher, guarded bool, format record.Format) error {
	fields, err := n.bind(names, m, guarded, format)
	for i, g := range fields {
		if g == nil {
			continue
		}
		if first := slices.Index(fields, g); first < i {
			return namedTwice(names[first], names[i], g.Name)
		}
	}
	return err
}

// bind returns the column for each of names, or nil if it gets none. New columns have
// snake_case names, unless they are of DynamoDB's items, or that would make two alike.
func (n *inference) bind(header []string, m *matcher, guarded bool, format record.Format) ([]*guess, error) {
	items := format == record.DynamoDB
	names := m.distinct(header, format)
	alike := map[string]int{}
	for _, name := range names {
		alike[fold(m.renamed(name, names))]++
	}
	fields := make([]*guess, len(names))
	for i, field := range names {
		field = fieldName(field, guarded)
		name := m.renamed(field, names)
		place := m.find(field, names...)
		apart := alike[fold(name)] > 1
		switch {
		case place == ignored || name == "", items && n.byName[name] == nil && slices.Contains(addedKeys(layoutOf(engine.Schema{Columns: n.key})), name):
			continue
		case place >= 0 && (!apart || n.key[place].Name == name):
			fields[i] = n.guesses[place]
		case n.byName[name] != nil:
			fields[i] = n.byName[name]
		case items || apart || name != field:
		default:
			name, fields[i] = snakeCase(name), n.byFold[fold(name)]
		}
		if fields[i] == nil {
			if len(n.guesses) == mostColumns {
				return nil, fmt.Errorf("it has over %d columns, the most that a table can", mostColumns)
			}
			fields[i] = n.add(engine.Column{Name: name})
		}
		fields[i].named = true
		fields[i].headed = fields[i].headed || header[i] != ""
	}
	return fields, nil
}

// guess is a column whose type is being found.
type guess struct {
	engine.Column // its Type is that which the file's syntax gives, if any
	values        *parse.Guesser
	named         bool // some file has it
	headed        bool // and gives it a name
	filled        bool // some field of it is not empty
}

// declared has the types that a field's form settles.
var declared = map[record.Form]keycodec.Type{
	record.Nested: keycodec.Text, record.Blob: keycodec.Blob, record.Decimal: keycodec.Decimal,
	record.TextSet: "set<text>", record.DecimalSet: "set<decimal>", record.BlobSet: "set<blob>",
}

func (g *guess) add(f record.Field, format record.Format) {
	g.filled = g.filled || len(f.Text) > 0
	switch f.Form {
	case record.Blank, record.Null:
	case record.Cell, record.Quoted:
		g.values.Add(f.Text)
	case record.String:
		if format == record.DynamoDB { // it must go back there as the same string
			g.Type = keycodec.Text
		}
		g.values.AddString(f.Text)
	case record.Number, record.Boolean:
		g.values.AddLiteral(f.Text)
	default:
		if t := declared[f.Form]; g.Type == "" || g.Type == t {
			g.Type = t
		} else {
			g.Type = keycodec.Text
		}
	}
}

func (g *guess) result() keycodec.Type {
	if g.Type != "" && g.values.Seen() {
		return keycodec.Text // values of several types
	}
	return cmp.Or(g.Type, g.values.Type())
}
