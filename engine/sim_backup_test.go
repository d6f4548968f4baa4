package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// This file has the operations that look at the database while it goes on changing.

const (
	simBackupDir = "backup"
	simNoBackup  = "no backup" // what readBackup returns for a missing or unfinished one
)

// watching calls see before each call of the file system that fn makes.
func (s *sim) watching(see func(crashfs.Op), fn func()) {
	if !s.background {
		s.fs.SetHook(func(op crashfs.Op) error {
			see(op)
			return s.hook(op)
		})
		defer s.fs.SetHook(s.hook)
	}
	fn()
}

// backUp replaces the history's one backup. A crash must leave that or the new one.
func (s *sim) backUp() {
	before := s.fs.Kill()
	want := s.state()
	var images []*crashfs.FS
	options := engine.BackupOptions{Link: s.oneIn(2)}
	call := func(ctx context.Context) error {
		_, err := s.db.BackupWith(ctx, simBackupDir, options)
		// A crash can take back commits that were backed up before they were synced.
		if errors.Is(err, engine.ErrNewerBackup) && s.backedUp != s.db {
			options.DiscardNewer = true
			_, err = s.db.BackupWith(ctx, simBackupDir, options)
		}
		if err == nil {
			s.backedUp = s.db
		}
		return err
	}
	var err error
	takeImages := func(op crashfs.Op) {
		if op.Kind.Mutates() && s.crashEvery > 0 && s.diskRand.IntN(2*s.crashEvery) == 0 {
			images = append(images, s.takeImage(s.fs, simHistory{}, op).fs)
		}
	}
	s.watching(takeImages, func() { err = s.work("back up", simCompacting, call) })

	got := s.readBackup(s.fs.Crash(0), want)
	if err == nil && got != "" {
		s.failf("the backup is not the database as it was: %s", got)
	}
	// The last backup too may have been cut short, and not yet be durable.
	allowed := []string{"", s.readBackup(before.Crash(0), want), s.readBackup(before, want)}
	for _, image := range append(images, s.fs.Kill()) {
		s.recoveries++
		if got := s.readBackup(image, want); !slices.Contains(allowed, got) {
			s.failf("a crash leaves neither the new backup nor the last, but %s", got)
		}
	}
}

// readBackup returns "" if the backup on a disk is as wanted, or else all that it holds.
func (s *sim) readBackup(fs *crashfs.FS, want *simState) string {
	db, err := engine.OpenWith(simBackupDir, &engine.Options{Memory: 4 << 20, ReadOnly: true}, func(c *store.Config) {
		c.Env = env.New(fs, func() time.Time { return time.UnixMicro(s.wall.Load()) })
	})
	unfinished := errors.Is(err, engine.ErrCorrupt) && strings.Contains(err.Error(), "not finished")
	if errors.Is(err, engine.ErrNoDatabase) || unfinished {
		return simNoBackup
	}
	s.must(err)
	d := s.dump(db)
	now := db.Store().Clock.Now().Clock
	s.must(db.Close())
	if want.differ(d, now) == "" {
		return ""
	}
	return fmt.Sprint(want.differ(d, now), " in ", d.rows)
}

// openAmidChanges is openReadOnly with the writer at work between the reader's calls.
func (s *sim) openAmidChanges() {
	s.logf("open read-only amid changes")
	ops := []simOp{
		{8, (*sim).writeOne}, {3, (*sim).writeBatch}, {4, (*sim).alter}, {4, (*sim).flush}, {1, (*sim).rotate},
		{2, (*sim).compactStep}, {2, (*sim).compactAll}, {2, (*sim).sync},
	}
	allowed := s.candidates()
	var db *engine.DB
	runWriter := s.writerMeanwhile(ops, 12, &allowed)
	open := func() (err error) {
		db, err = s.open(s.fs, true)
		return err
	}
	s.watching(runWriter, func() { s.tryRead(open) })
	if db != nil {
		s.withoutFaults(func() {
			s.findState("read-only", s.dump(db), allowed, db.Store().Clock.Now().Clock)
			s.must(db.Close())
		})
	}
}

// writerMeanwhile returns a hook that runs up to left of the writer's operations between a reader's calls of
// the file system. It adds to allowed each state that the reader may then find.
func (s *sim) writerMeanwhile(ops []simOp, left int, allowed *[]*simState) func(crashfs.Op) {
	return func(crashfs.Op) {
		for !s.interleaving && left > 0 && len(s.state().Tables) > 0 && s.oneIn(3) {
			s.logf("meanwhile:")
			left--
			s.interleaving = true
			s.do(ops)
			s.interleaving = false
			*allowed = append(*allowed, s.candidates()...)
		}
	}
}
