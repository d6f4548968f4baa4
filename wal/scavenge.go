package wal

import (
	"errors"
	"io/fs"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// Gap is a part of a log that cannot be read.
type Gap struct {
	errs.Damage
	// Mended is set for a segment's header that its frames have stood in for.
	Mended bool
	// Cut is set for the end of a segment that is shorter than any crash leaves it, unless the
	// power failed while the disk was nearly full.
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
		if missing, ok := errors.AsType[*errs.Damage](err); ok && errors.Is(err, fs.ErrNotExist) && s.stopped == nil {
			err = gap(Gap{Damage: *missing})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type scavenger struct {
	replay
	gap     func(Gap) error
	stopped error // by the caller
}

func (s *scavenger) segment(r *reader, number uint64) error {
	id, err := r.identify(number)
	if damage, ok := errors.AsType[*errs.Damage](err); ok {
		var found bool
		if id, found, err = r.guessIdentity(number); err != nil {
			return err
		}
		err = s.gap(Gap{Damage: *damage, Mended: found})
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
	return s.gap(Gap{Damage: *cut, Cut: true})
}

func (s *scavenger) framesBefore(r *reader, end int64) (err error) {
	for offset := int64(segmentHeaderSize); err == nil && offset < end; {
		var kind frameKind
		var payload []byte
		var ok bool
		switch kind, payload, ok, err = r.frameAt(offset); {
		case err != nil || ok && kind == kindEnd:
			return err
		case ok:
			err = s.records(r.path, offset+frameHeaderSize, payload)
			if damage, ok := errors.AsType[*errs.Damage](err); ok && s.stopped == nil {
				err = s.gap(Gap{Damage: *damage})
			}
			offset += frameHeaderSize + int64(len(payload))
		default:
			offset, err = s.cross(r, offset)
		}
	}
	return err
}

// cross reports the gap at offset, unless it is only zeros to the end, and returns where
// to go on.
func (s *scavenger) cross(r *reader, offset int64) (int64, error) {
	next, written := offset, false
	for found := false; !found; {
		var junk bool
		var err error
		if next, junk, err = r.nextTag(next); err != nil {
			return 0, err
		}
		written = written || junk
		if next >= r.size {
			break
		}
		if _, _, found, err = r.frameAt(next); err != nil {
			return 0, err
		} else if !found {
			next, written = next+1, true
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
	return next, s.gap(Gap{Damage: errs.Damage{File: r.path, Offset: offset, Cause: "bad or missing frame"}})
}

// These bound the search for a lost origin: so many segments back, for so many frames.
const mostOrigins, mostTrials = 1 << 20, 8

// guessIdentity finds the origin of a segment whose header is lost, as the one under
// which a frame's two checksums hold.
func (r *reader) guessIdentity(number uint64) (identity, bool, error) {
	offset := int64(segmentHeaderSize)
	for trials := 0; trials < mostTrials; offset++ {
		var err error
		if offset, _, err = r.nextTag(offset); err != nil || offset >= r.size {
			return identity{}, false, err
		}
		b, err := r.from(offset, frameHeaderSize)
		if err != nil {
			return identity{}, false, err
		}
		r.framer.identity = identity{number: number}
		if h, _ := r.framer.parse(b, offset); h.kind == 0 {
			continue // under no origin is it a frame
		}
		trials++
		for back := range min(number, mostOrigins) {
			r.framer.origin = number - back
			if _, _, ok, err := r.frameAt(offset); ok || err != nil {
				return r.framer.identity, ok, err
			}
		}
	}
	return identity{}, false, nil
}
