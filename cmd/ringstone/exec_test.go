package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/keycodec"
)

// TestConformance plays cases from Cassandra's own tests through the built command.
func TestConformance(t *testing.T) {
	runner := filepath.FromSlash("../../../shared/conformance/run")
	if testing.Short() {
		t.Skip("it starts hundreds of processes")
	}
	if _, err := os.Stat(runner); err != nil {
		t.Skip("the cases are absent:", err)
	}
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("the runner needs python3:", err)
	}
	command := filepath.Join(t.TempDir(), "ringstone.exe")
	if out, err := exec.Command("go", "build", "-o", command, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if out, err := exec.Command("python3", runner, command).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// A script can wait for each answer before it sends more, and what it is told has been
// committed: another reader of the folder sees it.
func TestExecAnswersEachStatementAtOnce(t *testing.T) {
	dir := t.TempDir()
	status := make(chan int)
	stdin, send := io.Pipe()
	receive, stdout := io.Pipe()
	go func() {
		status <- run(t.Context(), []string{"exec", dir, "--format", "json"}, stdin, stdout, io.Discard)
	}()
	answers := bufio.NewReader(receive)
	for _, statement := range []string{"CREATE TABLE t (k int PRIMARY KEY);", "BEGIN BATCH INSERT INTO t (k) VALUES (7); APPLY BATCH;"} {
		if _, err := io.WriteString(send, statement); err != nil {
			t.Fatal(err)
		}
		if line, err := answers.ReadString('\n'); line != `{"ok":true}`+"\n" {
			t.Fatalf("%s: got %q, %v", statement, line, err)
		}
	}
	var beside bytes.Buffer
	run(t.Context(), []string{"exec", dir, "--read-only", "--format", "csv", "SELECT k FROM t"}, nil, &beside, &beside)
	if beside.String() != "k\n7\n" {
		t.Errorf("a reader beside it got %q", &beside)
	}
	send.Close()
	if <-status != cli.Succeeded {
		t.Error("exec failed")
	}
}

type refusingWriter struct{}

func (refusingWriter) Write([]byte) (int, error) { return 0, errors.New("no room for output") }

func TestExecStopsWhenItCannotAnswer(t *testing.T) {
	dir := t.TempDir()
	for format := range resultFormats {
		var stderr, tables bytes.Buffer
		run(t.Context(), []string{"exec", dir, "CREATE TABLE IF NOT EXISTS t (k int PRIMARY KEY)"}, nil, &stderr, &stderr)
		status := run(t.Context(), []string{"exec", dir, "--keep-going", "--format", format, "SELECT count(*) FROM t; DROP TABLE t"},
			nil, refusingWriter{}, &stderr)
		run(t.Context(), []string{"exec", dir, "--format", "jsonl", "DESCRIBE TABLES"}, nil, &tables, &tables)
		if status != cli.Failed || !strings.Contains(stderr.String(), "no room for output") || tables.String() != `{"name":"t"}`+"\n" {
			t.Errorf("%s: status %d, %q, and then the tables %q", format, status, &stderr, &tables)
		}
	}
}

func textRow(texts ...string) (row engine.Row) {
	for _, text := range texts {
		row = append(row, keycodec.FromBytes(keycodec.KindText, []byte(text)))
	}
	return row
}

func TestResultsStream(t *testing.T) {
	for format := range resultFormats {
		for rows, text := range map[int]string{20_000: "a short value", 30: strings.Repeat("x", 200<<10)} {
			var out bytes.Buffer
			p := resultFormats[format](&out)
			err := p.Begin(cql.Header{Columns: []string{"v"}, Types: []keycodec.Type{keycodec.Text}})
			for range rows {
				err = errors.Join(err, p.Row(textRow(text)))
			}
			early := out.Len()
			if err = errors.Join(err, p.End(nil)); err != nil || early < out.Len()*3/4 || strings.Count(out.String(), text) != rows {
				t.Errorf("%s: of %d rows, %d bytes in %d came before the end: %v", format, rows, early, out.Len(), err)
			}
		}
	}
}

func TestTableRepeatsItsHeadingOnlyToWiden(t *testing.T) {
	var out bytes.Buffer
	p := resultFormats["table"](&out)
	err := p.Begin(cql.Header{Columns: []string{"a", "b"}, Types: []keycodec.Type{keycodec.Text, keycodec.Text}})
	for _, text := range []string{"xx", "x", "xxx"} {
		for range tablePageRows {
			err = errors.Join(err, p.Row(textRow(text, "y")))
		}
	}
	want := " a  | b\n----+---\n" + strings.Repeat(" xx | y\n", tablePageRows) + strings.Repeat(" x  | y\n", tablePageRows) +
		"\n a   | b\n-----+---\n" + strings.Repeat(" xxx | y\n", tablePageRows) + "(3000 rows)\n\n"
	if err = errors.Join(err, p.End(nil)); err != nil || out.String() != want {
		t.Errorf("got %d bytes, want %d: %v", out.Len(), len(want), err)
	}
}

func TestExampleInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	_, example, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), `$ ringstone exec data "`)
	statements, rest, _ := strings.Cut(example, "\"\n")
	want, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatal("found no example", err)
	}
	var out bytes.Buffer
	run(t.Context(), []string{"exec", t.TempDir(), statements}, nil, &out, &out)
	if out.String() != want+"\n" {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}
