package engine_test

import (
	"fmt"

	"github.com/ringstone/ringstone/internal/testing/model"
)

// commitSealed seals a batch, and commits a batch that holds the sealed one once or twice.
func (s *sim) commitSealed() {
	if s.keepsGraceAtZero() {
		return
	}
	b := s.db.NewBatch()
	d := simPick(s, s.modes...)
	var writes, marks []model.Write
	for range simPick(s, 1, 2, 5, 25) {
		w := s.drawBlindWrite(s.anyTable())
		err := s.try(func() error { return w.call(simCtx, b) })
		if err != nil { // a put may read its row
			return
		}
		writes = append(writes, w.writes...)
	}
	if len(writes) == 0 {
		return
	}
	var sealed []byte
	seal := func() (err error) {
		sealed, err = b.Seal()
		return err
	}
	if s.try(seal) != nil {
		return
	}
	if s.nests && s.oneIn(3) {
		s.addField() // the batch must suit the longer struct too
	}
	for range simPick(s, 1, 1, 2) {
		s.must(b.AddSealed(sealed))
	}
	// To the model the seal is the commit. What then commits it takes a timestamp too, and
	// starts the tables' grace.
	next := s.state().Seal(s.now, writes...)
	for _, w := range writes {
		marks = append(marks, model.Write{Table: w.Table, Timestamp: next.Last})
	}
	s.logWrites(fmt.Sprint("sealed batch, durability ", d, ", at ", next.Last%simEpoch), writes)
	s.sharedTimestamps[next.Last] = true
	s.change(d, true, func() error {
		s.intend(next.Commit(s.now, marks...))
		return b.Commit(s.writeContext(), d)
	})
}
