package clock

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

const (
	// minLead is how far a timestamp must be ahead of the clock to count as a lead. It allows for
	// commits within one tick of the clock, which are slightly ahead of it.
	minLead = int64(time.Millisecond / time.Microsecond)
	// leadRetention is how long a lead is remembered once the clock has caught up with it.
	leadRetention = int64(24 * time.Hour / time.Microsecond)
)

// Timestamps issues commit timestamps. Each follows the wall clock, but exceeds every timestamp in
// the tables that the commit writes to, so that the later commit wins. A user timestamp in the
// future therefore pushes that table's timestamps ahead of the clock, without affecting other
// tables.
//
// A "lead" is an interval of timestamps that were issued ahead of the clock. Leads are remembered
// because a write whose user timestamp is the current time would silently lose to them, and must
// be rejected instead.
//
// It is safe for concurrent use.
type Timestamps struct {
	env env.Env

	mu sync.Mutex // guards the rest
	// shared is the last timestamp derived from the clock alone, which tables without a lead use.
	// newest is the highest timestamp in any table.
	shared, newest int64
	// wall is the highest reading of the wall clock since it last went back.
	wall   int64
	tables map[uint32]*tableTimes
	// changed has the tables that may have changed since the last SaveChanged.
	changed []*tableTimes
}

// tableTimes is one table's last timestamp and its leads.
type tableTimes struct {
	manifest.TableTimes
	// extendsLead is set if the next timestamp that is ahead of the clock continues the last lead.
	extendsLead bool
	// inChanged is set if the table is in Timestamps.changed.
	inChanged bool
}

// NewTimestamps returns a Timestamps that resumes from the state in a manifest.
func NewTimestamps(e env.Env, m *manifest.Manifest) *Timestamps {
	ts := &Timestamps{
		env:    e,
		shared: m.Time - m.SharedLag,
		newest: m.Time,
		wall:   m.Clock,
		tables: map[uint32]*tableTimes{},
	}
	for _, t := range m.Tables {
		ts.table(t.Schema.ID).Last = ts.shared
	}
	for _, t := range m.Ahead {
		ts.table(t.Table).TableTimes = t
	}
	return ts
}

// Adopt gives ts the state of other, which is not used again.
func (ts *Timestamps) Adopt(other *Timestamps) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.shared = other.shared
	ts.newest = other.newest
	ts.wall = other.wall
	ts.tables = other.tables
	ts.changed = other.changed
}

// table returns a table's state, creating it if needed. ts.mu must be held.
func (ts *Timestamps) table(id uint32) *tableTimes {
	t := ts.tables[id]
	if t == nil {
		t = &tableTimes{TableTimes: manifest.TableTimes{Table: id, Last: row.Never}}
		ts.tables[id] = t
	}
	return t
}

// tableForUpdate is like table, but also marks the table for the next SaveChanged.
func (ts *Timestamps) tableForUpdate(id uint32) *tableTimes {
	t := ts.table(id)
	if !t.inChanged {
		t.inChanged = true
		ts.changed = append(ts.changed, t)
	}
	return t
}

// Save puts the timestamps' state in a manifest.
func (ts *Timestamps) Save(to *manifest.Counters) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	var ahead []*tableTimes
	for _, t := range ts.tables {
		t.Leads = slices.DeleteFunc(t.Leads, func(l manifest.Lead) bool { return l.Last+leadRetention < ts.wall })
		if t.Last > ts.shared || len(t.Leads) > 0 {
			ahead = append(ahead, t)
		}
	}
	ts.save(to, ahead)
}

// SaveAccepting is like Save after an Accept of each table's timestamp, but accepts none. It is
// for the manifest that brings those timestamps in, whose write may yet fail.
func (ts *Timestamps) SaveAccepting(to *manifest.Counters, timestamps map[uint32]int64) {
	if len(timestamps) == 0 {
		ts.Save(to)
		return
	}
	preview := ts.clone()
	for table, timestamp := range timestamps {
		preview.Accept(table, timestamp)
	}
	preview.Save(to)
}

// clone returns an independent copy of the state that Save saves.
func (ts *Timestamps) clone() *Timestamps {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	c := &Timestamps{env: ts.env, shared: ts.shared, newest: ts.newest, wall: ts.wall, tables: map[uint32]*tableTimes{}}
	for id, t := range ts.tables {
		copied := c.table(id)
		copied.Last = t.Last
		copied.Leads = slices.Clone(t.Leads)
	}
	return c
}

// SaveChanged is Save for an entry of the manifest's journal, which lists only the tables that
// have changed. If that entry is not written, the next manifest must be whole.
func (ts *Timestamps) SaveChanged(to *manifest.Counters) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.save(to, ts.changed)
	for _, t := range ts.changed {
		t.inChanged = false
	}
	ts.changed = nil
}

func (ts *Timestamps) save(to *manifest.Counters, tables []*tableTimes) {
	to.Time = ts.newest
	to.SharedLag = ts.newest - ts.shared
	to.Ahead = nil
	for _, t := range tables {
		saved := manifest.TableTimes{Table: t.Table, Last: max(t.Last, ts.shared), Leads: slices.Clone(t.Leads)}
		to.Ahead = append(to.Ahead, saved)
	}
	slices.SortFunc(to.Ahead, func(a, b manifest.TableTimes) int { return cmp.Compare(a.Table, b.Table) })
}

// Issue is Propose and then Record, for a batch that is not about to be logged.
func (ts *Timestamps) Issue(now Reading, uses []batch.Use, accepted int64) int64 {
	timestamp := ts.Propose(now, uses, accepted)
	ts.Record(now, uses, timestamp)
	return timestamp
}

// Propose returns the timestamp for a commit to the given tables. It also exceeds accepted, the
// newest user timestamp in the commit. It moves no table ahead of the clock, since the commit may
// yet fail. If that is made, the caller must Record it before it releases the commit lock.
func (ts *Timestamps) Propose(now Reading, uses []batch.Use, accepted int64) int64 {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.observe(now.Wall)
	ts.shared = max(now.Steady, ts.shared+1)
	ts.newest = max(ts.newest, ts.shared)
	timestamp := max(ts.shared, accepted+1)
	for _, use := range uses {
		timestamp = max(timestamp, ts.table(use.Table).Last+1)
	}
	return timestamp
}

// Record makes the future timestamps of the given tables exceed one that Propose returned.
func (ts *Timestamps) Record(now Reading, uses []batch.Use, timestamp int64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	wall := min(now.Wall, ts.wall) // the latter is lower if the clock has gone back since the reading
	if timestamp > wall+minLead {
		wall = ts.env.Now() // the reading may just be stale, from waiting for the commit lock
	}
	ts.recordCommit(timestamp, wall, uses)
}

// Replay records a commit recovered from the WAL.
func (ts *Timestamps) Replay(h *batch.Header, uses []batch.Use) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.shared = min(max(h.Wall, ts.shared+1), max(h.Time, ts.shared))
	ts.wall = max(ts.wall, min(h.Wall, h.Time))
	ts.recordCommit(h.Time, h.Wall, uses)
}

// recordCommit updates the last timestamp and the leads of the tables of a commit made at wall.
// ts.mu must be held.
func (ts *Timestamps) recordCommit(timestamp, wall int64, uses []batch.Use) {
	ts.newest = max(ts.newest, timestamp)
	for _, use := range uses {
		t := ts.tableForUpdate(use.Table)
		// A jump starts a new lead. The gap holds user timestamps, which are not part of any lead.
		t.extendsLead = t.extendsLead && timestamp <= max(t.Last, ts.shared)+1
		t.Last = max(t.Last, timestamp)
		switch {
		case timestamp <= wall+minLead:
			t.extendsLead = false
		case use.Plain && t.extendsLead && len(t.Leads) > 0:
			t.Leads[len(t.Leads)-1].Last = timestamp
		case use.Plain:
			t.addLead(manifest.Lead{Since: wall, First: timestamp, Last: timestamp})
			t.extendsLead = true
		}
	}
}

func (t *tableTimes) addLead(l manifest.Lead) {
	if len(t.Leads) == manifest.MaxLeads {
		// Merge the oldest two, which can only cause more writes to be rejected, never fewer.
		a, b := t.Leads[0], t.Leads[1]
		t.Leads[1] = manifest.Lead{Since: min(a.Since, b.Since), First: min(a.First, b.First), Last: max(a.Last, b.Last)}
		t.Leads = slices.Delete(t.Leads, 0, 1)
	}
	t.Leads = append(t.Leads, l)
}

// observe takes a reading of the wall clock. If that clock has gone back, the timestamps that it
// gave meanwhile are now leads. ts.mu must be held.
func (ts *Timestamps) observe(wall int64) {
	if wall < ts.wall-minLead {
		wall = ts.env.Now() // the reading may only be stale
	}
	if wall >= ts.wall-minLead {
		ts.wall = max(ts.wall, wall)
		return
	}
	for id := range ts.tables {
		t := ts.tableForUpdate(id)
		if t.Last > wall+minLead {
			// The step happened before it was noticed, so a user timestamp may be a little older than wall.
			t.addLead(manifest.Lead{Since: wall - minStep, First: wall + 1, Last: min(t.Last, ts.shared)})
			t.extendsLead = false
		}
	}
	if ts.shared > wall+minStep {
		ts.shared = wall - 1
	}
	ts.wall = wall
}

// Leads returns the table's leads to which a write stamped t would lose, although they
// were issued when the clock read t or less.
func (ts *Timestamps) Leads(table uint32, t int64) (leads []manifest.Lead) {
	wall := ts.env.Now()
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.observe(wall)
	for _, l := range ts.table(table).Leads {
		if l.Since <= t && t <= l.Last {
			leads = append(leads, l)
		}
	}
	return leads
}

// Accept makes a table's future timestamps exceed one that came from another database. If that is
// ahead of the clock, the other engine may have issued timestamps ahead of it too, so the interval
// counts as a lead. This cannot be undone, so it must wait until the data has arrived for good.
func (ts *Timestamps) Accept(table uint32, timestamp int64) {
	wall := ts.env.Now()
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.newest = max(ts.newest, timestamp)
	t := ts.tableForUpdate(table)
	t.Last = max(t.Last, timestamp)
	t.extendsLead = false
	if timestamp > wall+minLead {
		t.addLead(manifest.Lead{Since: wall - minStep, First: wall + 1, Last: timestamp})
	}
}

// Newest returns the highest timestamp that has been issued or accepted, in any table.
func (ts *Timestamps) Newest() int64 {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.newest
}

// Forget drops what is known of a table that no longer exists.
func (ts *Timestamps) Forget(table uint32) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	delete(ts.tables, table)
	ts.changed = slices.DeleteFunc(ts.changed, func(t *tableTimes) bool { return t.Table == table })
}
