package keycodec

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// modelCompare orders values by the plain rules of their types, without the
// ranks that Compare and the encoder share.
func modelCompare(a, b Value) int {
	switch a.Kind() {
	case KindTinyint, KindSmallint, KindInt, KindBigint, KindTimestamp, KindDate, KindTime:
		return cmp.Compare(a.Int64(), b.Int64())
	case KindBoolean, KindUint64:
		return cmp.Compare(a.Word(), b.Word())
	case KindVarint, KindDecimal:
		x, _ := new(big.Rat).SetString(a.String())
		y, _ := new(big.Rat).SetString(b.String())
		return x.Cmp(y)
	case KindFloat, KindDouble:
		x := a.Float64()
		y := b.Float64()
		if math.IsNaN(x) || math.IsNaN(y) {
			return -cmp.Compare(x, y) // cmp puts NaN first
		}
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	case KindInstant:
		return a.Time().Compare(b.Time())
	case KindUUID, KindTimeUUID:
		return slices.Compare(uuidFields(a), uuidFields(b))
	}
	return bytes.Compare(a.Bytes(), b.Bytes())
}

// uuidFields lists the parts of a UUID, most significant first.
func uuidFields(v Value) []int {
	b := v.Bytes()
	fields := []int{int(b[6] >> 4)}
	order := []int{0, 1, 2, 3, 4, 5, 6, 7}
	if fields[0] == 1 {
		order = []int{6, 7, 4, 5, 0, 1, 2, 3}
	}
	for _, i := range order {
		fields = append(fields, int(b[i]))
	}
	for _, c := range b[8:] {
		if v.Kind() == KindTimeUUID {
			fields = append(fields, int(int8(c)))
		} else {
			fields = append(fields, int(c))
		}
	}
	return fields
}

func TestComponentsSortAsValues(t *testing.T) {
	checkEachKind(t, func(t *rapid.T, k Kind) {
		a := drawValue(t, k)
		b := drawValue(t, k)
		want := modelCompare(a, b)
		if got := Compare(a, b); got != want {
			t.Fatalf("Compare(%q, %q) = %d, want %d", a, b, got, want)
		}
		for _, descending := range []bool{false, true} {
			c := clusteredBy(Column{Kind: k, Descending: descending})
			x := clusteringKey(c, a)
			y := clusteringKey(c, b)
			isPrefix := want != 0 && bytes.HasPrefix(x, y)
			if bytes.Compare(x, y) != directed(want, descending) || isPrefix {
				t.Fatalf("descending=%v: %q and %q compare %d, but encode as %x and %x", descending, a, b, want, x, y)
			}
		}
	})
}

func TestKeysSortByTokenRoutePartitionAndClustering(t *testing.T) {
	check(t, func(t *rapid.T) {
		tb := drawTable(t)
		a := tb.drawKey(t, nil)
		for range 5 {
			b := tb.drawKey(t, a)
			aRoute, aOthers := tb.split(a)
			bRoute, bOthers := tb.split(b)
			routes := slices.CompareFunc(aRoute, bRoute, modelCompare)
			want := cmp.Or(cmp.Compare(must(TokenOf(aRoute...)), must(TokenOf(bRoute...))),
				routes, slices.CompareFunc(aOthers, bOthers, modelCompare))
			for i, col := range tb.clustering {
				i += len(tb.partition)
				want = cmp.Or(want, directed(modelCompare(a[i], b[i]), col.Descending))
			}
			x := tb.encode(a)
			y := tb.encode(b)
			if got := bytes.Compare(x, y); got != want {
				t.Fatalf("keys of %q and %q compare %d, want %d", a, b, got, want)
			}
			route := must(tb.Route().AppendPartition(nil, aRoute))
			if got := within(y, route, append(slices.Clone(route), 0xFF)); got != (routes == 0) {
				t.Fatalf("key of %q within the route of %q: %v", b, a, got)
			}
		}
	})
}

func within(key, lo, hi []byte) bool {
	return bytes.Compare(lo, key) <= 0 && bytes.Compare(key, hi) < 0
}

// awkwardStrings returns, in order, every string of up to three bytes over
// the escaped bytes, their inverses and their neighbours.
func awkwardStrings() []string {
	list := []string{""}
	for i := 0; len(list[i]) < 3; i++ {
		for _, c := range []string{"\x00", "\x01", "\x02", "\xfe", "\xff"} {
			list = append(list, list[i]+c)
		}
	}
	slices.Sort(list)
	return list
}

func TestEmptyZeroAndFFKeepTypeOrderInKeysAndBounds(t *testing.T) {
	list := awkwardStrings()
	for _, descending := range []bool{false, true} {
		c := clusteredBy(Column{Kind: KindBlob, Descending: descending}, Column{Kind: KindBlob, Descending: !descending})
		for i, bound := range list {
			lo := clusteringKey(c, blob(bound))
			hi := append(slices.Clone(lo), 0xFF)
			for j, value := range list {
				for _, next := range []string{"", "\xff"} {
					key := clusteringKey(c, blob(value), blob(next))
					place := 0
					if !within(key, lo, hi) {
						place = bytes.Compare(key, lo)
					}
					if want := directed(cmp.Compare(j, i), descending); place != want {
						t.Fatalf("descending=%v: (%q, %q) lies %d from the bound %q, want %d", descending, value, next, place, bound, want)
					}
				}
			}
		}
	}
}

func TestKindsSortApartWithNullFirst(t *testing.T) {
	if Compare(Value{}, Value{}) != 0 || Compare(Value{}, blob("")) != -1 || Compare(parsed(KindInt, "-1"), parsed(KindText, "z")) != 1 {
		t.Error("values of different kinds do not sort by kind")
	}
}
