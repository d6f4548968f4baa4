package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// runTwice returns the output, which must be the same on a folder that is already loaded.
func runTwice(t *testing.T, file string) string {
	t.Helper()
	dir := t.TempDir()
	var first, second strings.Builder
	for _, out := range []*strings.Builder{&first, &second} {
		if err := run(t.Context(), dir, file, out); err != nil {
			t.Fatal(err)
		}
	}
	if first.String() != second.String() {
		t.Errorf("first run:\n%ssecond run:\n%s", &first, &second)
	}
	return first.String()
}

func writeCSV(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestGenerated(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(runTwice(t, "")), "\n")
	if len(lines) != 10 || lines[0] != "rows: 26280" {
		t.Fatalf("got %q, want 26280 rows and nine readings", lines)
	}
	for i, line := range lines[1:] {
		if want := []string{"EWR", "JFK", "LGA"}[i/3] + "  2013-12-31T" + []string{"23", "22", "21"}[i%3]; !strings.HasPrefix(line, want) {
			t.Errorf("got %q, want it to begin with %q", line, want)
		}
	}
}

func TestNewYork(t *testing.T) {
	const path = "../../../shared/data/nyc_weather.csv"
	if _, err := os.Stat(path); err != nil {
		t.Skip("the New York weather data is not here:", err)
	}
	got := runTwice(t, path)
	if !strings.HasPrefix(got, "rows: 26115\n") || !strings.Contains(got, "°F\nJFK  2013-12-30T23:00:00Z  30.02 °F\nJFK") {
		t.Errorf("got\n%s", got)
	}
}

func TestFile(t *testing.T) {
	got := runTwice(t, writeCSV(t, "\uFEFF"+`time_hour,year,temp,origin
2013-01-01T02:00:00Z,2013,1e3,JFK
2013-01-01T03:00:00Z,2013,NA,JFK
2013-01-01T00:00:00Z,2013,1,JFK
2013-01-01T01:00:00Z,2013,2,JFK
2012-12-31T20:00:00-05:00,2012,3,JFK
2013-01-01T00:00:00Z,2013,-4.5,EWR
`))
	want := `rows: 5
EWR  2013-01-01T00:00:00Z  -4.50 °F
JFK  2013-01-01T03:00:00Z  no temperature
JFK  2013-01-01T02:00:00Z  1000.00 °F
JFK  2013-01-01T01:00:00Z  3.00 °F
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestBadFileWritesNothing(t *testing.T) {
	const start = "origin,time_hour,temp\nJFK,2013-01-01T00:00:00Z,1\n"
	for text, want := range map[string]string{
		"":                                    "in.csv: the file is empty",
		"origin,temp\n":                       "in.csv:1: column time_hour is missing",
		start + "JFK,2013-01-01T01:00:00Z,x1": `in.csv:3: column temp: "x1" is not a number`,
		start + "JFK,NA,1":                    `in.csv:3: column time_hour: "NA" is not a time`,
		start + ",2013-01-01T01:00:00Z,1":     `in.csv:3: column origin: "" is not the name of an airport`,
		start + "JFK,1":                       "in.csv: record on line 3: wrong number of fields",
		start + `J"FK,1,1`:                    "in.csv: parse error on line 3, column 2",
	} {
		dir := filepath.Join(t.TempDir(), "data")
		err := run(t.Context(), dir, writeCSV(t, text), new(strings.Builder))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%q: a database was made", text)
		}
	}
}

func TestTemporaryFolderIsRemoved(t *testing.T) {
	file := writeCSV(t, "origin,time_hour\nJFK,2013-01-01T00:00:00Z\n")
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var out strings.Builder
	if err := run(t.Context(), "", file, &out); err != nil || !strings.HasPrefix(out.String(), "rows: 1\n") {
		t.Fatalf("got %q, %v", &out, err)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
