package result

import (
	"maps"
	"slices"
	"testing"
)

func TestMergeReplacesAPairedLineWhole(t *testing.T) {
	earlier := New(Conditions{})
	later := New(Conditions{})
	for _, m := range []Metric{Load, Get} {
		earlier.Add("chat", m, "pebble", 1)
		later.Add("chat", m, "ringstone", 2)
	}
	earlier.Add("sensor", Get, "pebble", 1)
	if err := earlier.Merge(later); err != nil {
		t.Fatal(err)
	}
	want := []string{"chat/get/ringstone", "chat/load/pebble", "chat/load/ringstone", "sensor/get/pebble"}
	if got := slices.Sorted(maps.Keys(earlier.Series)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
