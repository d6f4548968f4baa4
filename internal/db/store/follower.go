package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/wal"
)

// follower moves a read-only store to the state of its folder, first when it is opened and then at
// each CatchUp. It takes no lock on the folder, so the writer may delete any file at any time. It
// therefore opens all that it lacks first, which is quick, and only then reads them into an update.
// Reads see nothing of an update until it is whole.
type follower struct {
	store *Store

	turn  *lifecycle.Semaphore // guards the rest. Close takes it for good
	files heldFiles
	at    *position // nil until the first update
}

// heldFiles is the file system of the store's file cache: the files that the update under way holds.
type heldFiles struct{ env.FS }

// position is how far a follower has read its folder.
type position struct {
	manifest *manifest.Manifest
	// counters are the manifest's, moved on by the commits that were replayed.
	counters manifest.Counters
	// bookmark is after the commit lastReplayed, which is zero if the WAL had none.
	bookmark     wal.Bookmark
	lastReplayed uint64
	// stoppedEarly is set if the replay did not reach the end of the WAL. The bookmark is then of no use.
	stoppedEarly bool
}

// maxAttempts bounds how often a catch-up starts again because of the writer.
const maxAttempts = 10

// attempt says how to read the folder, given what went wrong before.
type attempt struct {
	// stopAtManifest ends the replay at the manifest's own last commit. It is for after the schema
	// has changed during an attempt. That commit is after all that the catch-up must see, and before
	// any further change, so this attempt cannot fail in the same way.
	stopAtManifest bool
	// fromStart replays the whole WAL, even if a part of it has been replayed before.
	fromStart bool
}

// errSchemaChanged means that the end of the WAL may belong to a later manifest.
var errSchemaChanged = errors.New("the schema changed while the log was read")

// catchUp reads and installs an update, and starts again if the writer gets in the way.
func (f *follower) catchUp(ctx context.Context) error {
	if err := f.turn.Acquire(ctx); err != nil {
		return err
	}
	defer f.turn.Release()
	var how attempt
	lastCorruption := ""
	for range maxAttempts {
		switch err := f.try(ctx, how); {
		case errors.Is(err, errSchemaChanged):
			how.stopAtManifest = true
		case errors.Is(err, wal.ErrBookmarkLost):
			how.fromStart = true
		case errors.Is(err, errs.ErrCorrupt) && err.Error() != lastCorruption:
			// The writer may have deleted and recreated a WAL segment while it was read, which
			// looks like corruption. The error is reported only if it recurs unchanged.
			lastCorruption = err.Error()
		default:
			return err
		}
	}
	return readonly.TooFast(f.store.config.Dir)
}

// try makes one attempt to catch up.
func (f *follower) try(ctx context.Context, how attempt) error {
	s := f.store
	if err := s.checkOpen(ctx); err != nil {
		return err
	}
	if f.at != nil && s.folder.Displaced() {
		return f.refuse("is now another folder")
	}
	held, err := readonly.HoldNew(s.folder, s.config.Dir, f.openFiles)
	if err != nil {
		return err
	}
	defer held.Close()
	if f.at != nil && held.Manifest.ID != f.at.manifest.ID {
		return f.refuse("now holds another database")
	}
	f.files.FS = held
	u := &update{follower: f, held: held, attempt: how}
	defer u.release()
	if err := u.read(ctx); err != nil {
		return err
	}
	if err := f.checkFollows(&u.next); err != nil {
		return err
	}
	if err := u.install(ctx); err != nil {
		return err
	}
	f.at = new(u.next)
	return nil
}

// reusable returns, by number, the store's open files that a later manifest lists.
func (f *follower) reusable(later *manifest.Manifest) map[uint64]*version.File {
	if f.at == nil || !later.SameCopy(&f.at.counters) {
		return nil
	}
	return f.store.Current.Peek().Reusable(later)
}

// openFiles is reusable as a readonly.OpenFiles.
func (f *follower) openFiles(later *manifest.Manifest) map[uint64]bool {
	open := map[uint64]bool{}
	for number := range f.reusable(later) {
		open[number] = true
	}
	return open
}

// checkFollows fails unless next has all the history that the store has shown.
func (f *follower) checkFollows(next *position) error {
	if f.at == nil {
		return nil
	}
	shown := &f.at.counters
	older := next.counters.Seq < shown.Seq || next.counters.Changes < shown.Changes
	if older || !next.counters.Includes(shown) {
		return f.refuse("now holds a state that lacks commits which have been read from it")
	}
	// A schema change whose manifest could not be synced may be taken back. Its ids are then given
	// out again, and whoever is bound to them would misread the new table or column.
	current := f.store.Current.Peek()
	reusesIDs := func(t manifest.Table) bool {
		earlier := current.Schema(t.Schema.ID)
		return earlier != nil && earlier != t.Schema && !earlier.ReadableAs(t.Schema)
	}
	if next.counters.LastTable < shown.LastTable || slices.ContainsFunc(next.manifest.Tables, reusesIDs) {
		return f.refuse("has taken back a schema change that has been read from it")
	}
	return nil
}

func (f *follower) refuse(why string) error {
	return fmt.Errorf("cannot catch up: %s %s; open it again: %w", f.store.config.Dir, why, errs.ErrNoDatabase)
}
