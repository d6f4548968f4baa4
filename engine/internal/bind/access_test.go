package bind

import (
	"errors"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// accessTo binds *ptr to columns of the types it asks for, and returns room for a row.
func accessTo[T any](t testing.TB, ptr *T) (*Access, []keycodec.Value) {
	t.Helper()
	s, err := Describe(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return NewAccess(s, ptr, columnsOf(s)), make([]keycodec.Value, len(s.Fields))
}

// columnsOf returns the columns that a new table would have for s.
func columnsOf(s *Struct) (columns []schema.Column) {
	for _, f := range s.Fields {
		columns = append(columns, schema.Column{Type: f.Type, Marshaled: f.Marshaled})
	}
	return columns
}

// rowOf returns the values of v, in memory that nothing else uses.
func rowOf[T any](t testing.TB, v T) []keycodec.Value {
	t.Helper()
	a, values := accessTo(t, &v)
	if err := a.Get(values); err != nil {
		t.Fatal(err)
	}
	for i := range values {
		values[i] = values[i].Clone()
	}
	return values
}

func TestNullLoadsAsZeroAndCanBeWrittenBack(t *testing.T) {
	for _, row := range typeTable {
		for column := range strings.FieldsSeq(row.preferred + " " + row.also) {
			samples := []any{row.sample}
			if reflect.TypeOf(row.sample).Kind() != reflect.Pointer {
				samples = append(samples, pointerTo(row.sample))
			}
			for _, sample := range samples {
				c := newCell(t, reflect.TypeOf(sample), ",type="+column)
				c.field.Set(reflect.ValueOf(sample))
				zero, err := c.load(keycodec.Value{})
				if err != nil || !c.field.IsZero() {
					t.Fatalf("%T as %s: null loads as %v, %v", sample, column, zero, err)
				}
				kind := c.field.Kind()
				wantNull := kind == reflect.Pointer || kind == reflect.Slice || column == "inet" || column == "timeuuid" ||
					kind == reflect.String && column != "text" && column != "ascii"
				if got, err := c.store(zero); err != nil || got.IsNull() != wantNull {
					t.Errorf("%T as %s: zero is stored as %q, %v; want null: %v", sample, column, got, err, wantNull)
				}
			}
		}
	}
}

func TestEmptyIsNotNull(t *testing.T) {
	for _, v := range []any{[]byte{}, new(""), new(0), new(false), new(time.Time{})} {
		newCell(t, reflect.TypeOf(v), "").roundTrip(t, v)
	}
	if got, err := newCell(t, reflect.TypeFor[[]byte](), ",clustering").store([]byte(nil)); err != nil || got.IsNull() {
		t.Errorf("a nil []byte in a key is stored as %v, %v; want an empty blob", got, err)
	}
}

func TestGetRefusesWhatItsColumnCannotHold(t *testing.T) {
	for _, tc := range []struct {
		v   any
		tag string
	}{
		{"\xff", ""},
		{"é", ",type=ascii"},
		{"one", ",type=decimal"},
		{new(""), ",type=uuid"},
		{[16]byte{1}, ",type=timeuuid"},
		{time.Unix(0, 1), ",type=timestamp"},
		{time.Unix(1, 0), ",type=date"},
		{24 * time.Hour, ",type=time"},
		{-time.Nanosecond, ",type=time"},
		{big.NewInt(128), ",type=tinyint"},
		{netip.MustParseAddr("fe80::1%eth0"), ""},
		{new(netip.Addr{}), ""},
		{time.Unix(0, 1), ",clustering,type=timestamp"},
		{"", ",clustering,type=uuid"},
		{[16]byte{}, ",clustering,type=timeuuid"},
		{netip.Addr{}, ",clustering"},
	} {
		_, err := newCell(t, reflect.TypeOf(tc.v), tc.tag).store(tc.v)
		if !errors.Is(err, keycodec.ErrBadValue) || !strings.Contains(err.Error(), "struct.F") ||
			errors.Is(err, keycodec.ErrBadKey) != strings.Contains(tc.tag, "clustering") {
			t.Errorf("%T %v with tag %q: got %v", tc.v, tc.v, tc.tag, err)
		}
	}
}

func TestSetRefusesWrongAndMalformedValues(t *testing.T) {
	for _, tc := range []struct {
		zero any
		tag  string
		kind keycodec.Kind
	}{
		{0, "", keycodec.KindBlob},
		{0, ",type=varint", keycodec.KindVarint},
		{new(big.Int), "", keycodec.KindVarint},
		{"", ",type=decimal", keycodec.KindDecimal},
		{time.Time{}, "", keycodec.KindInstant},
		{[16]byte{}, "", keycodec.KindUUID},
		{netip.Addr{}, "", keycodec.KindInet},
	} {
		_, err := newCell(t, reflect.TypeOf(tc.zero), tc.tag).load(keycodec.FromBytes(tc.kind, []byte{0, 0}))
		if !errors.Is(err, keycodec.ErrBadValue) || !strings.Contains(err.Error(), "struct.F") {
			t.Errorf("%T from a bad %v: got %v, want ErrBadValue with the field", tc.zero, tc.kind, err)
		}
	}
}

// references has a field of every kind that refers to memory.
type references struct {
	origin
	Text        string
	Note        *string
	Blob, Other []byte
	Big         *big.Int
	ID          [16]byte
	Parent      *[16]byte
}

func referencesOf(c byte) references {
	s := strings.Repeat(string(rune(c)), 3)
	return references{origin{s}, s, &s, []byte(s), []byte(s), big.NewInt(int64(c)), [16]byte{c}, &[16]byte{c}}
}

func TestSetSharesNoMemory(t *testing.T) {
	var r references
	a, _ := accessTo(t, &r)
	var copies []references
	for c := range byte(2) {
		row := rowOf(t, referencesOf('a'+c))
		if err := a.Set(row); err != nil {
			t.Fatal(err)
		}
		copies = append(copies, r)
		for _, v := range row {
			clear(v.Bytes())
		}
		_ = append(r.Blob, 0xFF)
	}
	if want := []references{referencesOf('a'), referencesOf('b')}; !reflect.DeepEqual(copies, want) {
		t.Errorf("got  %+v\nwant %+v", copies, want)
	}
}

func TestSetTakesValuesThatShareTheStructsMemory(t *testing.T) {
	r := referencesOf('a')
	a, values := accessTo(t, &r)
	if err := errors.Join(a.Get(values), a.Set(values)); err != nil || !reflect.DeepEqual(r, referencesOf('a')) {
		t.Errorf("got %+v, %v; want it unchanged", r, err)
	}
}
