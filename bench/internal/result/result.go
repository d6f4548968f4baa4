// Package result holds raw measurements: what is measured, every sample of it, and the conditions under
// which it was taken. Results are saved as JSON, so that a long run can be made in parts and merged.
package result

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
)

// Conditions are what two sets of results must share to be compared.
type Conditions struct {
	Hardware string  `json:"hardware"`
	Go       string  `json:"go"`
	Scale    float64 `json:"scale"`
}

// An Engine records which build of an engine was measured, and how it was set up.
type Engine struct {
	Version  string `json:"version"`
	Settings string `json:"settings"`
}

// Samples are the values of one metric for one engine and data set, one from each round in which it ran.
// Where two engines ran in every round, samples with the same index were taken side by side.
type Samples []float64

// Median returns the median of at least one sample.
func (s Samples) Median() float64 { return s.Quantile(0.5) }

// Quantile returns the value below which the fraction q of at least one sample lies, by interpolation.
func (s Samples) Quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	position := q * float64(len(s)-1)
	below := int(position)
	above := min(below+1, len(s)-1)
	return sorted[below] + (position-float64(below))*(sorted[above]-sorted[below])
}

// Over returns the ratio of each sample to the one with the same index in base.
func (s Samples) Over(base Samples) Samples {
	ratios := make(Samples, min(len(s), len(base)))
	for i := range ratios {
		ratios[i] = s[i] / base[i]
	}
	return ratios
}

// Spread returns half the range of at least one sample, as a fraction of the median.
func (s Samples) Spread() float64 { return (slices.Max(s) - slices.Min(s)) / 2 / s.Median() }

// Results are the samples of any number of runs.
type Results struct {
	Conditions Conditions         `json:"conditions"`
	Commands   []string           `json:"commands"`
	Engines    map[string]Engine  `json:"engines"`
	Series     map[string]Samples `json:"series"` // by "set/metric/engine"
}

// New returns results with no samples.
func New(c Conditions) *Results {
	return &Results{Conditions: c, Engines: map[string]Engine{}, Series: map[string]Samples{}}
}

func key(set string, m Metric, engine string) string { return set + "/" + string(m) + "/" + engine }

// Add records one sample.
func (r *Results) Add(set string, m Metric, engine string, value float64) {
	k := key(set, m, engine)
	r.Series[k] = append(r.Series[k], value)
}

// Samples returns what was recorded, which may be nothing.
func (r *Results) Samples(set string, m Metric, engine string) Samples {
	return r.Series[key(set, m, engine)]
}

// Merge takes in later results. Where both have a series the later replaces the earlier, so that one engine can
// be measured again against saved peers. A paired line is replaced whole, since its samples hold only together.
func (r *Results) Merge(later *Results) error {
	if r.Conditions != later.Conditions {
		return fmt.Errorf("results taken under %+v cannot be merged with those under %+v", later.Conditions, r.Conditions)
	}
	for _, command := range later.Commands {
		if !slices.Contains(r.Commands, command) {
			r.Commands = append(r.Commands, command)
		}
	}
	for fresh := range later.Series {
		line := path.Dir(fresh)
		if Metric(path.Base(line)).IsPaired() {
			maps.DeleteFunc(r.Series, func(k string, _ Samples) bool { return path.Dir(k) == line })
		}
	}
	maps.Copy(r.Engines, later.Engines)
	maps.Copy(r.Series, later.Series)
	return nil
}

// Save writes the results to a JSON file.
func (r *Results) Save(file string) error {
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(text, '\n'), 0o644)
}

// Read reads a file that [Results.Save] wrote.
func Read(file string) (*Results, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	r := New(Conditions{})
	if err := json.Unmarshal(text, r); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if r.Engines == nil || len(r.Series) == 0 {
		return nil, fmt.Errorf("%s: holds no results", file)
	}
	return r, nil
}
