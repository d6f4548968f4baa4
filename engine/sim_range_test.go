package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file hands ranges back and forth between the simulated database and a peer, which is
// a simulation too, on a sound disk and with a clock that is ahead or behind.

func init() {
	featureOps = append(featureOps, simOp{4, (*sim).handOver}, simOp{4, (*sim).takeBack}, simOp{1, (*sim).dropAnyRange})
}

// simMoves counts what the moves of a history came to.
type simMoves struct {
	peer *sim
	// merged counts the imports into a range that had rows.
	imported, merged, dropped, refused int
}

// visit runs fn on the peer, whose clock it first sets near the database's.
func (s *sim) visit(fn func(peer *sim)) {
	// The odd part keeps each side's timestamps well away from those that the other's callers give.
	const odd = 137_000
	p := s.peer
	wall := s.now + odd + simPick[int64](s, -3600, -3, -1, 0, 1, 3, 3, 600)*simSecond
	if p == nil {
		p = &sim{now: wall, simPlan: simPlan{shape: s.shape}, seed: s.seed, rand: s.rand, shared: map[int64]bool{}}
		if !s.exact() {
			p.failAt = -1 // no call fails, but the timestamps that it takes in are not exact
		}
		p.begin()
		s.peer = p
	}
	defer func() {
		for _, line := range p.log {
			s.log = append(s.log, func() string { return "peer: " + line() })
		}
		p.log = nil
	}()
	p.rand = s.rand
	p.setClock(wall)
	fn(p)
}

func (s *sim) drawRange(t model.Table) (model.Selection, engine.Range) {
	what := engine.Range{Tables: []string{t.Name}}
	k := s.drawKey(t, 0)
	if s.oneIn(4) {
		for i, c := range t.Having(model.PartitionKey) {
			if c.Routing {
				what.Route = append(what.Route, simValue(c, k.Partition[i]))
			}
		}
		return model.Selection{Extent: model.Route, Key: k}, what
	}
	other := s.drawKey(t, 0).Token
	from := simPick(s, k.Token-1, k.Token-1, k.Token, math.MaxInt64)
	to := simPick(s, k.Token, other, other, other-1, math.MinInt64)
	what.Tokens = keycodec.TokenRange{From: keycodec.Token(from), To: keycodec.Token(to)}
	what.WholeRing = from == to
	return model.Selection{Extent: model.Tokens, From: from, To: to}, what
}

// simParcel is an export, in the engine and in the model.
type simParcel struct {
	model.Parcel
	bytes     []byte
	receipt   engine.Receipt
	selection model.Selection
	table     model.Table
}

// export returns nil if an injected error stopped it.
func (s *sim) export() (p *simParcel) {
	t := s.anyTable()
	selection, what := s.drawRange(t)
	s.logf("export %s %v", t.Name, selection)
	s.tryRead(func() error {
		var b bytes.Buffer
		receipt, err := exportNow(simCtx, s.db, &b, what)
		if err == nil {
			clock, newest := receipt.Times()
			p = &simParcel{t.Export(selection, s.now, clock, newest), b.Bytes(), receipt, selection, t}
			p.Purged = receipt.NewestPurged()
		}
		return err
	})
	return p
}

// receive imports a parcel of another simulation, and reports whether that happened.
func (s *sim) receive(p *simParcel, from *sim) bool {
	slack, name := int64(1), p.table.Name
	if !s.exact() {
		slack = 10_000
	}
	importing := func(ctx context.Context) error { return errOf(s.db.ImportRange(ctx, bytes.NewReader(p.bytes))) }
	if t, ok := s.state().Table(name); ok && !t.Fits(p.Parcel) {
		if err := importing(simCtx); !errors.Is(err, engine.ErrSchema) {
			s.failf("importing into a table that does not fit: %v", err)
		}
		s.forget("drop table", name, s.state().Without(name), s.dropTable)
	} else if ok && !t.CanImport(p.Parcel, s.now, slack) {
		s.dropRange(t, p.selection, p.receipt.Range())
	}
	t, ok := s.state().Table(name)
	if ok && (!t.Fits(p.Parcel) || !t.CanImport(p.Parcel, s.now, slack)) {
		return false
	}
	maps.DeleteFunc(from.shared, func(_ int64, shared bool) bool { return !shared })
	maps.Copy(s.shared, from.shared)
	before := s.state()
	s.redefine("import "+name, before.Import(p.Parcel, s.now), func(ctx context.Context) error {
		// The engine knows less of purges than the model, which has found this import safe.
		err := importing(ctx)
		if !errors.Is(err, engine.ErrTimestamp) {
			return err
		}
		intended := s.pending
		s.pending = nil
		if err := s.db.ForgetDeletes(ctx, name); err != nil {
			return err
		}
		s.pending = intended
		return importing(ctx)
	})
	if s.state() == before {
		return false
	}
	s.imported++
	if ok && len(t.Read(model.Query{Selection: p.selection}, s.now)) > 0 {
		s.merged++
	}
	return true
}

func (s *sim) dropRange(t model.Table, selection model.Selection, what engine.Range) {
	s.redefine(fmt.Sprint("drop range of ", t.Name, selection), s.state().With(t.Dropped(selection)), func(ctx context.Context) error {
		return s.db.DropRange(ctx, what)
	})
}

func (s *sim) dropAnyRange() {
	t := s.anyTable()
	selection, what := s.drawRange(t)
	s.dropRange(t, selection, what)
}

// dropExported lets something happen first. If that changes the range's rows the drop must
// be refused, and if it is no write it must not be, but for a moment after an expiry.
func (s *sim) dropExported(p *simParcel) {
	before := s.state()
	name := p.table.Name
	if !s.intruding {
		simPick(s, func() {}, s.stepClock, func() { s.commit("write", s.drawBlindWrite(p.table)) })()
		simPick(s, func() {}, s.flushAlone, func() {
			_ = s.work("compact", simNoWork, func(ctx context.Context) error { return s.db.Compact(ctx, name) })
		})()
	}
	t, _ := s.state().Table(name)
	q := model.Query{Selection: p.selection, StaticRows: true}
	exportedAt, _ := p.receipt.Times()
	changed := !reflect.DeepEqual(t.Read(q, s.now), p.table.Read(q, s.now))
	s.redefine("drop what was exported", s.state().With(t.Dropped(p.selection)), func(ctx context.Context) error {
		err := s.db.DropExported(ctx, p.receipt)
		switch {
		case errors.Is(err, engine.ErrConflict) && (s.state() != before || s.now > exportedAt && strings.Contains(err.Error(), "try again in")):
			s.pending, s.refused = nil, s.refused+1
			return s.db.Sync(ctx) // to change, success means synced
		case err == nil && changed:
			s.failf("a range was dropped, though it had been written since its export")
		case err == nil:
			s.dropped++
		}
		return err
	})
}

func (s *sim) handOver() {
	if p := s.export(); p != nil {
		s.visit(func(peer *sim) { peer.receive(p, s); peer.readAll() })
		if !s.oneIn(3) {
			s.dropExported(p)
		}
	}
}

func (s *sim) takeBack() {
	if s.peer == nil || s.seed%3 == 0 { // those histories keep their tables' grace at zero
		return
	}
	var p *simParcel
	s.visit(func(peer *sim) {
		for range s.rand.IntN(8) {
			peer.do([]simOp{{8, (*sim).writeOne}, {2, (*sim).writeBatch}, {3, (*sim).flushAlone}, {1, (*sim).comeToRest}})
		}
		p = peer.export()
	})
	if s.receive(p, s.peer) && s.oneIn(2) {
		s.visit(func(peer *sim) { peer.dropExported(p) })
	}
}

// dismissPeer checks the peer once more, and closes it.
func (s *sim) dismissPeer() {
	if s.peer != nil {
		s.visit(func(peer *sim) { peer.readAll(); peer.stop() })
	}
}
