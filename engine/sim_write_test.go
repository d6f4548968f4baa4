package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// simWrite is one call that writes, and what it comes to in the model.
type simWrite struct {
	writes []model.Write
	// reads is set if it is a transaction, which a batch cannot hold.
	reads bool
	call  func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error
}

func (s *sim) handle(in engine.Scope, table string, columns ...string) *engine.Table[engine.Row] {
	h, err := s.db.Table(table, columns...)
	s.must(err)
	if in != nil {
		return h.In(in)
	}
	return h
}

func (s *sim) anyTable() model.Table { return simPick(s, s.state().Tables...) }

// drawTimestamp returns one that the model can answer for, or else zero.
func (s *sim) drawTimestamp(t model.Table) int64 {
	stamp := s.now - simSecond/4 - simPick[int64](s, 0, 0, 1, 2, 10)*simSecond
	if s.exact() && s.oneIn(10) {
		stamp = s.now + 2*simSecond
	} else if s.exact() && len(s.stamps) > 0 && s.oneIn(2) {
		stamp = simPick(s, s.stamps[max(0, len(s.stamps)-6):]...) + simPick[int64](s, 0, 0, 0, -1, 1)
	}
	if s.shared[stamp] || stamp <= t.Horizon(s.now) || stamp > s.now+60*simSecond || s.mayLoseToLead(t, stamp) {
		return 0
	}
	s.stamps = append(s.stamps, stamp)
	return stamp
}

// mayLoseToLead reports whether the engine may refuse a timestamp as later than some write
// that it has had to stamp ahead of the clock.
func (s *sim) mayLoseToLead(t model.Table, stamp int64) bool {
	tables, err := s.db.Store().Current.Tables()
	s.must(err)
	return s.db.Store().Timestamps.Leads(tables.Named(t.Name).Schema.ID, stamp) != nil
}

// drawSettings begins a write with a TTL and a timestamp, if it may have them.
func (s *sim) drawSettings(t model.Table, ttl, timestamp bool) (w model.Write, opts []engine.WriteOption) {
	w.Table, w.TTL = t.Name, t.TTL
	w.Life = model.Inherits
	if ttl && s.oneIn(4) {
		w.Life = model.Apart
		w.TTL = simPick[int64](s, 0, 1, 1, 2, 5, 100*365*24*3600) * simSecond
		opts = append(opts, engine.TTL(time.Duration(w.TTL)*time.Microsecond))
	}
	// Some histories give none, so that their tables' grace stays zero.
	if timestamp && s.seed%3 != 0 && s.oneIn(3) && (s.shape <= simQueue || s.oneIn(5)) {
		if w.Timestamp = s.drawTimestamp(t); w.Timestamp != 0 {
			opts = append(opts, engine.Timestamp(time.UnixMicro(w.Timestamp)))
		}
	}
	return w, opts
}

// simPut is a put of most columns, as the model and the engine take it.
type simPut struct {
	writes []model.Write
	names  []string
	row    engine.Row
	opts   []engine.WriteOption
}

func (s *sim) drawRow(t model.Table, k model.Key, timestamp bool) (p simPut) {
	w, opts := s.drawSettings(t, true, timestamp)
	w.Key, w.Life = k, model.Renews
	// What a put with a timestamp renews is stamped above the engine's own record of purges.
	if s.oneIn(3) || w.Timestamp != 0 && (t.Horizon(s.now) != 0 || !s.exact()) {
		w.Life = model.Apart
		opts = append(opts, engine.ExpireApart())
	}
	static := w
	static.Key.Clustering = model.Values{}
	static.Static = true
	w.Cells, static.Cells = map[string]model.Value{model.Marker: model.Int(0)}, map[string]model.Value{}
	for i, cell := range simCells(t, model.Row{Key: w.Key}) {
		c := t.Columns[i]
		if !cell.Value.Valid {
			if s.oneIn(8) {
				continue
			}
			if c.Role == model.Regular {
				cell.Value = s.drawValue(c)
				w.Cells[c.Name] = cell.Value
			} else if value := s.drawValue(c); value.Valid && s.oneIn(3) {
				cell.Value, static.Cells[c.Name] = value, value
			}
		}
		p.names = append(p.names, c.Name)
		p.row = append(p.row, simValue(c, cell.Value))
	}
	p.writes, p.opts = []model.Write{w}, opts
	if len(static.Cells) > 0 {
		p.writes = append(p.writes, static)
	}
	return p
}

func (s *sim) drawPut(t model.Table, k model.Key) simWrite {
	p := s.drawRow(t, k, true)
	return simWrite{writes: p.writes, call: func(ctx context.Context, in engine.Scope, more ...engine.WriteOption) error {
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
	} else if s.oneIn(4) {
		w.Life = model.Apart
		opts = append(opts, engine.ExpireApart())
	}
	w.Cells = map[string]model.Value{}
	columns := engine.Columns{}
	for range 1 + s.rand.IntN(2) {
		c := simPick(s, t.Having(role)...)
		w.Cells[c.Name] = s.drawValue(c)
		columns[c.Name] = simValue(c, w.Cells[c.Name])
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
	return n > 0 || n == 0 && (bounds[0].Op == ">" || bounds[1].Op == "<")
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
	case n < 38 || s.shape != simMixed && !s.oneIn(4):
		return s.drawDelete(t, model.Selection{Extent: model.Slice, Key: s.drawKey(t, -1)}, true)
	}
	return s.drawDelete(t, model.Selection{Extent: simPick(s, model.Partition, model.Route), Key: s.drawKey(t, 0)}, false)
}

// drawLikelyKey mostly returns the key of a visible row.
func (s *sim) drawLikelyKey(t model.Table, now int64) model.Key {
	k := s.drawKey(t, -1)
	if rows := t.Read(model.Query{Selection: model.Selection{Extent: model.Route, Key: k}}, now); len(rows) > 0 && s.oneIn(2) {
		return simPick(s, rows...).Key
	}
	return k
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
		write.writes = p.writes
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
		values[i] = s.drawValue(c)
		w := t.Modifying(k, c.Name, values[i], s.now)
		if values[i] != old.Cells[c.Name].Value {
			write.writes = append(write.writes, w)
		}
	}
	write.call = func(ctx context.Context, in engine.Scope, opts ...engine.WriteOption) error {
		err := s.handle(in, t.Name).Row(simKeyArgs(t, k)...).Modify(ctx, func(row *engine.Row) error {
			s.compare("Modify", t, []engine.Row{*row}, []model.Row{old})
			for i, v := range values {
				(*row)[i] = simValue(t.Columns[i], v)
			}
			return nil
		}, opts...)
		if !present && errors.Is(err, engine.ErrNotFound) {
			return nil
		} else if !present && err == nil {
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
		} else if !present && err == nil {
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
	case 2:
		return s.drawSetTTL(t)
	case 0:
		return s.drawPutIfAbsent(t)
	case 1:
		return s.drawModify(t)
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

// commit makes a write outside any scope.
func (s *sim) commit(what string, w simWrite) {
	d := simPick(s, s.modes...)
	next := s.state().Commit(s.now, w.writes...)
	s.logWrites(fmt.Sprint(what, ", durability ", d, ", at ", next.Last%simEpoch), w.writes)
	if len(w.writes) == 0 {
		if s.try(func() error { return w.call(s.writeContext(), nil, d) }) == nil && w.reads && d == engine.Synced {
			s.acknowledge(d)
		}
		return
	}
	s.shared[next.Last] = s.shared[next.Last] || len(w.writes) > 1 || w.reads
	s.stamps = append(s.stamps, next.Last)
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

// writeMany puts or deletes many rows: a stretch at either end of a queue, rows from all
// over one partition, or rows of many.
func (s *sim) writeMany() {
	t := s.anyTable()
	k := s.drawKey(t, 0)
	c := t.Having(model.ClusteringKey)[0]
	n := 35 + s.rand.IntN(60)
	deletes := s.oneIn(2)
	fromTop := s.oneIn(2)
	first := simPick(s, 0, 0, 30, 60)
	places := s.rand.Perm(s.places())
	if s.shape != simQueue {
		deletes = s.oneIn(8)
		n = 550 + n
	} else if slices.Sort(places); fromTop {
		slices.Reverse(places)
	}
	var parts []simWrite
	for _, place := range places[first : first+n] {
		k.Clustering[0] = simNth(c, place)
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

var errSimRollback = errors.New("rolled back")

// update runs a transaction that reads its own writes, and sometimes fails.
func (s *sim) update() {
	d := simPick(s, s.modes...)
	seed := s.rand.Uint64()
	rollBack := s.oneIn(8)
	s.logf("update, durability %d, rolled back: %v", d, rollBack)
	fn := func(tx *engine.Tx) error {
		s.rand = rand.New(rand.NewPCG(seed, 0))
		s.pending = nil
		var writes []model.Write
		next := s.state().DB
		for range 1 + s.rand.IntN(8) {
			t := simPick(s, next.Tables...)
			if s.oneIn(2) {
				if err := s.read(simView{handle: s.handle(tx, t.Name), table: t, now: s.now}); err != nil {
					return err
				}
				continue
			}
			w := s.drawWrite(t)
			s.logWrites("in the update", w.writes)
			if err := w.call(simCtx, tx); err != nil {
				return err
			}
			writes = append(writes, w.writes...)
			next = s.state().Commit(s.now, writes...)
		}
		if rollBack {
			return errSimRollback
		}
		if len(writes) > 0 {
			s.shared[next.Last] = true
			s.intend(next)
		}
		return nil
	}
	if !rollBack {
		s.change(d, true, func() error { return s.db.Update(simCtx, fn, d) })
		return
	}
	_ = s.try(func() error {
		err := s.db.Update(simCtx, fn, d)
		if err == nil {
			s.failf("Update lost its function's error")
		} else if errors.Is(err, errSimRollback) {
			return nil
		}
		return err
	})
}

// contend commits a write in the middle of a transaction that has made a query.
func (s *sim) contend() {
	t := s.anyTable()
	q := s.drawQuery(t)
	d := simPick(s, s.modes...)
	attempts := 0
	s.logQuery("update after reading", t, q)
	s.change(d, true, func() error {
		err := s.db.Update(simCtx, func(tx *engine.Tx) error {
			s.pending = nil
			v := simView{handle: s.handle(tx, t.Name), table: t}
			got, err := v.query(q).All(simCtx)
			attempts++
			if err != nil {
				return err
			}
			if attempts == 1 {
				s.commit("meanwhile", s.drawBlindWrite(t))
				simPick(s, func() {}, func() {}, s.rotate, s.flushAlone)()
			}
			t, _ = s.state().Table(t.Name)
			w := s.drawPut(t, s.drawKey(t, -1))
			s.logWrites("in the update", w.writes)
			// If what it read is out of date, this attempt must not commit.
			if simDiffer(t, got, t.Read(q, s.now)) == "" {
				s.intend(s.state().Commit(s.now, w.writes...))
			}
			return w.call(simCtx, tx)
		}, d)
		if err == nil && s.pending == nil {
			s.failf("a transaction has committed, though what it read had changed")
		}
		return err
	})
}

func (s *sim) redefine(what string, next model.DB, call func(context.Context) error) {
	s.logf("%s", what)
	s.pages = nil
	s.change(engine.Synced, false, func() error {
		s.intend(next)
		return call(s.writeContext())
	})
}

// forget truncates or drops a table, which must work on a full disk.
func (s *sim) forget(what, table string, next model.DB, call func(context.Context, string) error) {
	s.redefine(what+" "+table, next, func(ctx context.Context) error {
		err := call(ctx, table)
		if errors.Is(err, engine.ErrNoSpace) && s.soundDisk {
			s.failf("%s needs free disk: %v", what, err)
		}
		return err
	})
}

func (s *sim) createTable() {
	name := simPick(s, "a", "b", "c")
	if _, taken := s.state().Table(name); taken || s.shape != simMixed && len(s.state().Tables) > 0 {
		return
	}
	t := s.drawTable(name)
	s.redefine(fmt.Sprint("create ", name, t.Columns, t.TTL, t.Grace), s.state().With(t), func(ctx context.Context) error {
		return s.db.CreateTable(ctx, simSchema(t))
	})
}

func (s *sim) alter() {
	db := s.state()
	t := s.anyTable()
	name := fmt.Sprint("v", s.rand.IntN(5))
	switch n := s.rand.IntN(12); {
	case n < 4:
		s.createTable()
	case n == 4:
		s.forget("drop table", t.Name, db.Without(t.Name), s.dropTable)
	case n == 5:
		s.forget("truncate", t.Name, db.With(t.Truncated()), s.db.Truncate)
	case n == 6:
		ttl, grace := s.drawOptions()
		t = t.WithOptions(ttl, grace, s.now)
		s.redefine(fmt.Sprint("options of ", t.Name, ttl, grace), db.With(t), func(ctx context.Context) error {
			opts := simSchema(t).Options
			opts.TTL = cmp.Or(opts.TTL, engine.NoTTL)
			opts.Grace = cmp.Or(opts.Grace, new(engine.AutomaticGrace))
			return s.db.SetTableOptions(ctx, t.Name, opts)
		})
	case slices.ContainsFunc(t.Columns, func(c model.Column) bool { return c.Name == name }):
		s.redefine("drop column "+t.Name+"."+name, db.With(t.WithoutColumn(name)), func(ctx context.Context) error {
			return s.db.DropColumns(ctx, t.Name, name)
		})
	default:
		c := s.drawColumn(t, name)
		s.redefine(fmt.Sprint("add column to ", t.Name, c), db.With(t.WithColumn(c)), func(ctx context.Context) error {
			return s.db.AddColumns(ctx, t.Name, simColumn(c))
		})
	}
}

// simRowInfo returns the newest timestamp and the last expiry in a row.
func simRowInfo(r model.Row) (info model.Cell) {
	for c := range maps.Values(r.Cells) {
		info.Written = max(info.Written, c.Written)
		info.Expires = max(info.Expires, c.Expires)
	}
	return info
}

func (s *sim) dropTable(ctx context.Context, name string) error { return s.db.DropTable(ctx, name) }
