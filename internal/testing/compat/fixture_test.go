// Package compat_test holds every release to the stored formats: it reads the files in
// testdata, which are never made again, and checks that later formats are refused.
// testdata/README.md describes the files. Start with read_test.go.
package compat_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/inspect"
)

const (
	fixtures = "testdata/format1"
	// sumOfSums is the SHA-256 of SHA256SUMS. If a test disagrees with the files, it is
	// the code that is wrong.
	sumOfSums = "9ffdda0598f5ac6e6b13c161f41e527cffe4c2d6bf78b737f4aae042666e182a"
	// midway lies beside fixtures, and has sums of its own.
	midway          = "../format1-midway/"
	sumOfMidwaySums = "f8c821b3c378ba279935f84714f2a6411802f8a4234bc0d3a8e2e37d52d216b7"

	// The files were written in the first seconds after origin. Nothing expires between
	// then and soon.
	soon  = time.Minute
	later = 72 * time.Hour
)

var (
	ctx    = context.Background()
	origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

func TestFilesAreUnchanged(t *testing.T) {
	unchanged(t, ".", sumOfSums)
	unchanged(t, midway, sumOfMidwaySums)
}

// unchanged compares a folder with its SHA256SUMS, and that with its own sum.
func unchanged(t *testing.T, folder, ownSum string) {
	t.Helper()
	got := sums(t, filepath.Join(fixtures, folder))
	want := map[string]string{"SHA256SUMS": ownSum}
	for _, line := range lines(string(fixture(t, filepath.Join(folder, "SHA256SUMS")))) {
		sum, name, _ := strings.Cut(line, "  ")
		want[name] = sum
	}
	sameFiles(t, got, want)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(fixtures, name))
	must(t, err)
	return b
}

// copyOf returns a copy of one of the frozen folders.
func copyOf(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), filepath.Base(name))
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(fixtures, name))))
	return dir
}

// sums returns the SHA-256 of each file under dir.
func sums(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := os.DirFS(dir)
	all := map[string]string{}
	must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		b, err := fs.ReadFile(files, name)
		all[name] = fmt.Sprintf("%x", sha256.Sum256(b))
		return err
	}))
	return all
}

func sameFiles(t *testing.T, got, want map[string]string) {
	t.Helper()
	either := maps.Clone(got)
	maps.Copy(either, want)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if got[name] != want[name] {
			t.Errorf("%s has the sum %q, want %q", name, got[name], want[name])
		}
	}
}

// at returns options whose clock stands still, some time after origin.
func at(d time.Duration) *engine.Options {
	return &engine.Options{Memory: 32 << 20, Durability: engine.Buffered, Clock: func() time.Time { return origin.Add(d) }}
}

func readOnly(o *engine.Options) *engine.Options {
	o.ReadOnly = true
	return o
}

func open(t *testing.T, dir string, o *engine.Options) *engine.DB {
	t.Helper()
	db, err := engine.Open(dir, o)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() }) // the test may have closed it
	return db
}

func tableOf(t *testing.T, db *engine.DB, name string, columns ...string) *engine.Table[engine.Row] {
	t.Helper()
	table, err := db.Table(name, columns...)
	must(t, err)
	return table
}

func verify(t *testing.T, dir string) {
	t.Helper()
	v, err := inspect.Verify(env.New(env.OS(), nil), dir, nil)
	must(t, err)
	if len(v.Problems)+len(v.Errors) > 0 {
		t.Errorf("verify finds %v and %v", v.Problems, v.Errors)
	}
}
