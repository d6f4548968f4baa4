package model

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"unique"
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
	// Life says how that TTL interacts with the expiry of the cells already stored.
	Life ExpiryRule
	// expiryFrom, if not nil, is the cell whose expiry the values take.
	expiryFrom *cell
}

// ExpiryRule is a rule for the expiry of a write.
type ExpiryRule uint8

// The rules.
const (
	// Apart is Cassandra's: the cells take the write's TTL, and no other cell changes.
	Apart ExpiryRule = iota
	// Inherits gives the cells their row's expiry, if it has one.
	Inherits
	// Renews is a put's: the cells that were to expire with the row take the TTL too, and
	// static cells expire no sooner than they would have.
	Renews
)

// writeTime says when something was written.
type writeTime struct {
	time int64 // the timestamp
	// batchIndex is the write's position in its commit, from 1. It is zero for a write with a
	// user timestamp, which therefore ties with any other at that timestamp.
	batchIndex int
	wall       int64 // the clock at the commit, from which the TTL and the grace period run
}

func (s writeTime) compare(o writeTime) int {
	if s.time != o.time || s.batchIndex == 0 || o.batchIndex == 0 {
		return cmp.Compare(s.time, o.time)
	}
	return cmp.Compare(s.batchIndex, o.batchIndex)
}

// A cell is one version of one column of one row. A null value is a tombstone.
type cell struct {
	writeTime
	key     Key
	row     unique.Handle[Key] // the key again, in a form that is quick to hash
	static  bool
	column  string
	value   Value
	expires int64
}

// A deletion is a tombstone for a row, or a range tombstone.
type deletion struct {
	writeTime
	Selection
}

// hides reports whether d covers c and is at least as new.
func (d *deletion) hides(o order, c *cell) bool {
	return d.compare(c.writeTime) >= 0 && d.contains(o, &c.key, c.static)
}

func (c *cell) live(now int64) bool { return c.value.Valid && now < c.expires }

// supersedes reports whether c wins over o, another version of the same cell, by Cassandra's rule.
func (t Table) supersedes(c, o *cell) bool {
	switch {
	case c.compare(o.writeTime) != 0:
		return c.compare(o.writeTime) > 0
	case !c.value.Valid || !o.value.Valid:
		return !c.value.Valid
	case (c.expires == Forever) != (o.expires == Forever):
		return o.expires == Forever
	case c.expires != o.expires:
		return c.expires > o.expires
	case c.expires != Forever && c.wall != o.wall:
		return c.wall > o.wall // the smaller TTL
	case c.column == Marker:
		return false
	}
	column, _ := t.Column(c.column)
	return bytes.Compare(column.Type.Stored(c.value), column.Type.Stored(o.value)) > 0
}

// Commit applies writes in order, under one timestamp that exceeds all in their tables.
func (db DB) Commit(now int64, writes ...Write) DB { return db.commit(now, 0, writes) }

// Seal is Commit under a timestamp that exceeds those of all tables.
func (db DB) Seal(now int64, writes ...Write) DB { return db.commit(now, db.Newest, writes) }

func (db DB) commit(now, above int64, writes []Write) DB {
	if len(writes) == 0 {
		return db
	}
	db.clockTimestamp = max(now, db.clockTimestamp+1)
	db.Last = max(db.clockTimestamp, above+1)
	for _, w := range writes {
		t, _ := db.Table(w.Table)
		db.Last = max(db.Last, w.Timestamp+1, t.last+1)
	}
	db.Newest = max(db.Newest, db.Last)
	db.Tables = slices.Clone(db.Tables)
	for i := range db.Tables {
		t := &db.Tables[i]
		// Clipping makes append copy, so that earlier values of the DB are not changed.
		t.cells = slices.Clip(t.cells)
		t.deletions = slices.Clip(t.deletions)
		for batchIndex, w := range writes {
			if w.Table != t.Name {
				continue
			}
			t.last = db.Last
			s := writeTime{time: db.Last, batchIndex: batchIndex + 1, wall: now}
			if w.Timestamp != 0 {
				s.time = w.Timestamp
				s.batchIndex = 0
				if !t.hasUserTimestamps {
					t.pastHorizon = t.Horizon(now)
					t.hasUserTimestamps = true
				}
			}
			t.apply(w, s)
		}
	}
	return db
}

func (t *Table) apply(w Write, s writeTime) {
	if w.Delete != nil {
		t.deletions = append(t.deletions, &deletion{writeTime: s, Selection: *w.Delete})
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
	row := unique.Make(w.Key)
	for column, value := range w.Cells {
		c := &cell{writeTime: s, key: w.Key, row: row, static: w.Static, column: column, value: value, expires: expires}
		source := stored[column]
		if w.Life == Inherits {
			source = t.rowExpirySource(stored, w.Cells)
		}
		if source != nil && value.Valid {
			staticOutlives := w.Static && source.expires > expires
			if w.Life == Inherits || staticOutlives {
				c.expireWith(source)
			}
		}
		if w.expiryFrom != nil && value.Valid {
			c.expireWith(w.expiryFrom)
		}
		t.cells = append(t.cells, c)
	}
	if w.Life == Renews && !w.Static {
		t.renew(stored, w, s, expires)
	}
}

// expireWith gives c the expiry and the TTL of source.
func (c *cell) expireWith(source *cell) {
	c.wall = source.wall
	c.expires = source.expires
}

// Editing returns the write that gives one cell a value made from its old one. That keeps
// its expiry. If it was null it takes its row's, or in a new row the table's TTL; a static one
// takes none.
func (t Table) Editing(k Key, static bool, column string, value Value, now int64) Write {
	stored := t.liveAt(k, static, now)
	w := Write{Table: t.Name, Key: k, Static: static, Cells: map[string]Value{column: value}, expiryFrom: stored[column]}
	if w.expiryFrom == nil && !static {
		w.expiryFrom = t.rowExpirySource(stored, nil)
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
	source := cmp.Or(stored[column], stored[Marker], last)
	return Write{Table: t.Name, Key: k, Cells: map[string]Value{column: value}, expiryFrom: source}
}

// sharesRowExpiry reports whether one of a row's cells has no TTL of its own.
func (t Table) sharesRowExpiry(stored map[string]*cell, c *cell) bool {
	if marker := stored[Marker]; marker != nil {
		return c.expires == marker.expires
	}
	if c.expires == Forever {
		return t.TTL == 0
	}
	return c.expires-c.wall == t.TTL
}

// rowExpirySource returns a row's marker, or else the last to expire of the cells that share its expiry and are not replaced.
func (t Table) rowExpirySource(stored map[string]*cell, replaced map[string]Value) (source *cell) {
	if marker := stored[Marker]; marker != nil {
		return marker
	}
	for _, column := range slices.Sorted(maps.Keys(stored)) {
		c := stored[column]
		if _, isReplaced := replaced[column]; isReplaced || !t.sharesRowExpiry(stored, c) {
			continue
		}
		if source == nil || c.expires > source.expires {
			source = c
		}
	}
	return source
}

// renew writes again the cells that a put leaves, and that were to expire with the row.
func (t *Table) renew(stored map[string]*cell, w Write, s writeTime, expires int64) {
	marker := stored[Marker]
	if marker != nil && marker.compare(s) >= 0 {
		return
	}
	for column, old := range stored {
		_, written := w.Cells[column]
		neverExpires := old.expires == Forever && expires == Forever
		if written || neverExpires || old.time > s.time || !t.sharesRowExpiry(stored, old) {
			continue
		}
		c := *old
		c.writeTime = s
		c.expires = expires
		if s.batchIndex == 0 {
			c.time = old.time + 1
		}
		t.cells = append(t.cells, &c)
	}
}
