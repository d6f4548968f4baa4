package memtable

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// entry is one version of one row: the merge of all the memtable's writes to its key up to one
// commit. Its body may be overwritten until that commit is complete, and nothing else ever changes.
//
//	older            ref     the row's previous version, or zero
//	commit           uint32
//	partition        ref
//	previous         ref     the entry that its stripe got before this one, for Part.Changed
//	time             int64   the commit's timestamp, which the body is relative to
//	keyLen           uint32
//	clustering       keyLen bytes
//	skew             varint  the commit's wall clock less its timestamp
//	bodyLen          uvarint
//	body             bodyLen bytes
type entry []byte

const entryHeader = 28

func (e entry) older() ref         { return ref(le.Uint32(e)) }
func (e entry) commit() uint32     { return le.Uint32(e[4:]) }
func (e entry) partition() ref     { return ref(le.Uint32(e[8:])) }
func (e entry) previous() ref      { return ref(le.Uint32(e[12:])) }
func (e entry) clustering() []byte { return e[entryHeader:][:le.Uint32(e[24:])] }

// body returns the encoded row, and the base stamp to decode it against.
func (e entry) body() ([]byte, row.Stamp) {
	rest := e[entryHeader+le.Uint32(e[24:]):]
	time := int64(le.Uint64(e[16:]))
	if rest[0] == 0 && rest[1] < 0x80 { // the usual case: no skew, and a short body
		return rest[2:][:rest[1]], row.Stamp{Time: time, Wall: time}
	}
	skew, n := binary.Varint(rest)
	size, m := binary.Uvarint(rest[n:])
	return rest[n+m:][:size], row.Stamp{Time: time, Wall: time + skew}
}

// skipPointer is stored just before an entry that has an older version, and leads distance versions
// back. The distances are those of a skew binary random-access list (Myers, 1983), so a reader with
// an old snapshot reaches its version of a hot row in a logarithmic number of steps.
//
//	to        ref
//	distance  uint32
type skipPointer struct {
	to       ref
	distance uint32
}

const skipPointerSize = 8

// skipPointerOf returns an entry's skip pointer, which is zero for the row's first version.
func (a *arena) skipPointerOf(r ref) skipPointer {
	if entry(a.at(r)).older() == 0 {
		return skipPointer{}
	}
	b := a.at(r - skipPointerSize/4)
	return skipPointer{to: ref(le.Uint32(b)), distance: le.Uint32(b[4:])}
}

// allocAfter allocates n bytes for the version that follows older, and writes its skip pointer.
// older is zero for a row's first version.
func (a *allocator) allocAfter(older ref, n int) (ref, []byte) {
	if older == 0 {
		return a.alloc(n)
	}
	next := skipPointer{to: older, distance: 1}
	if first := a.skipPointerOf(older); first.to != 0 {
		if second := a.skipPointerOf(first.to); second.distance == first.distance {
			next = skipPointer{to: second.to, distance: 2*first.distance + 1}
		}
	}
	r, b := a.alloc(skipPointerSize + n)
	le.PutUint32(b, uint32(next.to))
	le.PutUint32(b[4:], next.distance)
	return r + skipPointerSize/4, b[skipPointerSize:]
}

// visible returns the version of a row that a reader of the given commit sees, or zero if there is
// none.
func (a *arena) visible(r ref, commit uint32) ref {
	for r != 0 && entry(a.at(r)).commit() > commit {
		r = a.stepBack(r, commit)
	}
	return r
}

// stepBack returns an older version than r, without passing the one that a reader of commit sees.
func (a *arena) stepBack(r ref, commit uint32) ref {
	if far := a.skipPointerOf(r).to; far != 0 && entry(a.at(far)).commit() > commit {
		return far
	}
	return entry(a.at(r)).older()
}

// minReusableSize is the size from which an entry is worth overwriting within its commit.
const minReusableSize = 256

// firstEntry returns the entry of a row to which w is the first write.
func (c *Commit) firstEntry(partitionRef ref, w *write) ref {
	r, e := c.allocator.alloc(c.entrySize(w, w.body))
	c.putHeader(r, e, partitionRef, 0, w)
	c.putBody(e, w, w.body)
	return r
}

// newEntry returns the entry that results from applying w to the row whose newest entry is older,
// which is zero for a new row.
func (c *Commit) newEntry(partitionRef, older ref, w *write) ref {
	if older == 0 {
		return c.firstEntry(partitionRef, w)
	}
	a := &c.allocator
	body := c.merge(a.at(older), w.body)
	defer c.large.Release()
	size := c.entrySize(w, body)
	// If one commit writes to a large row many times, each write must not leave a copy of the row. So
	// its second entry gets spare capacity, and later ones overwrite that while they fit.
	rewritten := size >= minReusableSize && entry(a.at(older)).commit() == c.number
	if rewritten && size <= c.spareCapacity[older] {
		c.putBody(a.at(older), w, body)
		return older
	}
	if rewritten {
		size += size / 4
	}
	r, e := a.allocAfter(older, size)
	if rewritten {
		if c.spareCapacity == nil {
			c.spareCapacity = map[ref]int{}
		}
		c.spareCapacity[r] = size
	}
	c.putHeader(r, e, partitionRef, older, w)
	c.putBody(e, w, body)
	return r
}

func (c *Commit) entrySize(w *write, body []byte) int {
	return entryHeader + len(w.clustering) + wire.UvarintLen(c.skew) + wire.UvarintLen(uint64(len(body))) + len(body)
}

// putHeader fills in e, which lies at r, up to the end of its key, and makes it its stripe's last entry.
func (c *Commit) putHeader(r ref, e entry, partitionRef, older ref, w *write) {
	s := w.stripe
	header := (*[entryHeader]byte)(e)
	le.PutUint64(header[:], uint64(older)|uint64(c.number)<<32)
	le.PutUint64(header[8:], uint64(partitionRef)|uint64(s.last)<<32)
	le.PutUint64(header[16:], uint64(c.header.Time))
	le.PutUint32(header[24:], uint32(len(w.clustering)))
	copy(e[entryHeader:], w.clustering)
	s.last = r
	s.lastCommit = c.number
	s.size += int64(len(e))
}

// putBody fills in the rest of e.
func (c *Commit) putBody(e entry, w *write, body []byte) {
	at := wire.PutUvarint(e, entryHeader+len(w.clustering), c.skew)
	at = wire.PutUvarint(e, at, uint64(len(body)))
	copy(e[at:], body)
}

// merge returns the body of old merged with a new write. It is valid until the next call, or until
// c.large is released.
func (c *Commit) merge(old entry, body []byte) []byte {
	stamp := c.header.Stamp()
	c.old.Decode(old.body())
	c.new.Decode(body, stamp)
	if old.commit() == c.number && !c.header.Tied {
		row.Supersede(&c.old, &c.new, c.header.Time)
	}
	c.merged.Merge(&c.old, &c.new)
	if size := c.merged.MaxSize(); size >= memory.MinLarge {
		c.large = memory.NewLarge(size)
		return c.merged.Append(c.large.Bytes[:0], stamp)
	}
	c.body = c.merged.Append(c.body[:0], stamp)
	return c.body
}
