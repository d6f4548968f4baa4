package row

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// rank spells Cassandra's rule as a sort key: the greater key wins.
func rank(c *Cell) []int64 {
	switch c.State {
	case Absent:
		return nil
	case Deleted:
		return []int64{c.Time, 2, c.Wall}
	}
	key := []int64{c.Time, 0}
	if c.TTL != 0 {
		key = []int64{c.Time, 1, c.Wall + c.TTL, -c.TTL}
	}
	if c.State == Expired {
		return append(key, 256) // above every value, all of which expire with it
	}
	value := c.Bytes
	if !c.IsBytes {
		value = binary.BigEndian.AppendUint64(nil, c.Word)
	}
	for _, b := range value {
		key = append(key, int64(b))
	}
	return key
}

// Agreeing with a sort key on every pair also makes Beats a strict order.
func TestBeatsIsCassandrasRule(t *testing.T) {
	for _, values := range [][]Cell{
		{{Word: 0}, {Word: 1}, {Word: math.MaxUint64}},
		{{IsBytes: true}, {IsBytes: true, Bytes: []byte{1}}, {IsBytes: true, Bytes: []byte{1, 0}}, {IsBytes: true, Bytes: []byte{0x80}}},
	} {
		cells := []Cell{{}}
		for n := range int64(27) {
			s := Stamp{Time: n%3 - 1, Wall: 10 + n/3%3, TTL: n / 9}
			cells = append(cells, Cell{Stamp: s, State: Deleted})
			if s.TTL != 0 {
				cells = append(cells, Cell{Stamp: s, State: Expired})
			}
			for _, c := range values {
				c.Stamp, c.State = s, Live
				cells = append(cells, c)
			}
		}
		for _, c := range cells {
			for _, d := range cells {
				if want := slices.Compare(rank(&c), rank(&d)) > 0; c.Beats(&d) != want {
					t.Fatalf("%s beats %s: want %v", describeCell(&c), describeCell(&d), want)
				}
			}
		}
	}
}

func TestMergeIsCommutativeAssociativeAndIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := drawRow(t, drawStamp)
		b := drawRow(t, drawStamp)
		c := drawRow(t, drawStamp)
		ab := merged(a, b)
		mustEqual(t, "commuted", merged(b, a), ab)
		mustEqual(t, "regrouped", merged(a, merged(b, c)), merged(ab, c))
		mustEqual(t, "with itself", merged(a, a), a)
		mustEqual(t, "repeated", merged(ab, b), ab)
		mustEqual(t, "with nothing", merged(a, new(Row)), a)
		for cell := range ab.All {
			if cell != &ab.Deletion && ab.Deletion.State != Absent && cell.Time <= ab.Deletion.Time {
				t.Fatalf("a covered cell is kept: %s", describe(ab))
			}
		}
	})
}

func permute(cells []Cell, k int, fn func([]Cell)) {
	if k == len(cells) {
		fn(cells)
	}
	for i := k; i < len(cells); i++ {
		cells[k], cells[i] = cells[i], cells[k]
		permute(cells, k+1, fn)
		cells[k], cells[i] = cells[i], cells[k]
	}
}

func TestEqualTimestampsMergeInAnyOrder(t *testing.T) {
	// From the weakest to the strongest, so that the values disagree with the order.
	versions := []Cell{
		{Stamp: Stamp{7, 100, 0}, Column: 1, State: Live, Word: 9},
		{Stamp: Stamp{7, 100, 10}, Column: 1, State: Expired},
		{Stamp: Stamp{7, 100, 20}, Column: 1, State: Live, Word: 8},
		{Stamp: Stamp{7, 100, 30}, Column: 1, State: Live, Word: 7},
		{Stamp: Stamp{7, 90, 0}, Column: 1, State: Deleted},
	}
	layout := &Layout{Columns: testColumns}
	for subset := 1; subset < 1<<len(versions); subset++ {
		var cells []Cell
		for i, c := range versions {
			if subset>>i&1 != 0 {
				cells = append(cells, c)
			}
		}
		winner := cells[len(cells)-1]
		permute(cells, 0, func(order []Cell) {
			for _, now := range []int64{110, 119, 120, 129, 130} {
				want := winner.State == Live && (winner.TTL == 0 || now < winner.Wall+winner.TTL)
				// A compaction may throw away an expired value before any merge.
				for _, compacted := range []bool{false, true} {
					r := new(Row)
					for _, c := range order {
						if compacted && c.State == Live && now >= c.Expiry() {
							c.State, c.Word = Expired, 0
						}
						r = merged(r, &Row{Cells: []Cell{c}})
					}
					batch := batchOf(r, layout)
					if got := batch.ResolveVisible(0, Never, Now{Clock: now}); got != want || got && batch.Vectors[0].Words[0] != winner.Word {
						t.Fatalf("%v at %d, compacted %v: got %s", order, now, compacted, describe(r))
					}
				}
			}
		})
	}
}

func TestRangeTombstoneBeatsByTimeThenWallThenExtent(t *testing.T) {
	ascending := []RangeTombstone{{Time: 1, Wall: 9, Extent: OfRoute}, {Time: 2, Wall: 1, Extent: OfRoute}, {Time: 2, Wall: 2}, {Time: 2, Wall: 2, Extent: OfPartition}}
	for i := range ascending {
		for j := range ascending {
			if ascending[i].Beats(&ascending[j]) != (i > j) {
				t.Errorf("range tombstone %d against range tombstone %d", i, j)
			}
		}
	}
}
