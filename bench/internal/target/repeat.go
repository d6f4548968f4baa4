package target

import (
	"slices"

	"github.com/ringstone/ringstone/bench/internal/result"
)

// Repeats returns the later rounds' share of one data set's lines, given the results of the first round.
// To save time, a line keeps only Ringstone and the settings of the peers that it must beat.
func Repeats(lines []Line, r *result.Results) []Line {
	var repeats []Line
	for _, l := range lines {
		if !l.Repeated {
			continue
		}
		var contenders []string
		for _, other := range lines {
			if other.Repeated && l.sharesWorkWith(other) {
				contenders = append(contenders, other.contenders(r)...)
			}
		}
		l.Engines = slices.DeleteFunc(slices.Clone(l.Engines), func(engine string) bool {
			return !slices.Contains(contenders, engine)
		})
		repeats = append(repeats, l)
	}
	return repeats
}

// sharesWorkWith reports whether the two lines are one, or are figures of one load.
func (l Line) sharesWorkWith(other Line) bool {
	bothOfTheLoad := l.Metric.State() == result.Loaded && other.Metric.State() == result.Loaded
	return l.Metric == other.Metric || bothOfTheLoad
}

// contenders returns the subjects of the line's goals, and the baselines of its targets for speed.
func (l Line) contenders(r *result.Results) []string {
	var engines []string
	for _, v := range l.Judge(r) {
		engines = append(engines, v.Goal.Subject)
		if v.Goal.Bound != noTarget && !l.Metric.IsCost() {
			engines = append(engines, v.Setting)
		}
	}
	return engines
}
