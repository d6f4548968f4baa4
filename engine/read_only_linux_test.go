package engine_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

func TestReadAndBackUpFromAReadOnlyFileSystem(t *testing.T) {
	dir := t.TempDir()
	view := t.TempDir()
	backup := t.TempDir()
	if err := syscall.Mount(dir, view, "", syscall.MS_BIND, ""); err != nil {
		t.Skipf("mounting is not allowed here: %v", err)
	}
	t.Cleanup(func() { succeeds(t, syscall.Unmount(view, syscall.MNT_DETACH)) })
	succeeds(t, syscall.Mount("", view, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	fails(t, os.WriteFile(filepath.Join(view, "probe"), nil, 0o600), syscall.EROFS)

	writer := openLedger(t, dir, &engine.Options{Durability: engine.Written})
	for n := range 100 {
		succeeds(t, writer.commit(n))
	}
	reader := openLedger(t, view, &engine.Options{ReadOnly: true})
	same(t, reader.length(t), 100)
	succeeds(t, reader.db.Checkpoint(ctx, backup)) // no link can cross to another mount
	same(t, openLedger(t, backup, nil).length(t), 100)
}
