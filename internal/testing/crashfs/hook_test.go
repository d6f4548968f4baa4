package crashfs

import (
	"errors"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
)

func TestFailOnceAndFailFrom(t *testing.T) {
	for want, hook := range map[string]Hook{"f=a\x00c": FailOnce(2, Write), "f=a": FailFrom(2, Write)} {
		c := New()
		f := create(t, c, "f", "")
		c.SetHook(hook)
		ok(t, f.Sync(), write(f, "a", 0), f.Sync())
		if err := write(f, "b", 1); !errors.Is(err, ErrInjected) {
			t.Errorf("second write: %v", err)
		}
		_ = write(f, "c", 2)
		if got := dump(t, c); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHookSeesCallsAndShortensWrites(t *testing.T) {
	c := New()
	var ops []string
	c.SetHook(func(op Op) error {
		ops = append(ops, op.String())
		if op.Kind == Create {
			return nil
		}
		return ShortWrite(2)
	})
	f, err := c.Create("./f")
	ok(t, err)
	if n, err := f.WriteAt([]byte("abcd"), 0); n != 2 || !errors.Is(err, ErrInjected) || dump(t, c) != "f=ab" {
		t.Errorf("WriteAt = %d, %v, leaving %q", n, err, dump(t, c))
	}
	if err := f.Close(); err == nil || c.OpenFiles() != 0 {
		t.Errorf("Close = %v, leaving %d open", err, c.OpenFiles())
	}
	want := []string{"create f", "write f: 4 bytes at 0", "close f"}
	if !slices.Equal(ops, want) || c.Count() != 3 || c.Count(Write) != 1 || c.Bytes(Write) != 4 {
		t.Errorf("saw %q, counted %d calls, %d writes, %d bytes", ops, c.Count(), c.Count(Write), c.Bytes(Write))
	}
}

func TestCapacity(t *testing.T) {
	c := New()
	c.SetCapacity(10)
	a := create(t, c, "a", "")
	b := create(t, c, "b", "")
	ok(t, a.Allocate(6))
	if n, err := b.WriteAt([]byte("123456"), 0); n != 4 || !errors.Is(err, errs.ErrNoSpace) {
		t.Errorf("WriteAt = %d, %v", n, err)
	}
	ok(t, write(a, "inside", 0), c.Remove("a"))
	if err := b.Allocate(5); !errors.Is(err, errs.ErrNoSpace) || c.Used() != 10 {
		t.Errorf("with a removed file open: %v, %d used", err, c.Used())
	}
	ok(t, a.Close(), b.Allocate(10), b.Sync(), c.SyncDir("."))
	for _, image := range []*FS{c.Kill(), c.Crash(1)} {
		if err := write(create(t, image, "c", ""), "x", 0); !errors.Is(err, errs.ErrNoSpace) || image.Used() != 10 {
			t.Errorf("in an image: %v, %d used", err, image.Used())
		}
	}
}
