package wal

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
)

func TestReplayFromGivesEachRecordOnce(t *testing.T) {
	m := seeded(t, 1)
	var got [][]byte
	collect := func(r Record) error {
		got = append(got, bytes.Clone(r.Data))
		return nil
	}
	bookmark := StartOf(1)
	idle := func() error { return nil }
	put := func() error { return m.put(100, Synced) }
	for _, step := range []func() error{idle, put, idle, put, m.mark, put, m.w.Rotate, idle, m.w.Rotate, put, put} {
		ok(t, step())
		var err error
		bookmark, err = ReplayFrom(env.New(m.fs, nil), dir, bookmark, collect)
		ok(t, err)
		if !slices.EqualFunc(got, m.records, bytes.Equal) {
			t.Fatalf("%d records were replayed, and %d written", len(got), len(m.records))
		}
	}
}

func TestReplayFromNoticesALostBookmark(t *testing.T) {
	m := seeded(t, 1)
	ok(t, m.put(100, Synced))
	shorter := m.fs.Kill()
	ok(t, m.put(100, Synced))
	ignore := func(Record) error { return nil }
	bookmark, err := ReplayFrom(env.New(m.fs, nil), dir, StartOf(1), ignore)
	ok(t, err)
	wantError(t, errorOf(ReplayFrom(env.New(shorter, nil), dir, bookmark, ignore)), ErrBookmarkLost)

	other := seeded(t, 2)
	ok(t, other.put(100, Synced), other.put(100, Synced))
	wantError(t, errorOf(ReplayFrom(env.New(other.fs, nil), dir, bookmark, ignore)), ErrBookmarkLost)
}
