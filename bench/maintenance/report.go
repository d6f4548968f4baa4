package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/bench/maintenance/internal/trial"
)

// report returns the table, in Markdown, and the labels of the targets that were missed.
func report(o *options, jobs []*job) (table string, missed []string) {
	var b strings.Builder
	b.WriteString("| Line | Ringstone | Pebble | Badger | Target |\n|---|--:|--:|--:|---|\n")
	for _, l := range o.lines {
		for i, f := range l.figures {
			cells := slices.Repeat([]string{"-"}, withBadger)
			target := f.target()
			for _, j := range jobs {
				if j.line.name != l.name {
					continue
				}
				cells[j.engine] = "failed"
				if j.err == nil {
					cells[j.engine] = number(j.figures[i])
				}
				if j.engine == 0 && target != "" && (j.err != nil || !f.met(j.figures[i])) {
					target += ": **missed**"
					missed = append(missed, f.label)
				}
			}
			fmt.Fprintf(&b, "| %s | %s | %s |\n", f.label, strings.Join(cells, " | "), target)
		}
	}
	fmt.Fprintf(&b, "\nScale %v, %d cores, %s %s/%s.\n", o.scale, runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return b.String(), missed
}

func (f figure) target() string {
	switch {
	case f.atLeast != 0:
		return fmt.Sprintf("at least %.2g", f.atLeast)
	case f.atMost != 0:
		return fmt.Sprintf("at most %v", f.atMost)
	}
	return ""
}

func (f figure) met(v float64) bool {
	return v != trial.Never && v >= f.atLeast && (f.atMost == 0 || v <= f.atMost)
}

func number(v float64) string {
	switch {
	case v == trial.Never:
		return fmt.Sprintf("not in %.0f", trial.Timeout.Seconds())
	case v >= 100 || v == float64(int(v)):
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
