package engine_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestModel runs the simulator (sim_core_test.go) on histories that rapid draws and shrinks.
func TestModel(t *testing.T) {
	simReduceGC(t)
	for _, c := range []struct {
		name   string
		plan   simPlan
		shapes []simShape
		// Each round draws a list of lists of steps. That makes long histories, which still shrink to a few steps.
		rounds int
	}{
		{"manual", simPlan{}, []simShape{simMixed}, 6},
		{"background", simPlan{background: true}, []simShape{simMixed, simMixed, simMixed, simQueue}, 4},
		{"queue", simPlan{}, []simShape{simQueue}, 3},
		{"large", simPlan{}, []simShape{simScattered, simSpread}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			round := rapid.SliceOf(rapid.SliceOf(rapid.Uint64()))
			rapid.Check(t, func(t *rapid.T) {
				plan := c.plan
				seed := rapid.Uint64().Draw(t, "seed")
				plan.shape = rapid.SampledFrom(c.shapes).Draw(t, "shape")
				var steps []uint64
				for range c.rounds {
					steps = append(steps, slices.Concat(round.Draw(t, "steps")...)...)
				}
				if _, err := simRun(plan, seed, steps); err != nil {
					t.Fatal(err)
				}
			})
		})
	}
}
