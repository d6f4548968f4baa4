package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestTornTailEndsTheLog(t *testing.T) {
	m := seeded(t, 18)
	ok(t, m.put(20, Synced), m.w.Rotate(), m.put(20, Synced), m.mark())
	ends := []int{m.end()} // of the mark, then of each unsynced record
	for _, size := range []int{30, 0, 200} {
		ok(t, m.put(size, Written))
		ends = append(ends, m.end())
	}
	data := m.readSegment(2)[:m.end()]
	for cut := ends[0]; cut <= len(data); cut++ {
		zeroed := append(slices.Clone(data[:cut]), zeros[:len(data)-cut]...)
		for _, left := range [][]byte{data[:cut], zeroed} {
			whole := 0
			for whole+1 < len(ends) && bytes.HasPrefix(left, data[:ends[whole+1]]) {
				whole++
			}
			got, err := readAll(m.with(2, left), 1)
			if err != nil || !m.isPrefix(got) || len(got) != m.synced+whole {
				t.Fatalf("cut at %d of %d: %d records, %v; want %d", cut, len(left), len(got), err, m.synced+whole)
			}
		}
	}
}

// closedLog returns a closed log of four segments, of which the third has no
// records, and their bytes up to the end of the last frame.
func closedLog(t *testing.T) (*model, map[uint64][]byte) {
	m := seeded(t, 19)
	ends := map[uint64]int{}
	for number := uint64(1); number <= 3; number++ {
		if number != 3 {
			ok(t, m.put(9, Buffered), m.put(0, Synced), m.put(20, Written))
		}
		ends[number] = m.end() + frameHeaderSize
		ok(t, m.w.Rotate())
	}
	ok(t, m.put(15, Synced), m.put(15, Buffered), m.close())
	ends[4] = m.end()
	files := map[uint64][]byte{}
	for number, end := range ends {
		files[number] = m.readSegment(number)[:end]
		ok(t, m.fs.WriteFile(path(number), files[number]))
	}
	return m, files
}

// wantDamage checks that replay blames a segment, at or before offset.
func (m *model) wantDamage(image *crashfs.FS, number uint64, offset int) {
	m.t.Helper()
	got, err := readAll(image, m.first)
	damage, found := errors.AsType[*errs.Corruption](err)
	if !found || damage.File != path(number) || damage.Offset > int64(offset) || !m.isPrefix(got) {
		m.t.Fatalf("segment %d damaged at %d: %d records (a prefix: %t), %v", number, offset, len(got), m.isPrefix(got), err)
	}
}

func TestEveryFlippedBitIsCorruption(t *testing.T) {
	m, files := closedLog(t)
	for number, data := range files {
		for bit := range 8 * len(data) {
			at := bit / 8
			flipped := slices.Clone(data)
			flipped[at] ^= 1 << (bit % 8)
			if number == 4 && at >= len(data)-frameHeaderSize {
				m.check(m.with(number, flipped), len(m.records), fmt.Sprint("the last mark flipped at ", at))
			} else {
				m.wantDamage(m.with(number, flipped), number, at)
			}
		}
	}
}

func TestTruncationAtEveryLength(t *testing.T) {
	m, files := closedLog(t)
	for number, data := range files {
		for cut := range len(data) {
			if number == 4 && cut >= segmentHeaderSize {
				// The cut takes the mark too, so nothing tells it from a torn tail.
				m.check(m.with(number, data[:cut]), slices.Index(m.segments, 4), fmt.Sprint("cut at ", cut))
			} else {
				m.wantDamage(m.with(number, data[:cut]), number, cut)
			}
		}
	}
}

func TestMissingOrMisplacedSegmentIsCorruption(t *testing.T) {
	m, files := closedLog(t)
	for number := range files {
		image := m.fs.Kill()
		ok(t, image.Remove(path(number)))
		m.wantDamage(image, number, 0)
		_, err := readAll(image, 1)
		wantError(t, err, fs.ErrNotExist)
		m.wantDamage(m.with(number, files[number%4+1]), number, segmentHeaderSize)
	}
	m.wantDamage(m.with(2, newModelOn(t, crashfs.New(), 2, 0).readSegment(2)), 2, segmentHeaderSize)

	// No end frame leads to the missing segment, but a later one shows the gap.
	m = seeded(t, 19)
	ok(t, m.w.Rotate(), m.w.Rotate(), m.fs.Remove(path(2)))
	m.wantDamage(m.fs, 2, 0)
}

func TestStaleRecordIsNotReplayed(t *testing.T) {
	old := seeded(t, 20)
	ok(t, old.put(40, Written))
	second := old.end()
	ok(t, old.put(40, Written), old.w.Rotate(), old.put(40, Written))
	torn := old.readSegment(1)
	torn[second-1] ^= 1
	if n := old.check(old.with(1, torn), 0, "first record torn"); n != 0 {
		t.Fatalf("%d records replay past a torn one", n)
	}
	for name, number := range map[string]uint64{"new segment": 3, "reused later segment": 2, "reused segment": 1} {
		m := newModelOn(t, old.with(1, torn), number, 21)
		ok(t, m.put(40, Synced))
		m.checkImages(20, name)
		if number == 1 {
			continue
		}
		// A file system may hand the new file blocks that still hold the old frames.
		m.check(m.with(number, append(m.readSegment(number)[:second], torn[second:]...)), 1, name+" over old blocks")
		// If the caller crashed before noting the new start, the old log is as it was.
		if n := old.check(m.fs.Crash(0), 0, name); n != 0 {
			t.Fatalf("%s: the old log has grown to %d records", name, n)
		}
	}

	m := seeded(t, 22)
	ok(t, m.put(40, Written))
	data := m.readSegment(1)[:m.end()]
	m.check(m.with(1, slices.Concat(data, data[segmentHeaderSize:])), 1, "a frame repeated")
}

func TestFailedSyncFailsTheWriter(t *testing.T) {
	m := seeded(t, 25)
	ok(t, m.put(600, Synced))
	acknowledged := m.w.End()
	m.fs.SetHook(crashfs.FailOnce(1, crashfs.Sync))
	wantError(t, m.put(2000, Synced), crashfs.ErrInjected)
	calls := m.fs.Count()
	for _, err := range []error{m.w.Err(), m.w.Wait(m.w.End(), Synced), m.put(1, Buffered), m.mark(), m.w.Rotate()} {
		wantError(t, err, crashfs.ErrInjected)
	}
	if n := m.fs.Count() - calls; n != 0 || m.durable() {
		t.Fatalf("the failed Writer made %d more calls; durable = %t", n, m.durable())
	}
	ok(t, m.w.Wait(acknowledged, Synced))
	wantError(t, m.close(), crashfs.ErrInjected)
	m.checkImages(20, "after a failed sync")

	next := newModelOn(t, m.fs, 2, 26)
	m.w.Discard()
	ok(t, m.w.Wait(m.w.End(), Synced), next.put(10, Synced))
	wantError(t, errorOf(m.fs.ReadFile(path(1))), fs.ErrNotExist)
	next.checkImages(20, "in the next log")
}

func TestFullDiskRefusesTheRecord(t *testing.T) {
	for _, spare := range []int64{0, 1, segmentHeaderSize + trailerSize, 1000} {
		m := seeded(t, 26)
		m.fs.SetCapacity(m.fs.Used() + spare)
		for _, size := range []int{9000, 300, 0} {
			var err error
			for err == nil {
				err = m.put(size, Written)
			}
			wantError(t, err, errs.ErrNoSpace)
		}
		wantError(t, m.w.Rotate(), errs.ErrNoSpace)
		ok(t, m.w.Err(), m.mark())
		m.checkImages(3, "full")

		// Only a new segment can be made, so the end frame must already have room.
		m.fs.SetCapacity(m.fs.Used() + segmentHeaderSize + trailerSize + 100)
		ok(t, m.w.Rotate(), m.put(10, Synced))
		m.checkImages(3, "rotated")
		ok(t, m.retire(2), m.put(9000, Synced), m.close())
		m.checkImages(3, "freed")
	}
}
