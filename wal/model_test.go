package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

const dir = "."

func path(number uint64) string { return filepath.Join(dir, Name(number)) }

func ok(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t testing.TB, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
}

func readAll(fs env.FS, first uint64) (records [][]byte, err error) {
	_, err = Replay(env.New(fs, nil), dir, first, func(r Record) error {
		records = append(records, bytes.Clone(r.Data))
		return nil
	})
	return records, err
}

// model drives a Writer from one goroutine, and notes what it has promised.
type model struct {
	t      testing.TB
	fs     *crashfs.FS
	w      *Writer
	source *rand.ChaCha8

	first    uint64   // where replay starts, as a manifest would say
	records  [][]byte // all that Append accepted
	segments []uint64 // of each record
	// Counts of records, from the first ever appended.
	retired, written, synced int
}

func newModel(t testing.TB, seed byte) *model { return newModelOn(t, crashfs.New(), 1, seed) }

func newModelOn(t testing.TB, fs *crashfs.FS, first uint64, seed byte) *model {
	t.Helper()
	w, err := Create(env.New(fs, nil), dir, first)
	ok(t, err)
	return &model{t: t, fs: fs, w: w, first: first, source: rand.NewChaCha8([32]byte{seed})}
}

// seeded returns a model after printing its seed.
func seeded(t testing.TB, seed byte) *model {
	t.Helper()
	t.Logf("seed %d", seed)
	return newModel(t, seed)
}

// put commits a record of size random bytes.
func (m *model) put(size int, d Durability) error {
	record := make([]byte, size)
	_, _ = m.source.Read(record)
	p, err := m.w.Append(record[:size/3], record[size/3:])
	if err != nil {
		return err
	}
	m.records, m.segments = append(m.records, record), append(m.segments, m.w.Segment())
	return m.note(m.w.Wait(p, d), d)
}

// note records that every record is as durable as d, unless err is set.
func (m *model) note(err error, d Durability) error {
	if err == nil && d != Buffered {
		m.written = len(m.records)
	}
	if err == nil && d == Synced {
		m.synced = len(m.records)
	}
	return err
}

func (m *model) mark() error  { return m.note(m.w.Mark(), Synced) }
func (m *model) close() error { return m.note(m.w.Close(), Synced) }

func (m *model) retire(first uint64) error {
	m.first = first
	m.retired, _ = slices.BinarySearch(m.segments, first)
	return m.w.Retire(first)
}

// isPrefix reports whether got begins the records that are not retired.
func (m *model) isPrefix(got [][]byte) bool {
	live := m.records[m.retired:]
	return len(got) <= len(live) && slices.EqualFunc(got, live[:len(got)], bytes.Equal)
}

// check replays image, which must give a prefix that reaches record number
// minRecords, and returns how far it does reach. It reports only a test's first
// failure, and carries on, since a hook must return into the Writer.
func (m *model) check(image *crashfs.FS, minRecords int, when string) int {
	m.t.Helper()
	got, err := readAll(image, m.first)
	if (err != nil || !m.isPrefix(got) || m.retired+len(got) < minRecords) && !m.t.Failed() {
		m.t.Errorf("%s: replay gave %d records after %d retired (a prefix: %t), %v; want %d to %d",
			when, len(got), m.retired, m.isPrefix(got), err, minRecords, len(m.records))
	}
	return m.retired + len(got)
}

// checkImages checks what a kill leaves now, and a crash with each seed below seeds.
func (m *model) checkImages(seeds uint64, when string) {
	m.t.Helper()
	m.check(m.fs.Kill(), m.written, when+", killed")
	for seed := range seeds {
		m.check(m.fs.Crash(seed), m.synced, fmt.Sprintf("%s, crash seed %d", when, seed))
	}
}

func (m *model) readSegment(number uint64) []byte {
	m.t.Helper()
	data, err := m.fs.ReadFile(path(number))
	ok(m.t, err)
	return data
}

// with returns the files as they are now, but for one segment's bytes.
func (m *model) with(number uint64, data []byte) *crashfs.FS {
	image := m.fs.Kill()
	ok(m.t, image.WriteFile(path(number), data))
	return image
}

// end returns the offset after the last frame of the current segment.
func (m *model) end() int { return int(m.w.current.end) }

// durable reports whether the Writer takes every record to be synced or retired.
func (m *model) durable() bool { return m.w.synced >= m.w.end }
