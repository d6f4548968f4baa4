package target

import (
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		line     string
		goal     int
		series   map[string]result.Samples
		status   Status
		measured string
	}{
		{"sensor/load", 0, map[string]result.Samples{"ringstone": {1, 700, 900}, "pebble": {100}, "rocksdb": {200}}, Met, "3.50x rocksdb"},
		{"sensor/load", 0, map[string]result.Samples{"ringstone": {590}, "pebble": {200}, "badger": {100}}, Missed, "2.95x pebble"},
		{"sensor/load", 0, map[string]result.Samples{"ringstone": {590}}, Unmeasured, "not measured"},
		{"sensor/load", 0, map[string]result.Samples{"pebble": {200}}, Unmeasured, "not measured"},
		{"sensor/load", 1, map[string]result.Samples{"ringstone-typed": {600}, "pebble": {100}, "pebble-writes": {200}},
			Missed, "typed 3.00x pebble"},
		{"sensor/load", 0, map[string]result.Samples{"ringstone": {200, 400, 600}, "pebble-writes": {100, 100, 200}},
			Missed, "3.00x [2.50–3.50] pebble"},
		{"sensor/bulk-memory", 1, map[string]result.Samples{"ringstone-typed": {300}}, Met, "typed 300 MiB"},
		{"sensor/get", 0, map[string]result.Samples{"ringstone": {300}, "pebble": {100}, "bbolt": {400}}, Missed, "3.00x pebble"},
		{"sensor/get", 2, map[string]result.Samples{"ringstone": {300}, "pebble": {100}, "bbolt": {400}}, Missed, "0.75x bbolt"},
		// The medians alone would give 4x.
		{"sensor/get", 0, map[string]result.Samples{"ringstone": {200, 400, 600}, "pebble": {100, 100, 200}},
			Missed, "3.00x [2.50–3.50] pebble"},
		// Badger wins a round, but not the median.
		{"chat/get", 1, map[string]result.Samples{"ringstone-typed": {6, 6, 6}, "pebble": {2, 2, 2}, "badger": {1, 9, 1}},
			Met, "typed 3.00x pebble"},
		{"sensor/get-many", 0, map[string]result.Samples{"ringstone": {50}, "pebble": {100}}, Shown, "0.50x pebble"},
		{"sensor/sum-portable", 0, map[string]result.Samples{"ringstone-portable": {30}, "pebble": {1}}, Met, "30x pebble"},
		{"sensor/disk", 0, map[string]result.Samples{"ringstone": {40}, "pebble": {50}, "badger": {100}}, Missed, "0.80x pebble"},
		{"sensor/written", 0, map[string]result.Samples{"ringstone": {30}, "pebble": {100}, "rocksdb": {50}}, Met, "0.30x pebble"},
		{"sensor/written", 0, map[string]result.Samples{"ringstone": {30}, "pebble": {100}, "pebble-writes": {60}}, Missed, "0.50x pebble"},
		{"sensor/written", 0, map[string]result.Samples{"ringstone": {30}, "pebble": {60}, "pebble-writes": {100}}, Missed, "0.50x pebble"},
		{"growth/load", 0, map[string]result.Samples{"ringstone": {700}}, Met, "0.70x ringstone on sensor/load"},
		{"growth/load", 0, map[string]result.Samples{"ringstone": {600}}, Missed, "0.60x ringstone on sensor/load"},
		{"growth/memory", 0, map[string]result.Samples{"ringstone": {400}}, Met, "400 MiB"},
		{"growth/memory", 0, map[string]result.Samples{"ringstone": {401}}, Missed, "401 MiB"},
	} {
		lines, err := Select(nil, []string{c.line})
		if err != nil {
			t.Fatal(err)
		}
		r := result.New(result.Conditions{})
		if lines[0].Set == "growth" {
			r.Add("sensor", result.Load, "ringstone", 1000)
		}
		for engine, samples := range c.series {
			r.Series[c.line+"/"+engine] = samples
		}
		if v := lines[0].Judge(r)[c.goal]; v.Status != c.status || v.Measured() != c.measured {
			t.Errorf("%s with %v: got status %d, %q; want %d, %q", c.line, c.series, v.Status, v.Measured(), c.status, c.measured)
		}
	}
}

func TestCheck(t *testing.T) {
	r := result.New(result.Conditions{})
	r.Add("chat", result.Load, "pebble", 100)
	r.Add("chat", result.GetMany, "pebble", 100) // which has no target
	r.Add("chat", result.GetMany, "ringstone", 100)
	if Check(Lines, r) == nil {
		t.Error("passed with nothing to judge")
	}
	r.Add("chat", result.Load, "ringstone", 225)
	if err := Check(Lines, r); err != nil {
		t.Error(err)
	}
	r.Add("chat", result.Load, "badger", 125)
	if err := Check(Lines, r); err == nil || !strings.HasSuffix(err.Error(), "\nchat/load: 1.80x badger, want ≥ 2.25x") {
		t.Errorf("got %v, want the missed target last", err)
	}
}

func TestEveryGoalCanBeMeasured(t *testing.T) {
	for _, l := range Lines {
		if Sets[l.Set] == "" || l.Metric.Title() == "" {
			t.Errorf("%s is not described", l)
		}
		for _, g := range l.Goals {
			for _, engine := range append([]string{g.Subject}, g.Against...) {
				isOptional := engine == driver.Badger && l.Metric.IsPaired() || g.On != nil && engine != g.Subject
				if !slices.Contains(l.Engines, engine) && !isOptional {
					t.Errorf("%s has a goal on %s, which it does not run", l, engine)
				}
			}
		}
	}
}

func TestPeakMemoryBringsTheReads(t *testing.T) {
	for name, want := range map[string]bool{"memory": true, "load": false} {
		lines, err := Select([]string{"chat"}, []string{name})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.ContainsFunc(ToMeasure(lines, "chat"), func(l Line) bool { return l.Metric == result.Get })
		if got != want {
			t.Errorf("-only %s measures gets: %v, want %v", name, got, want)
		}
	}
}

func TestRepeatsKeepThePeersToBeat(t *testing.T) {
	lines, err := Select([]string{"chat"}, []string{"load", "load-idle", "bulk-idle", "written"})
	if err != nil {
		t.Fatal(err)
	}
	r := result.New(result.Conditions{})
	for engine, rate := range map[string]float64{"ringstone": 9, "pebble": 2, "pebble-writes": 3, "rocksdb": 2, "badger": 1} {
		r.Add("chat", result.Load, engine, rate)
	}
	for engine, rate := range map[string]float64{"ringstone": 9, "pebble": 1, "pebble-writes": 1, "rocksdb": 2, "badger": 1} {
		r.Add("chat", result.LoadIdle, engine, rate)
	}
	var got []string
	for _, l := range Repeats(lines, r) {
		got = append(got, l.String()+": "+strings.Join(l.Engines, " "))
	}
	want := []string{
		"chat/load: ringstone rocksdb ringstone-typed pebble-writes",
		"chat/load-idle: ringstone rocksdb ringstone-typed pebble-writes",
		"chat/bulk-idle: ringstone ringstone-typed",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
