package manifest_test

import (
	"bytes"
	"errors"
	"maps"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

func TestNamedTypesMarkOnlyAManifestThatHasOne(t *testing.T) {
	m := example()
	m.Types = usertype.Set{}
	if !bytes.Equal(m.Encode(), example().Encode()) {
		t.Error("an empty list of types was written")
	}
	m.Types = usertype.Set{"b": "frozen<struct b<x int>>", "a": "frozen<struct a<y text>>"}
	b := m.Encode()
	const featuresAt = 12
	const stored = "\x02\x18frozen<struct a<y text>>\x17frozen<struct b<x int>>"
	if b[featuresAt] != 0x40 || !bytes.HasSuffix(b[:len(b)-4], []byte(stored)) {
		t.Errorf("got the bytes %q", b)
	}
	if got, err := manifest.Decode("m", b); err != nil || !maps.Equal(got.Types, m.Types) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMalformedNamedTypesAreCorruption(t *testing.T) {
	for _, types := range []usertype.Set{
		{"a": "int"},
		{"a": "struct a<x int>"},
		{"a": "frozen<struct<x int>>"},
		{"a": "frozen<struct a<x  int>>"},
		{"a": "frozen<struct a<x int>>", "b": "frozen<struct a<y int>>"},
		{"a": "frozen<struct b<x int>>", "b": "frozen<struct a<x int>>"},
	} {
		m := example()
		m.Types = types
		if _, err := manifest.Decode("m", m.Encode()); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%v: got %v", types, err)
		}
	}
}
