// Package watch tells whether some keys have been written since a given commit. A long
// transaction watches the keys that it has read. The drop of an exported range watches that
// range, so as not to lose a write that the export lacks.
//
// A watch costs commits nothing. The writes that are still in memtables are looked up when the
// question is asked, and the others were looked at as they were flushed or imported.
// Start with Watch.
package watch

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
)

// Watch notices the writes to some keys that follow one commit.
type Watch struct {
	keys    KeySet
	since   version.CommitID
	written atomic.Bool // set when such a write leaves the memtables, or bypasses them
}

// New returns a watch of a normalized set of keys. Until it is started, it counts every write
// that is still in a memtable.
func New(keys KeySet) *Watch { return &Watch{keys: keys} }

// WrittenToFiles reports whether a watched write has been flushed or imported.
func (w *Watch) WrittenToFiles() bool { return w.written.Load() }

// WrittenInMemory reports whether a memtable of state has a watched write. The caller holds
// the commit lock.
func (w *Watch) WrittenInMemory(state *version.ReadState) bool {
	return slices.ContainsFunc(state.Memtables, func(m *memtable.Memtable) bool { return w.writtenIn(state.Version, m) })
}

// writtenIn reports whether m has a watched write. No commit to m may be under way.
func (w *Watch) writtenIn(v *version.Version, m *memtable.Memtable) bool {
	if m.Generation < w.since.Generation {
		return false
	}
	var after uint32
	if m.Generation == w.since.Generation {
		after = w.since.Commit
	}
	for id, ranges := range w.keys.ByTable {
		t := v.Schema(id)
		if t == nil {
			continue
		}
		if part, ok := m.Snapshot().Part(t); ok && part.Changed(after, ranges.Overlap) {
			return true
		}
	}
	return false
}

// Registry lists the watches that have been started. The zero value is empty, and it is safe
// for concurrent use.
type Registry struct {
	mu      sync.Mutex
	watches []*Watch // guarded by mu
}

// Start pins the database, and has w watch the commits after that point. Unless there is an
// error, the caller must Unpin the point and later Stop the watch.
func (r *Registry) Start(w *Watch, current *version.Current) (version.ReadPoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	point, err := current.Pin()
	if err != nil {
		return point, err
	}
	w.since = point.CommitID()
	r.watches = append(r.watches, w)
	return point, nil
}

// Stop ends a watch.
func (r *Registry) Stop(w *Watch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watches = slices.DeleteFunc(r.watches, func(other *Watch) bool { return other == w })
}

// NoteFlush marks the watches whose keys a flushed memtable wrote. It must be called before that
// memtable leaves the read state.
func (r *Registry) NoteFlush(v *version.Version, flushed *memtable.Memtable) {
	r.mark(func(w *Watch) bool { return w.writtenIn(v, flushed) })
}

// NoteImport marks the watches that overlap imported keys. It must be called after the files are
// in the read state, and before the commit lock is released.
func (r *Registry) NoteImport(table uint32, keys []row.Range) {
	r.mark(func(w *Watch) bool {
		for id, ranges := range w.keys.ByTable {
			if id == table && slices.ContainsFunc(keys, ranges.Overlap) {
				return true
			}
		}
		return false
	})
}

func (r *Registry) mark(written func(*Watch) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.watches {
		if written(w) {
			w.written.Store(true)
		}
	}
}
