package engine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/db/move"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/keycodec"
)

// A Range selects data to move between databases: a token range, one route or the whole ring, in
// some tables. Exactly one of Tokens, Route and WholeRing must be set.
type Range struct {
	// Tables names the tables. If it is empty, an export includes all tables, and a drop fails.
	Tables []string
	// Tokens is a token range whose ends differ. If the ends are equal, as they are for a ring of one
	// node, set WholeRing instead.
	Tokens keycodec.TokenRange
	// Route holds the values of the routing columns. They must encode to the same key in every table.
	Route []any
	// WholeRing stands for every token.
	WholeRing bool
}

func (db *DB) selector(r Range) move.Selector {
	return func(v *version.Version) (parcel.Area, []*version.Table, error) { return db.resolveRange(r, v) }
}

// resolveRange validates r, and returns the keys and the tables of v that it selects.
func (db *DB) resolveRange(r Range, v *version.Version) (area parcel.Area, tables []*version.Table, err error) {
	hasTokens := r.Tokens.From != r.Tokens.To
	hasRoute := len(r.Route) > 0
	hasPart := hasTokens || hasRoute
	switch {
	case !hasPart && !r.WholeRing:
		return area, nil, fmt.Errorf("%w: a Range needs Tokens whose ends differ, a Route or WholeRing", ErrInvalid)
	case hasTokens && hasRoute, hasPart && r.WholeRing:
		return area, nil, fmt.Errorf("%w: a Range takes only one of Tokens, Route and WholeRing", ErrInvalid)
	case hasTokens:
		area.Tokens = r.Tokens
	}
	for _, name := range r.Tables {
		if v.Named(name) == nil {
			return area, nil, version.NoTable(name)
		}
	}
	for _, t := range v.Tables {
		if len(r.Tables) == 0 || slices.Contains(r.Tables, t.Schema.Name) {
			tables = append(tables, t)
		}
	}
	if hasRoute {
		area.Route, err = db.sharedRoute(tables, r.Route)
	}
	return area, tables, err
}

// sharedRoute encodes a routing key, which must come out the same in all the tables.
func (db *DB) sharedRoute(tables []*version.Table, key []any) (route []byte, err error) {
	if len(tables) == 0 {
		return nil, fmt.Errorf("a route needs a table, and the database has none: %w", ErrNoTable)
	}
	for _, t := range tables {
		keyOnly := &boundTable{db: db, name: t.Schema.Name, keySchema: t.Schema}
		q := scopedTable{boundTable: keyOnly}.fullScan()
		if err := q.narrowToRoute(key); err != nil {
			return nil, err
		}
		if route != nil && !bytes.Equal(route, q.route) {
			return nil, fmt.Errorf("%w: the tables %.100q and %.100q have routing columns of different types",
				ErrSchema, tables[0].Schema.Name, t.Schema.Name)
		}
		route = q.route
	}
	return route, nil
}

// A Receipt describes a parcel, the stream of bytes that [Snapshot.ExportRange] writes.
// [DB.DropExported] uses it to tell whether the range has been written since the export. The zero
// Receipt describes no parcel.
type Receipt struct{ of *parcel.Receipt }

// Range returns the range that the parcel holds. The result names every table, and its Route
// values have type [keycodec.Value].
func (r Receipt) Range() (what Range) {
	if r.of == nil {
		return what
	}
	for _, t := range r.of.Tables {
		what.Tables = append(what.Tables, t.Schema.Name)
	}
	if len(r.of.Route) == 0 {
		what.Tokens = r.of.Tokens
		what.WholeRing = r.of.Tokens.From == r.of.Tokens.To
		return what
	}
	// Decoding cannot fail: the route was validated when the receipt was made.
	codec := r.of.Tables[0].Schema.Codec.Route()
	values, _, _, _ := codec.DecodePartition(nil, nil, bytes.Clone(r.of.Route))
	for _, v := range values {
		what.Route = append(what.Route, v)
	}
	return what
}

// Rows returns the number of rows in the parcel, including deleted and expired ones. A partition's
// static values count as one row.
func (r Receipt) Rows() int64 {
	if r.of == nil {
		return 0
	}
	return r.of.Digest.Rows
}

// Size returns the parcel's length in bytes.
func (r Receipt) Size() int64 {
	if r.of == nil {
		return 0
	}
	return r.of.Size
}

// ExportRange writes a range to w as a parcel, which [DB.ImportRange] reads. A parcel holds the
// tables' definitions and their rows, with timestamps, expiries and tombstones. ExportRange does
// not change the database or block writers. If it fails, what it has written to w cannot be
// imported.
//
// The parcel holds only the range's live values and its tombstones: no overwritten, deleted or
// expired value, and no data from outside the range. A value that expired because of a clock step
// counts as live for a day, or until [DB.ResetClock].
func (s *Snapshot) ExportRange(ctx context.Context, w io.Writer, what Range) (Receipt, error) {
	if s.owner() == nil {
		return Receipt{}, errForeignScope
	}
	if ctx == nil {
		return Receipt{}, errNilContext
	}
	if w == nil {
		return Receipt{}, errNoStream
	}
	receipt, err := s.db.store.Mover.Export(ctx, s.pinned, w, s.db.selector(what))
	return Receipt{of: receipt}, err
}

var errNoStream = fmt.Errorf("%w: the parcel's reader or writer is nil", ErrInvalid)

// ImportRange reads one parcel written by [Snapshot.ExportRange] from r, without reading past its
// end, and merges it into the database as one synced commit. Of two versions of a cell, the one
// with the later timestamp wins, so parcels may be imported in any order and more than once. Every
// later write gets a timestamp after all those in the parcel, however far ahead its source's clock
// was.
//
// Missing tables are created. An existing table must have the same primary key and all of the
// parcel's columns, matched by name, or ImportRange fails with [ErrSchema]. It fails with
// [ErrCorrupt] if the parcel is truncated or corrupt, and with [ErrTimestamp] if it might undo a
// delete whose tombstone has been purged, here or at its source. After any error other than
// [ErrOutcomeUnknown], no row has changed.
//
// After an import the tables keep their tombstones for ten days, unless they set
// [TableOptions.Grace].
func (db *DB) ImportRange(ctx context.Context, r io.Reader) (Receipt, error) {
	if err := db.checkOutsideTx(ctx); err != nil {
		return Receipt{}, err
	}
	if r == nil {
		return Receipt{}, errNoStream
	}
	receipt, err := db.store.Mover.Import(ctx, r)
	return Receipt{of: receipt}, err
}

// ReadReceipt reads one parcel from r, validates it as an import would, and returns the same
// receipt as its export did.
func ReadReceipt(ctx context.Context, r io.Reader) (Receipt, error) {
	if ctx == nil {
		return Receipt{}, errNilContext
	}
	if r == nil {
		return Receipt{}, errNoStream
	}
	receipt, err := parcel.Verify(ctx, r)
	return Receipt{of: receipt}, err
}

// DropRange removes all the data of the named tables in a range, as one synced commit. It leaves
// no tombstone, so the range can be imported again. To finish a move, prefer [DB.DropExported],
// which cannot lose a write made after the export.
//
// Files that lie within the range are removed immediately. Files that cross its bounds are
// rewritten in the background, or by Close. DropRange works when the disk is full.
func (db *DB) DropRange(ctx context.Context, what Range) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	if len(what.Tables) == 0 {
		return fmt.Errorf("%w: DropRange needs the names of the tables", ErrInvalid)
	}
	return db.store.Mover.Drop(ctx, db.selector(what))
}

// DropExported is like [DB.DropRange] for the range that a receipt describes, but fails with
// [ErrConflict], and drops nothing, if the range has been written since the export. It checks by
// reading the range, so the export may have been made by another process.
//
// Expiry and compaction do not count as writes. But if values that expired very recently have been
// purged, a write among those that expire next cannot be ruled out. DropExported then also fails
// with ErrConflict, and the error's text says when to try again.
func (db *DB) DropExported(ctx context.Context, exported Receipt) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	if exported.of == nil {
		return fmt.Errorf("%w: the receipt is of no export", ErrInvalid)
	}
	return db.store.Mover.DropExported(ctx, exported.of)
}
