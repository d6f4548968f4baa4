// Package version keeps the live set of SSTables and memtables, and counts who is still
// reading each.
//
// Three values describe the database, and none changes once made. A Version lists the tables
// and their sorted runs of files. A ReadState adds the memtables, like RocksDB's SuperVersion.
// A ReadPoint is a ReadState as of one commit.
//
// Three parts change it. Set writes a manifest and installs the next Version. Current publishes
// the ReadState that reads pin. Folder deletes a file, which happens only after a durable
// manifest has dropped it and the last Version that lists it has been released. A Version lists
// the files of its sorted runs, and the value files that those refer to.
//
// Start with Table, then ReadState and Set. Merger reads a table's sources as one.
package version

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/sstable"
)

// File is an open SSTable. It is closed when the last Version that lists it is released.
type File struct {
	*sstable.Reader
	Number uint64
	// Remove, if set, is called after the file is closed, to delete it. Whoever sets it must hold a
	// reference to a Version that lists the file.
	Remove func(path string)

	valueFiles []*File // see SetValueFiles
	refs       atomic.Int64
}

// Version is the set of tables and their SSTables at one time. It is immutable and reference
// counted.
type Version struct {
	// Tables are in order of id.
	Tables []*Table

	// base, if not nil, is an earlier version with the same files, whose references to them this
	// version shares. See WithNew.
	base *Version
	// names maps a table's name to its index in Tables. Versions with the same base share it.
	names     *sync.Map
	indexOnce sync.Once

	refs atomic.Int64
}

// New returns a version with one reference.
func New(tables []*Table) *Version {
	v := &Version{Tables: tables}
	v.refs.Store(1)
	for f := range v.Files {
		f.refs.Add(1)
	}
	return v
}

// WithNew returns a version, with one reference, that adds a new table, whose id must be the
// highest. To take constant time it appends to v.Tables in place, so v must be the latest version.
func (v *Version) WithNew(t *schema.Table) *Version {
	next := &Version{Tables: append(v.Tables, NewTable(t, nil)), base: cmp.Or(v.base, v), names: v.index()}
	next.names.Store(t.Name, len(v.Tables))
	next.refs.Store(1)
	next.base.refs.Add(1)
	return next
}

// index returns v.names, building it on first use.
func (v *Version) index() *sync.Map {
	v.indexOnce.Do(func() {
		if v.names != nil {
			return
		}
		v.names = new(sync.Map)
		for i, t := range v.Tables {
			v.names.Store(t.Schema.Name, i)
		}
	})
	return v.names
}

// Files yields the file of every virtual SSTable, and every value file, so a file may be yielded more than once.
func (v *Version) Files(yield func(*File) bool) {
	for _, t := range v.Tables {
		for sst := range t.SSTs {
			if !yield(sst.File) {
				return
			}
		}
		for _, valueFile := range t.ValueFiles {
			if !yield(valueFile.File) {
				return
			}
		}
	}
}

// Ref adds a reference, for a caller who has one.
func (v *Version) Ref() { v.refs.Add(1) }

// Unref drops a reference. The last one closes the files that no other version lists.
func (v *Version) Unref() {
	if v.refs.Add(-1) > 0 {
		return
	}
	if v.base != nil {
		v.base.Unref()
		return
	}
	for f := range v.Files {
		if f.refs.Add(-1) == 0 {
			f.Close()
			f.valueFiles = nil // or a live file would keep every generation of closed ones from the garbage collector
			if f.Remove != nil {
				f.Remove(f.Path)
			}
		}
	}
}

// search returns the index of a table in v.Tables, or where it would be inserted. Every read and
// write calls it, so it is written out to avoid the callback of slices.BinarySearchFunc.
func (v *Version) search(id uint32) (int, bool) {
	// Ids count from one, so until a table is dropped each tells its place.
	if i := int(id - 1); i >= 0 && i < len(v.Tables) && v.Tables[i].Schema.ID == id {
		return i, true
	}
	lo, hi := 0, len(v.Tables)
	for lo < hi {
		switch mid := (lo + hi) / 2; {
		case v.Tables[mid].Schema.ID == id:
			return mid, true
		case v.Tables[mid].Schema.ID < id:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return lo, false
}

// Table returns the table with the given id, or nil.
func (v *Version) Table(id uint32) *Table {
	if i, ok := v.search(id); ok {
		return v.Tables[i]
	}
	return nil
}

// Schema returns the definition of the table with the given id, or nil.
func (v *Version) Schema(id uint32) *schema.Table {
	if t := v.Table(id); t != nil {
		return t.Schema
	}
	return nil
}

// Named returns the table with the given name, or nil.
func (v *Version) Named(name string) *Table {
	// The index is shared, so it may include tables that later versions added.
	if index, ok := v.index().Load(name); ok && index.(int) < len(v.Tables) {
		return v.Tables[index.(int)]
	}
	return nil
}

// With returns v's tables with the given ones added or replaced.
func (v *Version) With(changed ...*Table) []*Table {
	next := Version{Tables: slices.Clone(v.Tables)}
	for _, t := range changed {
		if i, ok := next.search(t.Schema.ID); ok {
			next.Tables[i] = t
		} else {
			next.Tables = slices.Insert(next.Tables, i, t)
		}
	}
	return next.Tables
}
