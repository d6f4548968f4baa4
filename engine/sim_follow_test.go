package engine_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file renames tables and columns, and follows the database with a read-only one.

// rename renames a table or a column. If the new name is taken, the two swap names.
func (s *sim) rename() {
	db := s.state()
	t := s.anyTable()
	if s.oneIn(2) {
		to := simPick(s, "a", "b", "c")
		names := map[string]string{t.Name: to}
		if _, taken := db.Table(to); taken {
			names[to] = t.Name
		}
		s.changeManifest(fmt.Sprint("rename tables ", names), db.Renamed(names), func(ctx context.Context) error {
			return s.db.RenameTables(ctx, names)
		})
		return
	}
	// Names keep their first letter, by which sim.alter tells that a column is not in the key.
	from := simPick(s, t.Columns...).Name
	to := fmt.Sprint(from[:1], s.rand.IntN(5))
	names := map[string]string{from: to}
	if slices.ContainsFunc(t.Columns, func(c model.Column) bool { return c.Name == to }) {
		names[to] = from
	}
	s.changeManifest(fmt.Sprint("rename columns of ", t.Name, names), db.With(t.Renamed(names)), func(ctx context.Context) error {
		return s.db.RenameColumns(ctx, t.Name, names)
	})
}

// follow opens the database read-only, and has that catch up a few times while the history goes on.
func (s *sim) follow() {
	if s.failAt > 0 {
		return // such a history runs once for each of its calls, and this makes very many
	}
	s.logf("open a follower")
	var follower *engine.DB
	s.tryRead(func() (err error) {
		follower, err = s.open(s.fs, true)
		return err
	})
	if follower == nil {
		return
	}
	ops := []simOp{
		{20, (*sim).writeOne}, {8, (*sim).writeBatch}, {3, (*sim).alter}, {1, (*sim).rename}, {3, (*sim).flush},
		{2, (*sim).rotate}, {4, (*sim).compactStep}, {1, (*sim).compactAll}, {4, (*sim).sync}, {3, (*sim).stepClock},
		{1, (*sim).resetClock}, {1, (*sim).bulkLoad}, {1, (*sim).dropAnyRange}, {1, (*sim).restartUnderFollower},
		{2 * s.faults, (*sim).scheduleFault},
	}
	if s.shape != simMixed {
		ops = append(ops, simOp{3, (*sim).writeMany})
	}
	for range 1 + s.rand.IntN(4) {
		for range s.rand.IntN(4) {
			if len(s.state().Tables) > 0 && !s.ambiguous {
				s.do(ops)
			}
		}
		if s.ambiguous {
			break
		}
		s.catchUp(follower)
	}
	s.withoutFaults(func() { s.must(follower.Close()) })
}

// restartUnderFollower closes the writer or kills it, and opens it again on the same disk.
func (s *sim) restartUnderFollower() {
	s.closeReaders()
	mayKill := (s.crashEvery > 0 || s.faults > 0) && !s.background
	if !mayKill || s.oneIn(2) {
		s.logf("close and open")
		if s.try(s.db.Close) == nil {
			s.acknowledge(engine.Synced)
		}
		s.restart(s.afterCrash(false))
		return
	}
	s.logf("kill and open")
	s.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind.Mutates() {
			return crashfs.ErrInjected
		}
		return nil
	})
	_ = s.db.Close() // it can change nothing, as if the process had died
	s.fs.SetHook(s.hook)
	s.injected++
	s.pages = nil
	s.restart(s.afterCrash(true)) // a sync that fails may lose what a power loss would
}

// catchUp has a follower catch up, perhaps with the writer at work between its calls. It must then
// show a state that a read-only open could have found, and an older snapshot must be as it was.
func (s *sim) catchUp(follower *engine.DB) {
	s.logf("catch up")
	snapshot, err := follower.Snapshot()
	s.must(err)
	defer snapshot.Close()
	var before simDump
	var handles []*engine.Table[engine.Row]
	s.withoutFaults(func() {
		before = s.dump(follower)
		for _, schema := range before.schemas {
			h, err := follower.Table(schema.Name)
			s.must(err)
			handles = append(handles, h.In(snapshot))
		}
	})

	allowed, err := s.catchUpAmidChanges(follower)
	s.withoutFaults(func() {
		after := s.dump(follower)
		if err == nil {
			s.findState("after CatchUp", after, allowed, follower.Store().Clock.Now().Clock)
		} else if !reflect.DeepEqual(after.schemas, before.schemas) || !simSameRows(after.rows, before.rows) {
			s.failf("a CatchUp that failed has changed the database")
		}
		for i, h := range handles {
			rows, err := h.Scan().StaticRows().All(simCtx)
			s.must(err)
			if !simSameRows(rows, before.rows[i]) {
				s.failf("CatchUp has changed table %s in a snapshot", before.schemas[i].Name)
			}
		}
	})
}

func simSameRows(a, b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

// catchUpAmidChanges calls CatchUp, and returns the states that it may have found.
func (s *sim) catchUpAmidChanges(follower *engine.DB) (allowed []*simState, err error) {
	ops := []simOp{
		{8, (*sim).writeOne}, {3, (*sim).writeBatch}, {3, (*sim).alter}, {1, (*sim).rename}, {4, (*sim).flush},
		{1, (*sim).rotate}, {2, (*sim).compactStep}, {2, (*sim).compactAll}, {2, (*sim).sync},
	}
	allowed = s.candidates()
	runWriter := s.writerMeanwhile(ops, simPick(s, 0, 0, 2, 8), &allowed)
	s.watching(runWriter, func() {
		s.tryRead(func() error {
			err = follower.CatchUp(simCtx)
			// After a fault, the writer may lose or take back what the follower has seen.
			if errors.Is(err, engine.ErrNoDatabase) && strings.Contains(err.Error(), "read from it") && s.injected > 0 {
				s.logf("  refused: %v", err)
				return nil
			}
			return err
		})
	})
	return allowed, err
}
