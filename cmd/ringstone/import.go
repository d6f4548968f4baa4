package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/transfer"
	"github.com/ringstone/ringstone/keycodec"
)

const importHelp = `Load files into TABLE of the database in DIR. A FILE of - is standard input. With --key the
table, and the database, are created from the files if there is none. The key must then be
unique in the files, unless --last-wins is given. If the import fails, that table is dropped.

CSV, TSV, JSON lines, a JSON array and DynamoDB's items are recognised, each plain, gzip or
zstd, and so are the delimiter, the header and most ways of writing numbers and times. Text
is UTF-8, unless a byte-order mark or --encoding says otherwise. What is ambiguous is refused,
with the flags that settle it. Parquet is recognised too, and has its own types.

In a table that exists, rows overwrite those with the same key, so an import can be run again
after any failure. A bad row stops it, with all the rows before that one committed. It ends
synced.`

const importExamples = `  ringstone import data readings monday.csv tuesday.csv.gz
  ringstone import data weather weather.csv --key 'origin, time_hour DESC'
  ringstone import data orders orders.csv --date-order dmy --skip-bad bad.csv
  ringstone import data users users.csv --format cqlsh
  ringstone import data users users.tsv --escapes once --columns id,name,bio
  curl -s https://example.com/events.jsonl | ringstone import data events -`

func importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:     "import DIR TABLE FILE...",
		Short:   "Load CSV, JSON, Parquet, cqlsh or DynamoDB files into a table",
		Long:    importHelp,
		Example: importExamples,
		Args:    cli.RequireArgs(3, 0, "a database's folder, a table, and the files to load"),
	}
	f.add(cmd)
	lastWins := cmd.Flags().Bool("last-wins", false, "when --key creates the table, keep the last of the rows that share a key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := f.options()
		if err != nil {
			return cli.UsageErrorf("%w", err)
		}
		var key []engine.Column
		f.create = cmd.Flags().Changed("key")
		if f.create {
			if key, err = cql.ParseKey(f.key); err != nil {
				return cli.UsageErrorf("--key: %w", err)
			}
		}
		files, err := transfer.FindFiles(args[2:], cmd.InOrStdin())
		if err != nil {
			return err
		}
		defer files.Close()
		if files.Include(f.skipBad) {
			return cli.UsageErrorf("--skip-bad names %s, which is to be imported", humanize.Name(f.skipBad))
		}
		return f.with(args[0], func(db *engine.DB) error {
			job := importJob{cmd: cmd, db: db, table: cql.TableName(db, args[1]), files: files}
			job.Options = options
			job.Memory = f.memory
			return job.run(cmd.Context(), key, f.skipBad, *lastWins)
		})
	}
	return cli.Interruptible(cmd)
}

// importJob is one run of the command.
type importJob struct {
	transfer.Import
	cmd     *cobra.Command
	db      *engine.DB
	table   string
	files   *transfer.Files
	bar     *cli.Bar // of the pass under way
	created bool     // the table is this run's
	// newTypes has the structs of that table, which become named types once it is loaded.
	newTypes []keycodec.Type
}

// inputs is one pass over the files, with a label for its progress bar.
func (j *importJob) inputs(label string) transfer.Inputs {
	return func(use func(transfer.Input) error) error {
		j.bar = cli.NewBar(j.cmd.ErrOrStderr(), label)
		defer j.bar.Clear()
		return j.files.Inputs(j.bar.Set)(use)
	}
}

// tell prints a line on standard error, clear of the progress bar.
func (j *importJob) tell(line string) {
	j.bar.Clear()
	j.cmd.PrintErrln(line)
}

// run loads the files, and leaves no table that it created unless it succeeds.
func (j *importJob) run(ctx context.Context, key []engine.Column, skipBad string, lastWins bool) error {
	err := j.prepareTable(ctx, key)
	if err == nil {
		j.Unique = j.created && !lastWins
		err = j.load(ctx, skipBad)
	}
	if err == nil {
		return j.createTypes(context.WithoutCancel(ctx))
	}
	if !j.created {
		return err
	}
	if dropErr := j.db.DropTable(context.WithoutCancel(ctx), j.table); dropErr != nil {
		return errors.Join(err, fmt.Errorf("the unfinished table is still there: %w", dropErr))
	}
	advice := ""
	if row, isRow := errors.AsType[*transfer.RowError](err); isRow && !row.NamesFlag() {
		advice = " Mend the bad row or give --skip-bad FILE."
	}
	j.tell(humanize.Name(j.table) + ": nothing was imported, and the new table was dropped." + advice)
	return err
}

func (j *importJob) createTypes(ctx context.Context) error {
	if len(j.newTypes) == 0 {
		return nil
	}
	if err := j.db.CreateType(ctx, j.newTypes...); err != nil {
		return fmt.Errorf("the rows are imported, but: %w", err)
	}
	return nil
}

// hasKey reports whether a table has the key of --key. The case of a name may differ, as it does
// when DynamoDB's items made the table.
func hasKey(s engine.Schema, key []engine.Column) bool {
	var names []string
	for _, c := range s.Columns {
		names = append(names, c.Name)
	}
	return cql.HasKey(s, transfer.KeyInCaseOf(key, names))
}

// prepareTable creates the table from the files if there is none and key is not nil.
func (j *importJob) prepareTable(ctx context.Context, key []engine.Column) error {
	existing, err := j.db.Schema(j.table)
	switch {
	case err == nil && key != nil && !hasKey(existing, key):
		return fmt.Errorf("the table exists, with another key than --key gives:\n%s", cql.Definition(existing))
	case !errors.Is(err, engine.ErrNoTable):
		return err
	case key == nil:
		return fmt.Errorf("%w; create it, or give --key to have it made from the file", err)
	}
	if err := j.files.SpoolPipes(); err != nil {
		return err
	}
	schema := engine.Schema{Name: j.table}
	if schema.Columns, err = transfer.Infer(ctx, key, j.inputs("finding types"), j.Options); err != nil {
		return err
	}
	types, err := j.db.Types()
	if err != nil {
		return err
	}
	if j.newTypes, err = transfer.NameStructs(&schema, types); err != nil {
		return err
	}
	if err := j.db.CreateTable(ctx, schema); err != nil {
		return err
	}
	j.created = true
	_, err = fmt.Fprintln(j.cmd.OutOrStdout(), cql.Definition(schema))
	return err
}

func (j *importJob) load(ctx context.Context, skipBad string) error {
	rejects := &transfer.Rejects{Path: skipBad, Tell: j.tell}
	if skipBad != "" {
		j.Skip = rejects.Add
	}
	s, err := j.Run(ctx, j.db, j.table, j.inputs("importing"))
	err = errors.Join(err, rejects.Close())
	if err == nil && s.Skipped > 0 && s.Skipped == s.Read {
		err = fmt.Errorf("every row is bad, and was set aside in %s", humanize.Name(skipBad))
	}
	for _, note := range s.Notes {
		j.tell("note: " + note)
	}
	if err != nil && j.created {
		return err // the table is to be dropped, so there are no rows to report
	}
	return j.report(s, skipBad, err)
}

// report tells the user what an import did, and returns its error.
func (j *importJob) report(s transfer.Summary, skipBad string, err error) error {
	outcome := humanize.Count(s.Committed, "row") + " committed"
	if s.Deleted > 0 {
		outcome += " (" + humanize.Count(s.Deleted, "delete") + ")"
	}
	if s.Skipped > 0 {
		outcome += fmt.Sprintf(", %d set aside in %s", s.Skipped, humanize.Name(skipBad))
	}
	if row, isRow := errors.AsType[*transfer.RowError](err); isRow {
		outcome += " before a bad one"
		if !row.NamesFlag() {
			outcome += ": mend that or give --skip-bad FILE"
		}
	}
	if err != nil {
		j.tell(fmt.Sprintf("%s: %s. It is safe to import again.", humanize.Name(j.table), outcome))
		return err
	}
	switch {
	case s.Compared == s.Committed:
		outcome += fmt.Sprintf(", %d with the key of an earlier row", s.Repeated)
	case s.Repeated > 0:
		outcome += fmt.Sprintf(", %d of the first %d with the key of an earlier row", s.Repeated, s.Compared)
	}
	_, err = fmt.Fprintf(j.cmd.OutOrStdout(), "%s: %s read, %s\n", humanize.Name(j.table), humanize.Count(s.Read, "row"), outcome)
	return err
}
