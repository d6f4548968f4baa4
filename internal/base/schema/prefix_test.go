package schema_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// TestBeginsWith takes as a value every string of up to three letters, and as a prefix
// every cut of one. The letters are the bytes that mean something in a key, and their neighbours.
func TestBeginsWith(t *testing.T) {
	for typ, letters := range map[keycodec.Type][]string{
		keycodec.Blob:  {"\x00", "\x01", "\x02", "\xfe", "\xff"},
		keycodec.ASCII: {"\x00", "@", "\x7f"},
		keycodec.Text:  {"\x01", "\x7f", "é", "ÿ", "Ā"},
	} {
		values, prefixes := []string{""}, []string{""}
		for i := 0; i <= len(letters)*(1+len(letters)); i++ {
			for _, letter := range letters {
				values = append(values, values[i]+letter)
				prefixes = append(prefixes, values[i]+letter, values[i]+letter[:1])
			}
		}
		slices.Sort(prefixes)
		prefixes = slices.Compact(prefixes)
		checkBeginsWith(t, schema.Column{Type: typ}, values, prefixes)
		checkBeginsWith(t, schema.Column{Type: typ, Descending: true}, values, prefixes)
	}
}

func checkBeginsWith(t *testing.T, c schema.Column, values, prefixes []string) {
	codec, err := keycodec.NewCodec([]keycodec.Column{{Kind: keycodec.KindInt}}, []keycodec.Column{
		{Kind: keycodec.KindTinyint}, {Kind: c.Type.Kind(), Descending: c.Descending}, {Kind: keycodec.KindBlob},
	})
	if err != nil {
		t.Fatal(err)
	}
	encode := func(first uint64, rest ...keycodec.Value) []byte {
		key, err := codec.AppendClustering(nil, 0, append([]keycodec.Value{keycodec.FromWord(keycodec.KindTinyint, first)}, rest...))
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	for _, prefix := range prefixes {
		keys, err := c.BeginsWith(encode(1), prefix)
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range values {
			for first := range uint64(3) {
				key := encode(first, keycodec.FromBytes(c.Type.Kind(), []byte(value)), keycodec.FromBytes(keycodec.KindBlob, []byte{0xFF}))
				if got := keys.Contains(key); got != (first == 1 && strings.HasPrefix(value, prefix)) {
					t.Fatalf("%+v: (%d, %q) begins with (1, %q): %v", c, first, value, prefix, got)
				}
			}
		}
		for _, bound := range [][]byte{keys.Lo, keys.Hi} {
			_, _, rest, err := codec.DecodeClustering(nil, nil, bound)
			if err != nil || !slices.Contains([]string{"", "\x40", "\xff"}, string(rest)) {
				t.Fatalf("%+v: the bound %x decodes with rest %x, %v", c, bound, rest, err)
			}
		}
	}
}

func TestBeginsWithRefusesByName(t *testing.T) {
	for typ, want := range map[keycodec.Type]error{keycodec.Int: keycodec.ErrBadKey, keycodec.Blob: keycodec.ErrKeyTooLong} {
		c := schema.Column{Name: "path", Type: typ}
		if _, err := c.BeginsWith(nil, strings.Repeat("a", 65536)); !errors.Is(err, want) || !strings.HasPrefix(err.Error(), `column "path": `+want.Error()) {
			t.Errorf("%s: got %v, want %v with the column", typ, err, want)
		}
	}
}
