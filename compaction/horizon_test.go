package compaction_test

import (
	"testing"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/schema"
)

func TestCanPurgeNeedsGraceOverAndNothingOlderElsewhere(t *testing.T) {
	table := &schema.Table{Definition: schema.Definition{Grace: 10}}
	alone := compaction.NewHorizon(table, 60)
	for _, test := range []struct {
		name              string
		horizon           compaction.Horizon
		diedAt, timestamp int64
		want              bool
	}{
		{"at the end of its grace period", alone, 50, 20, true},
		{"within its grace period", alone, 51, 20, false},
		{"with newer data elsewhere", alone.Including(21), 50, 20, true},
		{"with data of the same timestamp elsewhere", alone.Including(20), 50, 20, false},
		{"with older and newer data elsewhere", alone.Including(19).Including(21), 50, 20, false},
	} {
		if got := test.horizon.CanPurge(test.diedAt, test.timestamp); got != test.want {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}
