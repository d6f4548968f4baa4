package wal

import (
	"errors"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

const (
	// Reserved space doubles, by steps within these bounds.
	minStep = 64 << 10
	maxStep = 4 << 20

	// trailerSize is kept free after the last record, so that a mark and an end
	// frame can be written when the disk is full.
	trailerSize = 2 * frameHeaderSize
)

// Account tracks the disk space of a log, and may refuse it more.
type Account interface {
	// Charge is called before the log grows by n bytes. If it fails the log does not grow.
	Charge(n int64) error
	// Refund is called once n bytes that were charged are no longer taken.
	Refund(n int64)
}

// noAccount refuses nothing.
type noAccount struct{}

func (noAccount) Charge(int64) error { return nil }
func (noAccount) Refund(int64)       {}

// segment is a file of a Writer's log.
type segment struct {
	path   string
	framer framer // its scratch belongs to the goroutine that is writing

	// Guarded by Writer.mu. synced <= written <= end <= reserved.
	file     env.File // nil once closed, which waits for the I/O in flight
	synced   int64
	written  int64
	end      int64    // counts the frames that are still queued
	reserved int64    // the file's length
	zeroed   int64    // zeros were written ahead up to here
	last     Position // of its end frame, once it has one
	retired  bool     // its bytes no longer matter, nor does a failure to store them
}

// createSegment makes a segment whose header and name are durable.
func createSegment(fs env.FS, account Account, dir string, id identity) (*segment, error) {
	path := filepath.Join(dir, Name(id.number))
	file, err := fs.Create(path)
	if err != nil {
		return nil, err
	}
	s := &segment{
		path:    path,
		framer:  framer{identity: id},
		file:    file,
		synced:  segmentHeaderSize,
		written: segmentHeaderSize,
		end:     segmentHeaderSize,
	}
	if err := s.initialize(fs, account, dir); err != nil {
		// If the file stays, or a crash brings it back, it has no frames and
		// no end frame leads to it, so Replay ignores it.
		err = errors.Join(err, file.Close(), fs.Remove(path))
		account.Refund(s.reserved)
		return nil, err
	}
	return s, nil
}

// initialize reserves the first space of a new segment, and makes its header and name durable.
func (s *segment) initialize(fs env.FS, account Account, dir string) error {
	var err error
	s.reserved, err = reserve(s.file, account, 0, segmentHeaderSize+trailerSize)
	if err != nil {
		return err
	}
	if _, err := s.file.WriteAt(s.framer.header(), 0); err != nil {
		return err
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	return fs.SyncDir(dir)
}

// nextLength returns the length to which a segment grows by one step.
func nextLength(have int64) int64 { return have + min(max(have, minStep), maxStep) }

// reserve grows a file of have bytes to at least need, and returns its length.
// On a disk that is nearly full it takes no more than need.
func reserve(f env.File, account Account, have, need int64) (int64, error) {
	size := max(nextLength(have), need)
	err := extendFile(f, account, have, size)
	if size > need && errors.Is(err, errs.ErrNoSpace) {
		size = need
		err = extendFile(f, account, have, size)
	}
	if err != nil {
		return have, err
	}
	return size, nil
}

// extendFile grows a file and charges the account, or does neither.
func extendFile(f env.File, account Account, from, to int64) error {
	if err := account.Charge(to - from); err != nil {
		return err
	}
	err := env.Grow(f, from, to)
	if err != nil {
		account.Refund(to - from)
	}
	return err
}
