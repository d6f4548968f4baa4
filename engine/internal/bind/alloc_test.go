package bind

import (
	"errors"
	"math/big"
	"net/netip"
	"testing"
	"time"
)

// plain has only fields that Set fills without memory of their own.
type plain struct {
	Count  int
	Small  uint16
	Wide   uint64 `ringstone:",type=varint"`
	Signed int64  `ringstone:",type=varint"`
	Temp   float64
	On     bool
	At     time.Time
	Day    time.Time     `ringstone:",type=date"`
	Clock  time.Duration `ringstone:",type=time"`
	ID     [16]byte
	Addr   netip.Addr
}

var plainSample = plain{1e6, 1e3, 1e12, -1e12, 0.5, true, leapDay, leapDay, time.Hour, uuidBytes, netip.IPv6Loopback()}

func TestGetAllocatesNothing(t *testing.T) {
	r := struct {
		plain
		Text, Empty string
		Price       string `ringstone:",type=decimal"`
		Blob        []byte
		Note, None  *string
		Big         *big.Int
	}{plain: plainSample, Text: "text", Price: "1.50", Blob: []byte{1}, Note: new("note"), Big: big.NewInt(1e15)}
	a, values := accessTo(t, &r)
	var err error
	if n := testing.AllocsPerRun(10, func() { err = a.Get(values) }); n != 0 || err != nil {
		t.Errorf("%v allocations, error %v", n, err)
	}
}

// checkSetAllocs loads first and second in turn, and wants that many allocations for each.
func checkSetAllocs[T any](t *testing.T, want float64, first, second T) {
	t.Helper()
	a, _ := accessTo(t, new(T))
	x := rowOf(t, first)
	y := rowOf(t, second)
	var err error
	if n := testing.AllocsPerRun(10, func() { err = errors.Join(a.Set(x), a.Set(y)) }) / 2; n != want || err != nil {
		t.Errorf("%T: %v allocations a row, error %v; want %v", first, n, err, want)
	}
}

func TestSetAllocations(t *testing.T) {
	type (
		texts    struct{ A, B string }
		blobs    struct{ A, B []byte }
		pointers struct{ A, B *int }
	)
	checkSetAllocs(t, 0, plainSample, plain{})
	checkSetAllocs(t, 0, texts{"same", "again"}, texts{"same", "again"})
	checkSetAllocs(t, 1, texts{"one", "two"}, texts{"three", "four"})
	checkSetAllocs(t, 1, blobs{[]byte{1}, []byte{2}}, blobs{[]byte{3}, []byte{4}})
	checkSetAllocs(t, 1, pointers{A: new(1)}, pointers{B: new(2)})
}
