package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// Import loads files into a table.
type Import struct {
	Options
	// Memory is the database's budget, of which the import takes a small share besides.
	Memory int64
	// Skip, if set, takes each bad row, and the import goes on unless it fails.
	Skip func(*RowError) error
	// Unique makes the import fail, at its end, if two rows had one key. The table must
	// begin empty and have no TTL, and the inputs may be read twice.
	Unique bool
}

// Summary says what an import did, whether or not it failed.
type Summary struct {
	// Read counts the files' rows. Of those, Committed are in the table and synced, and
	// Skipped went to Skip.
	Read, Committed, Skipped int64
	// Deleted counts those of Read that deleted a row.
	Deleted int64
	// Repeated counts the rows, among the first Compared good ones, that have the key of
	// an earlier row.
	Repeated, Compared int64
	// Notes say what was assumed or passed over.
	Notes []string
}

// Run writes each row as Put does, so a null clears the value of a row that exists, and a
// column that the file or the JSON object lacks keeps its value. A null clears no static
// column. A change from DynamoDB's incremental export replaces or deletes its whole row.
// If a row is bad, all before it are committed and the error is a [RowError].
func (im Import) Run(ctx context.Context, db *engine.DB, table string, inputs Inputs) (Summary, error) {
	schema, err := db.Schema(table)
	if err != nil {
		return Summary{}, err
	}
	l, err := newLoader(ctx, db, layoutOf(schema), im.Memory)
	if err != nil {
		return Summary{}, err
	}
	if im.Unique {
		l.keys.tally = make(tally, tallyBuckets)
	}
	var s Summary
	err = inputs(func(in Input) error { return im.file(ctx, l, in, &s) })
	committed, finishErr := l.finish()
	s.Committed = committed
	s.Repeated = l.keys.repeated
	s.Compared = l.keys.compared
	if finishErr != nil && !errors.Is(err, finishErr) {
		err = errors.Join(finishErr, err)
	}
	if err == nil && l.keys.tally != nil {
		err = im.checkUnique(ctx, db, l.keys, inputs)
	}
	return s, err
}

func (im Import) file(ctx context.Context, l *loader, in Input, s *Summary) error {
	notes, err := im.eachRecord(ctx, l.layout, in, func(src *source, r *record.Record) (err error) {
		shape, bad := src.convert(r)
		if bad == nil && r.Change != nil {
			bad = checkChangeKey(l.layout, shape, r)
		}
		if bad == nil {
			if bad, err = l.add(shape, r.Change); err != nil {
				return err
			}
		}
		s.Read++
		if bad == nil {
			if r.Change != nil && r.Change.Deleted {
				s.Deleted++
			}
			return nil
		}
		if namesFlag(bad) {
			bad = src.ahead.withOtherFlags(bad)
		}
		rowErr := &RowError{File: in.Name, Line: r.Line, Element: r.Element, Raw: r.Raw, Err: bad}
		if src.Header != nil {
			rowErr.Header = src.Header.Raw
		}
		if im.Skip == nil {
			return rowErr
		} else if err := im.Skip(rowErr); err != nil {
			return err
		}
		s.Skipped++
		return nil
	})
	for _, note := range notes {
		s.Notes = append(s.Notes, in.Name+": "+note)
	}
	return err
}

// eachRecord calls use with each record of a file, until it fails.
func (im Import) eachRecord(ctx context.Context, l *layout, in Input, use func(*source, *record.Record) error) (notes []string, err error) {
	data, again := in.twice()
	ahead := &lookahead{data: again, layout: l, options: im.Options}
	defer ahead.close()
	src, err := openSource(data, l, im.Options, ahead)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	defer func() {
		notes = append(src.notes(), ahead.notes()...)
		src.Close()
	}()
	for {
		r, err := src.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", in.Name, err)
		} else if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := use(src, r); err != nil {
			return nil, err
		}
	}
}
