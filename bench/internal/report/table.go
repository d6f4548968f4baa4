// Package report shows results: as text for a terminal, as Markdown for the docs and as an SVG chart.
// Each shows every line that was measured, won or lost.
package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
	"github.com/ringstone/ringstone/bench/internal/target"
)

// columnOrder lacks two engines with one line each: portable Ringstone's figure is in Ringstone's column,
// and DuckDB's is beside its ratio.
var columnOrder = []string{
	driver.Ringstone, driver.RingstoneTyped, driver.Pebble, driver.RocksDB, driver.Badger, driver.Bbolt, driver.SQLite,
}

// cell returns the samples of a line in an engine's column, and whether they are a write-tuned peer's.
func cell(r *result.Results, l target.Line, engine string) (samples result.Samples, isWriteTuned bool) {
	if engine == driver.Ringstone {
		engine = l.Goals[0].Subject
	}
	samples, setting := l.Best(r, engine)
	return samples, setting != engine
}

// writeTunedMark follows a figure from a peer's second setting, and writeTunedNote explains it.
const (
	writeTunedMark = "†"
	writeTunedNote = "On writes and bytes on disk, a peer's figure is that of its better setting for the line; " +
		writeTunedMark + " marks the one tuned for writes."
)

// A table is the lines and engines that have samples.
type table struct {
	results *result.Results
	lines   []target.Line
	engines []string
}

func newTable(lines []target.Line, r *result.Results) table {
	t := table{results: r}
	has := func(l target.Line, engine string) bool {
		samples, _ := cell(r, l, engine)
		return len(samples) > 0
	}
	for _, l := range lines {
		if slices.ContainsFunc(columnOrder, func(e string) bool { return has(l, e) }) {
			t.lines = append(t.lines, l)
		}
	}
	for _, e := range columnOrder {
		if slices.ContainsFunc(lines, func(l target.Line) bool { return has(l, e) }) {
			t.engines = append(t.engines, e)
		}
	}
	return t
}

// figures returns a cell for each engine: its median, and its spread if that is over several rounds of writes.
func (t table) figures(l target.Line) []string {
	cells := make([]string, len(t.engines))
	for i, engine := range t.engines {
		values, isWriteTuned := cell(t.results, l, engine)
		if len(values) > 0 {
			cells[i] = number(values.Median())
		}
		if isWriteTuned {
			cells[i] += writeTunedMark
		}
		if len(values) > 1 && !l.Metric.IsPaired() {
			cells[i] += fmt.Sprintf(" ±%.0f%%", 100*values.Spread())
		}
	}
	return cells
}

// verdicts returns the line's measured ratios, each with any target; missed is the mark for one that falls short.
func (t table) verdicts(l target.Line, missed string) []string {
	var cells []string
	for _, v := range l.Judge(t.results) {
		text := v.Measured()
		if v.Baseline == driver.DuckDB {
			text += " at " + number(t.results.Samples(l.Set, l.Metric, v.Baseline).Median())
		}
		switch v.Status {
		case target.Shown:
			cells = append(cells, text)
		case target.Met:
			cells = append(cells, fmt.Sprintf("%s (%s)", text, v.Wanted()))
		case target.Missed:
			cells = append(cells, fmt.Sprintf("%s (%s) %s", text, v.Wanted(), missed))
		}
	}
	return cells
}

func (t table) score() string {
	count := map[target.Status]int{}
	for _, l := range t.lines {
		for _, v := range l.Judge(t.results) {
			if v.Goal.Bound != 0 {
				count[v.Status]++
			}
		}
	}
	return fmt.Sprintf("Targets: %d met, %d missed, %d not measured.", count[target.Met], count[target.Missed], count[target.Unmeasured])
}

// number gives three significant digits, and a suffix from ten thousand up.
func number(v float64) string {
	suffix := ""
	switch {
	case v >= 999_500:
		v /= 1e6
		suffix = "M"
	case v >= 10_000:
		v /= 1e3
		suffix = "k"
	}
	decimals := 0
	for limit := 99.95; v < limit && decimals < 4; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f%s", decimals, v, suffix)
}

// Text returns the results in aligned columns, with lines named as -only takes them.
func Text(lines []target.Line, r *result.Results) string {
	t := newTable(lines, r)
	rows := [][]string{slices.Concat([]string{"line", "unit"}, t.engines, []string{"ratio [quartiles] (target)"})}
	for _, l := range t.lines {
		verdicts := strings.Join(t.verdicts(l, "MISSED"), "; ")
		rows = append(rows, slices.Concat([]string{l.String(), l.Metric.Unit()}, t.figures(l), []string{verdicts}))
	}
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	widths[0], widths[1] = -widths[0], -widths[1] // a negative width aligns left
	var b strings.Builder
	for _, row := range rows {
		for i, width := range widths {
			fmt.Fprintf(&b, "%*s  ", width, row[i])
		}
		fmt.Fprintln(&b, row[len(widths)])
	}
	fmt.Fprintln(&b, writeTunedNote)
	fmt.Fprintln(&b, t.score())
	return b.String()
}

const method = `Each engine runs in its own process with %d MiB. Unless a line says otherwise, commits hold 100 rows and are logged
without fsync, and reads follow a reopen and a warm-up, with no manual compaction. Figures are medians. A ratio is Ringstone's
figure, lent unless it says typed, over that of the engine named: the LSM peer with the best median, unless the target names another.

On gets, scans, sums and YCSB the engines take turns, in shuffled order, at short slices of the same keys or at one full scan, while
the others are stopped. Every slice is checked against the data. The ratio is the median of the rounds' ratios, so it need not be
the ratio of the figures.

%s
Every load is read back and checked. Most timed writes with a target take several rounds, in shuffled order, and ± is half their range.
Only Ringstone and the peer to beat run after the first round. Against a peer that ran in every round, the ratio is again the median
of the rounds' ratios; against any other it is the ratio of the figures.

%s

`

// Markdown returns the results as one table, followed by all that is needed to repeat them.
func Markdown(lines []target.Line, r *result.Results) string {
	t := newTable(lines, r)
	var b strings.Builder
	fmt.Fprintf(&b, "| Data | Measure | Unit | %s | Ratio [quartiles] (target) |\n", strings.Join(t.engines, " | "))
	fmt.Fprintf(&b, "|---|---|---|%s---|\n", strings.Repeat("--:|", len(t.engines)))
	for _, l := range t.lines {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", l.Set, l.Metric.Title(), l.Metric.Unit(),
			strings.Join(t.figures(l), " | "), strings.Join(t.verdicts(l, "**missed**"), "<br>"))
	}

	fmt.Fprintf(&b, "\n%s\n\n", t.score())
	fmt.Fprintf(&b, method, driver.Memory>>20, writeTunedNote, target.Omissions)
	fmt.Fprintf(&b, "Measured on %s, with %s, in `bench/`:\n\n", r.Conditions.Hardware, r.Conditions.Go)
	fmt.Fprintf(&b, "```sh\n%s\n```\n\n", strings.Join(r.Commands, "\n"))
	for _, name := range slices.Concat(columnOrder, []string{driver.DuckDB, driver.RingstonePortable}) {
		if engine, ok := r.Engines[name]; ok {
			fmt.Fprintf(&b, "- **%s** %s: %s.\n", name, engine.Version, engine.Settings)
		} else {
			fmt.Fprintf(&b, "- **%s** was not measured.\n", name)
		}
		if tuned, ok := r.Engines[driver.WriteTuned[name]]; ok {
			fmt.Fprintf(&b, "  Tuned for writes (%s): %s.\n", writeTunedMark, tuned.Settings)
		}
	}
	fmt.Fprintf(&b, "\nThe data sets%s:\n\n", scaleNote(r))
	for _, set := range target.SetsOf(t.lines) {
		fmt.Fprintf(&b, "- **%s**: %s.\n", set, target.Sets[set])
	}
	return b.String()
}

func scaleNote(r *result.Results) string {
	if r.Conditions.Scale == 1 {
		return ""
	}
	return fmt.Sprintf(", at %g of the full size", r.Conditions.Scale)
}
