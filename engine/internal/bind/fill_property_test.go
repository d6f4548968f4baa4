package bind

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// fillFields returns a field for each Go type on each of its column types, and a pointer to each.
func fillFields() []reflect.StructField {
	var fields []reflect.StructField
	add := func(sample any, options string) {
		typ := reflect.TypeOf(sample)
		tag := reflect.StructTag(`ringstone:"` + options + `"`)
		fields = append(fields, reflect.StructField{Type: typ, Tag: tag})
		if typ.Kind() != reflect.Pointer {
			fields = append(fields, reflect.StructField{Type: reflect.PointerTo(typ), Tag: tag})
		}
	}
	for _, row := range typeTable {
		for column := range strings.FieldsSeq(row.preferred + " " + row.also) {
			add(row.sample, ",type="+column)
		}
	}
	add([]int8{}, ",type=list<bigint>")
	add(map[string]int{}, "")
	add(Reversed(""), ",marshaled")
	add(Digits(0), ",marshaled")
	return fields
}

// candidates is Go values from which each column type takes those that it can hold.
func candidates() []any {
	all := []any{
		"", "ok", "on", "no", "oak", "ook", "12", "-7", "1.50", "世", "10.0.0.1", uuidText,
		strings.Repeat("a", 33), strings.Repeat("b", 900), strings.Repeat("c", maxPiece+1),
		[]byte{}, []byte{0}, []byte{1, 2, 3}, bytes.Repeat([]byte{7}, 1500),
		false, true, float32(-0.1), 0.1, math.Inf(1), time.Hour, uuidBytes, [16]byte{1},
		time.Time{}, leapDay, leapDay.Add(time.Millisecond), leapDay.Add(999_999_999), leapDay.AddDate(-100, 0, 0),
		time.Unix(0, -1), time.UnixMilli(-1), time.Unix(0, 0), leapDay.AddDate(400, 0, 0), leapDay.AddDate(600, 0, 0),
		[]int{1, 2}, []int{300}, map[string]int{"a": 1}, map[string]int{"b": 2, "c": 3},
	}
	for _, bits := range []uint{0, 7, 8, 15, 16, 31, 32, 63, 64} {
		power := new(big.Int).Lsh(big.NewInt(1), bits)
		below := new(big.Int).Sub(power, big.NewInt(1))
		all = append(all, power, below, new(big.Int).Not(power), new(big.Int).Not(below))
	}
	return all
}

// A valuePool is the values that a field's column is drawn from.
type valuePool struct {
	kind      keycodec.Kind
	good, bad []keycodec.Value // as Access.Set judges them
}

func newValuePool(t *testing.T, field reflect.StructField) valuePool {
	options := field.Tag.Get("ringstone")
	s, err := Describe(structOf(field.Type, options))
	if err != nil {
		t.Fatal(err)
	}
	c := newCell(t, field.Type, options)
	var values []keycodec.Value
	for _, candidate := range candidates() {
		value, err := s.Fields[0].Type.ValueOf(candidate)
		if err == nil && !value.IsNull() {
			values = append(values, value)
		}
	}
	if c.kind == keycodec.KindDate {
		values = append(values, keycodec.FromWord(c.kind, 1<<32))
	}
	if !c.kind.IsWord() {
		for _, length := range []int{2, 12, 16} {
			values = append(values, keycodec.FromBytes(c.kind, make([]byte, length)))
		}
	}
	pool := valuePool{kind: c.kind}
	for _, value := range values {
		if _, err := c.load(value); err != nil {
			pool.bad = append(pool.bad, value)
		} else {
			pool.good = append(pool.good, value)
		}
	}
	return pool
}

// draw returns a vector of n rows, and their values in other memory.
func (p valuePool) draw(r *rand.Rand, n int) (Vector, []keycodec.Value) {
	kind := p.kind
	good := p.good[r.IntN(len(p.good)):]
	good = good[:1+r.IntN(len(good))]
	if r.IntN(40) == 0 {
		kind = keycodec.KindInet // the wrong kind for most fields
		good = []keycodec.Value{keycodec.FromBytes(kind, []byte{1, 2, 3, 4})}
	}
	nullPercent := []int{0, 0, 0, 30, 30, 100}[r.IntN(6)]
	hasMisfits := kind == p.kind && len(p.bad) > 0 && r.IntN(3) == 0
	values := make([]keycodec.Value, max(n, 1))
	for i := range values {
		switch {
		case r.IntN(100) < nullPercent:
		case hasMisfits && r.IntN(8) == 0:
			values[i] = p.bad[r.IntN(len(p.bad))]
		default:
			values[i] = good[r.IntN(len(good))]
		}
	}
	if r.IntN(4) > 0 {
		v := vectorOf(kind, values)
		if r.IntN(2) == 0 {
			pack(&v, r.IntN(2))
		}
		return v, values
	}
	for i := range values {
		values[i] = values[0]
	}
	return Vector{Kind: kind, Repeated: true, Value: values[0].Clone()}, values
}

// checkFillEqualsSet fills structs of those fields several times with one Filler.
func checkFillEqualsSet(t *testing.T, r *rand.Rand, fields []reflect.StructField, pools []valuePool) {
	typ := reflect.StructOf(fields)
	s, err := Describe(typ)
	if err != nil {
		t.Fatal(err)
	}
	structs := reflect.MakeSlice(reflect.SliceOf(typ), 128, 128)
	filler := NewFiller(s, structs.Interface(), columnsOf(s))
	model := reflect.New(typ)
	access := NewAccess(s, model.Interface(), columnsOf(s))
	var got, want []any
	for range 12 {
		n := r.IntN(1 + 128>>r.IntN(6))
		vectors := make([]Vector, len(fields))
		columns := make([][]keycodec.Value, len(fields))
		for f := range fields {
			vectors[f], columns[f] = pools[f].draw(r, n)
		}
		filled, err := filler.Fill(vectors, n)

		var wantErr error
		wantFilled := 0
		for ; wantFilled < n; wantFilled++ {
			var values []keycodec.Value
			for _, column := range columns {
				values = append(values, column[wantFilled])
			}
			wantErr = access.Set(values)
			if wantErr != nil {
				break
			}
			want = append(want, model.Elem().Interface())
			got = append(got, structs.Index(wantFilled).Interface())
		}
		if filled != wantFilled || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%v: filled %d of %d, %v; want %d, %v", typ, filled, n, err, wantFilled, wantErr)
		}
		for _, v := range vectors {
			clear(v.Value.Bytes())
			for _, b := range v.Bytes {
				clear(b)
			}
		}
	}
	// Comparing only now shows too that later calls, and reuse of the vectors' bytes, changed no copy.
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%v, copy %d:\ngot  %.300s\nwant %.300s", typ, i, fmt.Sprint(got[i]), fmt.Sprint(want[i]))
		}
	}
}

func TestFillEqualsSet(t *testing.T) {
	r := seededRand(t)
	all := fillFields()
	allPools := make([]valuePool, len(all))
	for i, field := range all {
		allPools[i] = newValuePool(t, field)
	}
	for i := range all {
		// Each field is tried alone, and then among others, whose errors compete with its own.
		for _, picks := range [][]int{{i}, {r.IntN(len(all)), i, r.IntN(len(all))}} {
			var fields []reflect.StructField
			var pools []valuePool
			for position, pick := range picks {
				field := all[pick]
				field.Name = fmt.Sprint("F", position)
				fields = append(fields, field)
				pools = append(pools, allPools[pick])
			}
			checkFillEqualsSet(t, r, fields, pools)
		}
	}
}
