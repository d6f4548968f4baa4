package version

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/sstable"
)

// SetValueFiles gives f the files whose large values it refers to, before it is shared. find returns the one
// with an ID. Only a tool's may return nil, and reading that file's values then fails.
func (f *File) SetValueFiles(find func(sstable.FileID) *File) {
	links := f.LargeValues.Links
	f.valueFiles = make([]*File, len(links))
	readers := make([]*sstable.Reader, len(links))
	for i, link := range links {
		if owner := find(link.ID); owner != nil {
			f.valueFiles[i] = owner
			readers[i] = owner.Reader
		}
	}
	f.Reader.SetValueFiles(readers)
}

// ValueFiles yields each file whose large values f refers to, with the size of those. f must be in a sorted
// run of a Version that the caller holds.
func (f *File) ValueFiles(yield func(*File, int64) bool) {
	for i, owner := range f.valueFiles {
		if owner != nil && !yield(owner, f.LargeValues.Links[i].Bytes) {
			return
		}
	}
}

// ValueFile is a file whose large values a table's other files refer to.
type ValueFile struct {
	*File
	// Referenced is the size of those values. It errs on the high side: a file that has been excised counts in full.
	Referenced int64
	// Retired is set if the file is in no sorted run, so that it is kept for those values alone.
	Retired bool
}

// Garbage returns how much less disk the table would take if the values in use were copied out of the file. It
// is zero until some value is no longer referred to.
func (v ValueFile) Garbage() int64 {
	own := v.LargeValues.Own
	if !v.Retired || v.Referenced >= own {
		return 0
	}
	return int64(float64(v.Size) * float64(own-v.Referenced) / float64(own))
}

// valueFilesOf returns the value files of some sorted runs, in order of number.
func valueFilesOf(runs []*SortedRun) (files []ValueFile) {
	indexes := map[uint64]int{} // by number
	for _, r := range runs {
		for sst := range r.EachFile {
			for owner, size := range sst.ValueFiles {
				i, seen := indexes[owner.Number]
				if !seen {
					i = len(files)
					indexes[owner.Number] = i
					files = append(files, ValueFile{File: owner, Retired: true})
				}
				files[i].Referenced += size
			}
		}
	}
	for _, r := range runs {
		for _, sst := range r.SSTs {
			if i, isValueFile := indexes[sst.Number]; isValueFile {
				files[i].Retired = false
			}
		}
	}
	slices.SortFunc(files, func(a, b ValueFile) int { return cmp.Compare(a.Number, b.Number) })
	return files
}

// OnDisk returns how many files a table has, value files included, and the sum of their sizes.
func (t *Table) OnDisk() (files int, size int64) {
	for _, r := range t.Runs {
		files += r.Files
		size += r.Size - r.Linked
	}
	for _, v := range t.ValueFiles {
		if v.Retired {
			files++
			size += v.Size
		}
	}
	return files, size
}
