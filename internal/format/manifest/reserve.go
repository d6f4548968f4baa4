package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
)

const (
	minReserveSize = 16 << 10

	// A flush writes a file for each table in the WAL. One takes about fileOverhead beyond
	// its rows, and a table's rows take at least minWALPerTable in the WAL.
	fileOverhead   = 4 << 10
	minWALPerTable = 64

	// largeCharge is a charge whose success shows that the disk is no longer full.
	largeCharge = 1 << 20
)

// reserve is the state of the RESERVE file, which lets a database recover from a full disk. It holds
// disk space for three things:
//
//   - A manifest. The file itself becomes the manifest, so a drop needs no new file.
//   - The files to which the WAL would be flushed. All tables share the WAL, so the space of a
//     dropped table's rows there is freed only once the others' rows are in SSTables.
//   - What the file system needs free in order to create a file.
//
// It begins with a copy of the schemas, without which the WAL could not be read if the
// manifest were lost.
type reserve struct {
	mu sync.Mutex // guards the rest, and is held across all I/O on the file

	// What the file should hold.
	manifestRoom int64
	walSize      int64
	schemas      []*schema.Table
	borrowers    int // calls of UseReserve in progress; while there are any, it holds only manifestRoom

	// What it does hold. These mean nothing unless known is set.
	known      bool
	length     int64
	copied     int   // how many of schemas its copy has, or -1 if it has no valid copy of them
	copyLength int64 // the length of that copy
	zerosFrom  int64 // from here on there are only zeros
	createCost int64 // see env.FS.CreateCost

	// wasFull is set from when the disk is found full until it is seen to have room.
	wasFull bool
}

// wantedLength returns the length that the file should have.
func (r *reserve) wantedLength() int64 {
	if r.borrowers > 0 {
		return r.manifestRoom
	}
	files := min(int64(len(r.schemas)), r.walSize/minWALPerTable)
	flushRoom := r.walSize + r.walSize/8 + files*fileOverhead
	return r.manifestRoom + flushRoom + r.createCost
}

// setManifest notes the manifest in force, of the given size.
func (r *reserve) setManifest(m *Manifest, size int) {
	schemas := m.Schemas()
	if !slices.Equal(schemas, r.schemas) {
		r.schemas = schemas
		r.copied = -1
	}
	r.makeRoom(int64(size))
}

// makeRoom ensures that there is room for a manifest of the given size.
func (r *reserve) makeRoom(size int64) {
	if size+size/8 > r.manifestRoom {
		r.manifestRoom = max(2*size, minReserveSize)
	}
}

func (w *Writer) reservePath() string { return filepath.Join(w.Dir, ReserveName) }

// Resume tells w of the manifest that recovery found, and of the size of its WAL,
// which counts as charged.
func (w *Writer) Resume(m *Manifest, walSize int64) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setManifest(m, len(m.Encode()))
	r.walSize = walSize
}

// reserveFor fits the reserve to a new manifest, as far as the disk allows.
func (w *Writer) reserveFor(m *Manifest, size int) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setManifest(m, size)
	w.tryResizeReserve()
}

// reserveForTable is reserveFor for a manifest, of at most the given size, that adds a table.
func (w *Writer) reserveForTable(added *schema.Table, size int64) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schemas = append(r.schemas, added)
	r.makeRoom(size)
	w.tryResizeReserve()
}

// Charge reserves the room to flush n more bytes of WAL, or fails and reserves nothing.
func (w *Writer) Charge(n int64) error {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.borrowers > 0 {
		return fmt.Errorf("%s: the reserve is in use: %w", w.reservePath(), errs.ErrNoSpace)
	}
	r.walSize += n
	if err := w.resizeReserve(false); err != nil {
		r.walSize -= n
		w.tryResizeReserve()
		return err
	}
	if n >= largeCharge {
		r.wasFull = false
	}
	return nil
}

// Refund undoes a Charge, for bytes that the WAL no longer takes.
func (w *Writer) Refund(n int64) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.walSize -= n
	w.tryResizeReserve()
}

// UseReserve frees all of the reserve but a manifest's room while work runs, and keeps the WAL
// from growing into it. It is for work that has found the disk full, and that will free
// more than it takes.
func (w *Writer) UseReserve(work func() error) error {
	w.addBorrowers(+1)
	defer w.addBorrowers(-1)
	return work()
}

func (w *Writer) addBorrowers(by int) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.borrowers += by
	r.wasFull = true
	w.tryResizeReserve()
}

// NoteFull records that the disk has been found full.
func (w *Writer) NoteFull() {
	w.reserve.mu.Lock()
	defer w.reserve.mu.Unlock()
	w.reserve.wasFull = true
}

// WasFull reports whether the disk has been found full, and not since been seen to have room.
func (w *Writer) WasFull() bool {
	w.reserve.mu.Lock()
	defer w.reserve.mu.Unlock()
	return w.reserve.wasFull
}

// writeInReserve writes the manifest b into the RESERVE file and renames that, which needs no free space.
func (w *Writer) writeInReserve(b []byte, flags WriteFlags) error {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wasFull = true
	file, err := w.openReserve()
	if err != nil {
		return err
	}
	r.known = false
	length, err := file.Size()
	if err == nil && length > int64(len(b)) {
		err = file.Truncate(int64(len(b)))
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	err = writeAndClose(file, b, 0)
	if err == nil {
		err = w.renameIntoPlace(w.reservePath(), flags)
	}
	if err != nil {
		w.tryResizeReserve()
	}
	return err
}

// The methods below are called with reserve.mu held.

// openReserve opens the file, or makes one if there is none that may be changed.
func (w *Writer) openReserve() (env.File, error) {
	file, err := w.FS.Edit(w.reservePath())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) {
		w.reserve.known = false
		return w.FS.Create(w.reservePath())
	}
	return file, err
}

// tryResizeReserve is resizeReserve for callers that can go on without the reserve.
func (w *Writer) tryResizeReserve() {
	_ = w.resizeReserve(true) // the next change tries again
}

// resizeReserve gives the file its schemas and its length. If the disk has too little room it fails,
// though if bestEffort is set it first takes what it can.
func (w *Writer) resizeReserve(bestEffort bool) error {
	r := &w.reserve
	if r.known && r.length == r.wantedLength() && r.copied == len(r.schemas) {
		return nil
	}
	file, err := w.openReserve()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing relies on its bytes
	if !r.known {
		// A file that was copied may have holes, which reserve nothing.
		if err := file.Truncate(0); err != nil {
			return err
		}
		r.createCost = w.FS.CreateCost(w.Dir)
		r.length = 0
		r.zerosFrom = 0
		r.copied = -1
		r.known = true
	}
	err = r.resize(file, bestEffort)
	if r.copied != len(r.schemas) {
		r.copySchemas(file)
	}
	return err
}

// resize truncates or grows the file to wantedLength. With bestEffort it tries ever smaller lengths
// while the disk is full.
func (r *reserve) resize(file env.File, bestEffort bool) error {
	wanted := r.wantedLength()
	if wanted < r.length {
		err := file.Truncate(wanted)
		if err == nil {
			r.length = wanted
		}
		return err
	}
	var noSpace error
	for length := wanted; length > r.length; length -= max(length/16, 512) {
		err := env.Grow(file, r.length, length)
		if err == nil {
			r.length = length
			break
		}
		if !errors.Is(err, errs.ErrNoSpace) {
			return err
		}
		r.wasFull = true
		noSpace = err
		if !bestEffort {
			break
		}
	}
	return noSpace
}

// copySchemas writes the schemas that the copy lacks, as one more entry like the journal's, or
// else all of them over the last copy. If that fails the next resize tries again.
func (r *reserve) copySchemas(file env.File) {
	if r.copied < 0 {
		r.copied = 0
		r.copyLength = 0
	}
	var spare Manifest
	for _, s := range r.schemas[r.copied:] {
		spare.Tables = append(spare.Tables, Table{Schema: s})
		spare.LastTable = s.ID
	}
	b := encodeEntry(&spare)
	offset := r.copyLength
	r.copyLength += int64(len(b))
	if offset == 0 && r.zerosFrom > r.copyLength {
		b = append(b, make([]byte, r.zerosFrom-r.copyLength)...)
	}
	n, err := file.WriteAt(b, offset)
	r.zerosFrom = max(r.zerosFrom, offset+int64(n))
	r.length = max(r.length, r.zerosFrom)
	r.copied = len(r.schemas)
	if err != nil {
		r.copied = -1
	}
}

// SpareSchemas returns the schemas in dir's reserve, or nil if it has none that are valid.
// After a crash they may be those of an earlier manifest.
func SpareSchemas(disk env.FS, dir string) []*schema.Table {
	path := filepath.Join(dir, ReserveName)
	file, err := disk.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // it was only read
	var spare *Manifest
	entries := io.NewSectionReader(file, 0, math.MaxInt64)
	for {
		entry, err := readEntry(path, entries)
		if err != nil {
			break // at the zeros after the last entry, or at corruption
		}
		if spare == nil {
			spare = entry
		} else if !spare.extend(entry) {
			break
		}
	}
	if spare == nil {
		return nil
	}
	return spare.Schemas()
}
