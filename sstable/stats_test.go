package sstable_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

func TestStatistics(t *testing.T) {
	// Half of the entries expire at 7000. The row tombstone and the range tombstone die earlier.
	c := onePartition(4000, 8)
	partition := partitionKey(1, "p")
	rows := c.rows[row.Rows]
	for i := 1; i < len(rows); i += 2 {
		rows[i].row = marked(row.Stamp{Time: int64(i), Wall: 6000, TTL: 1000})
	}
	rows[0].row = row.Row{Deletion: row.Cell{State: row.Deleted, Stamp: row.Stamp{Time: -5, Wall: 10}}}
	route := table.RouteOf(partition)
	c.rangeTombstones = []row.RangeTombstone{{Range: row.Under(route), Time: 9000, Wall: 20, Extent: row.OfRoute, PrefixLen: len(route)}}
	r := simpleDisk(t, 256).write("d/f", c)
	s := &r.Stats
	got := []int64{s.Entries[0], s.Entries[1], s.Entries[2], s.Partitions, s.Tombstones, s.ShadowedBytes, s.MinTime, s.MinValueTime, s.MaxTime, s.PurgedAt}
	if want := []int64{4000, 0, 1, 1, 1, 10, -5, 1, 9000, 5}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !s.Expiring || s.AllDeadAt != row.Forever || s.ExpiryQuantiles[0] != 7000 || s.ExpiryQuantiles[6] != 7000 || s.ExpiryQuantiles[9] != row.Forever {
		t.Errorf("expiring %v, deadline %d, deaths %v", s.Expiring, s.AllDeadAt, s.ExpiryQuantiles)
	}
	first, last := rows[0], rows[len(rows)-1]
	clustering := row.Range{Lo: first.key[first.split:], Hi: row.AppendNext(nil, last.key[last.split:])}
	if got, want := fmt.Sprintf("%x %x", s.Keys, s.Clustering), fmt.Sprintf("%x %x", row.Under(route), clustering); got != want {
		t.Errorf("ranges %s, want %s", got, want)
	}
	if len(s.Largest) != 1 || !bytes.Equal(s.Largest[0].Key, partition) || s.Largest[0].Rows != 4000 || s.Largest[0].Bytes > s.Bytes[0] {
		t.Errorf("largest: %v", s.Largest)
	}
	if n := s.Sketch.Count(); math.Abs(n-4000) > 400 {
		t.Errorf("the sketch counts %.0f rows, want about 4000", n)
	}
	if may, err := r.MayCover(&row.Scan{Partition: partitionKey(1, "another")}); !may {
		t.Errorf("the filter denies a route's range tombstone to one of its partitions: %v", err)
	}
	var f sstable.Finder
	defer f.Release()
	half, err := f.EstimateSize(r, row.Range{Lo: rows[1000].key, Hi: rows[3000].key})
	if total := s.Bytes[sstable.RowStream]; err != nil || half < total*4/10 || half > total*6/10 {
		t.Errorf("half of %d bytes measures %d, %v", total, half, err)
	}
}

func TestFilterFalsePositives(t *testing.T) {
	const n = 10000
	for _, test := range []struct {
		name      string
		slices    int // the file covers one of so many slices of the ring
		rowFilter bool
	}{{"whole ring", 1, false}, {"sixteenth of the ring", 16, false}, {"rows", 1, true}} {
		c := &content{rowFilter: test.rowFilter}
		var absent []entry
		for i := 0; len(absent) < n; i++ {
			partition := partitionKey(i, "p")
			if int(partition[0]) >= 256/test.slices {
				continue
			}
			other := newEntry(partitionKey(i, "q"), "1", row.Row{})
			if test.rowFilter {
				other = newEntry(partition, fmt.Sprint(1-i%2), row.Row{})
			}
			c.rows[row.Rows] = append(c.rows[row.Rows], newEntry(partition, fmt.Sprint(i%2), marked(row.Stamp{})))
			absent = append(absent, other)
		}
		c.sort()
		r := simpleDisk(t, 4096).write("d/f", c)
		passed := 0
		for _, e := range absent {
			may, err := r.MayContainRow(e.point(row.Rows))
			must(t, err)
			if may {
				passed++
			}
		}
		if passed > n/100 {
			t.Errorf("%s: %d of %d absent keys pass, want under 1%%", test.name, passed, n)
		}
	}
}
