package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file has the reads: gets, queries, snapshots, cursors and pages.

// simReadPoint is one table at one time, in the engine and in the model.
type simReadPoint struct {
	handle *engine.Table[engine.Row]
	typed  simTyped // nil unless a struct suits the table
	table  model.Table
	now    int64
	// timed is set if the model knows the timestamps, so that they can be compared too.
	timed bool
}

// simReaders are the reads that stay open while other things happen.
type simReaders struct {
	snapshots []simSnapshot
	cursors   []*simCursor
	pages     *simPages
}

type simSnapshot struct {
	*engine.Snapshot
	readPoints []simReadPoint
}

type simCursor struct {
	*engine.Cursor
	readPoint simReadPoint
	left      []model.Row // the rows that it has yet to give
}

// simPages is a paged query. rest is what remains of it after the pages read so far.
type simPages struct {
	table       string
	query, rest model.Query
	token       string
}

func (s *sim) readPoint(t model.Table) simReadPoint {
	return simReadPoint{handle: s.handle(nil, t.Name), typed: s.drawTyped(t), table: t, now: s.now, timed: s.knowsTimestamps()}
}

// in returns v in a snapshot or a transaction.
func (v simReadPoint) in(scope engine.Scope) simReadPoint {
	v.handle = v.handle.In(scope)
	if v.typed != nil {
		v.typed = v.typed.in(scope)
	}
	return v
}

func (s *sim) drawQuery(t model.Table) model.Query {
	clustering := len(t.Having(model.ClusteringKey))
	q := model.Query{
		Reverse:      s.oneIn(2),
		Limit:        simPick(s, 0, 0, 0, 1, 2, 7),
		PerPartition: simPick(s, 0, 0, 0, 1, 2),
		StaticRows:   s.oneIn(3),
		Partitions:   s.oneIn(8),
	}
	token := func() int64 {
		return simPick(s, math.MinInt64, math.MaxInt64, s.drawKey(t, 0).Token, s.drawKey(t, 0).Token, s.drawKey(t, 0).Token-1)
	}
	q.Extent = model.Extent(s.rand.IntN(6))
	switch {
	case q.Extent == model.Tokens:
		q.From = token()
		q.To = token()
	case q.Extent >= model.Slice && clustering > 0:
		q.Selection = s.drawSlice(t)
	case q.Extent != model.Everything:
		q.Extent = min(q.Extent, model.Partition)
		q.Key = s.drawKey(t, 0)
	}
	if q.Extent == model.Route && !simRouted(t) {
		return q // it is a query of one partition, for which a position is a clustering key
	}
	if s.oneIn(4) && q.Extent < model.Partition {
		q.After = new(s.drawKey(t, s.rand.IntN(clustering+1)))
	} else if s.oneIn(4) && q.Extent >= model.Partition && clustering > 0 {
		q.After = new(q.Key)
		q.After.Clustering = s.drawKey(t, 1+s.rand.IntN(clustering)).Clustering
	}
	return q
}

func (v simReadPoint) query(q model.Query) engine.Query[engine.Row] {
	return simQuery(v.handle, v.table, q)
}

// simQuery translates a query of the model to the engine's.
func simQuery[T any](h *engine.Table[T], t model.Table, q model.Query) engine.Query[T] {
	e := h.Scan()
	switch q.Extent {
	case model.Tokens:
		e = h.Tokens(keycodec.TokenRange{From: keycodec.Token(q.From), To: keycodec.Token(q.To)})
	case model.Route:
		e = simRoute(h, t, q.Key).Query
	case model.Partition:
		e = simPartition(h, t, q.Key).Query
	case model.Slice:
		e = simSlice(h, t, q.Selection).Query
	}
	if q.Reverse {
		e = e.Reverse()
	}
	if q.Limit > 0 {
		e = e.Limit(q.Limit)
	}
	if q.PerPartition > 0 {
		e = e.LimitPerPartition(q.PerPartition)
	}
	if q.StaticRows {
		e = e.StaticRows()
	}
	if q.Partitions {
		e = e.Partitions()
	}
	if q.After != nil && q.Extent >= model.Partition {
		e = e.StartAfter(simArgs(t, model.ClusteringKey, q.After.Clustering)...)
	} else if q.After != nil {
		e = e.StartAfter(simKeyArgs(t, *q.After)...)
	}
	return e
}

func (s *sim) logQuery(what string, t model.Table, q model.Query) {
	s.logf("%s %s %v after %v", what, t.Name, q, q.After)
}

// simDiffer says how two lists of rows differ, or returns "".
func simDiffer(t model.Table, got []engine.Row, want []model.Row) string {
	var g, w []model.Value
	for i := range max(len(got), len(want)) {
		g, w = g[:0], w[:0]
		if i < len(got) {
			for _, v := range got[i] {
				g = append(g, simValueOf(v))
			}
		}
		if i < len(want) {
			for _, c := range simCells(t, want[i]) {
				w = append(w, c.Value)
			}
		}
		if !slices.Equal(g, w) {
			return fmt.Sprintf("table %s: got %d rows and want %d; row %d is %v, want %v", t.Name, len(got), len(want), i, g, w)
		}
	}
	return ""
}

func (s *sim) compare(what string, t model.Table, got []engine.Row, want []model.Row) {
	if diff := simDiffer(t, got, want); diff != "" {
		s.failf("%s: %s", what, diff)
	}
}

func (s *sim) compareInfo(v simReadPoint, got engine.Info, want model.Cell) {
	expires := int64(model.Forever)
	if !got.Expires.IsZero() {
		expires = got.Expires.UnixMicro()
	}
	wrongTimestamp := v.timed && got.Written.UnixMicro() != want.Written
	if expires != want.Expires || wrongTimestamp {
		s.failf("got a value written at %d that expires at %d, want %+v", got.Written.UnixMicro(), expires, want)
	}
}

// compareOne checks the answer of a call that returns one row or ErrNotFound.
func (s *sim) compareOne(t model.Table, got engine.Row, err error, want model.Row, present bool) error {
	switch {
	case err == nil && present:
		s.compare("get", t, []engine.Row{got}, []model.Row{want})
	case err == nil:
		s.failf("got %v, want no row", got)
	case !errors.Is(err, engine.ErrNotFound):
		return err
	case present:
		s.failf("got no row, want %v", want)
	}
	return nil
}

func (s *sim) get(v simReadPoint, k model.Key) error {
	s.logf("get %s %v", v.table.Name, k)
	if v.typed != nil && s.oneIn(2) {
		return s.getTyped(v.typed, v.table, k, v.now)
	}
	want, present := v.table.Get(k, v.now)
	got, err := v.handle.Get(simCtx, simKeyArgs(v.table, k)...)
	err = s.compareOne(v.table, got, err, want, present)
	if err != nil || !present {
		return err
	}
	info, err := v.handle.Row(simKeyArgs(v.table, k)...).Info(simCtx)
	if err == nil {
		s.compareInfo(v, info, simRowInfo(want))
	}
	return err
}

func (s *sim) scan(v simReadPoint, q model.Query) error {
	s.logQuery("read", v.table, q)
	if v.typed != nil && s.oneIn(2) {
		return s.scanTyped(v.typed, v.table, q, v.now)
	}
	got, err := v.query(q).All(simCtx)
	if err != nil {
		return err
	}
	s.compare("read", v.table, got, v.table.Read(q, v.now))
	n, err := v.query(q).Count(simCtx)
	if err == nil && n != int64(len(got)) {
		s.failf("counted %d rows, want %d", n, len(got))
	}
	return err
}

// read makes a read of any kind. It returns the engine's error, if there is one.
func (s *sim) read(v simReadPoint) error {
	switch n := s.rand.IntN(10); {
	case n < 3:
		return s.get(v, s.drawLikelyKey(v.table, v.now))
	case n == 3 && len(v.table.Having(model.Static)) > 0:
		k := s.drawKey(v.table, 0)
		s.logf("statics %s %v", v.table.Name, k)
		want := model.Row{Key: k, Statics: v.table.Statics(k, v.now)}
		got, err := simPartition(v.handle, v.table, k).Statics(simCtx)
		return s.compareOne(v.table, got, err, want, want.Statics != nil)
	}
	return s.scan(v, s.drawQuery(v.table))
}

func (s *sim) readOne() { s.tryRead(func() error { return s.read(s.readPoint(s.anyTable())) }) }

// readAll reads every table both ways, with each cell's times.
func (s *sim) readAll() {
	for _, t := range s.state().Tables {
		for _, reverse := range []bool{false, true} {
			s.advance(s.cursor(s.readPoint(t), model.Query{StaticRows: true, Reverse: reverse}), math.MaxInt)
		}
	}
}

// peek reads the first rows at one end of a partition, as a queue's consumer does.
func (s *sim) peek() {
	t := s.anyTable()
	q := model.Query{Selection: model.Selection{Extent: model.Partition, Key: s.drawKey(t, 0)}, Reverse: s.oneIn(2), Limit: 3}
	v := s.readPoint(t)
	if len(s.snapshots) > 0 && s.oneIn(4) {
		if old := simPick(s, s.snapshots...).readPoints[0]; slices.Equal(old.table.Columns, t.Columns) {
			v = old
		}
	}
	s.tryRead(func() error { return s.scan(v, q) })
}

func (s *sim) takeSnapshot() {
	if len(s.snapshots) == 3 {
		s.snapshots[0].Close()
		s.snapshots = s.snapshots[1:]
	}
	snapshot, err := s.db.Snapshot()
	s.must(err)
	s.logf("snapshot %d", len(s.snapshots))
	held := simSnapshot{Snapshot: snapshot}
	for _, t := range s.state().Tables {
		held.readPoints = append(held.readPoints, s.readPoint(t).in(snapshot))
	}
	s.snapshots = append(s.snapshots, held)
}

func (s *sim) readSnapshot() {
	for i, held := range s.snapshots {
		s.logf("in snapshot %d:", i)
		s.tryRead(func() error { return s.read(simPick(s, held.readPoints...)) })
	}
}

func (s *sim) cursor(v simReadPoint, q model.Query) *simCursor {
	s.logQuery("cursor", v.table, q)
	c := &simCursor{readPoint: v, left: v.table.Read(q, v.now)}
	s.tryRead(func() error {
		c.Cursor = v.query(q).Cursor(simCtx)
		return c.Err()
	})
	return c
}

// advance reads up to n rows of a cursor, and reports whether it is still open.
func (s *sim) advance(c *simCursor, n int) (open bool) {
	if c.Err() != nil {
		return false
	}
	s.tryRead(func() error {
		for ; n > 0; n-- {
			open = c.Next()
			if !open {
				if c.Err() == nil {
					s.compare("end of cursor", c.readPoint.table, nil, c.left)
				}
				return c.Err()
			}
			s.compare("cursor", c.readPoint.table, []engine.Row{c.Row()}, c.left[:min(1, len(c.left))])
			for i, want := range simCells(c.readPoint.table, c.left[0]) {
				got, ok := c.Info(i)
				if ok != (want.Expires != 0) {
					s.failf("column %d of %v: Info gives %v", i, c.Row(), ok)
				}
				if ok {
					s.compareInfo(c.readPoint, got, want)
				}
			}
			c.left = c.left[1:]
		}
		return nil
	})
	return open
}

func (s *sim) openCursor() {
	t := s.anyTable()
	s.cursors = append(s.cursors, s.cursor(s.readPoint(t), s.drawQuery(t)))
}

func (s *sim) advanceCursor() {
	s.logf("advance %d cursors", len(s.cursors))
	s.cursors = slices.DeleteFunc(s.cursors, func(c *simCursor) bool { return !s.advance(c, simPick(s, 1, 1, 3, 50)) })
}

// nextPage reads the next page of a query that outlives writes, compactions and restarts.
func (s *sim) nextPage() {
	if s.pages == nil {
		t := s.anyTable()
		q := s.drawQuery(t)
		s.pages = &simPages{table: t.Name, query: q, rest: q}
	}
	p := s.pages
	size := simPick(s, 1, 1, 2, 5)
	t, _ := s.state().Table(p.table)
	s.logQuery(fmt.Sprint("page of ", size), t, p.rest)
	s.tryRead(func() error {
		got, token, err := s.readPoint(t).query(p.query).Page(simCtx, size, p.token)
		if err != nil {
			return err
		}
		want := t.Read(p.rest, s.now)
		s.compare("page", t, got, want[:min(size, len(want))])
		if (token != "") != (len(want) > size) {
			s.failf("a page of %d of %d rows has the token %q", size, len(want), token)
		}
		p.token = token
		if token == "" {
			s.pages = nil
			return nil
		}
		for _, r := range want[:size] {
			if p.rest.After == nil || p.rest.After.Partition != r.Key.Partition {
				p.rest.Taken = 0
			}
			p.rest.After = &r.Key
			p.rest.Taken++
			p.rest.Limit = max(0, p.rest.Limit-1)
		}
		return nil
	})
}

func (s *sim) closeReaders() {
	for _, held := range s.snapshots {
		held.Close()
	}
	for _, c := range s.cursors {
		c.Close()
	}
	s.snapshots = nil
	s.cursors = nil
}

// simRowInfo returns the newest timestamp and the last expiry in a row.
func simRowInfo(r model.Row) (info model.Cell) {
	for c := range maps.Values(r.Cells) {
		info.Written = max(info.Written, c.Written)
		info.Expires = max(info.Expires, c.Expires)
	}
	return info
}
