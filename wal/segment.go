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

// Account is told of the room that a log takes on the disk, and may refuse it more.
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
	s := &segment{
		path: filepath.Join(dir, Name(id.number)), framer: framer{identity: id},
		synced: segmentHeaderSize, written: segmentHeaderSize, end: segmentHeaderSize,
	}
	var err error
	if s.file, err = fs.Create(s.path); err != nil {
		return nil, err
	}
	if s.reserved, err = reserve(s.file, account, 0, segmentHeaderSize+trailerSize); err == nil {
		_, err = s.file.WriteAt(id.header(), 0)
	}
	if err == nil {
		err = s.file.Sync()
	}
	if err == nil {
		err = fs.SyncDir(dir)
	}
	if err != nil {
		// If the file stays, or a crash brings it back, it has no frames and
		// no end frame leads to it, so Replay ignores it.
		err = errors.Join(err, s.file.Close(), fs.Remove(s.path))
		account.Refund(s.reserved)
		return nil, err
	}
	return s, nil
}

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
