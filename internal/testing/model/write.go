package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Marker is the name of the cell that a put writes, which keeps a row visible while all
// its columns are null.
const Marker = ""

// Write sets cells, or deletes.
type Write struct {
	Table string
	// Cells are set in the row at Key or, if Static, in its partition.
	Key    Key
	Static bool
	Cells  map[string]Value
	// Delete, if not nil, is deleted instead.
	Delete *Selection

	// Timestamp is zero for the commit's own.
	Timestamp int64
	// TTL is zero for ever. It runs from the commit.
	TTL int64
	// Life says how that TTL meets those of what is stored.
	Life Life
	// with, if not nil, is the cell whose expiry the values take.
	with *cell
}

// Life is a rule for the expiry of a write.
type Life uint8

// The rules.
const (
	// Apart is Cassandra's: the cells take the write's TTL, and no other cell changes.
	Apart Life = iota
	// Inherits gives the cells their row's expiry, if it has one.
	Inherits
	// Renews is a put's: the cells that were to expire with the row take the TTL too, and
	// static cells expire no sooner than they would have.
	Renews
)

// stamp says when something was written.
type stamp struct {
	time int64
	// place is that among the writes that took one commit's timestamp, and otherwise zero.
	place int
	wall  int64
}

func (s stamp) compare(o stamp) int {
	if s.time != o.time || s.place == 0 || o.place == 0 {
		return cmp.Compare(s.time, o.time)
	}
	return cmp.Compare(s.place, o.place)
}

type cell struct {
	stamp
	key     Key
	static  bool
	column  string
	value   Value
	expires int64
}

type deletion struct {
	stamp
	Selection
}

func (c *cell) live(now int64) bool { return c.value.Valid && now < c.expires }

// beats is Cassandra's rule for two versions of one cell.
func (c *cell) beats(o *cell) bool {
	switch {
	case c.compare(o.stamp) != 0:
		return c.compare(o.stamp) > 0
	case !c.value.Valid || !o.value.Valid:
		return !c.value.Valid
	case (c.expires == Forever) != (o.expires == Forever):
		return o.expires == Forever
	case c.expires != o.expires:
		return c.expires > o.expires
	case c.expires != Forever && c.wall != o.wall:
		return c.wall > o.wall // the smaller TTL
	}
	return cmp.Or(cmp.Compare(uint64(c.value.Int), uint64(o.value.Int)), strings.Compare(c.value.Text, o.value.Text)) > 0
}

// Commit applies writes in order, under one timestamp that exceeds all in their tables.
func (db DB) Commit(now int64, writes ...Write) DB { return db.commit(now, 0, writes) }

// Seal is Commit under a timestamp that exceeds those of all tables.
func (db DB) Seal(now int64, writes ...Write) DB { return db.commit(now, db.Newest, writes) }

func (db DB) commit(now, above int64, writes []Write) DB {
	if len(writes) == 0 {
		return db
	}
	db.shared = max(now, db.shared+1)
	db.Last = max(db.shared, above+1)
	for _, w := range writes {
		t, _ := db.Table(w.Table)
		db.Last = max(db.Last, w.Timestamp+1, t.last+1)
	}
	db.Newest = max(db.Newest, db.Last)
	db.Tables = slices.Clone(db.Tables)
	for i := range db.Tables {
		t := &db.Tables[i]
		t.cells, t.deletions = slices.Clip(t.cells), slices.Clip(t.deletions)
		for place, w := range writes {
			if w.Table != t.Name {
				continue
			}
			t.last = db.Last
			s := stamp{time: db.Last, place: place + 1, wall: now}
			if w.Timestamp != 0 {
				s.time, s.place = w.Timestamp, 0
				if !t.stamped {
					t.lapsed = t.Horizon(now)
					t.stamped = true
				}
			}
			t.apply(w, s)
		}
	}
	return db
}

func (t *Table) apply(w Write, s stamp) {
	if w.Delete != nil {
		t.deletions = append(t.deletions, &deletion{s, *w.Delete})
		return
	}
	var stored map[string]*cell
	if w.Life != Apart {
		stored = t.liveAt(w.Key, w.Static, s.wall)
	}
	expires := int64(Forever)
	if w.TTL != 0 {
		expires = s.wall + w.TTL
	}
	for column, value := range w.Cells {
		c := &cell{stamp: s, key: w.Key, static: w.Static, column: column, value: value, expires: expires}
		lead := stored[column]
		if w.Life == Inherits {
			lead = t.lifeOfRow(stored, w.Cells)
		}
		if lead != nil && value.Valid && (w.Life == Inherits || w.Static && lead.expires > expires) {
			c.wall, c.expires = lead.wall, lead.expires
		}
		if w.with != nil && value.Valid {
			c.wall, c.expires = w.with.wall, w.with.expires
		}
		t.cells = append(t.cells, c)
	}
	if w.Life == Renews && !w.Static {
		t.renew(stored, w, s, expires)
	}
}

// Editing returns the write that gives one cell a value made from its old one. That keeps
// its expiry. If it was null it takes its row's, or in a new row the table's TTL; a static one
// takes none.
func (t Table) Editing(k Key, static bool, column string, value Value, now int64) Write {
	stored := t.liveAt(k, static, now)
	w := Write{Table: t.Name, Key: k, Static: static, Cells: map[string]Value{column: value}, with: stored[column]}
	if w.with == nil && !static {
		w.with = t.lifeOfRow(stored, nil)
		w.TTL = t.TTL
	}
	return w
}

// Modifying is Editing of a row that exists, in which a null always takes the row's expiry:
// its marker's, or that of the cell that expires last.
func (t Table) Modifying(k Key, column string, value Value, now int64) Write {
	stored := t.liveAt(k, false, now)
	var last *cell
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if last == nil || stored[name].expires > last.expires {
			last = stored[name]
		}
	}
	return Write{Table: t.Name, Key: k, Cells: map[string]Value{column: value}, with: cmp.Or(stored[column], stored[Marker], last)}
}

// livesWithRow reports whether one of a row's cells has no TTL of its own.
func (t Table) livesWithRow(stored map[string]*cell, c *cell) bool {
	if marker := stored[Marker]; marker != nil {
		return c.expires == marker.expires
	}
	if c.expires == Forever {
		return t.TTL == 0
	}
	return c.expires-c.wall == t.TTL
}

// lifeOfRow returns a row's marker, or else the last to expire of the cells that live with it and stay.
func (t Table) lifeOfRow(stored map[string]*cell, replaced map[string]Value) (lead *cell) {
	if marker := stored[Marker]; marker != nil {
		return marker
	}
	for _, column := range slices.Sorted(maps.Keys(stored)) {
		_, goes := replaced[column]
		if c := stored[column]; !goes && t.livesWithRow(stored, c) && (lead == nil || c.expires > lead.expires) {
			lead = c
		}
	}
	return lead
}

// renew writes again the cells that a put leaves, and that were to expire with the row.
func (t *Table) renew(stored map[string]*cell, w Write, s stamp, expires int64) {
	marker := stored[Marker]
	if marker != nil && marker.compare(s) >= 0 {
		return
	}
	for column, old := range stored {
		if _, written := w.Cells[column]; written || !t.livesWithRow(stored, old) || old.time > s.time || old.expires == Forever && expires == Forever {
			continue
		}
		c := *old
		c.stamp, c.expires = s, expires
		if s.place == 0 {
			c.time = old.time + 1
		}
		t.cells = append(t.cells, &c)
	}
}
