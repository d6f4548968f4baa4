package wal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

const crashSeed = 7

// history makes every kind of call that a Writer can, carries on past errors,
// and returns them all.
func (m *model) history() error {
	errs := []error{m.put(700, Synced), m.put(10, Buffered), m.put(1200, Written), m.w.Rotate(), m.put(600, Written)}
	for range smallSyncsBeforeZeroing + 3 {
		errs = append(errs, m.put(90, Synced))
	}
	return errors.Join(errors.Join(errs...),
		m.mark(), m.w.Rotate(), m.w.Rotate(), m.put(900, Buffered), m.put(5, Synced), m.retire(min(2, m.w.Segment())),
		m.put(40, Written), m.w.Rotate(), m.put(30, Buffered), m.retire(m.w.Segment()),
		m.put(minStep, Written), m.put(0, Buffered), m.close())
}

// crashAtEveryCall checks images before each call that can change one.
func (m *model) crashAtEveryCall(seeds uint64) {
	m.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind.Mutates() {
			m.checkImages(seeds, fmt.Sprintf("before call %d, %v", m.fs.Count(), op))
		}
		return nil
	})
}

func TestCrashAtEveryCall(t *testing.T) {
	m := seeded(t, crashSeed)
	m.crashAtEveryCall(16)
	ok(t, m.history())
	m.checkImages(16, "closed")
}

func TestCrashInRandomHistories(t *testing.T) {
	for seed := range byte(6) {
		m := seeded(t, seed)
		r := rand.New(m.source)
		m.crashAtEveryCall(3)
		for range 40 {
			switch r.IntN(10) {
			case 0:
				ok(t, m.w.Rotate())
			case 1:
				ok(t, m.mark())
			case 2:
				ok(t, m.retire(m.first+r.Uint64N(m.w.Segment()-m.first+1)))
			default:
				ok(t, m.put(r.IntN(1500), Durability(r.IntN(3))))
			}
		}
	}
}

func TestErrorAtEveryCall(t *testing.T) {
	clean := seeded(t, crashSeed)
	before := clean.fs.Count()
	ok(t, clean.history())
	for n := 1; n <= clean.fs.Count()-before; n++ {
		once := crashfs.FailOnce(n)
		for name, hook := range map[string]crashfs.Hook{
			"once": crashfs.FailOnce(n), "from then on": crashfs.FailFrom(n),
			"short": func(op crashfs.Op) error {
				if once(op) != nil {
					return crashfs.ShortWrite(op.Bytes / 2)
				}
				return nil
			},
		} {
			when := fmt.Sprintf("call %d fails %s", n, name)
			m := newModel(t, crashSeed)
			m.fs.SetHook(hook)
			if err := m.history(); !errors.Is(err, crashfs.ErrInjected) || m.fs.OpenFiles() != 0 {
				t.Fatalf("%s: the caller got %v, and %d files are open", when, err, m.fs.OpenFiles())
			}
			m.checkImages(3, when)
		}
	}
}

func TestErrorAtEveryCallOfCreate(t *testing.T) {
	for n := range newModel(t, 0).fs.Count() {
		fs := crashfs.New()
		fs.SetHook(crashfs.FailOnce(n + 1))
		wantError(t, errorOf(Create(env.New(fs, nil), dir, 1)), crashfs.ErrInjected)
		if names, err := fs.List(dir); err != nil || len(names) != 0 || fs.OpenFiles() != 0 {
			t.Errorf("call %d fails: %q (%v) are left, %d open", n+1, names, err, fs.OpenFiles())
		}
	}
}

func TestErrorAtEveryCallOfReplay(t *testing.T) {
	m := seeded(t, crashSeed)
	ok(t, m.put(readAhead, Synced), m.w.Rotate(), m.put(10, Synced), m.w.Rotate(), m.w.Rotate())
	clean := m.fs.Kill()
	m.check(clean, len(m.records), "no error")
	for n := 1; n <= clean.Count(); n++ {
		image := m.fs.Kill()
		image.SetHook(crashfs.FailOnce(n))
		if got, err := readAll(image, 1); !errors.Is(err, crashfs.ErrInjected) || !m.isPrefix(got) || image.OpenFiles() != 0 {
			t.Fatalf("call %d fails: %d records, %v, %d files open", n, len(got), err, image.OpenFiles())
		}
	}
}
