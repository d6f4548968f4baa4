package parcel

import (
	"bytes"
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// Area is the part of the token ring that is moved. No range tombstone crosses its bounds, since none
// reaches beyond its route.
type Area struct {
	// Route is an encoded route. If it is empty the area is Tokens.
	Route  []byte
	Tokens keycodec.TokenRange
}

// Keys returns the area's one or two ranges of keys, in order.
func (a Area) Keys() []row.Range {
	if len(a.Route) > 0 {
		return []row.Range{row.Under(a.Route)}
	}
	lo := row.AfterToken(a.Tokens.From)
	hi := row.AfterToken(a.Tokens.To)
	switch {
	case a.Tokens.From == a.Tokens.To:
		return []row.Range{row.Everything}
	case a.Tokens.From < a.Tokens.To:
		return []row.Range{{Lo: lo, Hi: hi}}
	case a.Tokens.From == keycodec.MaxToken:
		return []row.Range{{Lo: row.Everything.Lo, Hi: hi}}
	}
	return []row.Range{{Lo: row.Everything.Lo, Hi: hi}, {Lo: lo, Hi: row.Everything.Hi}}
}

// holds reports whether a partition or route lies in the area.
func (a Area) holds(owner []byte) bool {
	if len(a.Route) > 0 {
		return bytes.HasPrefix(owner, a.Route)
	}
	return a.Tokens.Contains(row.KeyToken(owner))
}

// Label says what a parcel holds.
type Label struct {
	Area
	// Now is the exporter's expiry clock. What expired by then stays expired.
	Now    int64
	Tables []Table
}

// Table is one table of a parcel.
type Table struct {
	Schema *schema.Table
	// RowFilter advises that the SSTables' bloom filters should hold every row's key.
	RowFilter bool
	// Purged is where, in the area, the exporter has purged tombstones.
	Purged purged.Map
}

// features returns the feature bits that a reader of the parcel must know.
func (l *Label) features() (features uint16) {
	for _, t := range l.Tables {
		features |= uint16(t.Schema.Features())
		if len(t.Purged) > 0 {
			features |= featurePurges
		}
	}
	return features
}

func (l *Label) append(dst []byte) []byte {
	dst = wire.AppendBytes(dst, l.Route)
	if len(l.Route) == 0 {
		dst = binary.AppendVarint(dst, int64(l.Tokens.From))
		dst = binary.AppendVarint(dst, int64(l.Tokens.To))
	}
	dst = binary.AppendVarint(dst, l.Now)
	dst = wire.AppendCount(dst, len(l.Tables))
	for _, t := range l.Tables {
		dst = t.Schema.Append(dst)
		dst = wire.AppendBool(dst, t.RowFilter)
	}
	if l.features()&featurePurges != 0 {
		for _, t := range l.Tables {
			dst = t.Purged.Append(dst)
		}
	}
	return dst
}

// maxColumnID leaves a table that an import creates room for more columns.
const maxColumnID = 1 << 30

// read reads what append wrote, and reports whether it is valid.
func (l *Label) read(b []byte, features uint16) bool {
	in := wire.NewReader(b)
	l.Route = bytes.Clone(in.Bytes())
	if len(l.Route) == 0 {
		l.Tokens = keycodec.TokenRange{From: keycodec.Token(in.Varint()), To: keycodec.Token(in.Varint())}
	}
	l.Now = in.Varint()
	var keys schema.KeyChecker
	named := map[string]bool{}
	for n := in.Count(); n > 0; n-- {
		t := Table{Schema: schema.Read(&in), RowFilter: in.Bool()}
		if t.Schema == nil || t.Schema.LastColumn > maxColumnID || named[t.Schema.Name] {
			return false
		}
		if len(l.Route) > 0 && !keys.IsRoute(t.Schema, l.Route) {
			return false
		}
		l.Tables = append(l.Tables, t)
		named[t.Schema.Name] = true
	}
	if features&featurePurges != 0 {
		for i := range l.Tables {
			l.Tables[i].Purged = purged.Read(&in).Within(l.Keys())
		}
	}
	routeUnchecked := len(l.Route) > 0 && len(l.Tables) == 0
	return in.Done() && isClock(l.Now) && !routeUnchecked
}

// Receipt summarizes a whole parcel: its label, the digest of its contents, and its size.
type Receipt struct {
	Label
	Digest Digest
	// Size is the parcel's length in bytes.
	Size int64
}
