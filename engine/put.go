package engine

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

// unsetFields clears the static values and counters that v leaves at zero, which Put must
// not store. In a Row only a null is unset.
func (r *record[T]) unsetFields(w *work) {
	if r == nil {
		return
	}
	for _, slots := range [...][]slot{w.plan.statics, w.plan.counters} {
		for i := range slots {
			if place := slots[i].place; r.access.IsZero(place) {
				w.values[place] = keycodec.Value{}
			}
		}
	}
}

// givenIn returns the cells of those slots whose values are not null.
func (wr *write) givenIn(slots []slot) (cells []cell) {
	for i := range slots {
		if value := wr.values[slots[i].place]; !value.IsNull() {
			cells = append(cells, cell{slots[i].id, value})
		}
	}
	return cells
}

// put writes the row in w.values. Most puts are blind. One must read first if it has a
// counter's first value, or if a cell's expiry depends on another's.
func (wr *write) put() error {
	if err := wr.locateRow(); err != nil {
		return err
	}
	statics := wr.givenIn(wr.plan.statics)
	counters := wr.givenIn(wr.plan.counters)
	mayShortenStatics := len(statics) > 0 && wr.stamp.TTL != 0 && !wr.apart
	mayStrandCells := wr.plan.leavesColumns && !wr.apart && wr.mayMeetTTL()
	if len(counters) == 0 && !mayShortenStatics && !mayStrandCells {
		if err := wr.setCells(row.Statics, wr.key[:wr.split], wr.split, statics); err != nil {
			return err
		}
		return wr.putRow()
	}
	return wr.readAndApply(wr.putAsChange(statics, counters))
}

func (wr *write) putAsChange(statics, counters []cell) *change {
	c := wr.newChange(wr.key, wr.split)
	c.marker = true
	c.statics, c.counters = statics, counters
	for _, s := range wr.plan.put {
		c.cells = append(c.cells, cell{s.id, wr.values[s.place]})
	}
	return c
}

// applyPut makes a change that has a marker.
func (c *change) applyPut(e *editor) error {
	if len(c.statics) > 0 || len(c.counters) > 0 && e.plan.schema.HasStatics() {
		if err := c.putStatics(e); err != nil {
			return err
		}
	}
	cells := slices.Clone(c.cells)
	isRegular := func(counter cell) bool { return e.sectionOf(counter.id) == row.Rows }
	if e.plan.leavesColumns && !c.apart || slices.ContainsFunc(c.counters, isRegular) {
		if err := e.read(row.Rows, c.key, c.split); err != nil {
			return err
		}
		for _, counter := range c.counters {
			if isRegular(counter) && e.live(counter.id) == nil {
				cells = append(cells, counter)
			}
		}
		if err := c.carryAlong(e, cells); err != nil {
			return err
		}
	}
	e.stamp = c.stamp
	e.encodeCells(true, cells)
	return e.addRow(row.Rows, c.key, c.split)
}

// carryAlong gives the put's expiry to the cells that it does not write, and that were to
// expire with the row.
func (c *change) carryAlong(e *editor, written []cell) error {
	marker := e.liveMarker()
	if c.apart || marker != nil && marker.Time >= c.stamp.Time {
		return nil
	}
	for i := range e.stored.Cells {
		old := &e.stored.Cells[i]
		staysImmortal := old.TTL == 0 && c.stamp.TTL == 0
		if !e.livesWithRow(old) || old.Time > c.stamp.Time || staysImmortal || hasCell(written, old.Column) {
			continue
		}
		// A put with a timestamp leaves the value's place among other such writes as it was.
		stamp := c.stamp
		if stamp.Time != row.Pending.Time {
			stamp.Time = max(old.Time, e.reader.PurgedUpTo(c.key)) + 1
		}
		if err := e.replace(old.Column, e.valueOf(old), stamp); err != nil {
			return err
		}
	}
	return nil
}

// putStatics writes the put's static values so that none expires sooner than it would have,
// and its static counters if they are null. Those never expire, or they would start again
// among the partition's rows.
func (c *change) putStatics(e *editor) error {
	if err := e.read(row.Statics, c.key[:c.split], c.split); err != nil {
		return err
	}
	expiry := row.Stamp{Wall: e.reader.Wall(), TTL: c.stamp.TTL}.Expiry()
	for _, static := range c.statics {
		stamp := c.stamp
		if old := e.live(static.id); old != nil && old.Expiry() > expiry && !c.apart {
			stamp = e.expiringWith(old)
			stamp.Time = c.stamp.Time
		}
		if err := e.writeCell(static, stamp); err != nil {
			return err
		}
	}
	for _, counter := range c.counters {
		if e.sectionOf(counter.id) != row.Statics || e.live(counter.id) != nil {
			continue
		}
		stamp := c.stamp
		if !c.apart {
			stamp.TTL = 0
		}
		if err := e.writeCell(counter, stamp); err != nil {
			return err
		}
	}
	return nil
}
