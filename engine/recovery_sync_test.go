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

// A process can recover what a killed one left unsynced. It must not report that as durable
// until it has synced it. The simulator seldom draws such a history, so these are written out.

type idRow struct {
	ID int `ringstone:"id,partition"`
}

func openIDTable(t *testing.T, fs *crashfs.FS) (*engine.DB, *engine.Table[idRow]) {
	t.Helper()
	db, err := engine.OpenWith(rigDir, nil, func(c *store.Config) {
		c.Env = env.New(fs, nil)
		c.Manual = true
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() }) // its disk may still be failing
	notes, err := engine.OpenTable[idRow](db, "notes", nil)
	if err != nil {
		t.Fatal(err)
	}
	return db, notes
}

func wantIDRows(t *testing.T, notes *engine.Table[idRow], want int) {
	t.Helper()
	if rows, err := notes.Scan().All(ctx); err != nil || len(rows) != want {
		t.Fatalf("got %v, %v; want %d rows", rows, err, want)
	}
}

func TestSyncCoversTheManifestOfAKilledProcess(t *testing.T) {
	fs := crashfs.New()
	db, notes := openIDTable(t, fs)
	if err := errors.Join(notes.Put(ctx, idRow{ID: 1}), db.Close()); err != nil {
		t.Fatal(err)
	}
	db, _ = openIDTable(t, fs)
	var killed *crashfs.FS
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.SyncDir {
			killed = fs.Kill()
		}
		return nil
	})
	if err := db.CreateTable(ctx, engine.Schema{Name: "more", Columns: notes.Columns()}); err != nil {
		t.Fatal(err)
	}
	db, _ = openIDTable(t, killed)
	_, err := db.Schema("more")
	if errors.Join(err, db.Sync(ctx)) != nil {
		t.Fatal("the table is missing after the kill, or Sync failed")
	}
	db, _ = openIDTable(t, killed.Crash(0))
	if _, err := db.Schema("more"); err != nil {
		t.Fatal(err)
	}
}

// diskAfterFailedSync returns a disk that shows a commit whose fsync failed, and on which
// no flush can succeed, nor any call of the given kind.
func diskAfterFailedSync(t *testing.T, failing crashfs.Kind) *crashfs.FS {
	t.Helper()
	fs := crashfs.New()
	_, notes := openIDTable(t, fs)
	if err := notes.Put(ctx, idRow{ID: 1}); err != nil {
		t.Fatal(err)
	}
	fs.SetHook(crashfs.FailOnce(1, crashfs.Sync))
	if err := notes.Put(ctx, idRow{ID: 2}); !errors.Is(err, engine.ErrOutcomeUnknown) {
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
	fs := diskAfterFailedSync(t, crashfs.Remove)
	db, notes := openIDTable(t, fs)
	wantIDRows(t, notes, 2)
	if err := db.Sync(ctx); err != nil {
		t.Fatal(err)
	}
	_, notes = openIDTable(t, fs.Crash(0))
	wantIDRows(t, notes, 2)
}

func TestCloseReportsARecoveredLogThatIsNotDurable(t *testing.T) {
	db, notes := openIDTable(t, diskAfterFailedSync(t, crashfs.SyncFile))
	wantIDRows(t, notes, 2)
	if err := db.Close(); !errors.Is(err, crashfs.ErrInjected) {
		t.Fatalf("got %v, want the injected error", err)
	}
}
