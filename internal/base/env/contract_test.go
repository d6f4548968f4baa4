package env_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// TestFileSystemsKeepTheFSContract holds every FS to the same behaviour, so that what is proved on
// one that can be crashed is true of the real one.
func TestFileSystemsKeepTheFSContract(t *testing.T) {
	systems := map[string]func() env.FS{
		"os": env.OS, "memory": env.Memory, "crashfs": func() env.FS { return crashfs.New() },
	}
	clauses := map[string]func(folder){
		"bytes": bytesMatchASlice, "missing": missingNames, "replace": createReplaces,
		"remove": removeKeepsOpenFiles, "rename": renameReplaces, "folders": folders,
		"lock": lockExcludes, "misuse": misusedFiles, "concurrent": concurrentCalls,
		"link": linksShareAFile, "edit": editAndTruncate, "held": heldFolderIsAnFS,
	}
	for system, newFS := range systems {
		for name, clause := range clauses {
			t.Run(system+"/"+name, func(t *testing.T) {
				d := folder{T: t, fs: newFS(), dir: filepath.Join(t.TempDir(), "db")}
				d.ok(d.fs.MkdirAll(d.dir))
				clause(d)
			})
		}
	}
}

// folder is an empty folder of the FS under test.
type folder struct {
	*testing.T
	fs  env.FS
	dir string
}

func (d folder) path(name string) string { return filepath.Join(d.dir, name) }

func (d folder) ok(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// fails checks that err is of a kind, unless that is nil, and names the file.
func (d folder) fails(err, kind error, name string) {
	d.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), d.path(name)) {
		d.Errorf("got %v, want an error (%v) that names %s", err, kind, name)
	}
}

// keep closes f when the test ends, if it is still open.
func (d folder) keep(f env.File, err error) env.File {
	d.Helper()
	d.ok(err)
	d.Cleanup(func() { _ = f.Close() })
	return f
}

func (d folder) open(name string) env.File { return d.keep(d.fs.Open(d.path(name))) }

func (d folder) create(name, text string) env.File {
	f := d.keep(d.fs.Create(d.path(name)))
	d.ok(errorOf(f.WriteAt([]byte(text), 0)))
	return f
}

func (d folder) holds(f env.File, want string) {
	d.Helper()
	size, err := f.Size()
	d.ok(err)
	got, err := io.ReadAll(io.NewSectionReader(f, 0, size+1))
	d.ok(err)
	if string(got) != want || size != int64(len(want)) {
		d.Fatalf("file holds %d bytes %.20q, want %d bytes %.20q", size, got, len(want), want)
	}
}

func (d folder) lists(want ...string) {
	d.Helper()
	got, err := d.fs.List(d.dir)
	if err != nil || !slices.Equal(got, want) {
		d.Fatalf("List = %q, %v, want %q", got, err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func linksShareAFile(d folder) {
	d.create("a", "one")
	d.create("other", "one")
	d.ok(d.fs.Link(d.path("a"), d.path("b")))
	d.fails(d.fs.Link(d.path("a"), d.path("other")), fs.ErrExist, "")
	d.fails(d.fs.Link(d.path("missing"), d.path("c")), fs.ErrNotExist, "missing")
	for pair, want := range map[[2]string]bool{{"a", "b"}: true, {"", "."}: true, {"a", "other"}: false, {"missing", "missing"}: false} {
		if d.fs.SameFile(d.path(pair[0]), d.path(pair[1])) != want {
			d.Errorf("SameFile(%q) is not %v", pair, want)
		}
	}
	d.create("a", "two")
	d.holds(d.open("b"), "one")
}

func bytesMatchASlice(d folder) {
	const seed = 1
	d.Logf("seed %d", seed)
	source := rand.NewChaCha8([32]byte{seed})
	r := rand.New(source)
	f := d.create("f", "")
	var model []byte
	grow := func(size int) { model = append(model, make([]byte, max(size-len(model), 0))...) }
	for step := range 300 {
		off := r.IntN(1 + step*1000)
		p := make([]byte, 1+r.IntN(1<<r.IntN(18)))
		_, _ = source.Read(p)
		switch r.IntN(5) {
		case 0:
			d.ok(f.Allocate(int64(off)))
			grow(off)
		case 1, 2:
			d.ok(errorOf(f.WriteAt(p, int64(off))))
			grow(off + len(p))
			copy(model[off:], p)
		default:
			want := model[min(off, len(model)):min(off+len(p), len(model))]
			n, err := f.ReadAt(p, int64(off))
			if !bytes.Equal(p[:n], want) || (n < len(p)) != errors.Is(err, io.EOF) {
				d.Fatalf("step %d: ReadAt(%d bytes, %d) = %d, %v, want the model's %d", step, len(p), off, n, err, len(want))
			}
		}
	}
	d.ok(errorOf(f.WriteAt(nil, int64(len(model))+10)))
	d.ok(errors.Join(f.Sync(), d.fs.SyncFile(d.path("f")), d.fs.SyncDir(d.dir)))
	d.holds(d.open("f"), string(model))
}

func missingNames(d folder) {
	name := d.path("none")
	for _, err := range []error{
		errorOf(d.fs.Open(name)), errorOf(d.fs.List(name)), d.fs.Remove(name), d.fs.Rename(name, d.path("to")),
		d.fs.SyncDir(name), d.fs.SyncFile(name),
		errorOf(d.fs.Create(d.path("none/f"))), errorOf(d.fs.Lock(d.path("none/f"))),
	} {
		d.fails(err, fs.ErrNotExist, "none")
	}
	d.lists()
}

func createReplaces(d folder) {
	old := d.create("f", "older")
	d.create("f", "new")
	d.holds(old, "older")
	d.holds(d.open("f"), "new")
}

func removeKeepsOpenFiles(d folder) {
	d.ok(d.create("f", "kept").Close())
	f := d.open("f")
	d.ok(d.fs.Remove(d.path("f")))
	d.lists()
	d.holds(f, "kept")
}

func renameReplaces(d folder) {
	d.create("from", "new")
	old := d.create("to", "old")
	d.ok(d.fs.Rename(d.path("from"), d.path("to")))
	d.ok(d.fs.Rename(d.path("to"), d.path("to")))
	d.lists("to")
	d.holds(old, "old")
	d.holds(d.open("to"), "new")
}

func folders(d folder) {
	d.create("c", "")
	d.create("a", "")
	d.ok(errors.Join(d.fs.MkdirAll(d.path("b/inner")), d.fs.MkdirAll(d.path("b/inner"))))
	d.lists("a", "b", "c")
	d.fails(d.fs.MkdirAll(d.path("a/inner")), fs.ErrExist, "a")
	d.fails(d.fs.Remove(d.path("b")), nil, "b")
	d.ok(d.fs.Remove(d.path("b/inner")))
	d.fails(errorOf(d.fs.Create(d.path("b"))), nil, "b")
	d.ok(d.fs.Remove(d.path("b")))
	d.lists("a", "c")
}

func lockExcludes(d folder) {
	for range 2 {
		lock, err := d.fs.Lock(d.path("LOCK"))
		d.ok(err)
		// Closing another opening would free a lock taken with fcntl.
		d.ok(d.open("LOCK").Close())
		d.fails(errorOf(d.fs.Lock(d.path("LOCK"))), errs.ErrLocked, "LOCK")
		d.ok(lock.Close())
		d.fails(lock.Close(), fs.ErrClosed, "LOCK")
	}
}

func misusedFiles(d folder) {
	f := d.create("f", "text")
	p := []byte("x")
	d.fails(errorOf(f.ReadAt(p, -1)), nil, "f")
	d.fails(errorOf(f.WriteAt(p, -1)), nil, "f")
	reader := d.open("f")
	d.fails(errorOf(reader.WriteAt(p, 0)), nil, "f")
	d.fails(reader.Allocate(100), nil, "f")
	d.ok(f.Close())
	for _, err := range []error{
		errorOf(f.ReadAt(p, 0)), errorOf(f.WriteAt(p, 0)), errorOf(f.Size()), f.Allocate(100), f.Sync(), f.Close(),
	} {
		d.fails(err, fs.ErrClosed, "f")
	}
	d.holds(reader, "text")
}

func concurrentCalls(d folder) {
	f := d.create("f", "")
	var want []byte
	var group sync.WaitGroup
	for i := range 8 {
		part := bytes.Repeat([]byte{byte(1 + i)}, 20_000)
		off := int64(len(want))
		want = append(want, part...)
		group.Go(func() {
			err := errors.Join(f.Allocate(off+int64(len(part))), errorOf(f.WriteAt(part, off)), f.Sync(), errorOf(f.ReadAt(part, off)))
			if err != nil {
				d.Error(err)
			}
		})
	}
	group.Wait()
	d.holds(f, string(want))
}

func editAndTruncate(d folder) {
	d.ok(d.create("f", "long text").Close())
	f := d.keep(d.fs.Edit(d.path("f")))
	d.ok(errorOf(f.WriteAt([]byte("s"), 0)))
	d.ok(f.Truncate(4))
	d.holds(d.open("f"), "song")
	d.ok(f.Allocate(6))
	d.holds(f, "song\x00\x00")
	d.fails(d.open("f").Truncate(0), nil, "f")
	d.fails(errorOf(d.fs.Edit(d.path("none"))), fs.ErrNotExist, "none")
	d.ok(d.fs.Link(d.path("f"), d.path("second")))
	d.fails(errorOf(d.fs.Edit(d.path("f"))), fs.ErrExist, "f")
}

func heldFolderIsAnFS(d folder) {
	d.fails(errorOf(d.fs.OpenFolder(d.path("none"))), fs.ErrNotExist, "none")
	for name, clause := range map[string]func(folder){
		"missing": missingNames, "replace": createReplaces, "remove": removeKeepsOpenFiles, "rename": renameReplaces,
		"lock": lockExcludes, "misuse": misusedFiles, "link": linksShareAFile, "edit": editAndTruncate,
	} {
		d.Run(name, func(t *testing.T) {
			inner := folder{T: t, dir: d.path(name)}
			inner.ok(d.fs.MkdirAll(inner.dir))
			held, err := d.fs.OpenFolder(inner.dir)
			inner.ok(err)
			inner.fs = held
			clause(inner)
			inner.ok(held.Close())
		})
	}
}
