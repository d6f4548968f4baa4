//go:build !purego

package bind

import (
	"math"
	"testing"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

func TestPlainKeyStaysOnTheStack(t *testing.T) {
	plain := ConverterFor(&schema.Column{Type: keycodec.Instant})
	at := leapDay
	if n := testing.AllocsPerRun(10, func() { _, _ = plain.Key(at.Add(1)); _, _ = plain.Bound(at.Add(1)) }); n != 0 {
		t.Errorf("a plain key takes %v allocations", n)
	}
}

func TestMapThatCannotBeCopiedIsRefusedAsAKey(t *testing.T) {
	_, err := ConverterFor(&schema.Column{Type: "frozen<set<double>>"}).Key(map[float64]struct{}{math.NaN(): {}})
	checkBadValue(t, err, "by pointer")
}
