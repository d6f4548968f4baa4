package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// handle is what a Table is whatever its row type: some of a table's columns, in the
// order in which the caller's rows have them. A place is an index in such a row.
type handle struct {
	db    *DB
	id    uint32
	name  string
	usage *metrics.Table

	columns []schema.Column
	kinds   []keycodec.Kind
	// converters is nil unless a struct's fields have a say in how arguments are stored.
	converters converters

	// The primary key never changes, so any schema of the table can speak for it.
	key *schema.Table
	// keyKinds and keyPlaces follow the key's columns. A place is -1 for a column that
	// the rows lack.
	keyKinds  []keycodec.Kind
	keyPlaces []int
	// respelled is set if a key can come back other than as it was given.
	respelled bool
	// keyLeads is set if the rows begin with the key's columns, in order.
	keyLeads bool
	wide     wideKey

	plan    atomic.Pointer[plan] // for the schema last met
	records sync.Pool            // of *record[T], for a struct
}

// isStruct reports whether the caller's rows are structs, and not Rows.
func (h *handle) isStruct() bool { return h.records.New != nil }

var (
	errZeroHandle  = fmt.Errorf("%w: a nil or zero Table, RowRef or Query; they come from OpenTable or DB.Table", ErrInvalid)
	errNilFunction = fmt.Errorf("%w: the function is nil", ErrInvalid)
)

// plan ties a handle's columns to one schema's.
type plan struct {
	schema *schema.Table
	// slots are in order of column id.
	slots [row.Sections][]slot
	// Put always writes the slots of put, those of statics that are set, and those of
	// counters that are set and have no stored value.
	put, statics, counters []slot
	// leavesColumns is set if the table has regular columns that are not in put.
	leavesColumns bool
	err           error
}

// wideKey describes the commonest clustering key, one 64-bit number, which a scan
// decodes in line. Its kind is null for any other key.
type wideKey struct {
	kind  keycodec.Kind
	place int
	flip  uint64 // the bits in which the key differs from the value
}

func (h *handle) findWideKey() {
	last := len(h.keyKinds) - 1
	kind := h.keyKinds[last]
	if len(h.key.Clustering) != 1 || h.keyPlaces[last] < 0 ||
		kind != keycodec.KindBigint && kind != keycodec.KindTimestamp && kind != keycodec.KindUint64 {
		return
	}
	if zero, err := h.key.Codec.AppendClustering(nil, 0, []keycodec.Value{keycodec.FromWord(kind, 0)}); err == nil {
		h.wide = wideKey{kind: kind, place: h.keyPlaces[last], flip: binary.BigEndian.Uint64(zero[1:])}
	}
}

type slot struct {
	id            uint32
	place, vector int
	kind          keycodec.Kind
	isWord        bool
}

func newHandle(db *DB, t *schema.Table, names []string) (*handle, error) {
	h := &handle{db: db, id: t.ID, name: t.Name, usage: db.store.Metrics.Table(t.ID), key: t}
	places := make(map[string]int, len(names))
	for i, name := range names {
		c, ok := t.Column(name)
		if !ok {
			return nil, inTable(t.Name, noColumn(name))
		}
		if _, twice := places[name]; twice {
			return nil, inTable(t.Name, fmt.Errorf("%w: column %q is named twice", ErrSchema, name))
		}
		h.columns = append(h.columns, c)
		h.kinds = append(h.kinds, c.Type.Kind())
		places[name] = i
	}
	for _, c := range t.Key {
		place, ok := places[c.Name]
		if !ok {
			place = -1
		}
		h.keyKinds = append(h.keyKinds, c.Type.Kind())
		h.keyPlaces = append(h.keyPlaces, place)
		h.respelled = h.respelled || c.Type == keycodec.Decimal || c.Type == keycodec.Float || c.Type == keycodec.Double
	}
	h.keyLeads = true
	for i, place := range h.keyPlaces {
		h.keyLeads = h.keyLeads && place == i
	}
	h.findWideKey()
	return h, nil
}

// planFor returns the plan for a schema of the table, which is nil if it is gone.
func (h *handle) planFor(t *schema.Table) (*plan, error) {
	p := h.plan.Load()
	if p == nil || p.schema != t {
		p = h.newPlan(t)
		h.plan.Store(p)
	}
	return p, p.err
}

func (h *handle) newPlan(t *schema.Table) *plan {
	p := &plan{schema: t}
	if t == nil {
		p.err = version.NoTable(h.name)
		return p
	}
	for place, c := range h.columns {
		// A snapshot may be older than a column, which is null in it.
		if c.Role.IsKey() || c.ID > t.LastColumn {
			continue
		}
		stored := t.Layouts[c.Section()].Columns
		vector, ok := slices.BinarySearchFunc(stored, c.ID, func(c row.Column, id uint32) int { return cmp.Compare(c.ID, id) })
		if !ok {
			p.err = inTable(h.name, fmt.Errorf("%w: column %q has been dropped", ErrSchema, c.Name))
		}
		kind := h.kinds[place]
		p.slots[c.Section()] = append(p.slots[c.Section()], slot{id: c.ID, place: place, vector: vector, kind: kind, isWord: kind.IsWord()})
	}
	for _, slots := range p.slots {
		slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.id, b.id) })
	}
	for section, slots := range p.slots {
		for _, s := range slots {
			switch {
			case h.isStruct() && h.columns[s.place].Type == keycodec.Counter:
				// A struct's counter is usually stale, and writing it would undo every Add.
				p.counters = append(p.counters, s)
			case row.Section(section) == row.Statics:
				p.statics = append(p.statics, s)
			default:
				p.put = append(p.put, s)
			}
		}
	}
	p.leavesColumns = len(p.put) < len(t.Layouts[row.Rows].Columns)
	return p
}

// currentPlan returns the plan for the table as it is now.
func (h *handle) currentPlan() (*plan, error) {
	v, err := h.db.store.Current.Tables()
	if err != nil {
		return nil, err
	}
	return h.planFor(v.Schema(h.id))
}
