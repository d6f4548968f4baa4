package engine_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

func TestRealDiskFillsAndIsFreed(t *testing.T) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m"); err != nil {
		t.Skipf("mounting a tmpfs is not allowed here: %v", err)
	}
	t.Cleanup(func() {
		if err := syscall.Unmount(disk, 0); err != nil {
			t.Error("a file is still open:", errors.Join(err, syscall.Unmount(disk, syscall.MNT_DETACH)))
		}
	})
	dir := filepath.Join(disk, "db")
	ballast := filepath.Join(disk, "ballast")
	succeeds(t, os.WriteFile(ballast, make([]byte, 3<<20), 0o600))

	l := openLedger(t, dir, nil)
	n := 0
	succeeds(t, errOf(engine.OpenTable[item](l.db, "spare", nil)))
	for ; ; n++ {
		if err := l.commit(n); err != nil {
			fails(t, err, engine.ErrNoSpace)
			break
		}
	}
	same(t, l.length(t), n)
	succeeds(t, l.db.Close())

	fails(t, os.WriteFile(ballast, make([]byte, 4<<20), 0o600), syscall.ENOSPC) // takes all that is left
	l = openLedger(t, dir, nil)
	same(t, l.length(t), n)
	fails(t, l.commit(n), engine.ErrNoSpace)
	succeeds(t, l.db.DropTable(ctx, "spare"))

	succeeds(t, os.Remove(ballast))
	for end := n + 100; n < end; n++ {
		succeeds(t, l.commit(n))
	}
	succeeds(t, l.db.Close())
	same(t, openLedger(t, dir, nil).length(t), n)
}
