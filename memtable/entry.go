package memtable

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// entry is one version of one row: all that the memtable has for its key as of
// one commit. Its body can change until that commit is visible, and the rest never.
//
//	older      ref     the version before it
//	commit     uint32
//	partition  ref
//	before     ref     the table's entry that was made before it
//	time       int64   the commit's stamp, which the body is relative to
//	keyLen     uint32
//	clustering bytes
//	skew       varint
//	body       bytes after their length
type entry []byte

const entryHeader = 28

func (e entry) older() ref         { return ref(le.Uint32(e)) }
func (e entry) commit() uint32     { return le.Uint32(e[4:]) }
func (e entry) partition() ref     { return ref(le.Uint32(e[8:])) }
func (e entry) before() ref        { return ref(le.Uint32(e[12:])) }
func (e entry) clustering() []byte { return e[entryHeader:][:le.Uint32(e[24:])] }

func (e entry) body() ([]byte, row.Stamp) {
	rest := e[entryHeader+le.Uint32(e[24:]):]
	time := int64(le.Uint64(e[16:]))
	skew, n := binary.Varint(rest)
	size, m := binary.Uvarint(rest[n:])
	return rest[n+m:][:size], row.Stamp{Time: time, Wall: time + skew}
}

// shortcut lies just before an entry that has an older version. It leads distance versions
// back. The distances are those of a skew binary list, so that any version is a logarithmic
// number of steps away.
//
//	to        ref
//	distance  uint32
type shortcut struct {
	to       ref
	distance uint32
}

const shortcutSize = 8

// shortcutOf returns an entry's shortcut, which is zero for the row's first version.
func (a *arena) shortcutOf(r ref) shortcut {
	if entry(a.at(r)).older() == 0 {
		return shortcut{}
	}
	b := a.at(r - shortcutSize/4)
	return shortcut{to: ref(le.Uint32(b)), distance: le.Uint32(b[4:])}
}

// allocAfter returns n bytes for the entry that follows older, which may be zero.
func (a *arena) allocAfter(older ref, n int) (ref, []byte) {
	if older == 0 {
		return a.alloc(n)
	}
	next := shortcut{to: older, distance: 1}
	if first := a.shortcutOf(older); first.to != 0 {
		if second := a.shortcutOf(first.to); second.distance == first.distance {
			next = shortcut{to: second.to, distance: 2*first.distance + 1}
		}
	}
	r, b := a.alloc(shortcutSize + n)
	le.PutUint32(b, uint32(next.to))
	le.PutUint32(b[4:], next.distance)
	return r + shortcutSize/4, b[shortcutSize:]
}

// visible returns the version of a row that a reader of the given commit sees.
func (a *arena) visible(r ref, commit uint32) ref {
	for r != 0 && entry(a.at(r)).commit() > commit {
		r = a.towards(r, commit)
	}
	return r
}

// towards returns an older version than r, and passes none that a reader of commit sees.
func (a *arena) towards(r ref, commit uint32) ref {
	if far := a.shortcutOf(r).to; far != 0 && entry(a.at(far)).commit() > commit {
		return far
	}
	return entry(a.at(r)).older()
}

// roomySize is the size from which an entry is worth writing over within its commit.
const roomySize = 256

// newEntry returns the entry for a write to the row whose newest entry is older.
func (m *Memtable) newEntry(t *table, home, older ref, op *arrival) ref {
	w, body := &m.writer, op.body
	if older != 0 {
		body = w.merge(m.arena.at(older), body)
		defer w.large.Release()
	}
	var sizes [2 * binary.MaxVarintLen64]byte
	tail := wire.AppendCount(binary.AppendVarint(sizes[:0], w.header.Wall-w.header.Time), len(body))
	size := entryHeader + len(op.clustering) + len(tail) + len(body)
	// Many writes of one commit to a large row must not each keep a copy of it.
	again := size >= roomySize && older != 0 && entry(m.arena.at(older)).commit() == w.commit
	if again && size <= w.roomy[older] {
		e := m.arena.at(older)[entryHeader+len(op.clustering):]
		copy(e[copy(e, tail):], body)
		return older
	}
	if again {
		size += size / 4
	}
	r, e := m.arena.allocAfter(older, size)
	if again {
		if w.roomy == nil {
			w.roomy = map[ref]int{}
		}
		w.roomy[r] = size
	}
	le.PutUint64(e, uint64(older)|uint64(w.commit)<<32)
	le.PutUint64(e[8:], uint64(home)|uint64(t.last)<<32)
	le.PutUint64(e[16:], uint64(w.header.Time))
	le.PutUint32(e[24:], uint32(len(op.clustering)))
	e = e[entryHeader:]
	e = e[copy(e, op.clustering):]
	copy(e[copy(e, tail):], body)
	t.last = r
	return r
}

// merge returns the body that settles an entry with a new write.
func (w *writer) merge(old entry, body []byte) []byte {
	stamp := w.header.Stamp()
	w.old.Decode(old.body())
	w.new.Decode(body, stamp)
	if old.commit() == w.commit && !w.header.Tied {
		row.Supersede(&w.old, &w.new, w.header.Time)
	}
	w.merged.Merge(&w.old, &w.new)
	if size := w.merged.MaxSize(); size >= memory.LeastLarge {
		w.large = memory.NewLarge(size)
		return w.merged.Append(w.large.Bytes[:0], stamp)
	}
	w.body = w.merged.Append(w.body[:0], stamp)
	return w.body
}
