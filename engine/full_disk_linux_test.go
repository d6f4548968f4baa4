package engine_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

// mountSmall mounts a file system of the given kind with about 24 MiB free, until the test ends.
func mountSmall(t *testing.T, kind string) string {
	t.Helper()
	image := filepath.Join(t.TempDir(), "image")
	disk := t.TempDir()
	commands := [][]string{{"mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk}}
	if kind != "tmpfs" {
		succeeds(t, os.WriteFile(image, nil, 0o600))
		succeeds(t, os.Truncate(image, 300<<20)) // the least that mkfs.xfs takes
		commands = [][]string{{"mkfs." + kind, "-q", image}, {"mount", "-o", "loop", image, disk}}
	}
	for _, command := range commands {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Skipf("cannot mount %s here: %s: %v: %s", kind, command[0], err, out)
		}
	}
	t.Cleanup(func() {
		if err := syscall.Unmount(disk, 0); err != nil {
			t.Error("a file is still open:", errors.Join(err, syscall.Unmount(disk, syscall.MNT_DETACH)))
		}
	})
	if excess := freeBytes(t, disk) - 24<<20; excess > 0 {
		ballast := try(os.Create(filepath.Join(disk, "ballast"))).in(t)
		succeeds(t, errors.Join(syscall.Fallocate(int(ballast.Fd()), 0, 0, excess), ballast.Close()))
	}
	return disk
}

// freeBytes counts the blocks that are kept for root too, since only root can mount.
func freeBytes(t *testing.T, disk string) int64 {
	t.Helper()
	var stat syscall.Statfs_t
	succeeds(t, syscall.Statfs(disk, &stat))
	return int64(stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // its type differs in 32 bits
}

func realSmallDisk(t *testing.T, kind string) smallDisk {
	disk := mountSmall(t, kind)
	dir := filepath.Join(disk, "db")
	crowd := try(os.Create(filepath.Join(disk, "crowd"))).in(t)
	t.Cleanup(func() { succeeds(t, crowd.Close()) })
	return smallDisk{
		open: func() *engine.DB { return openOnDisk(t, dir, nil) },
		crash: func(db *engine.DB) {
			image := t.TempDir()
			succeeds(t, os.CopyFS(image, os.DirFS(dir)))
			succeeds(t, db.Close())
			succeeds(t, os.RemoveAll(dir))
			succeeds(t, os.CopyFS(dir, os.DirFS(image)))
		},
		crowd: func() {
			for size := 1 << 20; size >= 512; {
				if _, err := crowd.Write(make([]byte, size)); err != nil {
					fails(t, err, syscall.ENOSPC)
					size /= 2
				}
			}
		},
	}
}

var fileSystems = []string{"tmpfs", "ext4", "xfs"}

func TestDropFreesARealDisk(t *testing.T) {
	for _, kind := range fileSystems {
		for name, drop := range drops {
			for state, is := range map[string]struct{ crowded, restart bool }{
				"filled": {}, "crowded": {crowded: true}, "restarted": {crowded: true, restart: true},
			} {
				t.Run(fmt.Sprint(kind, "/", name, "/", state), func(t *testing.T) {
					checkDropFreesRoom(t, realSmallDisk(t, kind), drop, is.crowded, is.restart)
				})
			}
		}
	}
}

func TestDropsThatFreeNothingGoOnOnARealDisk(t *testing.T) {
	for _, kind := range fileSystems {
		t.Run(kind, func(t *testing.T) {
			disk := realSmallDisk(t, kind)
			db := disk.open()
			for i := range 20 {
				blobTable(t, db, fmt.Sprint("empty", i))
			}
			disk.crowd()
			for i := range 20 {
				succeeds(t, db.DropTable(ctx, fmt.Sprint("empty", i)))
			}
		})
	}
}

func TestRefusedBatchGivesItsRoomBackOnARealDisk(t *testing.T) {
	for _, kind := range fileSystems {
		t.Run(kind, func(t *testing.T) {
			disk := mountSmall(t, kind)
			db := openOnDisk(t, filepath.Join(disk, "db"), nil)
			before := freeBytes(t, disk)
			for _, size := range []int{14 << 20, 32 << 20} {
				refuseLargeBatch(t, db, size)
				atMost(t, "bytes lost", before-freeBytes(t, disk), 1<<20)
			}
		})
	}
}
