package version_test

import (
	"path/filepath"
	"testing"

	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

func TestObsoleteFileIsDeletedByItsLastUnpin(t *testing.T) {
	db, _, path := openWithSSTable(t)
	point, err := db.Current.Pin()
	must(t, err)

	must(t, db.Versions.Apply(dropAll))
	if !exists(db, path) {
		t.Error("the file was deleted under a read")
	}

	point.Unpin()
	if exists(db, path) {
		t.Error("the file outlived its last read")
	}
}

func TestFolderDeletesNothingAfterLeave(t *testing.T) {
	db, _, path := openWithSSTable(t)

	db.Versions.Folder.Close()
	db.Versions.Folder.Delete(path)

	if !exists(db, path) {
		t.Error("the file was deleted")
	}
}

func TestFolderDeletesNothingOnceItHasAnotherDatabasesManifest(t *testing.T) {
	db, _, path := openWithSSTable(t)
	manifestPath := filepath.Join(storetest.Dir, manifest.Name)
	foreign, err := storetest.Open(t).Disk.ReadFile(manifestPath)
	must(t, err)

	must(t, db.Disk.WriteFile(manifestPath, foreign))
	db.Versions.Folder.Delete(path)

	if !exists(db, path) {
		t.Error("the file was deleted")
	}
}
