package report

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/bench/internal/result"
	"github.com/ringstone/ringstone/bench/internal/target"
)

func aWinAndALoss() *result.Results {
	r := result.New(result.Conditions{Hardware: "an abacus", Scale: 1})
	r.Series = map[string]result.Samples{
		"chat/load/ringstone":     {900_000, 1_000_000, 1_100_000},
		"chat/load/pebble":        {300_000},
		"chat/load/pebble-writes": {400_000},
		"chat/disk/ringstone":     {250},
		"chat/disk/pebble":        {200},

		"sensor/sum-portable/ringstone-portable": {10, 16, 18},
		"sensor/sum-portable/pebble":             {1, 1, 1},
	}
	return r
}

func TestTablesShowWinsAndLosses(t *testing.T) {
	r := aWinAndALoss()
	for text, wants := range map[string][]string{
		Markdown(target.Lines, r): {
			"| Data | Measure | Unit | ringstone | pebble | Ratio [quartiles] (target) |",
			"| chat | Load, to the last commit | rows/s | 1.00M ±10% | 400k† | 2.50x pebble (≥ 2.25x) |",
			"| chat | Bytes on disk | MB | 250 | 200 | 1.25x pebble (≤ 1x) **missed** |",
			"| sensor | Sum, without AVX2 | rows/s | 16.0 | 1.00 | 16.00x [13.00–17.00] pebble (≥ 15x) |",
			"**duckdb** was not measured",
			"an abacus",
		},
		Text(target.Lines, r): {"1.25x pebble (≤ 1x) MISSED", "2 met, 1 missed, 1 not measured"},
	} {
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
}

func TestChartInvertsCosts(t *testing.T) {
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(SVG(target.Lines, aWinAndALoss())), &chart); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"chat", "2.50x", "0.80x"} {
		if !slices.Contains(chart.Text, want) {
			t.Errorf("no %q among %q", want, chart.Text)
		}
	}
}
