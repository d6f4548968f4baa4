package inspect

import (
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/sstable"
)

// valueFilesOf notes the IDs of the manifest's value files, and returns those that are not among the files
// of its sorted runs.
func valueFilesOf(folder *dump.Folder, inRuns map[uint64]*File) (retired []*File) {
	for _, t := range folder.Manifest.Tables {
		for _, listed := range t.ValueFiles {
			f := inRuns[listed.Number]
			if f == nil {
				f = &File{Path: folder.Path(listed.Number), Number: listed.Number, Retired: true, listed: t.Schema, listedSize: listed.Size}
				retired = append(retired, f)
			}
			f.listedID = listed.ID
		}
	}
	return retired
}

// auditLinks checks that the manifest lists every value file that the files in its runs refer to.
func auditLinks(files []*File) {
	listed := map[sstable.FileID]bool{}
	for _, f := range files {
		listed[f.listedID] = true
	}
	for _, f := range files {
		for _, link := range f.Links {
			if !f.Retired && !listed[link.ID] {
				cause := fmt.Sprintf("the manifest does not list the value file with the ID %v", link.ID)
				f.Corruptions = append(f.Corruptions, sstable.Corruption{Cause: cause, Keys: row.Everything})
			}
		}
	}
}

// markRetired makes up for a lost manifest. It marks the files that another says are only value files.
func markRetired(fileCache *dump.FileCache, files []*File) {
	ids := make([]sstable.FileID, len(files))
	retired := map[sstable.FileID]bool{}
	for i, f := range files {
		r, err := fileCache.OpenValueFile(f.Path)
		if err != nil {
			continue // examine will say why
		}
		ids[i] = r.LargeValues.ID
		for _, link := range r.LargeValues.Links {
			retired[link.ID] = retired[link.ID] || link.Retired
		}
		r.Close()
	}
	for i, f := range files {
		if retired[ids[i]] {
			f.Retired = true
			f.Ranges = nil
		}
	}
}
