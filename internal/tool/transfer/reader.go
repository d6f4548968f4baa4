package transfer

import (
	"context"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/transfer/parquet"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// reader is an open file of any format, which matches its fields with a table's columns.
type reader struct {
	*record.Reader
	*layout
	matcher *matcher
	guarded bool            // text may have the formula guard of a CSVWriter
	parquet *parquet.Reader // nil unless that is the format
}

// openReader opens a file that names some of l's columns. The reader must be closed.
func openReader(data io.Reader, l *layout, o Options) (r *reader, err error) {
	r = &reader{layout: l, matcher: newMatcher(l.columns, o)}
	o.File.Order = namesOf(l.columns)
	o.File.Known = r.matcher.isKnown
	if r.Reader, err = r.openRecords(data, o.File); err != nil {
		return nil, err
	}
	r.guarded = !o.RawText && (r.Format == record.CSV || r.Format == record.TSV)
	return r, nil
}

// field is one of a record's fields, with the column that it belongs to.
type field struct {
	written string // its name in the file, without a formula guard
	name    string // that name, or one made up if it is empty or repeated
	target  string // name, or what --rename makes of it
	column  int    // an index in the layout, unknown or ignored
}

// match finds the column for each name of a header or a JSON object.
func (r *reader) match(header []string) []field {
	m := r.matcher
	written := slices.Clone(header)
	if r.guarded {
		for i, name := range header {
			written[i] = string(unguard([]byte(name)))
		}
	}
	names := written
	if !r.Format.IsJSON() && m.options.File.Columns == nil {
		names = record.DistinctNames(written)
		for i, name := range written {
			renamedBlank := name == "" && m.options.Rename[name] != ""
			if renamedBlank || m.find(name, written...) == ignored {
				names[i] = name // a flag knows it by this name
			}
		}
	}
	fields := make([]field, len(names))
	for i, name := range names {
		f := field{written: written[i], name: name, target: m.renamed(name, names), column: m.find(name, names...)}
		_, isColumn := m.exact[f.target]
		if r.Format == record.DynamoDB && !isColumn && slices.Contains(addedKeys(r.layout), f.target) {
			f.column = ignored
		}
		fields[i] = f
	}
	return fields
}

// each calls use with each record, until the file ends or either fails. An error of the
// file is given the file's name.
func (r *reader) each(ctx context.Context, in Input, use func(*record.Record) error) error {
	for ctx.Err() == nil {
		next, err := r.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		}
		if err != nil {
			return inFile(in, err)
		}
		if err := use(next); err != nil {
			return err
		}
	}
	return ctx.Err()
}
