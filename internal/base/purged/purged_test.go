package purged_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

func keyIn(slot purged.Slot) []byte { return binary.BigEndian.AppendUint32(nil, uint32(slot)) }

func TestMapForgetsNoPurge(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var m purged.Map
		var b purged.Builder
		want := map[purged.Slot]int64{}
		for range 1 + random.IntN(1<<(seed%13)) {
			slot := purged.Slot(random.Uint32() >> (seed % 4 * 8))
			time := random.Int64N(1000)
			b.Add(keyIn(slot), time)
			want[slot] = max(want[slot], time)
			if random.IntN(2000) == 0 {
				m = m.With(b.Map()...)
				b.Reset()
			}
		}
		in := wire.NewReader(m.With(b.Map()...).Append(nil))
		m = purged.Read(&in)
		if !in.Done() {
			t.Fatalf("seed %d: the map does not read back", seed)
		}
		half := row.Range{Lo: keyIn(1 << 31), Hi: row.Everything.Hi}
		upper := m.Within([]row.Range{half})
		lower := m.Without(half)
		for slot, time := range want {
			part, other := lower, upper
			if half.Contains(keyIn(slot)) {
				part, other = upper, lower
			}
			exact := len(want) <= 64
			if got := part.At(keyIn(slot)); got < time || exact && got != time || other.At(keyIn(slot)) != row.Never {
				t.Fatalf("seed %d: slot %d has %d, want %d, and in one half only", seed, slot, got, time)
			}
		}
	}
}

func TestMapKeepsItsWidestGaps(t *testing.T) {
	var b purged.Builder
	for slot := range purged.Slot(5000) {
		b.Add(keyIn(slot*7), 1)
		b.Add(keyIn(math.MaxUint32-slot*7), 2)
	}
	m := b.Map()
	if got := m.At(keyIn(1 << 31)); got != row.Never || m.At(keyIn(7)) != 1 || m.Newest() != 2 {
		t.Errorf("the middle of the ring has %d in %v", got, m)
	}
}
