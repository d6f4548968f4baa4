package data

import (
	"math"
	"testing"
)

type key struct {
	name                string
	channel, clustering int64
	bucket              int32
}

func keyOf(r *Row) key { return key{string([]byte(r.Name)), r.Channel, r.Clustering, r.Bucket} }

func TestEachRowArrivesOnceWithItsOwnKey(t *testing.T) {
	for _, name := range []string{"sensor", "feed", "profile", "chat", "wide", "queue", "blob", "source"} {
		s, err := New(name, 0.01)
		if err != nil {
			t.Fatal(err)
		}
		var r Row
		var arrived Tally
		seen, last := map[key]bool{}, map[int]int64{}
		for p, i := range s.Arrival() {
			s.Fill(&r, p, i)
			outOfOrder := s.Appends && i > 0 && r.Clustering <= last[p]
			wrongNameLen := s.NameLen > 0 && len(r.Name) != s.NameLen
			if outOfOrder || wrongNameLen {
				t.Fatalf("%s: row %d of partition %d breaks Appends or NameLen: %+v", name, i, p, r)
			}
			seen[keyOf(&r)], last[p] = true, r.Clustering
			arrived.Add(s.Shape.Digest(&r))
		}
		if len(seen) != s.Rows || arrived.Unordered() != s.Total(1) {
			t.Errorf("%s: %d keys and %+v arrived, want %d and %+v", name, len(seen), arrived, s.Rows, s.Total(1))
		}
		for n := range s.Rows {
			p, i := s.Locate(n)
			s.Fill(&r, p, i)
			delete(seen, keyOf(&r))
		}
		if len(seen) > 0 {
			t.Errorf("%s: Locate never reaches %d rows", name, len(seen))
		}
	}
}

func TestTallyComposes(t *testing.T) {
	of := func(digests ...uint64) (t Tally) {
		for _, d := range digests {
			t.Add(d)
		}
		return t
	}
	joined := of(3, 1)
	joined.Append(of(4, 9, 5))
	if want := of(3, 1, 4, 9, 5); joined != want {
		t.Errorf("Append gave %+v, want %+v", joined, want)
	}
	if got, want := joined.Reversed(), of(5, 9, 4, 1, 3); got != want || got == joined {
		t.Errorf("Reversed gave %+v, want %+v", got, want)
	}
}

// BenchmarkFill shows what generating a row adds to a load.
func BenchmarkFill(b *testing.B) {
	for _, name := range []string{"sensor", "profile", "chat"} {
		b.Run(name, func(b *testing.B) {
			s, err := New(name, 1)
			if err != nil {
				b.Fatal(err)
			}
			var r Row
			for b.Loop() {
				for p, i := range s.Arrival() {
					s.Fill(&r, p, i)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*s.Rows), "ns/row")
		})
	}
}

func TestZipfianFollowsItsWeights(t *testing.T) {
	const ranks, draws = 100_000, 100_000
	z := NewZipfian(ranks)
	for _, top := range []int{1, 2, 100, 10_000, ranks} {
		drawn := 0
		for i := range draws {
			if z.Rank(float64(i)/draws) < top {
				drawn++
			}
		}
		want := NewZipfian(top).total / z.total
		if got := float64(drawn) / draws; math.Abs(got-want) > 0.02 {
			t.Errorf("the first %d ranks got %.3f of the draws, want %.3f", top, got, want)
		}
	}
}

func TestVersionsChangeEveryValueAndNoKey(t *testing.T) {
	for _, name := range []string{"overwrite", "blob"} {
		s, err := New(name, 0.01)
		if err != nil {
			t.Fatal(err)
		}
		var r Row
		digests := map[key]uint64{}
		for version := range s.Overwrites + 1 {
			changed := 0
			set := s.Version(version)
			for p, i := range set.Arrival() {
				set.Fill(&r, p, i)
				digest := s.Shape.Digest(&r)
				if digests[keyOf(&r)] != digest {
					changed++
				}
				digests[keyOf(&r)] = digest
			}
			if changed != s.Rows || len(digests) != s.Rows {
				t.Errorf("%s: version %d changed %d rows and left %d keys, want %d", name, version, changed, len(digests), s.Rows)
			}
		}
	}
}
