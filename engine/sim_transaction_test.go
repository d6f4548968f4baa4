package engine_test

import (
	"errors"
	"math/rand/v2"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file has the transactions.

var errSimRollback = errors.New("rolled back")

// update runs a transaction that reads its own writes, and sometimes fails.
func (s *sim) update() {
	d := simPick(s, s.modes...)
	seed := s.rand.Uint64()
	rollBack := s.oneIn(8)
	s.logf("update, durability %d, rolled back: %v", d, rollBack)
	fn := func(tx *engine.Tx) error {
		// Update may call this again after a conflict. Each attempt draws the same operations.
		s.rand = rand.New(rand.NewPCG(seed, 0))
		s.pending = nil
		var writes []model.Write
		next := s.state().DB
		for range 1 + s.rand.IntN(8) {
			t := simPick(s, next.Tables...)
			if s.oneIn(2) {
				v := s.readPoint(t).in(tx)
				v.timed = false // its own writes have no timestamp yet
				if err := s.read(v); err != nil {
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
			s.sharedTimestamps[next.Last] = true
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
		}
		if errors.Is(err, errSimRollback) {
			return nil
		}
		return err
	})
}

// contend commits a write in the middle of a transaction that has made a query. If the write
// changes the answer, that attempt of the transaction must not commit.
func (s *sim) contend() {
	t := s.anyTable()
	q := s.drawQuery(t)
	d := simPick(s, s.modes...)
	attempts := 0
	s.logQuery("update after reading", t, q)
	s.change(d, true, func() error {
		err := s.db.Update(simCtx, func(tx *engine.Tx) error {
			s.pending = nil
			v := simReadPoint{handle: s.handle(tx, t.Name), table: t}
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
