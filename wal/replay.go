package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// Record is one record of a log.
type Record struct {
	File   string // the path of its segment
	Offset int64  // of Data in File
	Data   []byte // lent until the callback returns
}

// Replay calls fn for each record of the log in dir, from the start of segment
// first, and stops at fn's first error. It returns the paths of the segments that it
// replayed, in order, and changes nothing on disk.
//
// The log ends at its first bad or missing frame, unless a later frame says that
// the log was synced past it. That is a *errs.Damage, as is a missing segment,
// which also matches fs.ErrNotExist. The records that fn has had by then are a
// prefix of the log.
//
// Replay may run beside a Writer, and then gives at least what was written before
// it began. If the Writer retires segment first meanwhile, Replay may report
// damage, and the caller should start again from the new first segment.
func Replay(e env.Env, dir string, first uint64, fn func(r Record) error) (segments []string, err error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	p := replay{fs: e.FS(), dir: dir, fn: fn}
	for number := first; ; number++ {
		ended, err := p.segment(number)
		if err != nil || !ended {
			return p.segments, err
		}
	}
}

type replay struct {
	fs       env.FS
	dir      string
	fn       func(Record) error
	origin   uint64   // of the first segment, and so of all
	segments []string // the paths of those replayed
}

// read calls use with a reader of a segment.
func (p *replay) read(number uint64, use func(*reader) error) error {
	path := filepath.Join(p.dir, Name(number))
	file, err := p.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w (%w)", errs.Damaged(path, 0, "log segment is missing"), fs.ErrNotExist)
	}
	if err != nil {
		return err
	}
	err = use(&reader{path: path, file: file})
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}

// segment replays a segment that must exist, and reports whether it has an end frame.
func (p *replay) segment(number uint64) (ended bool, err error) {
	err = p.read(number, func(r *reader) error {
		id, err := r.identify(number)
		if err != nil {
			return err
		}
		if len(p.segments) > 0 && id.origin != p.origin {
			return errs.Damaged(r.path, 20, "segment belongs to another log")
		}
		p.origin, r.framer.identity = id.origin, id
		p.segments = append(p.segments, r.path)
		ended, err = p.frames(r)
		return err
	})
	return ended, err
}

func (p *replay) frames(r *reader) (ended bool, err error) {
	offset := int64(segmentHeaderSize)
	synced := false // the frame at offset is known to have been synced
	for {
		kind, payload, ok, err := r.frameAt(offset)
		switch {
		case err != nil:
			return false, err
		case ok && kind == kindEnd:
			return true, nil
		case ok:
			offset += frameHeaderSize
			if err := p.records(r.path, offset, payload); err != nil {
				return false, err
			}
			offset, synced = offset+int64(len(payload)), false
		case synced:
			return false, errs.Damaged(r.path, offset, "bad or missing frame in the synced part of the log")
		default:
			if synced, err = p.wasSynced(r, offset); !synced {
				return false, err
			}
			// A live Writer may have written and synced the frame since it was read.
			if err := r.refresh(); err != nil {
				return false, err
			}
		}
	}
}

// records hands out the records of a payload that lies at offset.
func (p *replay) records(path string, offset int64, payload []byte) error {
	for at := 0; at < len(payload); {
		length, n := binary.Uvarint(payload[at:])
		if n <= 0 || length > uint64(len(payload)-at-n) {
			return errs.Damaged(path, offset+int64(at), "record overruns its frame")
		}
		start, end := at+n, at+n+int(length)
		if err := p.fn(Record{File: path, Offset: offset + int64(start), Data: payload[start:end:end]}); err != nil {
			return err
		}
		at = end
	}
	return nil
}

// wasSynced reports whether anything in the rest of the log says that the bad or missing
// frame at offset in r was synced.
func (p *replay) wasSynced(r *reader, offset int64) (bool, error) {
	bad := place{r.framer.number, offset}
	if synced, err := r.syncedPast(bad, offset); err != nil || synced {
		return synced, err
	}
	later, err := p.segmentsAfter(bad.segment)
	if err != nil {
		return false, err
	}
	previous := bad.segment
	for _, number := range later {
		synced, ours, err := p.searchLater(number, bad)
		if err != nil {
			return false, err
		}
		// A segment is durable before the next is begun, so no crash leaves a
		// gap. A listing made beside a live Writer can, so ask for each by name.
		for ours && previous+1 < number {
			previous++
			if err := p.read(previous, func(*reader) error { return nil }); err != nil {
				return false, err
			}
		}
		if synced {
			return true, nil
		}
		if previous+1 == number {
			previous = number
		}
	}
	return false, nil
}

// searchLater is syncedPast for a segment that the replay will not reach. It also reports
// whether the segment's header places it in this log.
func (p *replay) searchLater(number uint64, bad place) (synced, ours bool, err error) {
	err = p.read(number, func(r *reader) error {
		id, err := r.identify(number)
		if err != nil && !errors.Is(err, errs.ErrCorrupt) {
			return err
		}
		if ours = err == nil && id.origin == p.origin; err == nil && !ours {
			return nil
		}
		// A bad header is most likely a torn one with nothing after it. If
		// frames do follow, their checksums tell whether they are this log's.
		r.framer.identity = identity{number: number, origin: p.origin}
		synced, err = r.syncedPast(bad, segmentHeaderSize)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // a live Writer has undone a Rotate that failed
	}
	return synced, ours, err
}

func (p *replay) segmentsAfter(number uint64) ([]uint64, error) {
	names, err := p.fs.List(p.dir)
	var later []uint64
	for _, name := range names {
		if n, ok := ParseName(name); ok && n > number {
			later = append(later, n)
		}
	}
	slices.Sort(later)
	return later, err
}
