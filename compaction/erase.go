package compaction

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// PickUnpruned returns the rewriting of a file whose FSST symbol tables may hold text from other files,
// and from other tables, so that erased data could survive in them. Only earlier releases wrote such files.
func PickUnpruned(t *version.Table, _ Conditions) (Plan, bool) {
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			if sst.HasUnprunedSymbols() {
				return singleFilePlan(r, sst, Rewrite, "unpruned symbols"), true
			}
		}
	}
	return Plan{}, false
}

// EndOfRangeTombstone returns the end of the range tombstone in t's files that covers the start of
// keys, or that start if there is none. The result is at most the end of keys.
//
// A manual compaction extends its steps to there. A step that ends inside a range tombstone cuts it
// in two, and both parts store the key of the cut, which may be that of a row that is being erased.
func EndOfRangeTombstone(t *version.Table, keys row.Range) ([]byte, error) {
	if keys.Empty() {
		return keys.Lo, nil
	}
	var cover row.Cover
	var finder version.RangeTombstoneFinder
	sources := &version.Sources{Schema: t.Schema, Runs: t.Runs, RangeTombstones: true}
	finder.Open(sources, &row.Scan{Range: keys}, &cover)
	defer finder.Close()
	end := keys.Lo
	err := cover.Each(keys, func(tombstone row.RangeTombstone) bool {
		if bytes.Equal(tombstone.Lo, keys.Lo) {
			end = bytes.Clone(tombstone.Hi)
		}
		return false // only the first can cover the start
	})
	return end, err
}
