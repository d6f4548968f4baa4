package record

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzJSON checks that no repair changes what is JSON, or lets through more than it is for.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0.5e+3, true, null], "b": {}}`, `[1,]`, `{"a":NaN, }`, `[-Infinity ,"\\",]`, `[,]`, `{"a":,}`, `{"a" 1}`,
		`{"Count":1,"Items":[{"a":{"s":"é"}},], "ScannedCount":12} {"Items":[]}`, `{"Items":[],"é":1}`,
		`{"Metadata":{"WriteTimestampMicros":"1"},"Keys":{"a":{"N":"1"}}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, items := range []bool{false, true} {
			checkAnyWindow(t, text, func(w *window) func(*Record) error { return (&objects{window: w, items: items}).next })
		}
		var p jsonParser
		_, n, err := p.parse(nil, text)
		if err != nil {
			if json.Valid(text) {
				t.Fatalf("%q is JSON, and got %v", text, err)
			}
			return
		}
		compact := p.compact(text[:n])
		if !json.Valid(compact) && !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
			t.Fatalf("%q passed, and as %q is not JSON", text, compact)
		}
		if want := new(bytes.Buffer); json.Compact(want, text[:n]) == nil && !bytes.Equal(compact, want.Bytes()) {
			t.Fatalf("%q is compacted to %q, want %q", text, compact, want)
		}
	})
}
