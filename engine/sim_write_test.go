package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file draws writes of every kind, and commits them alone or in batches.

// simWrite is one call of the engine that writes, with the same writes in the model.
type simWrite struct {
	writes []model.Write
	// reads is set if the call reads before it writes. It is then a transaction, which a batch cannot hold.
	reads bool
	call  func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error
}

// handle returns a table, in a batch or a transaction if in is not nil.
func (s *sim) handle(in engine.Scope, table string, columns ...string) *engine.Table[engine.Row] {
	h, err := s.db.Table(table, columns...)
	s.must(err)
	if in != nil {
		return h.In(in)
	}
	return h
}

func (s *sim) anyTable() model.Table { return simPick(s, s.state().Tables...) }

// drawTimestamp returns a user timestamp whose effect the model can predict, or else zero.
func (s *sim) drawTimestamp(t model.Table) int64 {
	timestamp := s.now - simSecond/4 - simPick[int64](s, 0, 0, 1, 2, 10)*simSecond
	if s.knowsTimestamps() && s.oneIn(10) {
		timestamp = s.now + 2*simSecond
	} else if s.knowsTimestamps() && len(s.timestamps) > 0 && s.oneIn(2) {
		timestamp = simPick(s, s.timestamps[max(0, len(s.timestamps)-6):]...) + simPick[int64](s, 0, 0, 0, -1, 1)
	}
	outOfRange := timestamp <= t.Horizon(s.now) || timestamp > s.now+60*simSecond
	if s.sharedTimestamps[timestamp] || outOfRange || s.mayRefuseTimestamp(t, timestamp) {
		return 0
	}
	s.timestamps = append(s.timestamps, timestamp)
	return timestamp
}

// mayRefuseTimestamp reports whether the engine may refuse a timestamp because an earlier
// write had to be given one that is ahead of the clock.
func (s *sim) mayRefuseTimestamp(t model.Table, timestamp int64) bool {
	tables, err := s.db.Store().Current.Version()
	s.must(err)
	return s.db.Store().Timestamps.Leads(tables.Named(t.Name).Schema.ID, timestamp) != nil
}

// drawSettings begins a write with a TTL and a timestamp, if it may have them.
func (s *sim) drawSettings(t model.Table, ttl, timestamp bool) (w model.Write, opts []engine.WriteOption) {
	w.Table = t.Name
	w.TTL = t.TTL
	w.Life = model.Inherits
	if ttl && s.oneIn(4) {
		w.Life = model.Apart
		w.TTL = simPick[int64](s, 0, 1, 1, 2, 5, 100*365*24*3600) * simSecond
		opts = append(opts, engine.TTL(time.Duration(w.TTL)*time.Microsecond))
	}
	if timestamp && !s.blindOnly && !s.keepsGraceAtZero() && s.oneIn(3) && (s.shape <= simQueue || s.oneIn(5)) {
		w.Timestamp = s.drawTimestamp(t)
		if w.Timestamp != 0 {
			opts = append(opts, engine.Timestamp(time.UnixMicro(w.Timestamp)))
		}
	}
	return w, opts
}

// simPut is a put as the model takes it, with the engine's options. For an untyped put it has the row too.
type simPut struct {
	regular, static model.Write
	opts            []engine.WriteOption

	names []string
	row   engine.Row
}

// drawPutSettings begins a put that has no values yet.
func (s *sim) drawPutSettings(t model.Table, k model.Key, timestamp bool) simPut {
	w, opts := s.drawSettings(t, true, timestamp)
	w.Key = k
	w.Life = model.Renews
	// The cells that a put with a user timestamp renews get a timestamp above the engine's own
	// record of purges. The model cannot predict that, so such a put must renew nothing.
	unpredictable := w.Timestamp != 0 && (t.Horizon(s.now) != 0 || !s.knowsTimestamps())
	if s.oneIn(3) || unpredictable || s.blindOnly {
		w.Life = model.Apart
		opts = append(opts, engine.ExpireApart())
	}
	static := w
	static.Key.Clustering = model.Values{}
	static.Static = true
	w.Cells = map[string]model.Value{model.Marker: model.Int(0)}
	static.Cells = map[string]model.Value{}
	return simPut{regular: w, static: static, opts: opts}
}

// set gives a regular or static column its value. A put leaves out a static null.
func (p simPut) set(c model.Column, v model.Value) {
	if c.Role == model.Regular {
		p.regular.Cells[c.Name] = v
	} else if v.Valid {
		p.static.Cells[c.Name] = v
	}
}

func (p simPut) writes() []model.Write {
	if len(p.static.Cells) == 0 {
		return []model.Write{p.regular}
	}
	return []model.Write{p.regular, p.static}
}

// drawRow returns an untyped put of most columns.
func (s *sim) drawRow(t model.Table, k model.Key, timestamp bool) simPut {
	p := s.drawPutSettings(t, k, timestamp)
	for i, cell := range simCells(t, model.Row{Key: k}) {
		c := t.Columns[i]
		if !cell.Value.Valid {
			if s.oneIn(8) {
				continue
			}
			if c.Role == model.Regular || s.oneIn(3) {
				cell.Value = s.drawValue(c.Type)
			}
			p.set(c, cell.Value)
		}
		p.names = append(p.names, c.Name)
		p.row = append(p.row, simValue(c.Type, cell.Value))
	}
	return p
}

func (s *sim) drawPut(t model.Table, k model.Key) simWrite {
	if s.oneIn(2) {
		if typed := s.drawTyped(t); typed != nil {
			return s.drawTypedPut(t, typed, k)
		}
	}
	p := s.drawRow(t, k, true)
	return simWrite{writes: p.writes(), call: func(ctx context.Context, in engine.Scope, more ...engine.WriteOption) error {
		return s.handle(in, t.Name, p.names...).Put(ctx, p.row, append(more, p.opts...)...)
	}}
}

func (s *sim) drawSet(t model.Table, role model.Role) simWrite {
	w, opts := s.drawSettings(t, true, true)
	w.Key = s.drawKey(t, -1)
	w.Static = role == model.Static
	if w.Static {
		w.Key.Clustering = model.Values{}
		w.Life = model.Apart
		opts = append(opts, engine.TTL(time.Duration(w.TTL)*time.Microsecond))
	} else if s.oneIn(4) || s.blindOnly {
		w.Life = model.Apart
		opts = append(opts, engine.ExpireApart())
	}
	w.Cells = map[string]model.Value{}
	columns := engine.Columns{}
	for range 1 + s.rand.IntN(2) {
		c := simPick(s, t.Having(role)...)
		w.Cells[c.Name] = s.drawValue(c.Type)
		columns[c.Name] = simValue(c.Type, w.Cells[c.Name])
	}
	return simWrite{writes: []model.Write{w}, call: func(ctx context.Context, in engine.Scope, more ...engine.WriteOption) error {
		if w.Static {
			return simPartition(s.handle(in, t.Name), t, w.Key).SetStatics(ctx, columns, append(more, opts...)...)
		}
		return s.handle(in, t.Name).Row(simKeyArgs(t, w.Key)...).Set(ctx, columns, append(more, opts...)...)
	}}
}

// simInverted reports whether a slice's bounds cross, so that deleting it is no commit.
func simInverted(bounds []model.Bound) bool {
	if len(bounds) < 2 {
		return false
	}
	n := bounds[0].Value.Compare(bounds[1].Value)
	if n != 0 {
		return n > 0
	}
	return bounds[0].Op == ">" || bounds[1].Op == "<"
}

func (s *sim) drawDelete(t model.Table, sel model.Selection, oneRow bool) simWrite {
	w, opts := s.drawSettings(t, false, true)
	if len(sel.Bounds) == 1 && sel.Bounds[0].Op == "begins" && sel.Bounds[0].Value.Text == "" {
		sel.Bounds[0].Op = ">=" // the same rows, in a way that DeleteRange takes
	}
	w.Delete = &sel
	writes := []model.Write{w}
	if simInverted(sel.Bounds) {
		writes = nil
	}
	return simWrite{writes: writes, call: func(ctx context.Context, in engine.Scope, more ...engine.WriteOption) error {
		h := s.handle(in, t.Name)
		opts := append(more, opts...)
		switch {
		case oneRow:
			return h.Row(simKeyArgs(t, sel.Key)...).Delete(ctx, opts...)
		case sel.Extent == model.Slice:
			return simSlice(h, t, sel).DeleteRange(ctx, opts...)
		case sel.Extent == model.Route:
			return simRoute(h, t, sel.Key).DeleteAll(ctx, opts...)
		}
		return simPartition(h, t, sel.Key).DeleteAll(ctx, opts...)
	}}
}

// drawBlindWrite returns a put, a set or a delete: a write that a batch can hold.
func (s *sim) drawBlindWrite(t model.Table) simWrite {
	switch n := s.rand.IntN(40); {
	case n < 7 && len(t.Having(model.Regular)) > 0:
		return s.drawSet(t, model.Regular)
	case n < 12 && len(t.Having(model.Static)) > 0:
		return s.drawSet(t, model.Static)
	case n < 29:
		return s.drawPut(t, s.drawKey(t, -1))
	case n < 33 && len(t.Having(model.ClusteringKey)) > 0:
		return s.drawDelete(t, s.drawSlice(t), false)
	case n < 38, s.shape != simMixed && !s.oneIn(4):
		return s.drawDelete(t, model.Selection{Extent: model.Slice, Key: s.drawKey(t, -1)}, true)
	}
	return s.drawDelete(t, model.Selection{Extent: simPick(s, model.Partition, model.Route), Key: s.drawKey(t, 0)}, false)
}

// drawLikelyKey mostly returns the key of a visible row.
func (s *sim) drawLikelyKey(t model.Table, now int64) model.Key {
	k := s.drawKey(t, -1)
	rows := t.Read(model.Query{Selection: model.Selection{Extent: model.Route, Key: k}}, now)
	if len(rows) > 0 && s.oneIn(2) {
		return simPick(s, rows...).Key
	}
	return k
}

// drawBusyKey is drawLikelyKey, but in a history that dwells on types it nearly always finds a row.
func (s *sim) drawBusyKey(t model.Table) model.Key {
	if s.dwellsOnTypes && !s.oneIn(8) {
		if rows := t.Read(model.Query{}, s.now); len(rows) > 0 {
			return simPick(s, rows...).Key
		}
	}
	return s.drawLikelyKey(t, s.now)
}

func (s *sim) drawPutIfAbsent(t model.Table) simWrite {
	k := s.drawLikelyKey(t, s.now)
	p := s.drawRow(t, k, false)
	_, present := t.Get(k, s.now)
	write := simWrite{reads: true, call: func(ctx context.Context, in engine.Scope, more ...engine.WriteOption) error {
		written, err := s.handle(in, t.Name, p.names...).PutIfAbsent(ctx, p.row, append(more, p.opts...)...)
		if err == nil && written == present {
			s.failf("PutIfAbsent of %v: written is %v", k, written)
		}
		return err
	}}
	if !present {
		write.writes = p.writes()
	}
	return write
}

func (s *sim) drawModify(t model.Table) simWrite {
	k := s.drawLikelyKey(t, s.now)
	old, present := t.Get(k, s.now)
	write := simWrite{reads: true}
	values := map[int]model.Value{}
	for i, c := range t.Columns {
		if !present || c.Role != model.Regular || s.oneIn(3) {
			continue
		}
		values[i] = s.drawValue(c.Type)
		w := t.Modifying(k, c.Name, values[i], s.now)
		if values[i] != old.Cells[c.Name].Value {
			write.writes = append(write.writes, w)
		}
	}
	write.call = func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
		err := s.handle(in, t.Name).Row(simKeyArgs(t, k)...).Modify(ctx, func(row *engine.Row) error {
			s.compare("Modify", t, []engine.Row{*row}, []model.Row{old})
			for i, v := range values {
				(*row)[i] = simValue(t.Columns[i].Type, v)
			}
			return nil
		}, opts...)
		if !present && errors.Is(err, engine.ErrNotFound) {
			return nil
		}
		if !present && err == nil {
			s.failf("Modify found a row at %v", k)
		}
		return err
	}
	write.reads = present // ErrNotFound ends the transaction without a sync
	return write
}

func (s *sim) drawSetTTL(t model.Table) simWrite {
	k := s.drawLikelyKey(t, s.now)
	ttl := simPick[int64](s, 0, 1, 3) * simSecond
	old, present := t.Get(k, s.now)
	write := simWrite{reads: present, call: func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
		err := s.handle(in, t.Name).Row(simKeyArgs(t, k)...).SetTTL(ctx, time.Duration(ttl)*time.Microsecond, opts...)
		if !present && errors.Is(err, engine.ErrNotFound) {
			return nil
		}
		if !present && err == nil {
			s.failf("SetTTL found a row at %v", k)
		}
		return err
	}}
	if present {
		w := model.Write{Table: t.Name, Key: k, TTL: ttl, Cells: map[string]model.Value{model.Marker: model.Int(0)}}
		for column, c := range old.Cells {
			w.Cells[column] = c.Value
		}
		write.writes = []model.Write{w}
	}
	return write
}

func (s *sim) drawWrite(t model.Table) simWrite {
	switch s.rand.IntN(12) {
	case 0:
		return s.drawPutIfAbsent(t)
	case 1:
		return s.drawModify(t)
	case 2:
		return s.drawSetTTL(t)
	case 3:
		return s.drawEdits(t)
	case 4, 5:
		if typed := s.drawTyped(t); typed != nil {
			return s.drawTypedWrite(t, typed, s.drawBusyKey(t))
		}
	}
	return s.drawBlindWrite(t)
}

func (s *sim) logWrites(what string, writes []model.Write) {
	s.log = append(s.log, func() string {
		for _, w := range writes[:min(len(writes), 8)] {
			what += fmt.Sprintf("\n       %s stamp %d ttl %d ", w.Table, w.Timestamp%simEpoch, w.TTL)
			if w.Delete != nil {
				what += fmt.Sprint("delete ", *w.Delete)
			} else {
				what += fmt.Sprint(w.Key, w.Cells)
			}
		}
		return fmt.Sprintf("%d writes: %s", len(writes), what)
	})
}

// commit makes a write as a commit of its own, in the engine and in the model.
func (s *sim) commit(what string, w simWrite) {
	d := simPick(s, s.modes...)
	next := s.state().Commit(s.now, w.writes...)
	s.logWrites(fmt.Sprint(what, ", durability ", d, ", at ", next.Last%simEpoch), w.writes)
	if len(w.writes) == 0 {
		// Nothing changes, but a Synced transaction still syncs what it has read.
		err := s.try(func() error { return w.call(s.writeContext(), nil, d) })
		if err == nil && w.reads && d == engine.Synced {
			s.acknowledge(d)
		}
		return
	}
	s.sharedTimestamps[next.Last] = s.sharedTimestamps[next.Last] || len(w.writes) > 1 || w.reads
	s.timestamps = append(s.timestamps, next.Last)
	s.change(d, true, func() error {
		s.intend(next)
		return w.call(s.writeContext(), nil, d)
	})
}

func (s *sim) writeOne() { s.commit("write", s.drawWrite(s.anyTable())) }

func (s *sim) commitBatch(parts []simWrite) {
	all := simWrite{call: func(ctx context.Context, _ engine.Scope, opts ...engine.WriteOption) error {
		b := s.db.NewBatch()
		for _, w := range parts {
			if err := w.call(ctx, b); err != nil { // a put may read its row
				return err
			}
		}
		return b.Commit(ctx, opts...)
	}}
	for _, w := range parts {
		all.writes = append(all.writes, w.writes...)
	}
	s.commit("batch", all)
}

func (s *sim) writeBatch() {
	var parts []simWrite
	for range simPick(s, 2, 3, 5, 8, 25) {
		parts = append(parts, s.drawBlindWrite(s.anyTable()))
	}
	s.commitBatch(parts)
}

// writeMany puts or deletes many rows: consecutive rows at either end of a queue, rows from all
// over one partition, or rows of many.
func (s *sim) writeMany() {
	t := s.anyTable()
	k := s.drawKey(t, 0)
	c := t.Having(model.ClusteringKey)[0]
	n := 35 + s.rand.IntN(60)
	deletes := s.oneIn(2)
	fromTop := s.oneIn(2)
	first := simPick(s, 0, 0, 30, 60)
	indexes := s.rand.Perm(s.keyCount())
	if s.shape != simQueue {
		deletes = s.oneIn(8)
		n = 550 + n
	} else {
		slices.Sort(indexes)
		if fromTop {
			slices.Reverse(indexes)
		}
	}
	var parts []simWrite
	for _, index := range indexes[first : first+n] {
		k.Clustering[0] = simNth(c.Type, index)
		if s.shape == simSpread {
			k = s.drawKey(t, -1)
		}
		if deletes {
			parts = append(parts, s.drawDelete(t, model.Selection{Extent: model.Slice, Key: k}, true))
		} else {
			parts = append(parts, s.drawPut(t, k))
		}
	}
	s.commitBatch(parts)
}
