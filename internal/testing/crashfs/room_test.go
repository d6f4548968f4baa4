package crashfs_test

import (
	"errors"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestFailedAllocateKeepsWhatItTookAndGrowDoesNot(t *testing.T) {
	c := crashfs.New()
	c.SetCapacity(100)
	f, err := c.Create("f")
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Allocate(101); !errors.Is(err, errs.ErrNoSpace) || c.Used() != 100 || c.Kill().Used() != 100 {
		t.Errorf("Allocate = %v, using %d", err, c.Used())
	}
	if err := env.Grow(f, 0, 101); !errors.Is(err, errs.ErrNoSpace) || c.Used() != 0 {
		t.Errorf("Grow = %v, using %d", err, c.Used())
	}
}

func TestCreateNeedsItsCostFree(t *testing.T) {
	c := crashfs.New()
	c.SetCreateCost(100)
	c.SetCapacity(99)
	if _, err := c.Create("f"); !errors.Is(err, errs.ErrNoSpace) {
		t.Errorf("with too little free, Create = %v", err)
	}
	c.SetCapacity(100)
	if _, err := c.Create("f"); err != nil || c.Used() != 0 {
		t.Errorf("with enough free, Create = %v, using %d", err, c.Used())
	}
}

func TestUnsyncedTruncateMayBeLost(t *testing.T) {
	c := crashfs.New()
	if err := c.WriteFile("f", []byte("long text")); err != nil {
		t.Fatal(err)
	}
	f, err := c.Edit("f")
	if err == nil {
		err = f.Truncate(4)
	}
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	for seed := range uint64(50) {
		b, err := c.Crash(seed).ReadFile("f")
		if err != nil || len(b) < 4 || string(b[:4]) != "long" {
			t.Fatalf("seed %d leaves %q, %v", seed, b, err)
		}
		found[string(b)] = true
	}
	if !found["long"] || !found["long text"] {
		t.Errorf("crashes leave only %v", found)
	}
}
