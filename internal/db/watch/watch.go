package store

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
)

// watch notices the writes to some keys of some tables after a place in the order of
// commits. It costs a commit nothing: it looks at each memtable as that is flushed.
type watch struct {
	keys    keySet // normalized
	since   version.CommitID
	written atomic.Bool
}

// writtenIn reports whether a memtable has a watched write. No commit to it may be under way.
func (w *watch) writtenIn(v *version.Version, m *memtable.Memtable) bool {
	var after uint32
	if m.Generation < w.since.Generation {
		return false
	} else if m.Generation == w.since.Generation {
		after = w.since.Commit
	}
	for id, ranges := range w.keys.byTable {
		t := v.Schema(id)
		if t == nil {
			continue
		}
		if part, ok := m.Snapshot().Part(t); ok && part.Changed(after, ranges.overlap) {
			return true
		}
	}
	return false
}

// writtenInAny is writtenIn for all the memtables of a view.
func (w *watch) writtenInAny(v *version.ReadState) bool {
	return slices.ContainsFunc(v.Memtables, func(m *memtable.Memtable) bool { return w.writtenIn(v.Version, m) })
}

// watches lists those in force.
type watches struct {
	mu  sync.Mutex
	all []*watch // guarded by mu
}

// startWatch pins the database, and watches from that moment on. Unless there is an error
// the caller must Unpin it, and go on to watches.stop.
func (s *Store) startWatch(w *watch) (version.ReadPoint, error) {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	m, err := s.Pin()
	if err == nil {
		w.since, s.watches.all = m.CommitID(), append(s.watches.all, w)
	}
	return m, err
}

func (ws *watches) stop(w *watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.all = slices.DeleteFunc(ws.all, func(other *watch) bool { return other == w })
}

func (ws *watches) note(hits func(*watch) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.all {
		if hits(w) {
			w.written.Store(true)
		}
	}
}

// noteFlush must be called before the memtable leaves the view.
func (ws *watches) noteFlush(m version.ReadPoint, flushed *memtable.Memtable) {
	ws.note(func(w *watch) bool { return w.writtenIn(m.Version, flushed) })
}

// noteImport must be called after the files are in the view, and before commitMu is let go.
func (ws *watches) noteImport(table uint32, keys []row.Range) {
	ws.note(func(w *watch) bool {
		for id, ranges := range w.keys.byTable {
			if id == table && slices.ContainsFunc(keys, ranges.overlap) {
				return true
			}
		}
		return false
	})
}
