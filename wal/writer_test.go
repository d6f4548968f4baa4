package wal

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestRoundTripAcrossRotationAndRetirement(t *testing.T) {
	m := seeded(t, 1)
	for _, sizes := range [][]int{{0, 1, 127, 128}, {}, {16383, 16384, readAhead, frameLimit + 1, 0}, {5}} {
		for _, size := range sizes {
			ok(t, m.put(size, Buffered))
		}
		ok(t, m.w.Rotate())
	}
	ok(t, m.mark())
	for first := uint64(1); first <= m.w.Segment(); first++ {
		ok(t, m.retire(first))
		m.check(m.fs.Crash(0), len(m.records), "after Retire")
		names, err := m.fs.List(dir)
		ok(t, err)
		if names[0] != Name(first) || len(m.w.segments) != len(names) {
			t.Fatalf("Retire(%d) left %q, and the Writer holds %d segments", first, names, len(m.w.segments))
		}
	}
	wantError(t, m.w.Retire(m.w.Segment()+1), errs.ErrInvalid)
	ok(t, m.close())
	if n := m.fs.OpenFiles(); n != 0 {
		t.Errorf("%d files are open", n)
	}
}

func TestRoundTripOnDisk(t *testing.T) {
	e := env.New(env.OS(), nil)
	dir := t.TempDir()
	w, err := Create(e, dir, 7)
	ok(t, err)
	var want, got []byte
	for i := range byte(3 * smallSyncsBeforeZeroing) {
		record := bytes.Repeat([]byte{i}, 100)
		want = append(want, record...)
		p, err := w.Append(nil, record)
		ok(t, err, w.Wait(p, Synced))
		if i == 2*smallSyncsBeforeZeroing {
			ok(t, w.Rotate())
		}
	}
	ok(t, w.Close())
	segments, err := Replay(e, dir, 7, func(r Record) error {
		f, err := e.FS().Open(r.File)
		ok(t, err)
		stored := make([]byte, len(r.Data))
		ok(t, errorOf(f.ReadAt(stored, r.Offset)), f.Close())
		if !bytes.Equal(stored, r.Data) {
			t.Errorf("%s holds other bytes at %d", r.File, r.Offset)
		}
		got = append(got, r.Data...)
		return nil
	})
	if err != nil || len(segments) != 2 || !bytes.Equal(got, want) {
		t.Errorf("Replay = %q, %v, with %d bytes of %d", segments, err, len(got), len(want))
	}
}

func TestDurabilityModes(t *testing.T) {
	m := seeded(t, 2)
	ok(t, m.put(10, Synced))
	if !m.durable() {
		t.Error("not durable after a synced record")
	}
	ok(t, m.put(2000, Written), m.put(10, Buffered))
	if m.durable() {
		t.Error("durable with unsynced records")
	}
	// Each mode does no more than it must.
	if crashed, killed := m.check(m.fs.Crash(0), 1, "crash"), m.check(m.fs.Kill(), 2, "kill"); crashed != 1 || killed != 2 {
		t.Errorf("a crash keeps %d records and a kill %d, want 1 and 2", crashed, killed)
	}
	m.checkImages(50, "one record of each mode")
	ok(t, m.put(bufferLimit, Buffered))
	m.check(m.fs.Kill(), 4, "a full buffer")
	ok(t, m.w.Wait(math.MaxUint64, Synced))
	m.check(m.fs.Crash(0), 4, "a wait past the end")
}

func TestRetiredRecordsNeedNoIO(t *testing.T) {
	m := seeded(t, 3)
	ok(t, m.put(10, Buffered), m.w.Rotate())
	m.fs.SetHook(crashfs.FailFrom(1, crashfs.Write, crashfs.Sync))
	ok(t, m.retire(2), m.w.Wait(m.w.End(), Synced), m.mark())
	m.fs.SetHook(nil)
	ok(t, m.put(10, Synced))
	m.checkImages(5, "after Retire")
}

func TestIdleMarkDoesNoIO(t *testing.T) {
	m := seeded(t, 4)
	ok(t, m.put(10, Buffered), m.mark())
	calls := m.fs.Count()
	ok(t, m.mark())
	if n := m.fs.Count() - calls; n != 0 {
		t.Errorf("a second Mark made %d calls", n)
	}
}

func TestRefusals(t *testing.T) {
	wantError(t, errorOf(Create(env.Env{}, dir, 1)), errs.ErrInvalid)
	wantError(t, errorOf(Replay(env.Env{}, dir, 1, nil)), errs.ErrInvalid)
	wantError(t, Scavenge(env.Env{}, dir, nil, nil, nil), errs.ErrInvalid)
	wantError(t, newModelOn(t, crashfs.New(), math.MaxUint64, 0).w.Rotate(), errs.ErrLimit)

	m := seeded(t, 5)
	half := make([]byte, maxRecord/2+1)
	wantError(t, errorOf(m.w.Append(half, half)), errs.ErrLimit)
	wantError(t, m.w.Wait(0, Buffered+1), errs.ErrInvalid)
	ok(t, m.put(1, Buffered), m.put(1, Buffered), m.close(), m.close(), m.w.Wait(m.w.End(), Synced))
	for _, err := range []error{m.put(1, Synced), m.w.Rotate(), m.w.Mark()} {
		wantError(t, err, errs.ErrClosed)
	}
	stop := errors.New("stop")
	calls := 0
	_, err := Replay(env.New(m.fs, nil), dir, 1, func(Record) error { calls++; return stop })
	if !errors.Is(err, stop) || calls != 1 || m.fs.OpenFiles() != 0 {
		t.Errorf("Replay = %v after %d calls, leaving %d open", err, calls, m.fs.OpenFiles())
	}
}

func TestNames(t *testing.T) {
	for _, number := range []uint64{0, 12, 1_000_000, math.MaxUint64} {
		if got, ok := ParseName(Name(number)); !ok || got != number {
			t.Errorf("ParseName(%q) = %d, %t", Name(number), got, ok)
		}
	}
	bad := []string{"", "000012", "12.log", "0000012.log", "+00012.log", "000012.sst", "000012.log.tmp"}
	if i := slices.IndexFunc(bad, func(name string) bool { _, ok := ParseName(name); return ok }); i >= 0 {
		t.Errorf("ParseName accepts %q", bad[i])
	}
}

func TestCommitDoesNotAllocate(t *testing.T) {
	for _, d := range []Durability{Synced, Written, Buffered} {
		w, err := Create(env.New(env.Memory(), nil), dir, 1)
		ok(t, err)
		allocs := testing.AllocsPerRun(1000, func() {
			var head, body [16]byte // on the stack unless Append lets them escape
			p, err := w.Append(head[:], body[:])
			if err != nil || w.Wait(p, d) != nil {
				t.Fatal("commit failed")
			}
		})
		if allocs != 0 {
			t.Errorf("durability %d: %v allocations a record", d, allocs)
		}
	}
}
