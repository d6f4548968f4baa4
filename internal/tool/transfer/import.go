package transfer

import (
	"context"
	"errors"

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
	run := &importRun{Import: im, layout: layoutOf(schema)}
	if run.keys, err = newKeyChecker(run.layout, im.Memory, im.Unique); err != nil {
		return Summary{}, err
	}
	run.loader = startLoader(ctx, db, run.layout, im.Memory)
	err = inputs(func(in Input) error { return run.eachRecord(ctx, in, run.importRecord) })
	committed, finishErr := run.loader.finish()
	if finishErr != nil && !errors.Is(err, finishErr) {
		err = errors.Join(finishErr, err)
	}
	summary := run.summary
	summary.Committed = committed
	summary.Repeated = run.keys.repeated
	summary.Compared = run.keys.compared
	if err == nil && run.keys.tally != nil {
		err = run.checkUnique(ctx, db, inputs)
	}
	return summary, err
}

// importRun is the state of one call of [Import.Run].
type importRun struct {
	Import
	layout  *layout
	keys    *keyChecker
	loader  *loader
	summary Summary

	// These belong to the file that is being read.
	file   string
	source *source
	ahead  *lookahead
}

// eachRecord calls use with each record of a file, and adds the file's notes to the summary.
func (run *importRun) eachRecord(ctx context.Context, in Input, use func(*record.Record) error) (err error) {
	data, again := in.twice()
	run.file = in.Name
	run.ahead = &lookahead{open: func() (*source, error) { return openSource(again, run.layout, run.Options, nil) }}
	defer run.ahead.close()
	if run.source, err = openSource(data, run.layout, run.Options, run.ahead); err != nil {
		return inFile(in, err)
	}
	defer run.source.Close()
	err = run.source.each(ctx, in, use)
	run.source.noteValues()
	if column := run.ahead.assumed; column != "" {
		run.source.Note("numbers such as 1.234 in column %.100q were read as fractions; "+
			"--decimal-mark comma makes them thousands", column)
	}
	for _, note := range run.source.Notes {
		run.summary.Notes = append(run.summary.Notes, in.Name+": "+note)
	}
	return err
}

// importRecord gives a record to the loader, or rejects it.
func (run *importRun) importRecord(r *record.Record) error {
	m, err := run.source.convert(r)
	if err != nil {
		return run.reject(r, err)
	}
	if err := run.keys.check(m, r.Change); err != nil {
		return run.reject(r, err)
	}
	if err := run.loader.add(m, r.Change); err != nil {
		if tooLarge, ok := errors.AsType[rowTooLargeError](err); ok {
			return run.reject(r, tooLarge.error)
		}
		return err
	}
	run.keys.count()
	run.summary.Read++
	if r.Change != nil && r.Change.Deleted {
		run.summary.Deleted++
	}
	return nil
}

// reject gives a bad row to Skip, or returns it as the error that ends the import.
func (run *importRun) reject(r *record.Record, cause error) error {
	run.summary.Read++
	if namesFlag(cause) {
		cause = run.ahead.withOtherFlags(cause)
	}
	bad := &RowError{File: run.file, Line: r.Line, Element: r.Element, Raw: r.Raw, Err: cause}
	if run.source.Header != nil {
		bad.Header = run.source.Header.Raw
	}
	if run.Skip == nil {
		return bad
	}
	if err := run.Skip(bad); err != nil {
		return err
	}
	run.summary.Skipped++
	return nil
}
