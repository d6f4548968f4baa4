//go:build linux || darwin

package engine_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/salvage"
)

// openItems opens a database on the real disk, with a table that holds one row more than before.
func openItems(t *testing.T, dir string) (*engine.DB, items) {
	t.Helper()
	db := openOnDisk(t, dir, nil)
	table := try(engine.OpenTable[item](db, "items", nil)).in(t)
	succeeds(t, table.Put(ctx, item{P: "p", C: count(t, table.Scan())}))
	return db, table
}

// contentsOf returns the bytes of each file in dir.
func contentsOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, entry := range try(os.ReadDir(dir)).in(t) {
		files[entry.Name()] = string(try(os.ReadFile(filepath.Join(dir, entry.Name()))).in(t))
	}
	return files
}

func TestRealFolderIsFollowedAndNotItsName(t *testing.T) {
	// Each makes the name "data" lead to the database "other", and leaves the first at "first".
	for name, setUp := range map[string]func(*testing.T) (swap func()){
		"renamed": func(t *testing.T) func() {
			return func() {
				succeeds(t, os.Rename("data", "first"))
				succeeds(t, os.Rename("other", "data"))
			}
		},
		"repointed": func(t *testing.T) func() {
			succeeds(t, os.Mkdir("first", 0o755))
			succeeds(t, os.Symlink("first", "data"))
			return func() {
				succeeds(t, os.Remove("data"))
				succeeds(t, os.Symlink("other", "data"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			swap := setUp(t)
			other, _ := openItems(t, "other")
			succeeds(t, other.Close())
			before := contentsOf(t, "other")

			db, table := openItems(t, "data")
			succeeds(t, db.Flush(ctx))
			swap()
			succeeds(t, table.Put(ctx, item{P: "p", C: 1}))
			succeeds(t, db.Checkpoint(ctx, "copy"))
			succeeds(t, db.Compact(ctx))
			succeeds(t, db.Close())

			same(t, contentsOf(t, "data"), before)
			for _, dir := range []string{"first", "copy"} {
				_, table = openItems(t, dir)
				same(t, count(t, table.Scan()), 3)
			}
		})
	}
}

func TestRealRemovedFolderFailsByName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	db, table := openItems(t, dir)
	succeeds(t, os.RemoveAll(dir))
	checkFailsAsRemoved(t, db, table, dir)
}

func TestRealRemovedLockAdmitsNoSecondWriter(t *testing.T) {
	dir := t.TempDir()
	openItems(t, dir)
	succeeds(t, os.Remove(filepath.Join(dir, "LOCK")))
	fails(t, errOf(engine.Open(dir, nil)), engine.ErrLocked)
}

// Earlier releases lock the file LOCK, and nothing else.
func TestLockOfAnEarlierReleaseExcludesAndIsExcluded(t *testing.T) {
	dir := t.TempDir()
	db, _ := openItems(t, dir)
	file := try(os.Open(filepath.Join(dir, "LOCK"))).in(t)
	defer func() { succeeds(t, file.Close()) }()
	lock := func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	fails(t, lock(), syscall.EWOULDBLOCK)
	succeeds(t, db.Close())
	succeeds(t, lock())
	fails(t, errOf(engine.Open(dir, nil)), engine.ErrLocked)
}

func TestDotDotResolvesAsTheSystemDoes(t *testing.T) {
	top := t.TempDir()
	succeeds(t, os.MkdirAll(filepath.Join(top, "real", "work"), 0o755))
	succeeds(t, os.Symlink(filepath.Join("real", "work"), filepath.Join(top, "link")))
	t.Chdir(filepath.Join(top, "link"))
	for i, dir := range []string{filepath.Join(top, "real", "db"), "../db", top + "/link/../db"} {
		db, table := openItems(t, dir)
		same(t, count(t, table.Scan()), i+1)
		succeeds(t, db.Checkpoint(ctx, "../copy"))
		succeeds(t, db.Close())
	}
	succeeds(t, errOf(os.Stat(filepath.Join(top, "real", "copy", "MANIFEST"))))
}

func TestCopyOfAPrivateDatabaseIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	for name, copyTo := range map[string]func(db *engine.DB, dir, dest string) error{
		"backup":     func(db *engine.DB, _, dest string) error { return errOf(db.Backup(ctx, dest)) },
		"checkpoint": func(db *engine.DB, _, dest string) error { return db.Checkpoint(ctx, dest) },
		"salvage": func(_ *engine.DB, dir, dest string) error {
			return errOf(salvage.Run(ctx, env.New(env.OS(), nil), dir, dest, salvage.Options{}))
		},
	} {
		for _, mode := range []fs.FileMode{0o700, 0o750, 0o755} {
			t.Run(name+" "+mode.String(), func(t *testing.T) {
				dir := t.TempDir()
				dest := filepath.Join(t.TempDir(), "copy")
				succeeds(t, os.Chmod(dir, mode))
				db, table := openItems(t, dir)
				succeeds(t, db.Flush(ctx))
				succeeds(t, table.Put(ctx, item{P: "in memory"}))
				succeeds(t, copyTo(db, dir, dest))

				same(t, try(os.Stat(dest)).in(t).Mode().Perm(), mode)
				for file := range contentsOf(t, dest) {
					info := try(os.Stat(filepath.Join(dest, file))).in(t)
					original, err := os.Stat(filepath.Join(dir, file))
					shared := err == nil && os.SameFile(info, original)
					if !shared && info.Size() > 0 && info.Mode().Perm() != 0o644&mode {
						t.Errorf("%s has the mode %v", file, info.Mode())
					}
				}
			})
		}
	}
}

func TestBackupIsClosedToAGroupThatCannotReadTheDatabase(t *testing.T) {
	dir := t.TempDir()
	dest := filepath.Join(t.TempDir(), "copy")
	succeeds(t, os.Chmod(dir, 0o750))
	if err := os.Chown(dir, -1, os.Getegid()+1); err != nil {
		t.Skip("cannot give the folder another group:", err)
	}
	db, _ := openItems(t, dir)
	succeeds(t, errOf(db.Backup(ctx, dest)))
	same(t, try(os.Stat(dest)).in(t).Mode().Perm(), 0o700)
}
