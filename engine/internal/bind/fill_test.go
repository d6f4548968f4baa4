package bind

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

func fillerOf[T any](t testing.TB, structs []T) *Filler {
	t.Helper()
	s, err := Describe(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return NewFiller(s, structs, columnsOf(s))
}

// vectorsOf returns the columns of rows. A partition key is repeated from the first row.
func vectorsOf[T any](t testing.TB, rows []T) []Vector {
	t.Helper()
	s, err := Describe(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	columns := make([][]keycodec.Value, len(s.Fields))
	for _, r := range rows {
		for f, value := range rowOf(t, r) {
			columns[f] = append(columns[f], value)
		}
	}
	vectors := make([]Vector, len(columns))
	for f, field := range s.Fields {
		vectors[f] = vectorOf(field.Type.Kind(), columns[f])
		if field.Role == Partition {
			vectors[f] = Vector{Kind: field.Type.Kind(), Repeated: true, Value: columns[f][0]}
		}
	}
	return vectors
}

// vectorOf returns a vector with its own copy of values.
func vectorOf(kind keycodec.Kind, values []keycodec.Value) Vector {
	v := Vector{Kind: kind}
	for i, value := range values {
		state := row.Live
		if value.IsNull() {
			state = []row.State{row.Absent, row.Deleted, row.Expired}[i%3]
			value = keycodec.FromBytes(kind, []byte("arbitrary"))
			if kind.IsWord() {
				value = keycodec.FromWord(kind, 0xABCD<<48)
			}
		}
		v.States = append(v.States, state)
		if kind.IsWord() {
			v.Words = append(v.Words, value.Word())
		} else {
			v.Bytes = append(v.Bytes, bytes.Clone(value.Bytes()))
		}
	}
	if !slices.ContainsFunc(values, keycodec.Value.IsNull) {
		v.States = nil
	}
	return v
}

// pack moves the values of v into one buffer, with gap bytes after each.
func pack(v *Vector, gap int) {
	separator := make([]byte, gap)
	buffer := append(bytes.Join(v.Bytes, separator), separator...)
	for i, b := range v.Bytes {
		v.Bytes[i] = buffer[:len(b)]
		buffer = buffer[len(b)+gap:]
	}
}

func mustFill(t *testing.T, f *Filler, vectors []Vector, n int) {
	t.Helper()
	filled, err := f.Fill(vectors, n)
	if filled != n || err != nil {
		t.Fatalf("filled %d of %d: %v", filled, n, err)
	}
}

func TestFilledStructsShareNothingThatCanChange(t *testing.T) {
	type record struct {
		Blob    []byte
		Count   *int
		Data    *[]byte
		Named   *label
		List    []int
		Entries map[int]int
	}
	fresh := func() record {
		return record{[]byte{1}, new(1), &[]byte{1}, new(label("a")), []int{1}, map[int]int{1: 1}}
	}
	for _, repeated := range []bool{false, true} {
		structs := make([]record, 3)
		vectors := vectorsOf(t, []record{fresh(), fresh(), fresh()})
		for f := range vectors {
			vectors[f].Value = vectors[f].At(0)
			vectors[f].Repeated = repeated
		}
		filler := fillerOf(t, structs)
		var copies []record
		for range 2 {
			mustFill(t, filler, vectors, len(structs))
			copies = append(copies, structs...)
		}
		for i, r := range copies {
			if !reflect.DeepEqual(r, fresh()) {
				t.Fatalf("repeated %v: changes to earlier copies made copy %d %+v", repeated, i, r)
			}
			r.Blob[0] = 2
			_ = append(r.Blob, 2)
			*r.Count = 2
			(*r.Data)[0] = 2
			_ = append(*r.Data, 2)
			*r.Named = "b"
			r.List[0] = 2
			r.Entries[1] = 2
		}
	}
}

// checkFillAllocs fills from two batches of 64 rows in turn, and wants that many allocations for each.
func checkFillAllocs[T any](t *testing.T, want float64, rowAt func(i int) T) {
	t.Helper()
	const n = 64
	rows := make([]T, 2*n)
	for i := range rows {
		rows[i] = rowAt(i)
	}
	first := vectorsOf(t, rows[:n])
	second := vectorsOf(t, rows[n:])
	filler := fillerOf(t, make([]T, n))
	fillBoth := func() {
		mustFill(t, filler, first, n)
		mustFill(t, filler, second, n)
	}
	for range 4 { // the cache learns one text in each call
		fillBoth()
	}
	got := testing.AllocsPerRun(10, fillBoth) / 2
	if got != want {
		t.Errorf("%T: %v allocations a call, want %v", rows[0], got, want)
	}
}

func TestTextKeysDifferInEveryByte(t *testing.T) {
	seen := map[textKey]string{}
	for length := range maxCachedText + 1 {
		for changed := range length + 1 {
			text := make([]byte, length+1)
			text[changed] = 1
			text = text[:length]
			key := keyOf(text)
			if other, ok := seen[key]; ok {
				t.Errorf("%q and %q have the same key", text, other)
			}
			seen[key] = string(text)
		}
	}
}

func TestFillAllocations(t *testing.T) {
	type (
		text      struct{ A string }
		longText  struct{ A string }
		longBlob  struct{ A []byte }
		giantText struct{ A string }
		pointers  struct{ Some, None *int }
	)
	checkFillAllocs(t, 0, sensorRowAt)
	checkFillAllocs(t, 0, func(int) plain { return plainSample })
	checkFillAllocs(t, 1, func(i int) text { return text{fmt.Sprintf("%020d", i)} })
	checkFillAllocs(t, 4, func(i int) longText { return longText{fmt.Sprintf("%0256d", i)} })
	checkFillAllocs(t, 4, func(int) longBlob { return longBlob{make([]byte, 256)} })
	checkFillAllocs(t, 64, func(int) giantText { return giantText{strings.Repeat("a", maxPiece+1)} })
	checkFillAllocs(t, 1, func(i int) pointers { return pointers{Some: &i} })
}
