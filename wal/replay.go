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
	Data   []byte // valid until the callback returns
}

// Replay calls fn for each record of the log in dir, from the start of segment
// first, and stops at fn's first error. It returns the paths of the segments that it
// replayed, in order, and changes nothing on disk.
//
// The log ends at its first bad or missing frame, unless a later frame says that
// the log was synced past it. That is a *errs.Corruption, as is a missing segment,
// which also matches fs.ErrNotExist. The records that fn has had by then are a
// prefix of the log.
//
// Replay may run concurrently with a Writer, and then gives at least what was written before
// it began. If the Writer retires segment first meanwhile, Replay may report
// corruption, and the caller should start again from the new first segment.
func Replay(e env.Env, dir string, first uint64, fn func(r Record) error) (segments []string, err error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	p := replay{fs: e.FS(), dir: dir, fn: fn, bookmark: StartOf(first)}
	err = p.run()
	return p.segments, err
}

// A Bookmark is the place in a log up to which a replay has read.
type Bookmark struct {
	segment uint64
	// frame is the offset of the last frame of records that was read, or zero at the start of the
	// segment. sum is the checksum of its payload, which tells it from any other frame.
	frame int64
	sum   uint32
}

// StartOf returns the bookmark before the first record of a segment.
func StartOf(segment uint64) Bookmark { return Bookmark{segment: segment} }

// ErrBookmarkLost means that a log no longer has the frame that was read last.
var ErrBookmarkLost = errors.New("the log has lost records that were read from it")

// ReplayFrom is Replay of the records after a bookmark. Even with an error, it returns the bookmark
// after the last frame whose records fn has all accepted.
func ReplayFrom(e env.Env, dir string, from Bookmark, fn func(r Record) error) (Bookmark, error) {
	if err := e.Check(); err != nil {
		return from, err
	}
	p := replay{fs: e.FS(), dir: dir, fn: fn, bookmark: from}
	err := p.run()
	return p.bookmark, err
}

// replay is the state of one call of Replay or ReplayFrom.
type replay struct {
	fs       env.FS
	dir      string
	fn       func(Record) error
	origin   uint64   // of the first segment, and so of all
	segments []string // the paths of those replayed
	bookmark Bookmark
}

// run replays the log from p.bookmark on.
func (p *replay) run() error {
	for number := p.bookmark.segment; ; number++ {
		ended, err := p.segment(number)
		if err != nil || !ended {
			return err
		}
	}
}

// firstUnread returns the offset of the first frame in r that is past the bookmark.
func (p *replay) firstUnread(r *reader) (int64, error) {
	last := p.bookmark
	if last.segment != r.framer.number || last.frame == 0 {
		return segmentHeaderSize, nil
	}
	b, err := r.bytesAt(last.frame, frameHeaderSize)
	if err != nil {
		return 0, err
	}
	h, ok := r.framer.parse(b, last.frame)
	if !ok || h.sum != last.sum {
		return 0, fmt.Errorf("%s: offset %d: %w", r.path, last.frame, ErrBookmarkLost)
	}
	return last.frame + frameHeaderSize + int64(h.length), nil
}

// read calls use with a reader of a segment.
func (p *replay) read(number uint64, use func(*reader) error) error {
	path := filepath.Join(p.dir, Name(number))
	file, err := p.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w (%w)", errs.Corrupt(path, 0, "log segment is missing"), fs.ErrNotExist)
	}
	if err != nil {
		return err
	}
	err = use(&reader{path: path, file: file})
	closeErr := file.Close()
	if err != nil {
		return err
	}
	return closeErr
}

// segment replays a segment that must exist, and reports whether it has an end frame.
func (p *replay) segment(number uint64) (ended bool, err error) {
	err = p.read(number, func(r *reader) error {
		id, err := r.readHeader(number)
		if err != nil {
			return err
		}
		if len(p.segments) > 0 && id.origin != p.origin {
			return errs.Corrupt(r.path, 20, "segment belongs to another log")
		}
		p.origin = id.origin
		r.framer.identity = id
		p.segments = append(p.segments, r.path)
		ended, err = p.frames(r)
		return err
	})
	return ended, err
}

// frames replays the frames of a segment, and reports whether it reached an end frame.
func (p *replay) frames(r *reader) (ended bool, err error) {
	offset, err := p.firstUnread(r)
	if err != nil {
		return false, err
	}
	synced := false // the frame at offset is known to have been synced
	for {
		h, payload, ok, err := r.frameAt(offset)
		switch {
		case err != nil:
			return false, err
		case ok && h.kind == kindEnd:
			return true, nil
		case ok:
			if err := p.records(r.path, offset+frameHeaderSize, payload); err != nil {
				return false, err
			}
			if h.kind == kindRecords {
				p.bookmark = Bookmark{segment: r.framer.number, frame: offset, sum: h.sum}
			}
			offset += frameHeaderSize + int64(len(payload))
			synced = false
		case synced:
			return false, errs.Corrupt(r.path, offset, "bad or missing frame in the synced part of the log")
		default:
			synced, err = p.wasSynced(r, offset)
			if !synced {
				return false, err // without an error, this is a torn tail: the log ends here
			}
			// A live Writer may have written and synced the frame since it was read.
			if err := r.refresh(); err != nil {
				return false, err
			}
		}
	}
}

// records calls fn for each record of a payload that lies at offset.
func (p *replay) records(path string, offset int64, payload []byte) error {
	for at := 0; at < len(payload); {
		length, n := binary.Uvarint(payload[at:])
		if n <= 0 || length > uint64(len(payload)-at-n) {
			return errs.Corrupt(path, offset+int64(at), "record overruns its frame")
		}
		start := at + n
		end := start + int(length)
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
	bad := location{segment: r.framer.number, offset: offset}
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
		// gap. A listing made while a Writer runs can show one, so open each by name.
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
func (p *replay) searchLater(number uint64, bad location) (synced, ours bool, err error) {
	err = p.read(number, func(r *reader) error {
		id, err := r.readHeader(number)
		if err != nil && !errors.Is(err, errs.ErrCorrupt) {
			return err
		}
		hasHeader := err == nil
		ours = hasHeader && id.origin == p.origin
		if hasHeader && !ours {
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

// segmentsAfter lists the segments in the directory whose numbers are greater, in order.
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
