package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

const execHelp = `Run CQL statements on the database in DIR, which is created if need be.

The statements come from the argument, from --file, or else from standard input. Each
runs as soon as its semicolon arrives, and its writes are synced before the next begins.
The first error ends the command, unless --keep-going is given; either way the exit
status is then 1. Errors and notes go to standard error.

Formats:
  table   aligned columns, for people
  csv     a header and then the rows
  jsonl   one object for each row
  json    exactly one line for each statement, for scripts:
          {"columns":[...],"rows":[[...]]}, {"ok":true} or {"error":"..."}`

const execExamples = `  ringstone exec data "CREATE TABLE notes (id int PRIMARY KEY, body text)"
  ringstone exec data "INSERT INTO notes (id, body) VALUES (1, 'hello'); SELECT * FROM notes"
  ringstone exec data --file schema.cql --keep-going
  ringstone exec data --read-only --format csv "SELECT * FROM notes" > notes.csv`

func execCommand() *cobra.Command {
	var file string
	var keepGoing bool
	cmd := &cobra.Command{
		Use:     "exec DIR [STATEMENTS]",
		Short:   "Run CQL statements",
		Long:    execHelp,
		Example: execExamples,
		Args:    cli.RequireArgs(1, 2, "a database's folder, and then any statements as one argument"),
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the statements from `FILE`, or - for standard input")
	cmd.Flags().BoolVar(&keepGoing, "keep-going", false, "go on after a statement fails")
	flags := addCQLFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input := cmd.InOrStdin()
		switch hasFile := cmd.Flags().Changed("file"); {
		case len(args) == 2 && hasFile:
			return cli.UsageErrorf("give the statements or --file, not both")
		case len(args) == 1 && !hasFile && isStatement(args[0]):
			return cli.UsageErrorf("give the folder before the statements")
		case len(args) == 2:
			input = strings.NewReader(args[1])
		case hasFile && file != "-":
			f, err := os.Open(file)
			if err != nil {
				return err
			}
			defer f.Close()
			input = f
		}
		return flags.with(cmd, args[0], func(r *statementRunner) error {
			return r.runAll(cmd.Context(), syntax.NewSplitter(input), keepGoing)
		})
	}
	return cmd
}

// isStatement reports whether what stands for DIR is rather CQL, with DIR left out. A folder
// that exists is always a folder, and so is a single word.
func isStatement(dir string) bool {
	if _, err := os.Stat(dir); err == nil || len(strings.Fields(dir)) < 2 {
		return false
	}
	source, err := syntax.NewSplitter(strings.NewReader(dir)).Next()
	if err == nil {
		_, err = syntax.Parse(source.Text)
	}
	return err == nil
}

// cqlFlags are those that exec and shell share.
type cqlFlags struct {
	opener
	newPrinter func(io.Writer) resultPrinter
	rawText    bool
}

func addCQLFlags(cmd *cobra.Command) *cqlFlags {
	f := &cqlFlags{opener: opener{create: true}, newPrinter: resultFormats["table"]}
	f.addMemoryFlag(cmd)
	f.addReadOnlyFlag(cmd)
	cli.ChoiceFlag(cmd, &f.newPrinter, "format", resultFormats, "the `FORMAT` to print")
	cmd.Flags().Lookup("format").DefValue = "table"
	cmd.Flags().BoolVar(&f.rawText, "raw-text", false, rawTextUsage)
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return f
}

// with opens the database in dir, and calls use with a runner that prints to cmd's outputs.
func (f *cqlFlags) with(cmd *cobra.Command, dir string, use func(*statementRunner) error) error {
	printer := f.newPrinter(cmd.OutOrStdout())
	if csv, ok := printer.(csvPrinter); ok {
		csv.out.RawText = f.rawText
	}
	return f.opener.with(dir, func(db *engine.DB) error { return use(newStatementRunner(db, printer, cmd.ErrOrStderr())) })
}
