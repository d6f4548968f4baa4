package engine_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// simState is the model after some commit, with the rows that it last showed.
type simState struct {
	model.DB
	rowsAt int64
	rows   [][]model.Row
}

// simHistory is the states that a crash may leave.
type simHistory struct {
	// states run from the last that is known to be synced to the present one. Those up to
	// written survive a killed process.
	states  []*simState
	written int
	// pending is the change under way. doubtful are those that failed with an unknown
	// outcome and did not show: a crash may bring one about until a later one is synced.
	pending  *simState
	doubtful []*simState
}

func (h *simHistory) state() *simState { return h.states[len(h.states)-1] }

// intend says what the change under way will make of the database.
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

// change makes a call that says with intend what it commits, if anything. After an
// unknown outcome, a change that is logged shows once it is synced, and any other does not.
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
			s.reveal()
		}
	case unknown:
		s.doubtful = append(slices.Clip(s.doubtful), next)
	}
}

// reveal makes durable a synced commit that has failed, which must not show before it is.
func (s *sim) reveal() {
	var d simDump
	s.quietly(func() { d = s.dump(s.db) })
	before := s.states[len(s.states)-2]
	if !s.background && before.differ(d, s.now) != "" {
		s.failf("a commit that is not durable shows: %s", before.differ(d, s.now))
	}
	if s.working == simFlushing {
		s.hidden = true // until the flush that it has interrupted is over
		return
	}
	s.syncHidden()
}

func (s *sim) syncHidden() {
	s.hidden = false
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

// promise returns what may be found after a power loss now, or else after a kill.
func (h *simHistory) promise(powerLoss bool) simHistory {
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

func (h *simHistory) candidates() []*simState { return slices.Concat(h.states[h.written:], h.doubtful) }

// simDump is all that a database shows.
type simDump struct {
	schemas []engine.Schema
	rows    [][]engine.Row
}

func (s *sim) dump(db *engine.DB) (d simDump) {
	var err error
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

func (st *simState) differ(d simDump, now int64) string {
	if !slices.EqualFunc(d.schemas, st.Tables, func(got engine.Schema, t model.Table) bool {
		want := simSchema(t)
		return got.Name == want.Name && slices.Equal(got.Columns, want.Columns) && reflect.DeepEqual(got.Options, want.Options)
	}) {
		return fmt.Sprintf("the schemas are %v", d.schemas)
	}
	if st.rowsAt != now {
		st.rowsAt, st.rows = now, nil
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

// match returns the place of the last candidate that a dump agrees with.
func (s *sim) match(what string, d simDump, candidates []*simState, now int64) int {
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
	s.quietly(func() { d = s.dump(s.db) })
	s.now = s.db.Store().Clock.Now().Clock
	candidates := allowed.candidates()
	i := s.match("after a restart", d, candidates, s.now)
	// States that look alike now may differ in their tombstones or expiries.
	s.ended = slices.ContainsFunc(candidates[:i], func(st *simState) bool { return st.differ(d, s.now) == "" })
	s.logf("found state %d of %d", i, len(candidates))
	if len(candidates) > 1 {
		s.pages = nil
	}
	s.simHistory = allowed
	if s.ended {
		s.states = append(slices.Clip(s.states), s.doubtful...)
		s.written = 0
		return
	}
	// What a killed process left is not yet known to be synced.
	s.states = append(slices.Clip(s.states[:min(allowed.written+i, len(s.states))]), candidates[i])
	s.written = len(s.states) - 1
}
