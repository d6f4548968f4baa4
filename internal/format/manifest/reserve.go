package manifest

import (
	"cmp"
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
	leastReserve = 16 << 10

	// A flush writes a file for each table in the log. One takes about fileOverhead beyond
	// its rows, and a table's rows take at least leastLogged in the log.
	fileOverhead = 4 << 10
	leastLogged  = 64

	// ampleCharge is a charge whose success shows that the disk is no longer full.
	ampleCharge = 1 << 20
)

// reserve is the state of the file that keeps a full disk from being a dead end. It holds
// room for three things:
//
//   - A manifest. The file itself becomes the manifest, so a drop needs no new file.
//   - The files to which the log would be flushed. A log can be removed only as a whole, so
//     the room of a dropped table's rows comes back only once the others' are in files.
//   - What the file system wants free in order to make a file.
//
// It begins with a copy of the schemas, without which the log would mean nothing if the
// manifest were lost.
type reserve struct {
	mu sync.Mutex // guards the rest, and is held across all I/O on the file

	// What the file should hold.
	manifestRoom int64
	logSize      int64
	schemas      []*schema.Table
	loans        int // while there are any, it holds only manifestRoom

	// What it does hold. These mean nothing unless known is set.
	known      bool
	length     int64
	copied     int   // how many of schemas its copy has, or -1 if it has no sound copy of them
	copyLength int64 // the length of that copy
	dirty      int64 // from here on there are only zeros
	createCost int64

	// wasFull is set from when the disk is found full until it is seen to have room.
	wasFull bool
}

// wanted returns the length that the file should have.
func (r *reserve) wanted() int64 {
	if r.loans > 0 {
		return r.manifestRoom
	}
	files := min(int64(len(r.schemas)), r.logSize/leastLogged)
	flushRoom := r.logSize + r.logSize/8 + files*fileOverhead
	return r.manifestRoom + flushRoom + r.createCost
}

// describe notes the manifest in force, of the given size.
func (r *reserve) describe(m *Manifest, size int) {
	schemas := m.Schemas()
	if !slices.Equal(schemas, r.schemas) {
		r.schemas = schemas
		r.copied = -1
	}
	r.makeRoom(int64(size))
}

// makeRoom sees that there is room for a manifest of the given size.
func (r *reserve) makeRoom(size int64) {
	if size+size/8 > r.manifestRoom {
		r.manifestRoom = max(2*size, leastReserve)
	}
}

func (w *Writer) reservePath() string { return filepath.Join(w.Dir, ReserveName) }

// Resume tells w of the manifest that the folder was found with, and of the size of its log,
// which counts as charged.
func (w *Writer) Resume(m *Manifest, logSize int64) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.describe(m, len(m.Encode()))
	r.logSize = logSize
}

// reserveFor fits the reserve to a new manifest, as far as the disk allows.
func (w *Writer) reserveFor(m *Manifest, size int) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.describe(m, size)
	w.refill()
}

// reserveForTable is reserveFor for a manifest, of at most the given size, that adds a table.
func (w *Writer) reserveForTable(added *schema.Table, size int64) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schemas = append(r.schemas, added)
	r.makeRoom(size)
	w.refill()
}

// Charge reserves the room to flush n more bytes of log, or fails and reserves nothing.
func (w *Writer) Charge(n int64) error {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loans > 0 {
		return fmt.Errorf("%s: the reserve is in use: %w", w.reservePath(), errs.ErrNoSpace)
	}
	r.logSize += n
	if err := w.fit(false); err != nil {
		r.logSize -= n
		w.refill()
		return err
	}
	if n >= ampleCharge {
		r.wasFull = false
	}
	return nil
}

// Refund undoes a Charge, for bytes that the log no longer takes.
func (w *Writer) Refund(n int64) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logSize -= n
	w.refill()
}

// UseReserve frees all of the reserve but a manifest's room while work runs, and keeps the log
// from growing into it. It is for work that has found the disk full, and that will free
// more than it takes.
func (w *Writer) UseReserve(work func() error) error {
	w.changeLoans(+1)
	defer w.changeLoans(-1)
	return work()
}

func (w *Writer) changeLoans(by int) {
	r := &w.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loans += by
	r.wasFull = true
	w.refill()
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

// writeInReserve makes the reserve's own file the manifest b.
func (w *Writer) writeInReserve(b []byte, need Need) error {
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
	if err = writeAndClose(file, b, 0); err == nil {
		err = w.promote(w.reservePath(), need)
	}
	if err != nil {
		w.refill()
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

// refill is fit for callers that can go on without the reserve.
func (w *Writer) refill() {
	_ = w.fit(true) // the next change tries again
}

// fit gives the file its schemas and its length. If the disk has too little room it fails,
// though if partly is set it first takes what it can.
func (w *Writer) fit(partly bool) error {
	r := &w.reserve
	if r.known && r.length == r.wanted() && r.copied == len(r.schemas) {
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
		r.dirty = 0
		r.copied = -1
		r.known = true
	}
	err = r.resize(file, partly)
	if r.copied != len(r.schemas) {
		r.copySchemas(file)
	}
	return err
}

func (r *reserve) resize(file env.File, partly bool) error {
	wanted := r.wanted()
	if wanted < r.length {
		err := file.Truncate(wanted)
		if err == nil {
			r.length = wanted
		}
		return err
	}
	var refusal error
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
		refusal = err
		if !partly {
			break
		}
	}
	return refusal
}

// copySchemas writes the schemas that the copy lacks, as one more entry like the journal's, or
// else all of them over the last copy. If that fails the next fit tries again.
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
	if offset == 0 && r.dirty > r.copyLength {
		b = append(b, make([]byte, r.dirty-r.copyLength)...)
	}
	n, err := file.WriteAt(b, offset)
	r.dirty = max(r.dirty, offset+int64(n))
	r.length = max(r.length, r.dirty)
	r.copied = len(r.schemas)
	if err != nil {
		r.copied = -1
	}
}

// SpareSchemas returns the schemas in dir's reserve, or nil if it has none that are sound.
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
		if err != nil || spare != nil && !spare.extend(entry) {
			break
		}
		spare = cmp.Or(spare, entry)
	}
	if spare == nil {
		return nil
	}
	return spare.Schemas()
}
