package keycodec

import (
	"errors"
	"strings"
	"testing"
)

func TestInvalidValues(t *testing.T) {
	for name, v := range map[string]Value{
		"unknown kind":       FromWord(kindCount, 0),
		"boolean 2":          FromWord(KindBoolean, 2),
		"tinyint 128":        FromWord(KindTinyint, 128),
		"unextended int":     FromWord(KindInt, 0xFFFFFFFF),
		"wide float":         FromWord(KindFloat, 1<<32),
		"wide date":          FromWord(KindDate, 1<<32),
		"24:00":              FromWord(KindTime, 86400e9),
		"high ascii":         FromBytes(KindASCII, []byte("é and more")),
		"surrogate":          FromBytes(KindText, []byte("\xed\xa0\x80")),
		"empty varint":       FromBytes(KindVarint, nil),
		"padded varint":      FromBytes(KindVarint, []byte{0xFF, 0x80}),
		"decimal of a scale": FromBytes(KindDecimal, make([]byte, 4)),
		"short uuid":         FromBytes(KindUUID, make([]byte, 15)),
		"version 0":          FromBytes(KindTimeUUID, make([]byte, 16)),
		"five-byte inet":     FromBytes(KindInet, make([]byte, 5)),
		"impossible instant": FromBytes(KindInstant, make([]byte, 12)),
		"bytes for a word":   FromBytes(KindInt, []byte{0, 0, 0, 7}),
		"a word for bytes":   FromWord(KindBlob, 7),
	} {
		if err := v.Check(); !errors.Is(err, ErrBadValue) || v.Any() != nil {
			t.Errorf("%s: Check gives %v and Any %v, want ErrBadValue and nil", name, err, v.Any())
		}
		if _, err := TokenOf(v); !errors.Is(err, ErrBadKey) {
			t.Errorf("%s as a key: got %v, want ErrBadKey", name, err)
		}
	}
}

func TestNullIsNotEmpty(t *testing.T) {
	var null Value
	if !null.IsNull() || null.Check() != nil || null.Any() != nil || null.String() != "null" {
		t.Errorf("the zero Value is %v, with Check %v", null, null.Check())
	}
	if empty := must(Blob.ValueOf([]byte(nil))); empty.IsNull() {
		t.Error("a nil []byte is null")
	}
}

func TestCloneAndAnyShareNoBytes(t *testing.T) {
	v := blob("a")
	clone := v.Clone()
	native := v.Any().([]byte)
	v.Bytes()[0] = 'b'
	if string(clone.Bytes()) != "a" || string(native) != "a" {
		t.Errorf("Clone holds %q and Any %q, want a", clone.Bytes(), native)
	}
}

func TestKindNumbersAndNamesArePermanent(t *testing.T) {
	names := strings.Fields(`ascii text blob boolean tinyint smallint int bigint varint decimal
		float double timestamp date time uuid timeuuid inet uint64 instant`)
	for i, name := range names {
		typ, err := ParseType(strings.ToUpper(name))
		if k := Kind(i + 1); err != nil || typ.Kind() != k || k.String() != name {
			t.Errorf("%s is kind %d, %v; want %d, which is %v", name, typ.Kind(), err, k, k)
		}
	}
	if typ, err := ParseType("varchar"); typ != Text {
		t.Errorf("varchar is %q, %v", typ, err)
	}
	for _, name := range []string{"", "null", "integer", " int"} {
		if _, err := ParseType(name); !errors.Is(err, ErrBadValue) {
			t.Errorf("ParseType(%q): got %v, want ErrBadValue", name, err)
		}
	}
}
