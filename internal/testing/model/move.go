package model

import "slices"

// part returns what t has inside a selection of whole routes, or else outside it.
func (t Table) part(s Selection, inside bool) Table {
	o := t.order()
	t.cells = slices.DeleteFunc(slices.Clone(t.cells), func(c *cell) bool { return s.contains(o, &c.key, true) != inside })
	t.deletions = slices.DeleteFunc(slices.Clone(t.deletions), func(d *deletion) bool { return s.contains(o, &d.Key, true) != inside })
	return t
}

// Dropped forgets all that was written in a selection of whole routes.
func (t Table) Dropped(s Selection) Table { return t.part(s, false) }

// Parcel is a part of a table on its way to another database.
type Parcel struct {
	table     Table
	selection Selection
	now       int64 // when it was exported
	clock     int64 // the exporter's clock: what had expired by then stays expired
	newest    int64 // the newest timestamp that the exporter still had
	// Purged is the newest timestamp that the exporter says it may have purged.
	Purged int64
}

// Export returns a selection of whole routes. The engine tells two things that depend on
// its own history: the clock that it went by, and the newest timestamp that it still had.
func (t Table) Export(s Selection, now, clock, newest int64) Parcel {
	t.pastHorizon = t.Horizon(now)
	t = t.part(s, true)
	// Anything newer has been purged, and the importer may write below it.
	o := t.order()
	cells := slices.Clone(t.cells)
	t.deletions = slices.DeleteFunc(t.deletions, func(d *deletion) bool {
		purged := newest < d.time && d.time <= t.pastHorizon
		if purged {
			t.cells = slices.DeleteFunc(t.cells, func(c *cell) bool { return d.hides(o, c) })
		}
		return purged
	})
	for _, dead := range cells {
		if newest < dead.time && dead.time <= t.pastHorizon && !dead.live(now) {
			t.cells = slices.DeleteFunc(t.cells, func(c *cell) bool {
				sameCell := c.key == dead.key && c.static == dead.static && c.column == dead.column
				superseded := sameCell && t.supersedes(dead, c)
				return c == dead || superseded
			})
		}
	}
	return Parcel{table: t, selection: s, now: now, clock: clock, newest: newest}
}

// Fits reports whether t has the parcel's key, and each of its other columns.
func (t Table) Fits(p Parcel) bool { return t.Holds(p.table) }

// Holds reports whether t has another table's key, and each of its other columns. Its structs may have more fields.
func (t Table) Holds(other Table) bool {
	for _, theirs := range other.Columns {
		if ours, ok := t.Column(theirs.Name); !ok || !ours.holds(theirs) {
			return false
		}
	}
	return slices.EqualFunc(t.Having(PartitionKey), other.Having(PartitionKey), Column.holds) &&
		slices.EqualFunc(t.Having(ClusteringKey), other.Having(ClusteringKey), Column.holds)
}

func (c Column) holds(other Column) bool {
	extends := c.Type.Extends(other.Type)
	other.Type = c.Type
	return extends && c == other
}

// timestampSummary sums up the timestamps of one of two tables that are to be merged.
type timestampSummary struct {
	// own are those of the writes that the other lacks, and purgeable the highest of them
	// that an engine may have purged.
	own               []int64
	oldest, purgeable int64
}

func (t Table) timesAgainst(other Table, horizon, now int64) timestampSummary {
	shared := map[*writeTime]bool{}
	other.each(now, func(s *writeTime, _ bool) { shared[s] = true })
	ts := timestampSummary{oldest: Forever}
	t.each(now, func(s *writeTime, dead bool) {
		ts.oldest = min(ts.oldest, s.time)
		if !shared[s] {
			ts.own = append(ts.own, s.time)
			if dead && s.time <= horizon {
				ts.purgeable = max(ts.purgeable, s.time)
			}
		}
	})
	slices.Sort(ts.own)
	return ts
}

func (t Table) each(now int64, fn func(s *writeTime, dead bool)) {
	for _, c := range t.cells {
		fn(&c.writeTime, !c.live(now))
	}
	for _, d := range t.deletions {
		fn(&d.writeTime, true)
	}
}

// CanImport reports whether the model can say what importing a parcel that fits will give.
// It cannot if one side may have purged what would hide a write of the other, or if the
// two have writes with timestamps within slack of each other.
func (t Table) CanImport(p Parcel, now, slack int64) bool {
	here := t.part(p.selection, true)
	ours := here.timesAgainst(p.table, t.Horizon(now), now)
	theirs := p.table.timesAgainst(here, p.table.pastHorizon, p.now)
	purgeIsSafe := ours.purgeable+slack < theirs.oldest && theirs.purgeable+slack < ours.oldest
	nearlyTied := slices.ContainsFunc(ours.own, func(time int64) bool {
		i, _ := slices.BinarySearch(theirs.own, time-slack)
		return i < len(theirs.own) && theirs.own[i] <= time+slack
	})
	return purgeIsSafe && !nearlyTied
}

// Import merges a parcel into its table, which it fits or which is then created.
func (db DB) Import(p Parcel, now int64) DB {
	t, ok := db.Table(p.table.Name)
	if !ok {
		t = p.table.Truncated()
		t.last = 0
	}
	t.pastHorizon = max(t.Horizon(now), p.table.pastHorizon)
	t.hasUserTimestamps = true
	t.last = max(t.last, p.newest, p.Purged)
	had := map[*writeTime]bool{}
	t.each(now, func(s *writeTime, _ bool) { had[s] = true })
	t.cells = slices.Clip(t.cells)
	t.deletions = slices.Clip(t.deletions)
	for _, c := range p.table.cells {
		if had[&c.writeTime] {
			continue
		}
		if c.value.Valid && now < c.expires && c.expires <= p.clock {
			// It expired for the exporter, whose clock is ahead, so it expires here now.
			c = new(*c)
			c.wall -= c.expires - now
			c.expires = now
		}
		t.cells = append(t.cells, c)
		t.last = max(t.last, c.time)
	}
	for _, d := range p.table.deletions {
		if !had[&d.writeTime] {
			t.deletions = append(t.deletions, d)
			t.last = max(t.last, d.time)
		}
	}
	db.Newest = max(db.Newest, t.last)
	return db.With(t)
}
