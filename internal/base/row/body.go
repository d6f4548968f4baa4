package row

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// A body is the encoding of a row without its key. The WAL and the memtable hold bodies, and so
// does an SSTable block for rows that do not fit its columnar layout. A body's stamps are relative
// to a base that its container supplies, so a commit can be encoded before it has a timestamp.
// docs/format/rows.md has the grammar.

// Pending stands for the timestamp and clock of a commit that has not
// happened yet. A body encoded against it takes its container's stamp.
var Pending = Stamp{Time: Forever, Wall: Forever}

// The bits of a body's first byte.
const (
	bodyMarker = 1 << iota
	bodyDeletion
	bodyStamp       // the row's stamp differs from the base
	bodyMarkerOwn   // the marker's differs from the row's
	bodyDeletionOwn // the deletion's differs from the row's
	bodyUnknown     = 0xFF &^ (1<<iota - 1)
)

// The low bits of a cell's header; the rest is the step from the last column.
const (
	formVarint = iota
	formFixed
	formBytes
	formDeleted
	formExpired
	formReference // only in the spill of an SSTable's block

	formMask   = 7
	cellOwn    = 8 // the cell has its own stamp, after its value
	columnStep = 4 // the shift of the step
)

// The bits of a stamp's first byte: which fields differ from the base.
const (
	stampTime   = 1 << iota
	stampBefore // the time is one less than that of the base
	stampWall
	stampTTL
	stampUnknown = 0xFF &^ (1<<iota - 1)
)

// AppendStamp appends the fields in which s differs from base.
func AppendStamp(dst []byte, s, base Stamp) []byte {
	at := len(dst)
	dst = append(dst, 0)
	switch s.Time {
	case base.Time:
	case base.Time - 1:
		dst[at] |= stampBefore
	default:
		dst = binary.AppendVarint(dst, s.Time)
		dst[at] |= stampTime
	}
	if s.Wall != base.Wall {
		dst = binary.AppendVarint(dst, s.Wall)
		dst[at] |= stampWall
	}
	if s.TTL != base.TTL {
		dst = binary.AppendVarint(dst, s.TTL)
		dst[at] |= stampTTL
	}
	return dst
}

// ReadStamp reads what AppendStamp wrote.
func ReadStamp(in *wire.Reader, s Stamp) Stamp {
	bits := in.Byte()
	if bits&stampUnknown != 0 {
		in.Fail()
	}
	if bits&stampBefore != 0 {
		s.Time--
	}
	if bits&stampTime != 0 {
		s.Time = in.Varint()
	}
	if bits&stampWall != 0 {
		s.Wall = in.Varint()
	}
	if bits&stampTTL != 0 {
		s.TTL = in.Varint()
	}
	return s
}

// AppendHead starts a body whose cells all have the stamp s. AppendWord,
// AppendBytes and AppendNull add the cells, given the step from the previous
// cell's column (from zero for the first).
func AppendHead(dst []byte, marker, deletion bool, s, base Stamp) []byte {
	var bits byte
	if marker {
		bits |= bodyMarker
	}
	if deletion {
		bits |= bodyDeletion
	}
	if s == base {
		return append(dst, bits)
	}
	return AppendStamp(append(dst, bits|bodyStamp), s, base)
}

// AppendPutHead is AppendHead for a row marker at the commit's timestamp.
func AppendPutHead(dst []byte, ttl int64) []byte {
	if ttl == 0 {
		return append(dst, bodyMarker)
	}
	return binary.AppendVarint(append(dst, bodyMarker|bodyStamp, stampTTL), ttl)
}

// AppendWord appends a cell that holds a word.
func AppendWord(dst []byte, step uint32, word uint64) []byte {
	if isShortWord(word) {
		return binary.AppendVarint(appendHeader(dst, step, formVarint), int64(word))
	}
	return binary.LittleEndian.AppendUint64(appendHeader(dst, step, formFixed), word)
}

// isShortWord reports whether a word is written as a varint: as a signed number it is in [-2^48, 2^48).
func isShortWord(word uint64) bool { return word+1<<48 < 1<<49 }

// AppendBytes appends a cell that holds bytes.
func AppendBytes(dst []byte, step uint32, value []byte) []byte {
	return wire.AppendBytes(appendHeader(dst, step, formBytes), value)
}

// AppendNull appends a cell's tombstone.
func AppendNull(dst []byte, step uint32) []byte { return appendHeader(dst, step, formDeleted) }

func appendReference(dst []byte, step uint32, c *Cell) []byte {
	dst = appendHeader(dst, step, formReference)
	dst = binary.AppendUvarint(dst, c.Word)
	return wire.AppendBytes(dst, c.Bytes)
}

func appendHeader(dst []byte, step uint32, form uint64) []byte {
	return binary.AppendUvarint(dst, uint64(step)<<columnStep|form)
}

// MaxSize bounds the length of r as a body.
func (r *Row) MaxSize() int {
	const stamp = 1 + 3*binary.MaxVarintLen64
	size := 1 + 3*stamp
	for i := range r.Cells {
		size += 3*binary.MaxVarintLen64 + stamp + len(r.Cells[i].Bytes)
	}
	return size
}

// Append appends r as a body.
func (r *Row) Append(dst []byte, base Stamp) []byte {
	s, shared := r.Stamp()
	if !shared && base.Time == Pending.Time {
		// A cell's own stamp is relative to the row's, so a pending cell can be
		// resolved only if the row's stamp is pending too.
		s.Time, s.Wall = base.Time, base.Wall
	}
	head := len(dst)
	dst = AppendHead(dst, r.Marker.State != Absent, r.Deletion.State != Absent, s, base)
	// appendOwnStamp appends c's stamp if it is not the row's, and then sets bit in dst[at].
	appendOwnStamp := func(c *Cell, at int, bit byte) {
		if !c.Shares(s) {
			dst = AppendStamp(dst, c.Stamp, s)
			dst[at] |= bit
		}
	}
	appendOwnStamp(&r.Marker, head, bodyMarkerOwn)
	appendOwnStamp(&r.Deletion, head, bodyDeletionOwn)
	var last uint32
	for i := range r.Cells {
		c := &r.Cells[i]
		at := len(dst)
		switch step := c.Column - last; {
		case c.State == Deleted:
			dst = AppendNull(dst, step)
		case c.State == Expired:
			dst = appendHeader(dst, step, formExpired)
		case c.IsReference:
			dst = appendReference(dst, step, c)
		case c.IsBytes:
			dst = AppendBytes(dst, step, c.Bytes)
		default:
			dst = AppendWord(dst, step, c.Word)
		}
		appendOwnStamp(c, at, cellOwn)
		last = c.Column
	}
	return dst
}

// Decode sets r from a body, whose bytes it then shares, and reports whether
// the body was well formed. One that holds a reference is not.
func (r *Row) Decode(body []byte, base Stamp) bool { return r.decode(body, base, false) }

// DecodeWithReferences is Decode for a body that may hold references.
func (r *Row) DecodeWithReferences(body []byte, base Stamp) bool { return r.decode(body, base, true) }

func (r *Row) decode(body []byte, base Stamp, allowReferences bool) bool {
	r.Reset()
	in := wire.NewReader(body)
	bits := in.Byte()
	stamp := func(own bool) Stamp {
		if own {
			return ReadStamp(&in, base)
		}
		return base
	}
	base = stamp(bits&bodyStamp != 0)
	if bits&bodyMarker != 0 {
		r.Marker = Cell{State: Live, Stamp: stamp(bits&bodyMarkerOwn != 0)}
	}
	if bits&bodyDeletion != 0 {
		r.Deletion = Cell{State: Deleted, Stamp: stamp(bits&bodyDeletionOwn != 0)}
	}
	var column uint64
	for in.Len() > 0 {
		header := in.Uvarint()
		step := header >> columnStep
		column += step
		if step == 0 || column > math.MaxUint32 {
			return false
		}
		c := Cell{Column: uint32(column), State: Live}
		switch header & formMask {
		case formVarint:
			c.Word = uint64(in.Varint())
		case formFixed:
			c.Word = in.Uint64()
		case formBytes:
			c.IsBytes = true
			c.Bytes = in.Bytes()
		case formDeleted:
			c.State = Deleted
		case formExpired:
			c.State = Expired
		case formReference:
			if !allowReferences {
				return false
			}
			c.IsBytes = true
			c.IsReference = true
			c.Word = uint64(in.Upto(math.MaxInt32))
			c.Bytes = in.Bytes()
		default:
			return false
		}
		c.Stamp = stamp(header&cellOwn != 0)
		r.Cells = append(r.Cells, c)
	}
	return in.Done() && bits&bodyUnknown == 0
}

// SetBody sets row i of the batch from a body that is known to be well formed.
func (b *ColumnBatch) SetBody(i int, body []byte, base Stamp) {
	if !b.setSharedBody(i, body, base) {
		b.scratch.Decode(body, base)
		b.SetRow(i, &b.scratch)
	}
}

// setSharedBody is SetBody's fast path, for a body with one stamp and only
// columns that the layout has. It reports whether the body was of that kind.
func (b *ColumnBatch) setSharedBody(i int, body []byte, s Stamp) bool {
	in := wire.NewReader(body)
	bits := in.Byte()
	if bits&(bodyMarkerOwn|bodyDeletionOwn) != 0 {
		return false
	}
	if bits&bodyStamp != 0 {
		s = ReadStamp(&in, s)
	}
	flags := Flags(bits) & (Marked | RowDeleted)
	// The body is well formed, so its cells are read without a wire.Reader, which takes twice as long.
	at := len(body) - in.Len()
	id := uint32(0) // of the last cell's column
	for c := range b.Layout.Columns {
		column, v := &b.Layout.Columns[c], &b.Vectors[c]
		v.States[i] = Absent
		if at == len(body) {
			continue
		}
		header, next := wire.UvarintAt(body, at)
		cell := id + uint32(header>>columnStep)
		if cell > column.ID {
			continue
		}
		if cell < column.ID {
			return false
		}
		id = column.ID
		v.States[i] = Live
		switch form := header & (formMask | cellOwn); {
		case form == formDeleted:
			v.States[i] = Deleted
			flags |= HasNull
			at = next
		case form > formBytes || (form == formBytes) != (column.Form == Bytes):
			return false
		case form == formFixed:
			at = next + 8
			v.Words[i] = binary.LittleEndian.Uint64(body[next:at])
		case form == formVarint:
			var zigzag uint64
			zigzag, at = wire.UvarintAt(body, next)
			v.Words[i] = zigzag>>1 ^ -(zigzag & 1)
		default:
			size, start := wire.UvarintAt(body, next)
			at = start + int(size)
			v.Bytes[i] = body[start:at:at]
		}
	}
	if at < len(body) {
		return false
	}
	b.setHead(i, flags, s)
	return true
}

// DeletesOrExpires reports whether the body of one write deletes its row or, unless it is a put, sets a
// cell to null. It also reports whether the stamp in its head has a TTL.
func DeletesOrExpires(body []byte) (deletes, expires bool) {
	in := wire.NewReader(body)
	bits := in.Byte()
	deletes = bits&bodyDeletion != 0
	expires = bits&bodyStamp != 0 && ReadStamp(&in, Stamp{}).TTL != 0
	for bits&bodyMarker == 0 && !deletes && in.Len() > 0 {
		header := in.Uvarint()
		deletes = header&formMask == formDeleted
		CellHeader(header & formMask).skipValue(&in)
		if header&cellOwn != 0 {
			ReadStamp(&in, Stamp{})
		}
	}
	return deletes, expires
}

// IsPlainPut reports whether the body of one write is a put with no TTL or timestamp of its own.
func IsPlainPut(body []byte) bool { return len(body) > 0 && body[0] == bodyMarker }

// IsTombstone reports whether the body of one write deletes its row. It then has no value.
func IsTombstone(body []byte) bool { return len(body) > 0 && body[0]&bodyDeletion != 0 }

// HasMoreCellsThan reports whether a long body has more than maxCells cells, by decoding ever longer
// prefixes of it. It guards Decode against untrusted input, since a cell of one byte takes dozens
// once decoded. Cells in the last 64 KiB are not counted. It uses r as scratch space.
func (r *Row) HasMoreCellsThan(body []byte, maxCells int) bool {
	const step = 64 << 10
	for end := step; end < len(body); end += step {
		r.Decode(body[:end], Stamp{})
		if len(r.Cells) > maxCells {
			return true
		}
	}
	return false
}
