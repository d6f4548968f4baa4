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

// This file exports, imports and drops ranges. They move between the simulated database and
// a peer: a second sim, with no faults and with a clock that is ahead or behind.

// simMoves holds the peer, and counts the outcomes of moves.
type simMoves struct {
	peer *sim
	// merged counts the imports into a range that had rows.
	imported, merged, dropped, refused int
}

// withPeer runs fn on the peer, whose clock it first sets near the database's.
func (s *sim) withPeer(fn func(peer *sim)) {
	// This offset keeps each side's commit timestamps well away from the other's user timestamps.
	const offset = 137_000
	p := s.peer
	wall := s.now + offset + simPick[int64](s, -3600, -3, -1, 0, 1, 3, 3, 600)*simSecond
	if p == nil {
		p = &sim{now: wall, simPlan: simPlan{shape: s.shape}, seed: s.seed, rand: s.rand, sharedTimestamps: map[int64]bool{}}
		if !s.knowsTimestamps() {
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

// drawRange returns a route or a token range of t, in the model's terms and in the engine's.
func (s *sim) drawRange(t model.Table) (model.Selection, engine.Range) {
	what := engine.Range{Tables: []string{t.Name}}
	k := s.drawKey(t, 0)
	if s.oneIn(4) {
		for i, c := range t.Having(model.PartitionKey) {
			if c.Routing {
				what.Route = append(what.Route, simValue(c.Type, k.Partition[i]))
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

// export exports a random range. It returns nil if an injected error stopped it.
func (s *sim) export() (p *simParcel) {
	t := s.anyTable()
	selection, what := s.drawRange(t)
	s.logf("export %s %v", t.Name, selection)
	s.tryRead(func() error {
		var b bytes.Buffer
		receipt, err := exportNow(simCtx, s.db, &b, what)
		if err == nil {
			clock, newest := receipt.Times()
			p = &simParcel{
				Parcel:    t.Export(selection, s.now, clock, newest),
				bytes:     b.Bytes(),
				receipt:   receipt,
				selection: selection,
				table:     t,
			}
			p.Purged = receipt.NewestPurged()
		}
		return err
	})
	return p
}

// receive imports a parcel of another simulation, and reports whether that happened.
func (s *sim) receive(p *simParcel, from *sim) bool {
	name := p.table.Name
	slack := int64(1) // how far the timestamps of the model may be from those of the engine
	if !s.knowsTimestamps() {
		slack = 10_000
	}
	importing := func(ctx context.Context) error { return errOf(s.db.ImportRange(ctx, bytes.NewReader(p.bytes))) }
	// First remove what is in the way: a table of another schema, or conflicting data in the range.
	if t, ok := s.state().Table(name); ok && !t.Fits(p.Parcel) {
		if err := importing(simCtx); !errors.Is(err, engine.ErrSchema) {
			s.failf("importing into a table that does not fit: %v", err)
		}
		s.removeData("drop table", name, s.state().Without(name), s.dropTable)
	} else if ok && !t.CanImport(p.Parcel, s.now, slack) {
		s.dropRange(t, p.selection, p.receipt.Range())
	}
	t, ok := s.state().Table(name)
	if ok && (!t.Fits(p.Parcel) || !t.CanImport(p.Parcel, s.now, slack)) {
		return false
	}
	maps.DeleteFunc(from.sharedTimestamps, func(_ int64, shared bool) bool { return !shared })
	maps.Copy(s.sharedTimestamps, from.sharedTimestamps)
	before := s.state()
	s.changeManifest("import "+name, before.Import(p.Parcel, s.now), func(ctx context.Context) error {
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
	next := s.state().With(t.Dropped(selection))
	s.changeManifest(fmt.Sprint("drop range of ", t.Name, selection), next, func(ctx context.Context) error {
		return s.db.DropRange(ctx, what)
	})
}

func (s *sim) dropAnyRange() {
	t := s.anyTable()
	selection, what := s.drawRange(t)
	s.dropRange(t, selection, what)
}

// dropExported drops the range of an export, perhaps after a write, a clock step, a flush or a
// compaction. The drop must be refused if the range's rows have changed. Without a write it
// must succeed, except that just after an expiry it may ask the caller to try again.
func (s *sim) dropExported(p *simParcel) {
	before := s.state()
	name := p.table.Name
	if !s.interleaving {
		simPick(s, func() {}, s.stepClock, func() { s.commit("write", s.drawBlindWrite(p.table)) })()
		simPick(s, func() {}, s.flushAlone, func() {
			_ = s.work("compact", simNoWork, func(ctx context.Context) error { return s.db.Compact(ctx, name) })
		})()
	}
	t, _ := s.state().Table(name)
	q := model.Query{Selection: p.selection, StaticRows: true}
	exportedAt, _ := p.receipt.Times()
	changed := !reflect.DeepEqual(t.Read(q, s.now), p.table.Read(q, s.now))
	s.changeManifest("drop what was exported", s.state().With(t.Dropped(p.selection)), func(ctx context.Context) error {
		err := s.db.DropExported(ctx, p.receipt)
		conflict := errors.Is(err, engine.ErrConflict)
		written := s.state() != before
		justExpired := conflict && s.now > exportedAt && strings.Contains(err.Error(), "try again in")
		switch {
		case conflict && (written || justExpired):
			s.pending = nil
			s.refused++
			return s.db.Sync(ctx) // sim.change takes a nil error to mean that all is synced
		case err == nil && changed:
			s.failf("a range was dropped, though it had been written since its export")
		case err == nil:
			s.dropped++
		}
		return err
	})
}

// moveToPeer copies a range to the peer, and mostly drops it here.
func (s *sim) moveToPeer() {
	p := s.export()
	if p == nil {
		return
	}
	s.withPeer(func(peer *sim) {
		peer.receive(p, s)
		peer.readAll()
	})
	if !s.oneIn(3) {
		s.dropExported(p)
	}
}

// moveFromPeer lets the peer write a little, and then imports one of its ranges.
func (s *sim) moveFromPeer() {
	if s.peer == nil || s.keepsGraceAtZero() {
		return
	}
	var p *simParcel
	s.withPeer(func(peer *sim) {
		for range s.rand.IntN(8) {
			peer.do([]simOp{{8, (*sim).writeOne}, {2, (*sim).writeBatch}, {3, (*sim).flushAlone}, {1, (*sim).drainCompaction}})
		}
		p = peer.export()
	})
	if s.receive(p, s.peer) && s.oneIn(2) {
		s.withPeer(func(peer *sim) { peer.dropExported(p) })
	}
}

// closePeer checks the peer once more, and closes it.
func (s *sim) closePeer() {
	if s.peer != nil {
		s.withPeer(func(peer *sim) {
			peer.readAll()
			peer.stop()
		})
	}
}
