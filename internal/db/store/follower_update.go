package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// update is what one attempt of a follower has read, and not yet shown. It is of one of two kinds.
//
// If the writer has only committed and compacted, the update continues the store's memtable with the
// rest of the WAL. Its commits wait in pending, since a memtable cannot take one back.
//
// After a flush or a change that is in no WAL, the update replays the WAL into a new memtable. That
// frees the rows which are now in files, and lets one read state bring in the change together with the
// commits on both sides of it.
type update struct {
	*follower
	attempt
	held *readonly.Held

	next      position
	continues bool
	version   *version.Version   // holds a reference
	memtable  *memtable.Memtable // holds a reference
	pending   []pendingCommit
	// pendingSize is charged to the memory budget. walBytes is the size of the records that were read.
	pendingSize, walBytes int64
	clock                 *clock.Clock
	timestamps            *clock.Timestamps
}

// pendingCommit is a commit that has been checked, and owns its bytes.
type pendingCommit struct {
	header batch.Header
	ops    []byte
}

// read fills u from the held files.
func (u *update) read(ctx context.Context) error {
	u.begin()
	err := u.loadVersion()
	if err == nil {
		err = u.replay(ctx)
	}
	if u.walBytes > 0 {
		u.held.SyncWAL()
	}
	altered, err := u.held.Recheck(err)
	if altered && !u.stopAtManifest {
		return errSchemaChanged
	}
	return err
}

// begin decides the kind of the update, and sets u.next to where its replay starts.
func (u *update) begin() {
	m := u.held.Manifest
	u.next = position{manifest: m, counters: m.Counters, bookmark: wal.StartOf(m.Log)}
	u.continues = u.at != nil && !u.fromStart && u.at.continuesTo(m)
	if !u.continues {
		return
	}
	u.next.bookmark = u.at.bookmark
	u.next.lastReplayed = u.at.lastReplayed
	if replayed := &u.at.counters; replayed.Seq > m.Seq {
		u.next.counters.Seq = replayed.Seq
		u.next.counters.Time = replayed.Time
		u.next.counters.Clock = replayed.Clock
		u.next.counters.Times = replayed.Times
	}
}

// continuesTo reports whether all that a later manifest's database has beyond p is in the WAL, past
// p's bookmark.
func (p *position) continuesTo(later *manifest.Manifest) bool {
	sameWAL := later.Log == p.counters.Log && later.SameCopy(&p.counters)
	if later.Log == 0 {
		sameWAL = sameWAL && later.Seq == p.counters.Seq // one may have begun and ended meanwhile
	}
	return sameWAL && later.Changes == p.counters.Changes && !p.stoppedEarly
}

// loadVersion sets u.version, and opens the files that the store lacks.
func (u *update) loadVersion() (err error) {
	s := u.store
	m := u.next.manifest
	current := s.Current.Peek().Version
	if u.continues {
		// Keeping the schema values keeps the column plans and dead ranges that go with them.
		for i, t := range m.Tables {
			m.Tables[i].Schema = cmp.Or(current.Schema(t.Schema.ID), t.Schema)
		}
		if bytes.Equal(m.Encode(), u.at.manifest.Encode()) {
			current.Ref()
			u.version = current
			return nil
		}
	}
	u.version, err = version.Reload(s.fileCache, s.config.Dir, m.Tables, u.reusable(m))
	return err
}

// errReplayDone ends a replay early.
var errReplayDone = errors.New("replayed enough")

// replay reads the WAL from u.next.bookmark on, and moves u.next past it.
func (u *update) replay(ctx context.Context) (err error) {
	if err := u.chooseMemtable(); err != nil {
		return err
	}
	c := &u.store.config
	logger := c.Logger
	if u.at != nil {
		logger = slog.New(slog.DiscardHandler) // or each catch-up with an idle writer would warn of the gap
	}
	u.clock = clock.New(c.Env, logger, u.next.counters)
	u.timestamps = clock.NewTimestamps(c.Env, &manifest.Manifest{Counters: u.next.counters, Tables: u.next.manifest.Tables})
	if u.next.counters.Log == 0 {
		return nil
	}
	var checker batch.Checker
	u.next.bookmark, err = wal.ReplayFrom(env.New(u.held, nil), c.Dir, u.next.bookmark, func(record wal.Record) error {
		if err := u.store.checkOpen(ctx); err != nil {
			return err
		}
		return u.add(&checker, record)
	})
	u.clock.Save(&u.next.counters)
	u.timestamps.Save(&u.next.counters)
	if errors.Is(err, errReplayDone) {
		u.next.stoppedEarly = true
		return nil
	}
	return err
}

// chooseMemtable sets u.memtable to the store's, or to a new one.
func (u *update) chooseMemtable() (err error) {
	s := u.store
	active := s.Current.Peek().Active()
	if u.continues {
		active.Ref()
		u.memtable = active
		return nil
	}
	u.memtable, err = memtable.New(s.config.Env, s.Budget, active.Generation+1)
	return err
}

// add takes the next record of the WAL.
func (u *update) add(checker *batch.Checker, record wal.Record) error {
	header, ops, ok := checker.Next(record.Data, u.version.Schema)
	if u.stopAtManifest && header.Seq > u.next.manifest.Seq {
		return errReplayDone
	}
	inSequence := u.next.lastReplayed == 0 || header.Seq == u.next.lastReplayed+1
	if !ok || !inSequence {
		return malformedCommit(record)
	}
	u.next.lastReplayed = header.Seq
	u.walBytes += int64(len(record.Data))
	contents := batch.ContentsOf(ops)
	// The counters cover the commits up to their own last one.
	if header.Seq > u.next.counters.Seq {
		u.next.counters.Seq = header.Seq
		u.clock.Replay(header.Wall)
		u.timestamps.Replay(&header, contents.Tables)
	}
	if !u.continues {
		u.memtable.Begin(&header, contents, u.version).Apply()
		return nil
	}
	u.pending = append(u.pending, pendingCommit{header: header, ops: bytes.Clone(ops)})
	u.pendingSize += int64(len(ops))
	u.store.Budget.Charge(int64(len(ops)))
	return nil
}

// install shows the update to reads: all of it or, after an error, none.
func (u *update) install(ctx context.Context) error {
	s := u.store
	u.clock.Start()
	return s.Pipeline.Exclusive(ctx, func(appender *commit.Appender) error {
		if err := s.checkOpen(ctx); err != nil {
			return err
		}
		s.Timestamps.Adopt(u.timestamps)
		clockWentBack := s.Clock.Adopt(u.clock)
		if clockWentBack || !u.continues {
			s.Reads.DeadRanges.Clear()
		}
		for i := range u.pending {
			c := &u.pending[i]
			s.Reads.DeadRanges.Invalidate(c.ops)
			u.memtable.Apply(&c.header, c.ops, u.version)
		}
		u.memtable.Publish(u.memtable.Snapshot())
		for _, t := range s.Current.Peek().Tables {
			if u.version.Table(t.Schema.ID) == nil {
				s.Metrics.ForgetTable(t.Schema.ID)
			}
		}
		s.Metrics.WALBytes.Add(u.walBytes)
		appender.Follow(u.next.counters, u.version, u.memtable)
		return nil
	})
}

// release drops what u holds. The store has its own references to what was installed.
func (u *update) release() {
	u.store.Budget.Charge(-u.pendingSize)
	if u.memtable != nil {
		u.memtable.Unref()
	}
	if u.version != nil {
		u.version.Unref()
	}
}
