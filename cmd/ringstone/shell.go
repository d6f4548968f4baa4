package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/peterh/liner"
	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

const shellHelp = `Run CQL statements on the database in DIR, which is created if need be, at a prompt.

A statement ends with a semicolon, and may take several lines. Ctrl-C cancels the one that
is running or being typed. Ctrl-D, exit or quit leaves. The arrow keys and Ctrl-R recall
earlier statements, which are kept in ~/.ringstone_history, or in the file that
$RINGSTONE_HISTORY names; if that is set and empty, none are kept.

Where input or output is not a terminal, shell is exec --keep-going.`

const shellExamples = `  ringstone shell data
  ringstone shell data --read-only`

const shellGuide = `End each statement with a semicolon.

  DESCRIBE TABLES;   DESCRIBE notes;   DESCRIBE SCHEMA;
  CREATE TABLE notes (owner text, at timestamp, body text, PRIMARY KEY (owner, at));
  INSERT INTO notes (owner, at, body) VALUES ('ada', '2024-05-01 12:00', 'hello');
  SELECT * FROM notes WHERE owner = 'ada' ORDER BY at DESC LIMIT 10;
  UPDATE notes USING TTL 3600 SET body = 'bye' WHERE owner = 'ada' AND at = '2024-05-01 12:00';
  DELETE FROM notes WHERE owner = 'ada' AND at < '2025-01-01';

Also ALTER TABLE, DROP TABLE, TRUNCATE, BEGIN BATCH, USE, FLUSH and COMPACT.
Ctrl-C cancels, Ctrl-R searches the history, and Ctrl-D or exit leaves.
`

func shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "shell DIR",
		Short:   "Run CQL statements at a prompt",
		Long:    shellHelp,
		Example: shellExamples,
		Args:    needFolder,
	}
	flags := addCQLFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, args[0], func(r *statementRunner) error {
			if !cli.IsTerminal(cmd.InOrStdin()) || !cli.IsTerminal(cmd.OutOrStdout()) {
				return r.runAll(cmd.Context(), syntax.NewSplitter(cmd.InOrStdin()), true)
			}
			return runShell(cmd.Context(), r)
		})
	}
	return cmd
}

func runShell(ctx context.Context, r *statementRunner) error {
	stop, err := restoreTerminalOnSignal()
	if err != nil {
		return err
	}
	defer stop()
	editor := liner.NewLiner()
	defer editor.Close()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	// The editor would drop a tab, and pasted statements have them.
	editor.SetWordCompleter(func(line string, at int) (string, []string, string) {
		return string([]rune(line)[:at]), []string{"\t"}, string([]rune(line)[at:])
	})
	interruptible := newInterruptibleEditor(editor)
	defer interruptible.stop()

	fmt.Println("Type help for examples, or exit to leave.")
	return readEvalLoop(ctx, interruptible, r, os.Stdout)
}

// lineEditor is what a shell needs of a terminal.
type lineEditor interface {
	Prompt(prompt string) (string, error)
	AppendHistory(entry string)
}

// readEvalLoop runs what is typed until the user leaves.
func readEvalLoop(ctx context.Context, editor lineEditor, r *statementRunner, terminal io.Writer) error {
	history := openShellHistory(editor, r.Note)
	for {
		e := &shellEntry{editor: editor, terminal: terminal, prompt: "cql> "}
		if keyspace := r.session.Keyspace(); keyspace != "" {
			e.prompt = "cql:" + syntax.Quote(keyspace) + "> "
		}
		e.splitter = syntax.NewSplitter(e)
		err := r.runAll(ctx, e.splitter, false)
		history.add(e.lines)
		switch {
		case errors.Is(err, errLeaveShell):
			return nil
		case err != nil && !errors.Is(err, cli.ErrReported) && !errors.Is(err, liner.ErrPromptAborted):
			return err
		}
	}
}

// shellEntry reads what is typed from one main prompt to the next: a line, and more for as
// long as a statement is unfinished. An error's line number counts from its first.
type shellEntry struct {
	editor   lineEditor
	terminal io.Writer
	splitter *syntax.Splitter
	prompt   string
	lines    []string
	unread   strings.Reader
}

var errLeaveShell = errors.New("leave the shell")

func (e *shellEntry) Read(p []byte) (int, error) {
	if e.unread.Len() == 0 {
		line, err := e.nextLine()
		if err != nil {
			return 0, err
		}
		e.lines = append(e.lines, line)
		e.unread.Reset(line + "\n")
	}
	return e.unread.Read(p)
}

func (e *shellEntry) nextLine() (string, error) {
	prompt := e.prompt
	first := e.lines == nil
	if !first {
		if !e.splitter.Pending() {
			return "", io.EOF
		}
		prompt = fmt.Sprintf("%*s", len([]rune(prompt)), "... ")
	}
	line, err := e.editor.Prompt(prompt)
	// To the splitter an end of input would finish the statement, which would then run.
	if errors.Is(err, io.EOF) {
		fmt.Fprintln(e.terminal)
		return "", errLeaveShell
	}
	switch word := strings.ToLower(strings.Trim(line, " \t;")); {
	case first && (word == "exit" || word == "quit"):
		return "", errLeaveShell
	case first && (word == "help" || word == "?"):
		fmt.Fprint(e.terminal, shellGuide, "\n")
		return "", io.EOF
	}
	return line, err
}
