package inspect

import (
	"fmt"
	"strings"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

// tokens returns the first and last token of some keys.
func tokens(keys row.Range) (first, last keycodec.Token) {
	first = dump.TokenAt(keys.Lo)
	last = dump.TokenAt(keys.Hi)
	if len(keys.Hi) <= 8 && last > first {
		last-- // the bound is exclusive, and lies before every key of its token
	}
	return first, last
}

// nouns are the words that the commands print for the entries of each stream.
var nouns = [sstable.Streams]string{"row", "static row", "span"}

// Entries returns how many rows, static rows and range tombstones there are.
func Entries(counts [sstable.Streams]int64) string {
	parts := []string{humanize.Count(counts[0], nouns[0])}
	for s := sstable.StaticStream; s < sstable.Streams; s++ {
		if counts[s] != 0 {
			parts = append(parts, humanize.Count(counts[s], nouns[s]))
		}
	}
	return strings.Join(parts, ", ")
}

// Affects describes the keys that a corruption in the file touches, and what is lost of them. It
// returns nothing if the database uses none of them.
func (f *File) Affects(corruption sstable.Corruption) string {
	if f.Table == nil {
		return "rows and deletes, of a table that the file no longer names"
	}
	t := dump.Text{Table: f.Table}
	var ranges, columns []string
	for _, keys := range f.InUse(corruption.Keys) {
		ranges = append(ranges, t.Range(keys))
	}
	for _, id := range corruption.Columns {
		columns = append(columns, humanize.Printable(t.Column(id).Name))
	}
	what := "keys"
	switch {
	case ranges == nil:
		return ""
	case corruption.Loss == sstable.LostNothing:
	case corruption.Stream == sstable.Streams:
		what = "rows and deletes"
	case corruption.Stream == sstable.RangeTombstoneStream:
		what = "range, partition and route deletes"
	case columns != nil:
		what = "cells of " + strings.Join(columns, ", ") + " in " + nouns[corruption.Stream] + "s"
	case corruption.Loss == sstable.LostCells:
		what = "large values in " + nouns[corruption.Stream] + "s"
	default:
		what = nouns[corruption.Stream] + "s"
	}
	return fmt.Sprintf("%s of %s %s", what, humanize.Printable(f.Table.Name), strings.Join(ranges, ", and "))
}
