package row

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Range tombstones here lie over the one-byte keys below coverKeys.
const coverKeys = 24

func drawRangeTombstones(t *rapid.T) (tombstones []RangeTombstone, sets []RangeTombstoneSet) {
	sets = make([]RangeTombstoneSet, rapid.IntRange(1, 3).Draw(t, "sets"))
	for range rapid.IntRange(0, 30).Draw(t, "range tombstones") {
		lo := rapid.ByteRange(0, coverKeys-1).Draw(t, "lo")
		tombstone := RangeTombstone{
			Range: Range{Lo: []byte{lo}, Hi: []byte{rapid.ByteRange(lo+1, coverKeys).Draw(t, "hi")}},
			Time:  rapid.Int64Range(0, 5).Draw(t, "time"), Wall: rapid.Int64Range(0, 1).Draw(t, "wall"),
			Extent: Extent(rapid.IntRange(0, 2).Draw(t, "extent")),
		}
		i := rapid.IntRange(0, len(sets)-1).Draw(t, "set")
		tombstones = append(tombstones, tombstone)
		sets[i] = sets[i].With(tombstone)
	}
	return tombstones, sets
}

// rangeTombstoneRank orders range tombstones by time, wall and extent. No range tombstone has the rank zero.
func rangeTombstoneRank(tombstone *RangeTombstone) int64 {
	if tombstone == nil {
		return 0
	}
	return 1 + 100*tombstone.Time + 10*tombstone.Wall + int64(tombstone.Extent)
}

func ranksInForce(tombstones []RangeTombstone) (ranks [coverKeys]int64) {
	for _, tombstone := range tombstones {
		for key := tombstone.Lo[0]; key < tombstone.Hi[0]; key++ {
			ranks[key] = max(ranks[key], rangeTombstoneRank(&tombstone))
		}
	}
	return ranks
}

func coverOfSets(reverse bool, sets ...RangeTombstoneSet) *Cover {
	c := new(Cover)
	c.Reset(reverse)
	for _, set := range sets {
		set.AddTo(c)
	}
	return c
}

func TestCoverAt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tombstones, sets := drawRangeTombstones(t)
		want := ranksInForce(tombstones)
		reverse := rapid.Bool().Draw(t, "reverse")
		c := coverOfSets(reverse, sets...)
		for n := 0; n < coverKeys; n += rapid.IntRange(1, 4).Draw(t, "stride") {
			from := n
			to := coverKeys
			bound := n
			if reverse {
				from = 0
				to = coverKeys - n
				bound = coverKeys - n
			}
			tombstone, until, err := c.At([]byte{byte(bound)})
			if until != nil && reverse {
				from = int(until[0])
			} else if until != nil {
				to = int(until[0])
			}
			if err != nil || from >= to || slices.ContainsFunc(want[from:to], func(r int64) bool { return r != rangeTombstoneRank(tombstone) }) {
				t.Fatalf("at %d: %v over [%d, %d), %v; want the ranks %v", bound, tombstone, from, to, err, want)
			}
		}
	})
}

func TestCoverEach(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tombstones, sets := drawRangeTombstones(t)
		lo := rapid.ByteRange(0, 8).Draw(t, "from")
		hi := rapid.ByteRange(8, coverKeys).Draw(t, "to")
		var got []RangeTombstone
		err := coverOfSets(false, sets...).Each(Range{Lo: []byte{lo}, Hi: []byte{hi}}, func(tombstone RangeTombstone) bool {
			if n := len(got) - 1; tombstone.Empty() || n >= 0 && (tombstone.Lo[0] < got[n].Hi[0] || tombstone.Lo[0] == got[n].Hi[0] && rangeTombstoneRank(&tombstone) == rangeTombstoneRank(&got[n])) {
				t.Fatalf("%v is empty, out of order or needlessly cut, after %v", tombstone, got)
			}
			tombstone.Range = tombstone.Clone()
			got = append(got, tombstone)
			return true
		})
		want := ranksInForce(tombstones)
		clear(want[:lo])
		clear(want[hi:])
		if err != nil || ranksInForce(got) != want {
			t.Fatalf("got %v, %v; want the ranks %v", got, err, want)
		}
	})
}

func TestRangeTombstoneSetNeverChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tombstones, _ := drawRangeTombstones(t)
		history := []RangeTombstoneSet{nil}
		for i, tombstone := range tombstones {
			history = append(history, history[i].With(tombstone))
		}
		for i, set := range history {
			var held []RangeTombstone
			for _, list := range set {
				held = append(held, list.RangeTombstones...)
			}
			if got, want := ranksInForce(held), ranksInForce(tombstones[:i]); got != want {
				t.Fatalf("the set of %d range tombstones has the ranks %v, want %v", i, got, want)
			}
		}
	})
}

// Each With makes one new list, by merges that at least double in size, so the sum
// of those lists' lengths measures the work.
func TestRangeTombstoneSetTakesNLogN(t *testing.T) {
	const n, seed = 1 << 12, 1
	random := rand.New(rand.NewPCG(seed, 0))
	for name, shape := range map[string]func(i int) (lo, hi int){
		"apart":     func(i int) (int, int) { return 2 * i, 2*i + 1 },
		"widening":  func(i int) (int, int) { return 0, i + 1 },
		"narrowing": func(i int) (int, int) { return i, 2*n - i },
		"sliding":   func(i int) (int, int) { return i, i + n/2 },
		"random":    func(int) (int, int) { lo := random.IntN(8 * n); return lo, lo + 1 + random.IntN(16) },
	} {
		var set RangeTombstoneSet
		work := 0
		log := bits.Len(n)
		key := func(k int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(k)) }
		for i := range n {
			lo, hi := shape(i)
			set = set.With(RangeTombstone{Range: Range{Lo: key(lo), Hi: key(hi)}, Time: int64(i)})
			work += len(set[len(set)-1].RangeTombstones)
			if len(set) > log+1 {
				t.Fatalf("%s, seed %d: %d lists for %d range tombstones", name, seed, len(set), i+1)
			}
		}
		if work > 2*n*log {
			t.Errorf("%s, seed %d: %d range tombstones were copied in adding %d", name, seed, work, n)
		}
	}
}
