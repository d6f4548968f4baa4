package version_test

import (
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

func TestObsoleteIsUnlistedSSTablesAndFlushedSegments(t *testing.T) {
	run := manifest.SortedRun{ID: 1, Files: []manifest.File{{Number: 2}}}
	m := &manifest.Manifest{Tables: []manifest.Table{{Schema: &schema.Table{}, Runs: []manifest.SortedRun{run}}}}
	names := []string{sstable.Name(3), sstable.Name(2), sstable.Name(1), wal.Name(6), wal.Name(5), wal.Name(4), manifest.Name, "notes"}
	for firstSegment, wantSegments := range map[uint64][]string{
		5: {wal.Name(4)},
		0: {wal.Name(4), wal.Name(5), wal.Name(6)}, // after a clean Close there is no WAL
	} {
		m.Log = firstSegment
		sstables, segments := version.Obsolete(m, names)
		if !slices.Equal(sstables, []string{sstable.Name(1), sstable.Name(3)}) || !slices.Equal(segments, wantSegments) {
			t.Errorf("with the WAL beginning at %d: got %v and %v", firstSegment, sstables, segments)
		}
	}
}
