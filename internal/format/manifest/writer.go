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
	// Name is the manifest in force.
	Name = "MANIFEST"
	// DraftName is the next manifest, until it is renamed.
	DraftName = "MANIFEST.new"
	// JournalName holds the manifest while many tables are being created.
	JournalName = "JOURNAL"
	// ReserveName holds the disk space that it takes to drop a table, and to flush the
	// WAL, when the disk is full. It begins with a copy of the schemas.
	ReserveName = "RESERVE"
	// LockName is the file that whoever writes the manifest locks.
	LockName = "LOCK"
)

// Read returns the manifest in dir. It is safe while another process writes there.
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
		// The writer may have removed or replaced the journal since we read the pointer, which looks
		// like corruption. Retry, and report the error only if the pointer has not changed.
		if p == failed {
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
		return nil, errs.Corrupt(path, 0, "file is too large to be a manifest")
	}
	b := make([]byte, size)
	if n, err := file.ReadAt(b, 0); n < len(b) {
		if errors.Is(err, io.EOF) {
			err = errs.Corrupt(path, int64(n), "file has been cut short")
		}
		return nil, err
	}
	return b, nil
}

// Writer replaces the manifest of one directory, and maintains its RESERVE file. Calls of Write and
// AppendTable must not overlap; the other methods may be called at any time.
type Writer struct {
	FS      env.FS
	Dir     string
	journal journal
	own     ownership
	reserve reserve
}

// WriteFlags is a set of options for Write.
type WriteFlags uint8

// The options.
const (
	// NewFiles makes the names of new files durable before the manifest is.
	NewFiles WriteFlags = 1 << iota
	// FreesSpace lets the write use the reserve if the disk is full.
	FreesSpace
	// AddsTable says that more tables may follow, so that a large manifest begins a journal.
	AddsTable
)

// ErrUncertain marks a failed Write after which either manifest may be in force.
var ErrUncertain = errors.New("manifest may or may not have been replaced")

// Write durably replaces the manifest. If m has no ID it is given one.
func (w *Writer) Write(m *Manifest, flags WriteFlags) error {
	for m.ID == 0 {
		m.ID = rand.Uint64()
	}
	b := m.Encode()
	w.journal.inForce = pointer{}
	beginsJournal := flags&AddsTable != 0 && len(b) >= minJournaledSize && !w.journal.exists
	if beginsJournal {
		if err := w.appendEntry(m, NewFiles); err != nil {
			return err
		}
	} else {
		if err := w.replace(b, flags); err != nil {
			return err
		}
		w.removeJournal()
	}
	w.reserveFor(m, len(b))
	return nil
}

// replace durably makes b the contents of the file Name: it writes and syncs a draft, and renames
// that. On a full disk it may use the RESERVE file as the draft.
func (w *Writer) replace(b []byte, flags WriteFlags) error {
	w.own.expect(b)
	draft := filepath.Join(w.Dir, DraftName)
	err := w.writeFile(draft, b)
	if err == nil {
		err = w.renameIntoPlace(draft, flags)
	}
	if err != nil && !errors.Is(err, ErrUncertain) {
		_ = w.FS.Remove(draft) // the next write replaces it if this fails
		if errors.Is(err, errs.ErrNoSpace) && flags&FreesSpace != 0 {
			err = w.writeInReserve(b, flags)
		}
	}
	if err == nil {
		w.own.confirm(b)
	}
	return err
}

// renameIntoPlace makes a synced file the manifest, and syncs the directory.
func (w *Writer) renameIntoPlace(path string, flags WriteFlags) error {
	if flags&NewFiles != 0 {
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
