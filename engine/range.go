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

// Range names what is moved between databases: a token range, one route or the whole
// ring, of some tables. Exactly one of Tokens, Route and WholeRing must be set.
type Range struct {
	// Tables names the tables. An export takes all if none is named; a drop needs names.
	Tables []string
	// Tokens is a token range whose ends differ. For one whose ends are equal, as a ring of
	// one node or a split in one gives, set WholeRing.
	Tokens keycodec.TokenRange
	// Route is the values of the routing columns, which must make the same key in each table.
	Route []any
	// WholeRing stands for every token.
	WholeRing bool
}

func (db *DB) selector(r Range) move.Selector {
	return func(v *version.Version) (parcel.Area, []*version.Table, error) { return db.resolveRange(r, v) }
}

func (db *DB) resolveRange(r Range, v *version.Version) (area parcel.Area, tables []*version.Table, err error) {
	hasTokens := r.Tokens.From != r.Tokens.To
	hasRoute := len(r.Route) > 0
	switch {
	case !hasTokens && !hasRoute && !r.WholeRing:
		return area, nil, fmt.Errorf("%w: a Range needs Tokens whose ends differ, a Route or WholeRing", ErrInvalid)
	case hasTokens && hasRoute || r.WholeRing && (hasTokens || hasRoute):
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

func (db *DB) sharedRoute(tables []*version.Table, key []any) (route []byte, err error) {
	if len(tables) == 0 {
		return nil, fmt.Errorf("a route needs a table, and the database has none: %w", ErrNoTable)
	}
	for _, t := range tables {
		q := scopedTable{boundTable: &boundTable{db: db, name: t.Schema.Name, keySchema: t.Schema}}.fullScan()
		if err := q.narrowToRoute(key); err != nil {
			return nil, err
		}
		if route != nil && !bytes.Equal(route, q.route) {
			return nil, fmt.Errorf("%w: the tables %.100q and %.100q have routing columns of different types", ErrSchema, tables[0].Schema.Name, t.Schema.Name)
		}
		route = q.route
	}
	return route, nil
}

// Receipt describes a parcel, and lets [DB.DropExported] tell whether its range has been
// written since. The zero Receipt describes none.
type Receipt struct{ of *parcel.Receipt }

// Range returns what the parcel holds. It names every table, and the values of its Route
// are of type [keycodec.Value].
func (r Receipt) Range() (what Range) {
	if r.of == nil {
		return what
	}
	for _, t := range r.of.Tables {
		what.Tables = append(what.Tables, t.Schema.Name)
	}
	if len(r.of.Route) == 0 {
		what.Tokens, what.WholeRing = r.of.Tokens, r.of.Tokens.From == r.of.Tokens.To
		return what
	}
	values, _, _, _ := r.of.Tables[0].Schema.Codec.Route().DecodePartition(nil, nil, bytes.Clone(r.of.Route)) // it has been checked
	for _, v := range values {
		what.Route = append(what.Route, v)
	}
	return what
}

// Rows returns the number of the parcel's rows. That counts a partition's static values
// as a row, and rows that are deleted or expired.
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

// ExportRange writes a range to w as a parcel, for [DB.ImportRange]: the tables'
// definitions, and their rows with timestamps, expiries and tombstones. It changes
// nothing, and holds up no writer. After an error, what w has been given is a parcel that
// no import accepts.
//
// The parcel holds the range's live values and its tombstones, and nothing else: no value
// that is overwritten, deleted or expired, and no text from outside the range. What a step of
// the clock has expired counts as live for a day, or until [DB.ResetClock].
func (s *Snapshot) ExportRange(ctx context.Context, w io.Writer, what Range) (Receipt, error) {
	if s.owner() == nil {
		return Receipt{}, errForeignScope
	} else if ctx == nil {
		return Receipt{}, errNilContext
	} else if w == nil {
		return Receipt{}, errNoStream
	}
	receipt, err := s.db.store.Mover.Export(ctx, s.pinned, w, s.db.selector(what))
	return Receipt{receipt}, err
}

var errNoStream = fmt.Errorf("%w: the parcel's reader or writer is nil", ErrInvalid)

// ImportRange reads one parcel of [Snapshot.ExportRange] from r, and no byte beyond it,
// and merges it into the database as one synced commit. Of two versions of a cell the later
// wins, as between writes, so parcels may come twice and in any order. Every later write
// is stamped after all that the parcel holds, however far ahead its clock was.
//
// A table that is missing is created. One that exists must have the same primary key and
// each of the parcel's columns, by name, or the import fails with [ErrSchema]. A parcel
// that is cut short or damaged is [ErrCorrupt]. One that may undo a delete, made here or at
// its source and since purged, is [ErrTimestamp]. After any error but [ErrOutcomeUnknown], no
// row has changed.
//
// From then on the tables keep their tombstones for ten days, unless they set
// [TableOptions.Grace].
func (db *DB) ImportRange(ctx context.Context, r io.Reader) (Receipt, error) {
	if err := db.checkOutsideTx(ctx); err != nil {
		return Receipt{}, err
	}
	if r == nil {
		return Receipt{}, errNoStream
	}
	receipt, err := db.store.Mover.Import(ctx, r)
	return Receipt{receipt}, err
}

// ReadReceipt reads one parcel from r, checks it as an import would, and returns the
// receipt that its export did.
func ReadReceipt(ctx context.Context, r io.Reader) (Receipt, error) {
	if ctx == nil {
		return Receipt{}, errNilContext
	} else if r == nil {
		return Receipt{}, errNoStream
	}
	receipt, err := parcel.Verify(ctx, r)
	return Receipt{receipt}, err
}

// DropRange forgets whatever the named tables hold in a range, as one synced commit. It
// leaves no tombstone, so the range can be imported again. To finish a move, prefer
// [DB.DropExported], which cannot lose a write that came after the export.
//
// Files within the range are removed at once, and those across its edges are rewritten in
// the background, or by Close. It works when the disk is full, unless the range has
// writes that are not yet flushed.
func (db *DB) DropRange(ctx context.Context, what Range) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	if len(what.Tables) == 0 {
		return fmt.Errorf("%w: DropRange needs the names of the tables", ErrInvalid)
	}
	return db.store.Mover.Drop(ctx, db.selector(what))
}

// DropExported is [DB.DropRange] of what a receipt describes, unless that has been
// written since the export: it then fails with [ErrConflict], and drops nothing. It reads
// the range to find out, so the export may have been another process's.
//
// Expiry and compaction are not writes. But if values that expired a moment ago have been
// purged, a write among those that expire next cannot be ruled out. That is ErrConflict
// too, and its text says how soon to try again.
func (db *DB) DropExported(ctx context.Context, exported Receipt) error {
	if err := db.checkOutsideTx(ctx); err != nil {
		return err
	}
	if exported.of == nil {
		return fmt.Errorf("%w: the receipt is of no export", ErrInvalid)
	}
	return db.store.Mover.DropExported(ctx, exported.of)
}
