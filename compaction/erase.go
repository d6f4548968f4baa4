package compaction

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Unpruned returns the rewriting of a file whose symbol tables may hold words of other files,
// and of other tables. Only earlier releases wrote such files.
func Unpruned(t *version.Table, _ Conditions) (Plan, bool) {
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			if sst.HasUnprunedSymbols() {
				return inPlace(r, sst, Rewrite, "unpruned symbols"), true
			}
		}
	}
	return Plan{}, false
}

// EndOfRangeTombstone returns the end of the span that t's files have in force at the start of keys,
// or that start if there is none. The result is at most the end of keys.
//
// A step that ends inside a span cuts it in two, and both parts keep the key of the cut. That
// may be the key of a row which the span deleted.
func EndOfRangeTombstone(t *version.Table, keys row.Range) ([]byte, error) {
	if keys.Empty() {
		return keys.Lo, nil
	}
	var cover row.Cover
	var finder version.RangeTombstoneFinder
	finder.Open(&version.Sources{Schema: t.Schema, Runs: t.Runs, RangeTombstones: true}, &row.Scan{Range: keys}, &cover)
	defer finder.Close()
	end := keys.Lo
	err := cover.Each(keys, func(tombstone row.RangeTombstone) bool {
		if bytes.Equal(tombstone.Lo, keys.Lo) {
			end = bytes.Clone(tombstone.Hi)
		}
		return false
	})
	return end, err
}
