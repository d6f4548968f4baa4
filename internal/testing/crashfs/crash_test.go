package crashfs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
)

// seeds is how many images a test draws, with the seeds from 0 up.
const seeds = 400

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func write(f env.File, text string, off int64) error { return errorOf(f.WriteAt([]byte(text), off)) }

// create makes a file whose bytes are synced and whose name is not.
func create(t *testing.T, c *FS, name, text string) env.File {
	t.Helper()
	f, err := c.Create(name)
	ok(t, err)
	ok(t, write(f, text, 0), f.Sync())
	return f
}

func read(t *testing.T, c *FS, name string) string {
	t.Helper()
	data, err := c.ReadFile(name)
	ok(t, err)
	return string(data)
}

// dump gives every file as name=text.
func dump(t *testing.T, c *FS) string {
	var files []string
	for _, name := range slices.Sorted(maps.Keys(c.names)) {
		files = append(files, name+"="+read(t, c, name))
	}
	return strings.Join(files, " ")
}

// wantOutcomes checks that crashes of c show all of want, and nothing else.
func wantOutcomes(t *testing.T, c *FS, show func(*testing.T, *FS) string, want ...string) {
	t.Helper()
	seen := map[string]bool{}
	for seed := range uint64(seeds) {
		got := show(t, c.Crash(seed))
		if !slices.Contains(want, got) {
			t.Fatalf("seed %d: got %q, want one of %q", seed, got, want)
		}
		seen[got] = true
	}
	if len(seen) != len(want) {
		t.Fatalf("seeds below %d gave only %q of %q", seeds, slices.Sorted(maps.Keys(seen)), want)
	}
}

func sectors(letters string) string {
	var b strings.Builder
	for _, letter := range letters {
		b.WriteString(strings.Repeat(string(letter), sectorSize))
	}
	return b.String()
}

// letters is the inverse of sectors for file f, with "?" for a torn sector.
func letters(t *testing.T, c *FS) (s string) {
	for part := range slices.Chunk([]byte(read(t, c, "f")), sectorSize) {
		if string(part) == sectors(string(part[:1])) {
			s += string(part[:1])
		} else {
			s += "?"
		}
	}
	return s
}

func TestSameSeedSameImage(t *testing.T) {
	build := func() *FS {
		c := New()
		for i := range 5 {
			ok(t, write(create(t, c, fmt.Sprint(i), "synced"), sectors("abc"), 6))
		}
		return c
	}
	a := build()
	b := build()
	before := dump(t, a)
	distinct := map[string]bool{}
	for seed := range uint64(seeds) {
		image := dump(t, a.Crash(seed))
		if image != dump(t, b.Crash(seed)) || image != dump(t, a.Kill().Crash(seed)) {
			t.Fatalf("seed %d gave two images", seed)
		}
		distinct[image] = true
	}
	if len(distinct) < seeds/4 {
		t.Errorf("%d seeds gave %d images", seeds, len(distinct))
	}
	if dump(t, a) != before {
		t.Error("taking images changed the original")
	}
}

func TestUnsyncedSectorsAreLostTornOrReordered(t *testing.T) {
	c := New()
	f := create(t, c, "f", sectors("soo"))
	ok(t, c.SyncDir("."), write(f, sectors("nn"), sectorSize))
	wantOutcomes(t, c, letters, "soo", "sno", "son", "snn", "s?o", "so?", "s?n", "sn?")
	if got := letters(t, c.Crash(0)); got != "soo" {
		t.Errorf("seed 0 kept %q", got)
	}
	ok(t, f.Sync())
	wantOutcomes(t, c, letters, "snn")
}

func TestUnsyncedGrowthKeepsSyncedBytes(t *testing.T) {
	c := New()
	f := create(t, c, "f", "ab")
	ok(t, c.SyncDir("."), write(f, "cd", 2))
	wantOutcomes(t, c, dump, "f=ab", "f=abc", "f=abcd", "f=ab\x00", "f=ab\x00\x00")
}

func TestUnsyncedNamesSurviveInAnySubset(t *testing.T) {
	c := New()
	create(t, c, "gone", "g")
	create(t, c, "m", "old")
	create(t, c, "tmp", "new")
	ok(t, c.SyncDir("."), c.Rename("tmp", "m"), c.Remove("gone"))
	create(t, c, "x", "x")
	var want []string
	for _, removed := range []string{"", "gone=g "} {
		for _, renamed := range []string{"m=new", "m=old tmp=new"} {
			want = append(want, removed+renamed, removed+renamed+" x=x")
		}
	}
	wantOutcomes(t, c, dump, want...)
	ok(t, c.MkdirAll("other"), c.SyncDir("other"))
	wantOutcomes(t, c, dump, want...)
	ok(t, c.SyncDir("."))
	wantOutcomes(t, c, dump, "m=new x=x")
}

func TestRenameBetweenFoldersStaysSynced(t *testing.T) {
	c := New()
	ok(t, c.MkdirAll("d"))
	create(t, c, "d/a", "text")
	ok(t, c.Rename("d/a", "d/b"), c.Rename("d/b", "c"), c.SyncDir("."))
	wantOutcomes(t, c, dump, "c=text")
	ok(t, c.SyncDir("d"))
	wantOutcomes(t, c, dump, "c=text")
}

func TestKillKeepsEverythingButSyncsNothing(t *testing.T) {
	c := New()
	f := create(t, c, "f", sectors("o"))
	ok(t, write(f, sectors("n"), 0), errorOf(c.Lock("lock")))
	killed := c.Kill()
	ok(t, write(f, sectors("x"), 0), f.Sync())
	if got := letters(t, killed); got != "n" || killed.OpenFiles() != 0 || dump(t, killed.Crash(0)) != "" {
		t.Fatalf("f is %q, %d files are open, a crash keeps %q", got, killed.OpenFiles(), dump(t, killed.Crash(0)))
	}
	ok(t, errorOf(killed.Lock("lock")), killed.SyncDir("."))
	wantOutcomes(t, killed, letters, "o", "n", "?")
	ok(t, killed.SyncFile("f"))
	wantOutcomes(t, killed, letters, "n")
}

func TestFailedSyncDropsDirtySectors(t *testing.T) {
	c := New()
	f := create(t, c, "f", sectors("oo"))
	ok(t, c.SyncDir("."), write(f, sectors("n"), 0))
	c.SetHook(FailOnce(1, Sync))
	if err := f.Sync(); !errors.Is(err, ErrInjected) {
		t.Fatalf("Sync = %v", err)
	}
	ok(t, write(f, sectors("n"), sectorSize), f.Sync())
	if got := letters(t, c); got != "nn" {
		t.Errorf("reads show %q", got)
	}
	wantOutcomes(t, c, letters, "on")
}

func TestWriteFileIsDurableAndSparesImages(t *testing.T) {
	c := New()
	ok(t, c.WriteFile("f", []byte("before")))
	image := c.Crash(0)
	ok(t, c.WriteFile("f", []byte("cut")))
	wantOutcomes(t, c, dump, "f=cut")
	wantOutcomes(t, image, dump, "f=before")
}

func TestLinkIsDurableWithItsFolderAndTakesNoRoom(t *testing.T) {
	c := New()
	ok(t, create(t, c, "a", "text").Close(), c.SyncDir("."), c.MkdirAll("d"), c.Link("a", "d/b"))
	if got := dump(t, c.Crash(0)); got != "a=text" {
		t.Errorf("before the sync a crash leaves %q", got)
	}
	ok(t, c.SyncDir("d"))
	for _, image := range []*FS{c.Kill(), c.Crash(0), c} {
		if !image.SameFile("a", "d/b") {
			t.Error("the names have come apart")
		}
		for i, name := range []string{"a", "d/b"} {
			if image.Used() != 4 {
				t.Errorf("with %d names the file takes %d bytes", 2-i, image.Used())
			}
			ok(t, image.Remove(name))
		}
		if image.Used() != 0 {
			t.Errorf("with no name the file takes %d bytes", image.Used())
		}
	}
}
