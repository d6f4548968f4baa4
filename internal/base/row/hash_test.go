package row

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"
)

// Files store these hashes: a change here makes their filters deny keys they hold.
func TestHashIsPinned(t *testing.T) {
	for _, c := range []struct {
		seed uint64
		key  string
		want uint64
	}{
		{0, "", 0x3E4799B314CDA4B0},
		{0, "a", 0xA63CC25A561CD46D},
		{1, "a", 0xA0F1FBE06B34A76A},
		{0, "1234567", 0x87DC0A05EF65A84A},
		{0, "12345678", 0xEC606C1832BC1493},
		{0, "123456789", 0x2A8CDE430074048F},
		{7, "the quick brown fox", 0x055DFC32DC619E1C},
	} {
		if got := Hash(c.seed, []byte(c.key)); got != c.want {
			t.Errorf("Hash(%d, %q) = %#x, want %#x", c.seed, c.key, got, c.want)
		}
	}
}

func TestHashSpreadsSimilarKeys(t *testing.T) {
	const keys, buckets = 1 << 15, 256
	for name, hash := range map[string]func(i uint64) uint64{
		"two bytes":     func(i uint64) uint64 { return Hash(0, binary.BigEndian.AppendUint16(nil, uint16(i))) },
		"big-endian":    func(i uint64) uint64 { return Hash(0, binary.BigEndian.AppendUint64(nil, i)) },
		"little-endian": func(i uint64) uint64 { return Hash(0, binary.LittleEndian.AppendUint64(nil, i)) },
		"names":         func(i uint64) uint64 { return Hash(0, fmt.Appendf(nil, "device-%d", i)) },
		"padded": func(i uint64) uint64 {
			return Hash(0, append([]byte{byte(i), byte(i >> 8 & 7)}, make([]byte, i>>11)...))
		},
		"rows": func(i uint64) uint64 {
			var p Point
			p.SetKey([]byte{byte(i >> 8), byte(i)}, 1)
			return p.RowHash()
		},
	} {
		seen := make(map[uint64]bool, keys)
		var counts [8][buckets]float64
		for i := range uint64(keys) {
			h := hash(i)
			seen[h] = true
			for b := range counts {
				counts[b][byte(h>>(8*b))]++
			}
		}
		if len(seen) != keys {
			t.Errorf("%s: %d collisions", name, keys-len(seen))
		}
		for b := range counts {
			var chiSquared float64
			for _, n := range counts[b] {
				chiSquared += (n - keys/buckets) * (n - keys/buckets) / (keys / buckets)
			}
			if chiSquared > buckets+5*math.Sqrt(2*buckets) {
				t.Errorf("%s: byte %d has chi-squared %.0f", name, b, chiSquared)
			}
		}
	}
}
