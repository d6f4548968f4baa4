package keycodec

import (
	"encoding/hex"
	"errors"
	"strings"
	"testing"
)

func TestNewCodecRefusesImpossibleKeys(t *testing.T) {
	good := []Column{{Kind: KindInt}}
	for name, tc := range map[string]struct{ partition, clustering []Column }{
		"no partition column":  {nil, good},
		"null kind":            {[]Column{{}}, nil},
		"unknown kind":         {good, []Column{{Kind: kindCount}}},
		"descending partition": {[]Column{{Kind: KindInt, Descending: true}}, nil},
		"routing clustering":   {good, []Column{{Kind: KindInt, Routing: true}}},
	} {
		if _, err := NewCodec(tc.partition, tc.clustering); !errors.Is(err, ErrBadKey) {
			t.Errorf("%s: got %v, want ErrBadKey", name, err)
		}
	}
}

func TestAppendRefusesBadValuesByName(t *testing.T) {
	columns := []Column{{Name: "device", Kind: KindText}}
	c := must(NewCodec(columns, columns))
	a := parsed(KindText, "a")
	calls := map[string]func([]byte, []Value) ([]byte, error){
		"AppendPartition":  c.AppendPartition,
		"a route":          c.Route().AppendPartition,
		"AppendClustering": func(dst []byte, values []Value) ([]byte, error) { return c.AppendClustering(dst, 0, values) },
	}
	for name, tc := range map[string]struct {
		values []Value
		want   []error
	}{
		"too many":   {[]Value{a, a}, []error{ErrBadKey}},
		"null":       {[]Value{{}}, []error{ErrBadKey}},
		"wrong kind": {[]Value{blob("a")}, []error{ErrBadKey}},
		"invalid":    {[]Value{FromBytes(KindText, []byte{0xFF})}, []error{ErrBadKey, ErrBadValue}},
		"too long":   {[]Value{FromBytes(KindText, make([]byte, 65536))}, []error{ErrKeyTooLong}},
	} {
		for call, f := range calls {
			dst, err := f([]byte("kept"), tc.values)
			for _, want := range tc.want {
				if !errors.Is(err, want) || !strings.Contains(err.Error(), "device") || string(dst) != "kept" {
					t.Errorf("%s, %s: got %.20q, %v; want dst and %v with the column", call, name, dst, err, want)
				}
			}
		}
	}
}

func TestOtherBadArguments(t *testing.T) {
	c := must(NewCodec([]Column{{Kind: KindBlob}}, []Column{{Kind: KindBlob}, {Kind: KindInt}}))
	errOf := func(_ any, err error) error { return err }
	for name, tc := range map[string]struct{ got, want error }{
		"too few values":          {errOf(c.AppendPartition(nil, nil)), ErrBadKey},
		"empty partition key":     {errOf(c.AppendPartition(nil, []Value{blob("")})), ErrBadKey},
		"negative position":       {errOf(c.AppendClustering(nil, -1, nil)), ErrBadKey},
		"position past the end":   {errOf(c.AppendClustering(nil, 3, nil)), ErrBadKey},
		"token of nothing":        {errOf(TokenOf()), ErrBadKey},
		"token of null":           {errOf(TokenOf(Value{})), ErrBadKey},
		"token of unknown kind":   {errOf(TokenOf(FromWord(200, 0))), ErrBadKey},
		"token of a huge decimal": {errOf(TokenOf(parsed(KindDecimal, "1E+2000000000"))), ErrKeyTooLong},
	} {
		if !errors.Is(tc.got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, tc.got, tc.want)
		}
	}
}

// The values are zero bytes, whose escapes must not count.
func TestLengthLimitsAreCassandras(t *testing.T) {
	col := Column{Kind: KindBlob}
	one := must(NewCodec([]Column{col}, nil))
	two := must(NewCodec([]Column{col, col}, []Column{col, col}))
	zeros := func(n int) Value { return FromBytes(KindBlob, make([]byte, n)) }
	for name, tc := range map[string]struct {
		limit  int
		encode func(n int) ([]byte, error)
	}{
		"one partition column":  {65535, func(n int) ([]byte, error) { return one.AppendPartition(nil, []Value{zeros(n)}) }},
		"two partition columns": {65529, func(n int) ([]byte, error) { return two.AppendPartition(nil, []Value{zeros(9), zeros(n - 9)}) }},
		"clustering columns":    {65535, func(n int) ([]byte, error) { return two.AppendClustering(nil, 0, []Value{zeros(9), zeros(n - 9)}) }},
	} {
		if _, err := tc.encode(tc.limit); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		if _, err := tc.encode(tc.limit + 1); !errors.Is(err, ErrKeyTooLong) {
			t.Errorf("%s over the limit: got %v, want ErrKeyTooLong", name, err)
		}
	}
}

func TestDecodeRefusesMalformedComponents(t *testing.T) {
	for _, tc := range []struct {
		kind     Kind
		hex, why string
	}{
		{KindInt, "800000", "cut short"},
		{KindBlob, "61", "no terminator"},
		{KindBlob, "0100", "escape at the end"},
		{KindBlob, "010300", "unknown escape"},
		{KindBoolean, "02", "not 0 or 1"},
		{KindTime, "00004e94914f0000", "24:00"},
		{KindFloat, "ffc00001", "another NaN"},
		{KindInet, "0a0a0a00", "three bytes"},
		{KindTimeUUID, "40000000000000000000000000000000", "version 4"},
		{KindInstant, "000000000000000000000000", "before every time.Time"},
		{KindVarint, "810001", "padded"},
		{KindVarint, "80ff", "negative under a positive header"},
		{KindVarint, "ff000101", "needlessly long header"},
		{KindDecimal, "8280010b00", "sign of 2"},
		{KindDecimal, "81800100", "no digits"},
		{KindDecimal, "8180010200", "leading zero"},
		{KindDecimal, "8180010b0100", "trailing zeros"},
		{KindDecimal, "8180016500", "digit pair of 100"},
		{KindDecimal, "81837fffffff0b00", "huge exponent"},
		{KindDecimal, "817c800000000b00", "scale beyond an int32"},
	} {
		component := must(hex.DecodeString(tc.hex))
		c := must(NewCodec([]Column{{Kind: tc.kind}}, []Column{{Kind: tc.kind, Descending: true}}))
		values, buf, _, err := c.DecodePartition(nil, nil, append(appendToken(nil, 0), component...))
		if !errors.Is(err, ErrBadKey) || values != nil || buf != nil {
			t.Errorf("%v, %s: got %v, %x, %v; want only ErrBadKey", tc.kind, tc.why, values, buf, err)
		}
		invert(component)
		values, buf, _, err = c.DecodeClustering(nil, nil, append([]byte{0x40}, component...))
		if !errors.Is(err, ErrBadKey) || values != nil || buf != nil {
			t.Errorf("descending %v, %s: got %v, %x, %v; want only ErrBadKey", tc.kind, tc.why, values, buf, err)
		}
	}
}
