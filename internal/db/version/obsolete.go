package version

import (
	"slices"

	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Obsolete returns those of a directory's file names that a manifest has no use for: the SSTables
// that it does not list, and the WAL segments that recovery would not replay. Both lists are sorted.
//
// The files may be removed only once m is durable, and only if no flush or compaction is running,
// since the output of one is in no manifest yet.
func Obsolete(m *manifest.Manifest, names []string) (sstables, segments []string) {
	live := map[uint64]bool{}
	for _, f := range m.Files {
		live[f.Number] = true
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if number, ok := sstable.ParseName(name); ok && !live[number] {
			sstables = append(sstables, name)
		}
		if number, ok := wal.ParseName(name); ok && !m.Replays(number) {
			segments = append(segments, name)
		}
	}
	return sstables, segments
}
