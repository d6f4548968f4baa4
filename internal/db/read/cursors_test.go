package read_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// cursor is the least that holds a lease.
type cursor struct {
	lease   read.Lease
	watched bool
}

func (c *cursor) CloseWhenUnreachable() { c.watched = true }

// openCursor begins a scan under a lease. snapshot may be nil.
func openCursor(ctx context.Context, t *testing.T, db *storetest.DB, table uint32, snapshot *read.Snapshot) *cursor {
	t.Helper()
	r := openReader(t, db, table, snapshot)
	query := storetest.Everything()
	query.Copies = true
	r.Scan(ctx, &query)
	c := new(cursor)
	c.lease.Begin(ctx, r, c)
	t.Cleanup(func() { c.lease.End() })
	return c
}

// revoked returns why the cursor can no longer read, or nil.
func (c *cursor) revoked() error {
	err := c.lease.Enter()
	if err == nil {
		c.lease.Leave()
	}
	return err
}

func TestCursorIsWatchedOnlyOnceItPinsAnOldReadState(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	db.Put(table, storetest.Row{})
	snapshot := newSnapshot(t, db)
	c := openCursor(t.Context(), t, db, table, nil)
	if c.watched {
		t.Error("a cursor of the live read state is watched")
	}
	db.Flush()
	if !c.watched {
		t.Error("a cursor is not watched after a flush")
	}
	if !openCursor(t.Context(), t, db, table, snapshot).watched {
		t.Error("a cursor in an old snapshot is not watched from the start")
	}
}

func TestForgottenCursorLetsGoWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.Open(t)
		table := db.CreateTable("t")
		db.Put(table, storetest.Row{})
		db.Flush()
		ctx, cancel := context.WithCancel(t.Context())
		c := openCursor(ctx, t, db, table, nil)
		storetest.Must(t, db.Catalog.Truncate(ctx, table))
		usedWhilePinned := db.Disk.Used()

		cancel()
		synctest.Wait()
		if err := c.revoked(); !errors.Is(err, context.Canceled) {
			t.Errorf("the cursor's next read: %v, want context.Canceled", err)
		}
		if db.Disk.Used() >= usedWhilePinned {
			t.Error("the SSTable that only the cursor needed is still on disk")
		}
	})
}

func TestClosingTheDatabaseEndsItsCursorsAndSnapshots(t *testing.T) {
	db := storetest.Open(t)
	table := db.CreateTable("t")
	c := openCursor(t.Context(), t, db, table, nil)
	snapshot := newSnapshot(t, db)
	storetest.Must(t, db.Close())

	if err := c.revoked(); !errors.Is(err, errs.ErrClosed) {
		t.Errorf("the cursor's next read: %v, want ErrClosed", err)
	}
	if !snapshot.Stopped() {
		t.Error("the snapshot is still open")
	}
}
