//go:build !purego

package bind

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

type embeddedFields struct {
	Flag  bool
	Small int16 `ringstone:",type=tinyint"`
}

// everyLayout has a field of each layout that a Getter reads.
type everyLayout struct {
	Key string `ringstone:",partition"`
	I8  int8
	embeddedFields
	I      int
	I32    int32
	I64    int64 `ringstone:",type=int"`
	U8     uint8
	U16    uint16
	U32    uint32
	U64    uint64
	F32    float32
	F64    float64
	Blob   []byte
	ID     [16]byte
	Millis time.Time `ringstone:",type=timestamp"`
	Nanos  time.Time
	Maybe  *string
	Static string
}

func TestGetterAgreesWithAccess(t *testing.T) {
	const seed = 1
	r := rand.New(rand.NewPCG(seed, 0))
	// mostly returns its first value nine times in ten.
	mostly := func(n int) int { return max(0, r.IntN(10*n)-9*n) }
	var v everyLayout
	shape, err := Describe(reflect.TypeOf(v))
	if err != nil {
		t.Fatal(err)
	}
	columns := columnsOf(shape)
	static := len(columns) - 1
	columns[static].Role = schema.Static
	access := NewAccess(shape, &v, columns)
	getter := NewGetter(shape, reflect.TypeOf(v), columns)
	got, want := make([]keycodec.Value, len(columns)), make([]keycodec.Value, len(columns))
	texts := []string{"plain", "", "é", "bad \xff"}
	taken := 0
	for range 2000 {
		n := r.Uint64()
		v = everyLayout{
			Key: texts[mostly(4)], I8: int8(n), I: int(n), I32: int32(n), U8: uint8(n), U16: uint16(n), U32: uint32(n), U64: n,
			embeddedFields: embeddedFields{Flag: n&1 != 0, Small: []int16{-128, 127, 128}[mostly(3)]},
			I64:            []int64{int64(int32(n)), math.MaxInt64}[mostly(2)],
			F32:            r.Float32(), F64: r.NormFloat64(), ID: [16]byte{byte(n), 15: 1},
			Blob:   [][]byte{nil, {}, {0, 1}}[r.IntN(3)],
			Millis: []time.Time{time.UnixMilli(int64(n) >> 20), {}, time.Unix(1, 1), time.UnixMilli(math.MaxInt64)}[mostly(4)],
			Nanos:  time.Unix(0, int64(n)),
			Maybe:  []*string{nil, &texts[0], &texts[1]}[r.IntN(3)],
			Static: texts[r.IntN(3)],
		}
		var buf []byte
		ok := GetFields(getter, AddressOf(&v), got, &buf)
		err := access.Get(want)
		if access.IsZero(static) {
			want[static] = keycodec.Value{}
		}
		if ok != (err == nil) || ok && !slices.Equal(got, want) {
			t.Fatalf("seed %d, %+v:\ngot  %v, %v\nwant %v, %v", seed, v, got, ok, want, err)
		}
		if ok {
			taken++
		}
	}
	if taken < 1000 || taken == 2000 {
		t.Errorf("%d structs were valid", taken)
	}
}
