package manifest

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
)

// The files of this package.
const (
	Name      = "MANIFEST"
	DraftName = "MANIFEST.new"
	// JournalName holds the manifest while many tables are being created.
	JournalName = "JOURNAL"
	// ReserveName holds the room that it takes to drop a table, and to flush the
	// log, when the disk is full. It begins with a copy of the schemas.
	ReserveName = "RESERVE"
	// LockName is the file that whoever writes the manifest locks.
	LockName = "LOCK"
)

// Read returns the manifest in dir. A writer may be at work there.
func Read(fs env.FS, dir string) (*Manifest, error) {
	m, _, err := read(fs, dir)
	return m, err
}

// read is Read that also returns the bytes of the file Name.
func read(fs env.FS, dir string) (*Manifest, []byte, error) {
	path := filepath.Join(dir, Name)
	var failed pointer
	var failure error
	for {
		b, err := readFile(fs, path, math.MaxInt64)
		if err != nil {
			return nil, nil, err
		}
		if !bytes.HasPrefix(b, pointerHeader) {
			m, err := Decode(path, b)
			return m, b, err
		}
		p, err := decodePointer(path, b)
		if err != nil {
			return nil, nil, err
		}
		if p == failed { // so it was not that the writer had moved on
			return nil, nil, failure
		}
		m, err := readJournal(fs, dir, p)
		if err == nil {
			return m, b, nil
		}
		failed = p
		failure = err
	}
}

// readFile returns a file's bytes, or the first limit of them.
func readFile(fs env.FS, path string, limit int64) ([]byte, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	size = min(size, limit)
	if size > math.MaxInt32 {
		return nil, errs.Damaged(path, 0, "file is too large to be a manifest")
	}
	b := make([]byte, size)
	if n, err := file.ReadAt(b, 0); n < len(b) {
		if errors.Is(err, io.EOF) {
			err = errs.Damaged(path, int64(n), "file has been cut short")
		}
		return nil, err
	}
	return b, nil
}

// Writer replaces the manifest of one folder, and keeps its reserve. Calls of Write and
// AppendTable must not overlap; the other methods may be called at any time.
type Writer struct {
	FS      env.FS
	Dir     string
	journal journal
	own     ownership
	reserve reserve
}

// Need says what else a Write must see to.
type Need uint8

// The needs.
const (
	// NewFiles makes the names of new files durable before the manifest is.
	NewFiles Need = 1 << iota
	// FreesSpace lets the write use the reserve if the disk is full.
	FreesSpace
	// AddsTable says that more tables may follow, so that a large manifest begins a journal.
	AddsTable
)

// ErrUncertain marks a failed Write after which either manifest may be in force.
var ErrUncertain = errors.New("manifest may or may not have been replaced")

// Write durably replaces the manifest. If m has no ID it is given one.
func (w *Writer) Write(m *Manifest, need Need) error {
	for m.ID == 0 {
		m.ID = rand.Uint64()
	}
	b := m.Encode()
	w.journal.inForce = pointer{}
	var err error
	if need&AddsTable != 0 && len(b) >= leastJournaled && !w.journal.exists {
		err = w.appendEntry(m, NewFiles)
	} else if err = w.replace(b, need); err == nil {
		w.removeJournal()
	}
	if err == nil {
		w.reserveFor(m, len(b))
	}
	return err
}

// replace durably makes b the contents of the file Name.
func (w *Writer) replace(b []byte, need Need) error {
	w.own.expect(b)
	draft := filepath.Join(w.Dir, DraftName)
	err := w.writeFile(draft, b)
	if err == nil {
		err = w.promote(draft, need)
	}
	if err != nil && !errors.Is(err, ErrUncertain) {
		_ = w.FS.Remove(draft) // the next write replaces it if this fails
		if errors.Is(err, errs.ErrNoSpace) && need&FreesSpace != 0 {
			err = w.writeInReserve(b, need)
		}
	}
	if err == nil {
		w.own.settle(b)
	}
	return err
}

// promote durably makes a synced file the manifest.
func (w *Writer) promote(path string, need Need) error {
	if need&NewFiles != 0 {
		if err := w.FS.SyncDir(w.Dir); err != nil {
			return err
		}
	}
	err := w.FS.Rename(path, filepath.Join(w.Dir, Name))
	if err == nil {
		err = w.FS.SyncDir(w.Dir)
	}
	if err != nil {
		return errors.Join(ErrUncertain, err)
	}
	return nil
}

func (w *Writer) writeFile(path string, b []byte) error {
	file, err := w.FS.Create(path)
	if err != nil {
		return err
	}
	return writeAndClose(file, b, 0)
}

func writeAndClose(file env.File, b []byte, offset int64) error {
	_, err := file.WriteAt(b, offset)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
