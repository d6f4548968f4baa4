package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/cmd/internal/cli"
)

// importCase is a line of testdata/import_cases.jsonl: files that are easy to misread, and
// the outcomes of importing them, of which any one will do.
type importCase struct {
	Name, Why string
	Setup     string // CQL that runs first
	Files     map[string]caseFile
	Args      []string // those after "import DIR", beginning with the table
	Select    string
	Accept    []outcome
}

// outcome is either the rows that a case's Select gives, in any order, or a refusal.
type outcome struct {
	Rows [][]any
	// Refused has patterns that must all be in the message.
	Refused []string
	// Retry, if set, is what the refused import gives with more flags.
	Retry *struct {
		Flags []string
		Rows  [][]any
	}
}

// caseFile is given as text, or as {"base64": ...}.
type caseFile []byte

func (f *caseFile) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*f = caseFile(text)
		return nil
	}
	var encoded struct{ Base64 []byte }
	err := json.Unmarshal(data, &encoded)
	*f = encoded.Base64
	return err
}

func TestImportCases(t *testing.T) {
	lines, err := os.ReadFile("testdata/import_cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(lines) {
		var c importCase
		decodeExactly(t, string(line), &c)
		t.Run(c.Name, c.play)
	}
}

func (c importCase) play(t *testing.T) {
	t.Log(c.Why)
	t.Chdir(t.TempDir())
	for name, data := range c.Files {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if c.Setup != "" {
		mustRunCommand(t, "exec", "db", c.Setup)
		mustRunCommand(t, "exec", "untouched", c.Setup)
	}
	args := append([]string{"import", "db"}, c.Args...)
	_, message, succeeded := runCommand(t, args...)
	if succeeded {
		c.wantRowsOf(t, c.Accept...)
		return
	}

	i := slices.IndexFunc(c.Accept, func(o outcome) bool { return o.Refused != nil })
	if i < 0 {
		t.Fatalf("refused: %s", message)
	}
	refusal := c.Accept[i]
	for _, pattern := range refusal.Refused {
		if !regexp.MustCompile("(?i)" + pattern).MatchString(message) {
			t.Errorf("refused without saying %s: %s", pattern, message)
		}
	}
	state := "DESCRIBE TABLES; SELECT * FROM " + c.Args[0]
	before, _, _ := runCommand(t, "exec", "untouched", "--format", "json", state)
	after, _, _ := runCommand(t, "exec", "db", "--format", "json", state)
	if after != before {
		t.Errorf("refused, but left %s", after)
	}
	if retry := refusal.Retry; retry != nil {
		mustRunCommand(t, append(args, retry.Flags...)...)
		c.wantRowsOf(t, outcome{Rows: retry.Rows})
	}
}

// wantRowsOf checks that the table has the rows of one of outcomes.
func (c importCase) wantRowsOf(t *testing.T, outcomes ...outcome) {
	t.Helper()
	answer := mustRunCommand(t, "exec", "db", "--format", "json", c.Select)
	var stored outcome
	decodeExactly(t, answer, &stored)
	matches := func(o outcome) bool {
		return o.Rows != nil && slices.Equal(comparableRows(o.Rows), comparableRows(stored.Rows))
	}
	if !slices.ContainsFunc(outcomes, matches) {
		t.Errorf("stored %s", answer)
	}
}

// comparableRows spells and sorts rows so that 2 equals 2.0, and neither equals "2".
func comparableRows(rows [][]any) []string {
	spelled := make([]string, len(rows))
	for i, row := range rows {
		for _, value := range row {
			if number, ok := value.(json.Number); ok {
				exact, _ := new(big.Rat).SetString(number.String())
				spelled[i] += exact.String() + " "
			} else {
				spelled[i] += fmt.Sprintf("%#v ", value)
			}
		}
	}
	slices.Sort(spelled)
	return spelled
}

// decodeExactly reads JSON without rounding its numbers.
func decodeExactly(t *testing.T, text string, into any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
}

func runCommand(t *testing.T, args ...string) (stdout, stderr string, succeeded bool) {
	var out, messages strings.Builder
	status := run(t.Context(), args, strings.NewReader(""), &out, &messages)
	return out.String(), messages.String(), status == cli.Succeeded
}

func mustRunCommand(t *testing.T, args ...string) (stdout string) {
	t.Helper()
	stdout, stderr, succeeded := runCommand(t, args...)
	if !succeeded {
		t.Fatalf("%q failed: %s", args, stderr)
	}
	return stdout
}
