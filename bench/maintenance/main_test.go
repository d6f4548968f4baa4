package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/bench/maintenance/internal/trial"
)

func TestMain(m *testing.M) {
	if os.Getenv(taskVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestLinesRunInChildProcesses(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(t.TempDir(), "table.md")
	var out strings.Builder
	args := []string{"-only", "overwrites,compaction,consumer,ranges,recovery", "-scale", "0.001", "-dir", dir, "-markdown", file}
	if err := run(t.Context(), args, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(file)
	if err != nil || string(saved) != out.String() || strings.Contains(out.String(), "failed") || !strings.Contains(out.String(), "5 s) | 5000 |") {
		t.Errorf("printed:\n%s\nsaved (%v):\n%s", &out, err, saved)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v behind (%v)", left, err)
	}
}

func TestOnlyRingstoneIsJudged(t *testing.T) {
	l := line{name: "x", figures: []figure{{label: "a", atMost: 30}, {label: "b", atLeast: 0.5}, {label: "c"}}}
	for _, c := range []struct {
		ours   job
		missed []string
	}{
		{job{figures: []float64{30, 0.5, 1e9}}, nil},
		{job{figures: []float64{31, 0.4, 0}}, []string{"a", "b"}},
		{job{figures: []float64{trial.Never, 9, 0}}, []string{"a"}},
		{job{err: io.EOF}, []string{"a", "b"}},
	} {
		c.ours.line = &l
		peer := &job{line: &l, engine: 1, figures: []float64{99, 0, 0}}
		if table, missed := report(&options{lines: []line{l}}, []*job{&c.ours, peer}); !slices.Equal(missed, c.missed) {
			t.Errorf("missed %v, want %v, in\n%s", missed, c.missed, table)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{"-only mem": `"mem"`, "-only idle,": `""`, "-scale 0": "-scale", "-scale NaN": "-scale", "idle": "-only"} {
		if _, err := parseFlags(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that names %s", args, err, want)
		}
	}
}
