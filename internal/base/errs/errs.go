// Package errs holds one sentinel error for each kind of failure that more
// than one package reports. Package engine exports them under the same names.
//
// Wrap a sentinel with its context, so that errors.Is finds the kind and the
// message finds the file, table or column.
package errs

import (
	"errors"
	"fmt"
	"io/fs"
)

// The kinds of failure. Package engine documents each for users.
var (
	ErrCorrupt        = errors.New("data is damaged")
	ErrVersion        = errors.New("unsupported format version")
	ErrClosed         = errors.New("already closed")
	ErrLocked         = errors.New("database is locked by another writer")
	ErrReadOnly       = errors.New("read-only")
	ErrNoSpace        = errors.New("no space left on disk")
	ErrOutcomeUnknown = errors.New("outcome of the commit is unknown")
	ErrSchema         = errors.New("schema does not fit")
	ErrNoTable        = errors.New("no such table")
	ErrTableExists    = errors.New("table already exists")
	ErrLimit          = errors.New("limit exceeded")
	ErrConflict       = errors.New("conflict with other writes")
	ErrTimestamp      = errors.New("timestamp is too old to be ordered")
	ErrInvalid        = errors.New("invalid argument")
	ErrNoDatabase     = error(noDatabase{})
)

type noDatabase struct{}

func (noDatabase) Error() string { return "no such database" }
func (noDatabase) Unwrap() error { return fs.ErrNotExist }

// Corruption is an ErrCorrupt with the file and offset of the corruption.
type Corruption struct {
	File   string
	Offset int64
	Cause  string
}

// Corrupt returns a *Corruption for the bytes at offset in file.
func Corrupt(file string, offset int64, cause string) error {
	return &Corruption{File: file, Offset: offset, Cause: cause}
}

func (d *Corruption) Error() string {
	return fmt.Sprintf("%s: offset %d: %s: %v", d.File, d.Offset, d.Cause, ErrCorrupt)
}

// Unwrap returns ErrCorrupt.
func (d *Corruption) Unwrap() error { return ErrCorrupt }
