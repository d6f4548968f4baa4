package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// These histories are rare among the random ones: what a killed process left unsynced is
// read by the next, which must not then call it durable unless it is.

type simNote struct {
	ID int `ringstone:"id,partition"`
}

func simOpenNotes(t *testing.T, fs *crashfs.FS) (*engine.DB, *engine.Table[simNote]) {
	t.Helper()
	db, err := engine.OpenWith(simDir, nil, func(c *store.Config) {
		c.Env = env.New(fs, nil)
		c.Manual = true
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() }) // its disk may still be failing
	notes, err := engine.OpenTable[simNote](db, "notes", nil)
	if err != nil {
		t.Fatal(err)
	}
	return db, notes
}

func simWantNotes(t *testing.T, notes *engine.Table[simNote], want int) {
	t.Helper()
	if rows, err := notes.Scan().All(simCtx); err != nil || len(rows) != want {
		t.Fatalf("got %v, %v; want %d rows", rows, err, want)
	}
}

func TestSyncCoversTheManifestOfAKilledProcess(t *testing.T) {
	fs := crashfs.New()
	db, notes := simOpenNotes(t, fs)
	if err := errors.Join(notes.Put(simCtx, simNote{1}), db.Close()); err != nil {
		t.Fatal(err)
	}
	db, _ = simOpenNotes(t, fs)
	var killed *crashfs.FS
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.SyncDir {
			killed = fs.Kill()
		}
		return nil
	})
	if err := db.CreateTable(simCtx, engine.Schema{Name: "more", Columns: notes.Columns()}); err != nil {
		t.Fatal(err)
	}
	db, _ = simOpenNotes(t, killed)
	if _, err := db.Schema("more"); errors.Join(err, db.Sync(simCtx)) != nil {
		t.Fatal("the table is missing after the kill, or Sync failed")
	}
	db, _ = simOpenNotes(t, killed.Crash(0))
	if _, err := db.Schema("more"); err != nil {
		t.Fatal(err)
	}
}

// simAfterFailedSync returns a disk that shows a commit whose fsync failed, and on which
// no flush can succeed, nor any call of the given kind.
func simAfterFailedSync(t *testing.T, failing crashfs.Kind) *crashfs.FS {
	t.Helper()
	fs := crashfs.New()
	_, notes := simOpenNotes(t, fs)
	if err := notes.Put(simCtx, simNote{1}); err != nil {
		t.Fatal(err)
	}
	fs.SetHook(crashfs.FailOnce(1, crashfs.Sync))
	if err := notes.Put(simCtx, simNote{2}); !errors.Is(err, engine.ErrOutcomeUnknown) {
		t.Fatalf("got %v, want an unknown outcome", err)
	}
	fs = fs.Kill()
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == failing || op.Kind == crashfs.Create && strings.HasSuffix(op.Name, ".sst") {
			return crashfs.ErrInjected
		}
		return nil
	})
	return fs
}

func TestSyncCoversALogWhoseFsyncFailedBeforeARestart(t *testing.T) {
	fs := simAfterFailedSync(t, crashfs.Remove)
	db, notes := simOpenNotes(t, fs)
	simWantNotes(t, notes, 2)
	if err := db.Sync(simCtx); err != nil {
		t.Fatal(err)
	}
	_, notes = simOpenNotes(t, fs.Crash(0))
	simWantNotes(t, notes, 2)
}

func TestCloseReportsARecoveredLogThatIsNotDurable(t *testing.T) {
	db, notes := simOpenNotes(t, simAfterFailedSync(t, crashfs.SyncFile))
	simWantNotes(t, notes, 2)
	if err := db.Close(); !errors.Is(err, crashfs.ErrInjected) {
		t.Fatalf("got %v, want the injected error", err)
	}
}
