package model

import "slices"

// part returns what t has inside a selection of whole routes, or else outside it.
func (t Table) part(s Selection, inside bool) Table {
	o := t.order()
	t.cells = slices.DeleteFunc(slices.Clone(t.cells), func(c *cell) bool { return s.holds(o, &c.key, true) != inside })
	t.deletions = slices.DeleteFunc(slices.Clone(t.deletions), func(d *deletion) bool { return s.holds(o, &d.Key, true) != inside })
	return t
}

// Dropped forgets all that was written in a selection of whole routes.
func (t Table) Dropped(s Selection) Table { return t.part(s, false) }

// Parcel is a part of a table on its way to another database.
type Parcel struct {
	table     Table
	selection Selection
	// What expired by clock stays expired.
	now, clock, newest int64
	// Purged is the newest timestamp that the exporter says it may have purged.
	Purged int64
}

// Export returns a selection of whole routes. The engine tells two things that depend on
// its own history: the clock that it went by, and the newest timestamp that it still had.
func (t Table) Export(s Selection, now, clock, newest int64) Parcel {
	t.lapsed = t.Horizon(now)
	t = t.part(s, true)
	// Anything newer has been purged, and the importer may write below it.
	o := t.order()
	cells := slices.Clone(t.cells)
	t.deletions = slices.DeleteFunc(t.deletions, func(d *deletion) bool {
		purged := newest < d.time && d.time <= t.lapsed
		if purged {
			t.cells = slices.DeleteFunc(t.cells, func(c *cell) bool { return d.compare(c.stamp) >= 0 && d.holds(o, &c.key, c.static) })
		}
		return purged
	})
	for _, dead := range cells {
		if newest < dead.time && dead.time <= t.lapsed && !dead.live(now) {
			t.cells = slices.DeleteFunc(t.cells, func(c *cell) bool {
				return c == dead || c.key == dead.key && c.static == dead.static && c.column == dead.column && dead.beats(c)
			})
		}
	}
	return Parcel{t, s, now, clock, newest, 0}
}

// Fits reports whether t has the parcel's key, and each of its other columns.
func (t Table) Fits(p Parcel) bool {
	return slices.Equal(t.Having(PartitionKey), p.table.Having(PartitionKey)) &&
		slices.Equal(t.Having(ClusteringKey), p.table.Having(ClusteringKey)) &&
		!slices.ContainsFunc(p.table.Columns, func(c Column) bool { return !slices.Contains(t.Columns, c) })
}

// times sums up the timestamps of one of two tables that are to be merged.
type times struct {
	// own are those of the writes that the other lacks, and purgeable the highest of them
	// that an engine may have purged.
	own               []int64
	oldest, purgeable int64
}

func (t Table) timesBeside(other Table, horizon, now int64) times {
	shared := map[*stamp]bool{}
	other.each(now, func(s *stamp, _ bool) { shared[s] = true })
	ts := times{oldest: Forever}
	t.each(now, func(s *stamp, dead bool) {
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

func (t Table) each(now int64, fn func(s *stamp, dead bool)) {
	for _, c := range t.cells {
		fn(&c.stamp, !c.live(now))
	}
	for _, d := range t.deletions {
		fn(&d.stamp, true)
	}
}

// CanImport reports whether the model can say what importing a parcel that fits will give.
// It cannot if one side may have purged what would hide a write of the other, or if the
// two have stamped writes within slack of each other.
func (t Table) CanImport(p Parcel, now, slack int64) bool {
	here := t.part(p.selection, true)
	ours := here.timesBeside(p.table, t.Horizon(now), now)
	theirs := p.table.timesBeside(here, p.table.lapsed, p.now)
	return ours.purgeable+slack < theirs.oldest && theirs.purgeable+slack < ours.oldest && !slices.ContainsFunc(ours.own, func(time int64) bool {
		i, _ := slices.BinarySearch(theirs.own, time-slack)
		return i < len(theirs.own) && theirs.own[i] <= time+slack
	})
}

// Import merges a parcel into its table, which it fits or which is then created.
func (db DB) Import(p Parcel, now int64) DB {
	t, ok := db.Table(p.table.Name)
	if !ok {
		t = p.table.Truncated()
		t.last = 0
	}
	t.lapsed = max(t.Horizon(now), p.table.lapsed)
	t.stamped = true
	t.last = max(t.last, p.newest, p.Purged)
	had := map[*stamp]bool{}
	t.each(now, func(s *stamp, _ bool) { had[s] = true })
	t.cells, t.deletions = slices.Clip(t.cells), slices.Clip(t.deletions)
	for _, c := range p.table.cells {
		if had[&c.stamp] {
			continue
		}
		if c.value.Valid && now < c.expires && c.expires <= p.clock {
			c = new(*c)
			c.wall, c.expires = c.wall-(c.expires-now), now
		}
		t.cells = append(t.cells, c)
		t.last = max(t.last, c.time)
	}
	for _, d := range p.table.deletions {
		if !had[&d.stamp] {
			t.deletions = append(t.deletions, d)
			t.last = max(t.last, d.time)
		}
	}
	db.Newest = max(db.Newest, t.last)
	return db.With(t)
}
