// Package target says what is measured and what Ringstone is held to, and judges results by it.
// The table is [Lines], in table.go.
package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// A Line is one metric on one data set.
type Line struct {
	Set     string
	Metric  result.Metric
	Engines []string
	Goals   []Goal // the first is the headline
	// Repeated marks timed writes that take more rounds than one; see [Repeats].
	Repeated bool
}

func (l Line) String() string { return l.Set + "/" + string(l.Metric) }

// Best returns the samples of whichever of an engine's settings has the better median on the line,
// and the name that it ran under. They are empty if neither was measured.
func (l Line) Best(r *result.Results, engine string) (samples result.Samples, setting string) {
	samples = r.Samples(l.Set, l.Metric, engine)
	tuned := r.Samples(l.Set, l.Metric, driver.WriteTuned[engine])
	if len(tuned) > 0 && (len(samples) == 0 || l.asGood(tuned.Median(), samples.Median())) {
		return tuned, driver.WriteTuned[engine]
	}
	return samples, engine
}

// A Goal bounds the ratio of one engine to whichever of some others has the best median: from below for a rate,
// from above for a cost.
type Goal struct {
	Subject string
	Against []string // if empty, Bound is in the metric's own unit
	On      *Line    // where the others were measured, if not on the goal's own line
	Bound   float64  // if 0, the ratio is only shown
}

// A Status is how a goal fared.
type Status uint8

const (
	Unmeasured Status = iota // the subject, or all that it is compared with, has no samples
	Met
	Missed
	Shown // there is no bound
)

// A Verdict is a goal and how it fared.
type Verdict struct {
	Line     Line
	Goal     Goal
	Status   Status
	Baseline string // the best of Goal.Against
	Setting  string // the name under which the baseline's better setting ran
	// Ratio is the median of the rounds' ratios if both ran in the same rounds. Otherwise it is the subject's median
	// over the baseline's, or by itself if there is none.
	Ratio     float64
	Low, High float64 // the quartiles of the rounds' ratios, or 0
}

// Judge returns a verdict for each of the line's goals.
func (l Line) Judge(r *result.Results) []Verdict {
	verdicts := make([]Verdict, len(l.Goals))
	for i, g := range l.Goals {
		verdicts[i] = l.judge(g, r)
	}
	return verdicts
}

func (l Line) judge(g Goal, r *result.Results) Verdict {
	v := Verdict{Line: l, Goal: g}
	best := 1.0
	var theirs result.Samples
	on := cmp.Or(g.On, &l)
	for _, engine := range g.Against {
		samples, setting := on.Best(r, engine)
		if len(samples) > 0 && (v.Baseline == "" || l.asGood(samples.Median(), best)) {
			v.Baseline = engine
			v.Setting = setting
			theirs = samples
			best = samples.Median()
		}
	}
	ours := r.Samples(l.Set, l.Metric, g.Subject)
	baselineMissing := v.Baseline == "" && len(g.Against) > 0
	if len(ours) == 0 || baselineMissing {
		return v
	}
	v.Ratio = ours.Median() / best
	if on.Set == l.Set && len(ours) == len(theirs) {
		ratios := ours.Over(theirs)
		v.Ratio = ratios.Median()
		v.Low = ratios.Quantile(0.25)
		v.High = ratios.Quantile(0.75)
	}
	switch {
	case g.Bound == 0:
		v.Status = Shown
	case l.asGood(v.Ratio, g.Bound):
		v.Status = Met
	default:
		v.Status = Missed
	}
	return v
}

func (l Line) asGood(a, b float64) bool {
	if l.Metric.IsCost() {
		return a <= b
	}
	return a >= b
}

// AgainstPeer reports whether the verdict was reached by comparing with another project's engine
// on the same line.
func (v Verdict) AgainstPeer() bool {
	return v.Status != Unmeasured && v.Baseline != "" && v.Baseline != driver.Ringstone && v.Goal.On == nil
}

// Measured says what was found, such as "typed 2.71x [2.60–2.85] pebble".
func (v Verdict) Measured() string {
	if v.Status == Unmeasured {
		return "not measured"
	}
	text := ""
	if v.Goal.Subject == driver.RingstoneTyped {
		text = "typed "
	}
	if v.Baseline == "" {
		return text + fmt.Sprintf("%.0f %s", v.Ratio, v.Line.Metric.Unit())
	}
	decimals := 2
	if v.Ratio >= 20 {
		decimals = 0
	}
	text += fmt.Sprintf("%.*fx ", decimals, v.Ratio)
	if v.Low < v.High {
		text += fmt.Sprintf("[%.*f–%.*f] ", decimals, v.Low, decimals, v.High)
	}
	if v.Goal.On != nil {
		return text + v.Baseline + " on " + v.Goal.On.String()
	}
	return text + v.Baseline
}

// Wanted says what the goal asks, such as "≥ 2.5x".
func (v Verdict) Wanted() string {
	relation := "≥"
	unit := "x"
	if v.Line.Metric.IsCost() {
		relation = "≤"
	}
	if len(v.Goal.Against) == 0 {
		unit = " " + v.Line.Metric.Unit()
	}
	return fmt.Sprintf("%s %.3g%s", relation, v.Goal.Bound, unit)
}

// Select returns the lines on the given data sets that the given names pick out. A name is a metric
// or "set/metric", and an empty list picks everything.
func Select(sets, names []string) ([]Line, error) {
	for _, set := range sets {
		if _, ok := Sets[set]; !ok {
			return nil, fmt.Errorf("no data set is named %q; see -list", set)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(Lines, func(l Line) bool { return l.isNamed(name) }) {
			return nil, fmt.Errorf("no line is named %q; see -list", name)
		}
	}
	lines := slices.DeleteFunc(slices.Clone(Lines), func(l Line) bool {
		otherSet := len(sets) > 0 && !slices.Contains(sets, l.Set)
		otherName := len(names) > 0 && !slices.ContainsFunc(names, l.isNamed)
		return otherSet || otherName
	})
	if len(lines) == 0 {
		return nil, fmt.Errorf("no line of %s is named %s", strings.Join(sets, ", "), strings.Join(names, ", "))
	}
	return lines, nil
}

func (l Line) isNamed(name string) bool { return name == string(l.Metric) || name == l.String() }

// SetsOf returns the data sets of some of [Lines], in order.
func SetsOf(lines []Line) []string {
	var sets []string
	for _, l := range lines {
		sets = append(sets, l.Set)
	}
	return slices.Compact(sets)
}

// ToMeasure returns what must be measured on a data set for the given lines. Peak memory covers
// the reads too, so it means the same only if it brings the other lines of its state with it.
func ToMeasure(lines []Line, set string) []Line {
	isSelected := func(m result.Metric) bool {
		return slices.ContainsFunc(lines, func(l Line) bool { return l.Set == set && l.Metric == m })
	}
	return slices.DeleteFunc(slices.Clone(Lines), func(l Line) bool {
		isBrought := isSelected(result.PeakMemory) && l.Metric.State() == result.PeakMemory.State()
		return l.Set != set || !isSelected(l.Metric) && !isBrought
	})
}

// Check returns an error that ends with the names of the missed targets, if there are any.
// It is also an error if no target at all could be judged.
func Check(lines []Line, r *result.Results) error {
	var missed []string
	judged := 0
	for _, l := range lines {
		for _, v := range l.Judge(r) {
			if v.Status == Met || v.Status == Missed {
				judged++
			}
			if v.Status == Missed {
				missed = append(missed, fmt.Sprintf("%s: %s, want %s", l, v.Measured(), v.Wanted()))
			}
		}
	}
	switch {
	case judged == 0:
		return fmt.Errorf("no target could be judged: measure %s and a peer", driver.Ringstone)
	case len(missed) > 0:
		return fmt.Errorf("missed %d of %d targets:\n%s", len(missed), judged, strings.Join(missed, "\n"))
	}
	return nil
}
