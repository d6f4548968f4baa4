package wal

import (
	"errors"
	"io/fs"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// Gap is a part of a log that cannot be read.
type Gap struct {
	errs.Corruption
	// HeaderRecovered is set if only a segment's header is corrupt, and its content was recovered from the
	// frames.
	HeaderRecovered bool
	// Cut is set if the segment has been truncated: it is shorter than a crash can leave it, unless
	// the power failed while the disk was nearly full.
	Cut bool
}

// Scavenge calls record for every record that can be read in the given segments, and gap
// for what lies between them, torn or damaged. Unlike Replay it goes on, so what it gives
// need not be a prefix of the log. It stops at the first error of either function.
func Scavenge(e env.Env, dir string, segments []uint64, record func(Record) error, gap func(Gap) error) error {
	if err := e.Check(); err != nil {
		return err
	}
	s := scavenger{replay: replay{fs: e.FS(), dir: dir}, gap: gap}
	s.fn = func(r Record) error {
		s.stopped = record(r)
		return s.stopped
	}
	for _, number := range segments {
		err := s.read(number, func(r *reader) error { return s.segment(r, number) })
		damage, isDamage := errors.AsType[*errs.Corruption](err)
		segmentMissing := isDamage && errors.Is(err, fs.ErrNotExist)
		if segmentMissing && s.stopped == nil {
			err = gap(Gap{Corruption: *damage})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scavenger is the state of one call of Scavenge.
type scavenger struct {
	replay
	gap     func(Gap) error
	stopped error // the error of the caller's record function, which is never reported as a gap
}

// segment reports the records and gaps of one segment.
func (s *scavenger) segment(r *reader, number uint64) error {
	id, err := r.readHeader(number)
	if damage, ok := errors.AsType[*errs.Corruption](err); ok {
		var found bool
		if id, found, err = r.guessIdentity(number); err != nil {
			return err
		}
		err = s.gap(Gap{Corruption: *damage, HeaderRecovered: found})
		if !found {
			return err
		}
	}
	if err != nil {
		return err
	}
	r.framer.identity = id
	cut, err := r.findCut()
	if err != nil {
		return err
	}
	if cut == nil {
		return s.framesBefore(r, r.size)
	}
	if err := s.framesBefore(r, cut.Offset); err != nil {
		return err
	}
	return s.gap(Gap{Corruption: *cut, Cut: true})
}

// framesBefore reports the records and gaps of a segment up to the offset end.
func (s *scavenger) framesBefore(r *reader, end int64) error {
	for offset := int64(segmentHeaderSize); offset < end; {
		h, payload, ok, err := r.frameAt(offset)
		if err != nil {
			return err
		}
		if !ok {
			offset, err = s.skipGap(r, offset)
			if err != nil {
				return err
			}
			continue
		}
		if h.kind == kindEnd {
			return nil
		}
		err = s.records(r.path, offset+frameHeaderSize, payload)
		if damage, ok := errors.AsType[*errs.Corruption](err); ok && s.stopped == nil {
			err = s.gap(Gap{Corruption: *damage})
		}
		if err != nil {
			return err
		}
		offset += frameHeaderSize + int64(len(payload))
	}
	return nil
}

// skipGap reports the gap at offset, unless it is only zeros to the end, and returns where
// to go on.
func (s *scavenger) skipGap(r *reader, offset int64) (int64, error) {
	next := offset
	written := false // the gap holds something other than zeros
	for found := false; !found; {
		var nonZero bool
		var err error
		if next, nonZero, err = r.nextTag(next); err != nil {
			return 0, err
		}
		written = written || nonZero
		if next >= r.size {
			break
		}
		if _, _, found, err = r.frameAt(next); err != nil {
			return 0, err
		}
		if !found {
			next++
			written = true
		}
	}
	if next >= r.size && !written {
		return next, nil
	}
	// A live Writer may have written the frame since it was read.
	r.window = r.window[:0]
	if _, _, ok, err := r.frameAt(offset); ok || err != nil {
		return offset, err
	}
	return next, s.gap(Gap{Corruption: errs.Corruption{File: r.path, Offset: offset, Cause: "bad or missing frame"}})
}

// Limits on the search for the origin of a segment whose header is corrupt.
const (
	maxOrigins     = 1 << 20 // how many origins are tried for a frame
	maxTrialFrames = 8       // how many frames are tried
)

// guessIdentity finds the origin of a segment whose header is lost, as the one under
// which a frame's two checksums hold.
func (r *reader) guessIdentity(number uint64) (identity, bool, error) {
	offset := int64(segmentHeaderSize)
	for trials := 0; trials < maxTrialFrames; offset++ {
		var err error
		offset, _, err = r.nextTag(offset)
		if err != nil || offset >= r.size {
			return identity{}, false, err
		}
		b, err := r.bytesAt(offset, frameHeaderSize)
		if err != nil {
			return identity{}, false, err
		}
		r.framer.identity = identity{number: number}
		if h, _ := r.framer.parse(b, offset); h.kind == 0 {
			continue // not a frame header, whatever the origin
		}
		trials++
		for back := range min(number, maxOrigins) {
			r.framer.origin = number - back
			if _, _, ok, err := r.frameAt(offset); ok || err != nil {
				return r.framer.identity, ok, err
			}
		}
	}
	return identity{}, false, nil
}
