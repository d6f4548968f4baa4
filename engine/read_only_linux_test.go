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
	mountPoint := t.TempDir()
	backup := t.TempDir()
	if err := syscall.Mount(dir, mountPoint, "", syscall.MS_BIND, ""); err != nil {
		t.Skipf("mounting is not allowed here: %v", err)
	}
	t.Cleanup(func() { succeeds(t, syscall.Unmount(mountPoint, syscall.MNT_DETACH)) })
	succeeds(t, syscall.Mount("", mountPoint, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	fails(t, os.WriteFile(filepath.Join(mountPoint, "probe"), nil, 0o600), syscall.EROFS)

	writer := openLedger(t, dir, &engine.Options{Durability: engine.Written})
	for n := range 100 {
		succeeds(t, writer.commit(n))
	}
	reader := openLedger(t, mountPoint, &engine.Options{ReadOnly: true})
	same(t, reader.length(t), 100)
	succeeds(t, reader.db.Checkpoint(ctx, backup)) // no link can cross to another mount
	same(t, openLedger(t, backup, nil).length(t), 100)
}
