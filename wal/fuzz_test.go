package wal

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// reseal makes the checksums of a segment right for whatever its other bytes
// say, but for the frames whose bits are set in spoil.
func reseal(b []byte, spoil uint8) {
	if len(b) < segmentHeaderSize {
		return
	}
	le.PutUint32(b[28:], wire.Checksum(0, b[:28]))
	f := framer{identity: identity{number: le.Uint64(b[12:]), origin: le.Uint64(b[20:])}}
	for at := int64(segmentHeaderSize); at+frameHeaderSize <= int64(len(b)); spoil >>= 1 {
		frame := b[at:]
		end := min(frameHeaderSize+int64(le.Uint32(frame[2:])), int64(len(frame)))
		le.PutUint32(frame[18:], f.checksum(at, frame[frameHeaderSize:end])^uint32(spoil&1))
		le.PutUint32(frame[22:], f.checksum(at, frame[:22]))
		at += end
	}
}

func FuzzReplay(f *testing.F) {
	m := seeded(f, 9)
	ok(f, m.put(3, Buffered), m.put(0, Synced), m.mark(), m.put(130, Written))
	end := m.end() + frameHeaderSize
	ok(f, m.w.Rotate(), m.put(5, Synced), m.close())
	first := m.readSegment(1)[:end]
	second := m.readSegment(2)[:m.end()]
	f.Add(first, second, uint8(0))
	f.Add(first, second, uint8(4))
	f.Add(first[:end-5], second[:segmentHeaderSize], uint8(0))
	f.Add(first, []byte{}, uint8(0))
	for _, at := range []int{segmentHeaderSize + 2, segmentHeaderSize + frameHeaderSize} { // the length of a frame, of a record
		long := slices.Clone(first)
		copy(long[at:], "\xff\xff\xff\x0f")
		f.Add(long, second, uint8(0))
	}

	f.Fuzz(func(t *testing.T, first, second []byte, spoil uint8) {
		fs := crashfs.New()
		files := map[string][]byte{path(1): slices.Clone(first), path(2): slices.Clone(second)}
		for name, data := range files {
			reseal(data, spoil)
			ok(t, fs.WriteFile(name, data))
		}
		var before, after runtime.MemStats
		var last Record
		runtime.ReadMemStats(&before)
		_, err := Replay(env.New(fs, nil), dir, 1, func(r Record) error {
			if !bytes.HasPrefix(files[r.File][r.Offset:], r.Data) || r.File < last.File || r.File == last.File && r.Offset <= last.Offset {
				t.Fatalf("the record at %d of %s is not there, or is out of order", r.Offset, r.File)
			}
			last = r
			return nil
		})
		runtime.ReadMemStats(&after)
		if _, damaged := errors.AsType[*errs.Corruption](err); err != nil && !damaged && !errors.Is(err, errs.ErrVersion) {
			t.Errorf("Replay = %v", err)
		}
		if got, limit := after.TotalAlloc-before.TotalAlloc, 1<<20+4*uint64(len(first)+len(second)); got > limit {
			t.Errorf("allocated %d bytes, over %d", got, limit)
		}
		if n := fs.OpenFiles(); n != 0 {
			t.Errorf("%d files are open", n)
		}
	})
}
