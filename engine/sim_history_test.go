package engine_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file tracks which states of the model a crash may leave, and compares a database with them.

// simState is the model after some commit. It caches the rows that are visible at the time rowsAt.
type simState struct {
	model.DB
	rowsAt int64
	rows   [][]model.Row
}

// simHistory is the states that a crash may leave.
type simHistory struct {
	// states go from the last that is known to be synced to the present one. A power loss may
	// leave any of them.
	states []*simState
	// written is the index of the last state that has reached the operating system. A kill
	// may leave that state or a later one.
	written int
	// pending is the change under way, which a crash may or may not keep.
	pending *simState
	// doubtful are changes that failed with ErrOutcomeUnknown and are not visible. One may
	// still appear after a crash, until a later change is synced.
	doubtful []*simState
}

// state returns the present state.
func (h *simHistory) state() *simState { return h.states[len(h.states)-1] }

// intend records the state that the change under way leads to, if it commits.
func (h *simHistory) intend(next model.DB) { h.pending = &simState{DB: next} }

// acknowledge notes that every commit so far is as durable as d.
func (h *simHistory) acknowledge(d engine.Durability) {
	if d == engine.Synced {
		h.states = h.states[len(h.states)-1:]
	}
	if d != engine.Buffered {
		h.written = len(h.states) - 1
	}
}

// change makes a call that may change the database, and records the outcome. The call must
// use intend before it commits anything.
//
// logged is true of a commit to the WAL, and false of a change to the manifest. They differ
// after ErrOutcomeUnknown: the first becomes visible once it is synced, and the second does not.
func (s *sim) change(d engine.Durability, logged bool, call func() error) {
	err := s.try(call)
	next := s.pending
	unknown := errors.Is(err, engine.ErrOutcomeUnknown)
	s.pending = nil
	switch {
	case next == nil:
		if err == nil && d == engine.Synced {
			s.acknowledge(d)
		}
	case err == nil:
		s.states = append(slices.Clip(s.states), next)
		s.acknowledge(d)
		if d == engine.Synced {
			s.doubtful = nil
		}
	case unknown && logged:
		s.states = append(slices.Clip(s.states), next)
		if d == engine.Synced {
			s.syncFailedCommit()
		}
	case unknown:
		s.doubtful = append(slices.Clip(s.doubtful), next)
	}
}

// syncFailedCommit handles a Synced commit whose outcome is unknown. It checks that the commit is not
// yet visible, and then makes it durable.
func (s *sim) syncFailedCommit() {
	var d simDump
	s.withoutFaults(func() { d = s.dump(s.db) })
	before := s.states[len(s.states)-2]
	if !s.background && before.differ(d, s.now) != "" {
		s.failf("a commit that is not durable shows: %s", before.differ(d, s.now))
	}
	if s.working == simFlushing {
		s.commitHidden = true // until the flush that it has interrupted is over
		return
	}
	s.syncUntilDone()
}

// syncUntilDone calls Sync until it succeeds, and frees the disk if need be.
func (s *sim) syncUntilDone() {
	s.commitHidden = false
	for {
		err := s.try(func() error { return s.db.Sync(simCtx) })
		if err == nil {
			s.acknowledge(engine.Synced)
			return
		}
		if errors.Is(err, engine.ErrNoSpace) {
			s.resizeDisk()
		}
	}
}

// afterCrash returns the states that a crash now may leave: a power loss, or else a kill.
func (h *simHistory) afterCrash(powerLoss bool) simHistory {
	p := *h
	if powerLoss {
		p.written = 0
	}
	if p.pending != nil {
		p.states = append(slices.Clip(p.states), p.pending)
		p.pending = nil
	}
	return p
}

// candidates lists the states that a recovery may find.
func (h *simHistory) candidates() []*simState { return slices.Concat(h.states[h.written:], h.doubtful) }

// simDump is the named types, schemas and visible rows of a database.
type simDump struct {
	types   []keycodec.Type
	schemas []engine.Schema
	rows    [][]engine.Row
}

func (s *sim) dump(db *engine.DB) (d simDump) {
	var err error
	d.types, err = db.Types()
	s.must(err)
	d.schemas, err = db.Schemas()
	s.must(err)
	for _, schema := range d.schemas {
		h, err := db.Table(schema.Name)
		s.must(err)
		rows, err := h.Scan().StaticRows().All(simCtx)
		s.must(err)
		d.rows = append(d.rows, rows)
	}
	return d
}

// differ says how a dump differs from this state at the given time, or returns "".
func (st *simState) differ(d simDump, now int64) string {
	sameSchema := func(got engine.Schema, t model.Table) bool {
		want := simSchema(t)
		return got.Name == want.Name && slices.Equal(got.Columns, want.Columns) && reflect.DeepEqual(got.Options, want.Options)
	}
	if !slices.EqualFunc(d.schemas, st.Tables, sameSchema) {
		return fmt.Sprintf("the schemas are %v", d.schemas)
	}
	if !slices.Equal(d.types, simMap(simType, st.Types...)) {
		return fmt.Sprintf("the named types are %v", d.types)
	}
	if st.rowsAt != now {
		st.rowsAt = now
		st.rows = nil
		for _, t := range st.Tables {
			st.rows = append(st.rows, t.Read(model.Query{StaticRows: true}, now))
		}
	}
	for i, t := range st.Tables {
		if diff := simDiffer(t, d.rows[i], st.rows[i]); diff != "" {
			return diff
		}
	}
	return ""
}

// findState returns the index of the last candidate that a dump agrees with, and fails if there is none.
func (s *sim) findState(what string, d simDump, candidates []*simState, now int64) int {
	for i, st := range slices.Backward(candidates) {
		if st.differ(d, now) == "" {
			return i
		}
	}
	for i, st := range candidates {
		what += fmt.Sprintf("\n  not state %d: %s", i, st.differ(d, now))
	}
	s.failf("%s", what)
	return -1
}

// restart opens the database, and goes on from the state that it is found in.
func (s *sim) restart(allowed simHistory) {
	s.start()
	var d simDump
	s.withoutFaults(func() { d = s.dump(s.db) })
	s.now = s.db.Store().Clock.Now().Clock
	candidates := allowed.candidates()
	i := s.findState("after a restart", d, candidates, s.now)
	// States that look alike now may differ in their tombstones or expiries.
	s.ambiguous = slices.ContainsFunc(candidates[:i], func(st *simState) bool { return st.differ(d, s.now) == "" })
	s.logf("found state %d of %d", i, len(candidates))
	if len(candidates) > 1 {
		s.pages = nil
	}
	s.simHistory = allowed
	if s.ambiguous {
		s.states = append(slices.Clip(s.states), s.doubtful...)
		s.written = 0
		return
	}
	// What a killed process left is not yet known to be synced.
	s.states = append(slices.Clip(s.states[:min(allowed.written+i, len(s.states))]), candidates[i])
	s.written = len(s.states) - 1
}
