package manifest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Writing the whole manifest for each new table would make creating many take quadratic time.
// So while tables are being created the state is in a journal, which grows by one small entry
// for each, and the file Name holds only a pointer, which says how much of the journal counts.
// Replacing that file is still the one point at which a change takes effect. The next change
// of any other kind writes a whole manifest again, and removes the journal.
//
// An entry is a manifest after its size. The tables are those of all the entries, and the counters
// are those of the last. The exceptions are the named types and a table's TableTimes: the last entry that
// lists them counts.

const (
	// minJournaledSize is the size from which a manifest is worth a journal.
	minJournaledSize = 16 << 10

	sizeField   = 4
	pointerSize = headerSize + 8 + 8 + 4
)

// pointer is what the file Name holds while there is a journal. It says how much of that is in force.
type pointer struct {
	length int64
	// changes is Counters.Changes of the last entry, which tells this journal from a later one.
	changes uint64
}

// pointerHeader begins a pointer. No whole manifest has featureJournal.
var pointerHeader = appendHeader(nil, featureJournal)

func (p pointer) encode() []byte {
	b := binary.LittleEndian.AppendUint64(slices.Clone(pointerHeader), uint64(p.length))
	b = binary.LittleEndian.AppendUint64(b, p.changes)
	return binary.LittleEndian.AppendUint32(b, wire.Checksum(0, b))
}

func decodePointer(path string, b []byte) (pointer, error) {
	if len(b) != pointerSize {
		return pointer{}, errs.Corrupt(path, 0, "manifest has the wrong length")
	}
	p := pointer{
		length:  int64(binary.LittleEndian.Uint64(b[headerSize:])),
		changes: binary.LittleEndian.Uint64(b[headerSize+8:]),
	}
	if p.length <= 0 || !bytes.Equal(b, p.encode()) {
		return pointer{}, errs.Corrupt(path, 0, "manifest fails its checksum")
	}
	return p, nil
}

// readJournal returns the manifest that p points to.
func readJournal(disk env.FS, dir string, p pointer) (*Manifest, error) {
	path := filepath.Join(dir, JournalName)
	b, err := readFile(disk, path, p.length)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errs.Corrupt(path, 0, "file is missing")
	case err != nil:
		return nil, err
	case int64(len(b)) < p.length:
		return nil, errs.Corrupt(path, int64(len(b)), "file has been cut short")
	}
	whole := new(Manifest)
	for entries := bytes.NewReader(b); entries.Len() > 0; {
		offset := int64(len(b) - entries.Len())
		m, err := readEntry(path, entries)
		if err != nil {
			return nil, err
		}
		if !whole.extend(m) {
			return nil, errs.Corrupt(path, offset, "journal entry is out of order")
		}
	}
	if whole.Changes != p.changes {
		return nil, errs.Corrupt(path, 0, "journal is not the one that the manifest points to")
	}
	whole.Ahead = latestPerTable(whole.Ahead)
	return whole, nil
}

// latestPerTable returns the last times of each table, by id.
func latestPerTable(times []TableTimes) []TableTimes {
	slices.Reverse(times)
	slices.SortStableFunc(times, func(a, b TableTimes) int { return cmp.Compare(a.Table, b.Table) })
	return slices.CompactFunc(times, func(a, b TableTimes) bool { return a.Table == b.Table })
}

// extend adds an entry to m, and reports whether it follows on from those before it.
func (m *Manifest) extend(entry *Manifest) bool {
	reusesID := len(entry.Tables) > 0 && entry.Tables[0].Schema.ID <= m.LastTable
	if reusesID || entry.LastTable < m.LastTable || entry.LastFile < m.LastFile {
		return false
	}
	ahead := append(m.Ahead, entry.Ahead...)
	if entry.Types == nil {
		entry.Types = m.Types
	}
	m.Counters = entry.Counters
	m.Ahead = ahead
	m.Tables = append(m.Tables, entry.Tables...)
	return true
}

func encodeEntry(m *Manifest) []byte {
	encoded := m.Encode()
	size := binary.LittleEndian.AppendUint32(nil, uint32(len(encoded)))
	return append(size, encoded...)
}

func readEntry(path string, r io.Reader) (*Manifest, error) {
	var size [sizeField]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, errs.Corrupt(path, 0, "entry has been cut short")
	}
	// The size may be corrupt, so memory is allocated only for bytes that are there.
	b, err := io.ReadAll(io.LimitReader(r, int64(binary.LittleEndian.Uint32(size[:]))))
	if err != nil {
		return nil, err
	}
	return Decode(path, b)
}

// journal is what a Writer knows of the JOURNAL file.
type journal struct {
	// exists is set if there may be a file, and so a pointer to it.
	exists bool
	// inForce is zero unless it is certain to be the pointer in force. Only then may the
	// file be changed.
	inForce pointer
}

// FoundJournal tells w that recovery found a journal in the directory.
func (w *Writer) FoundJournal() { w.journal.exists = true }

// HasJournal reports whether there is a journal for the next Write to remove. Calls must not
// overlap those of Write.
func (w *Writer) HasJournal() bool { return w.journal.exists }

// CanAppend reports whether AppendTable may be called: the last write was to the journal, and
// succeeded.
func (w *Writer) CanAppend() bool { return w.journal.inForce.length > 0 }

// AppendTable is Write for a manifest that differs from the last only in its counters and in a
// new table. The counters need have only those tables' times that have changed.
func (w *Writer) AppendTable(counters Counters, added *schema.Table) error {
	counters.Types = nil // the first entry has them
	if err := w.appendEntry(&Manifest{Counters: counters, Tables: []Table{{Schema: added}}}, 0); err != nil {
		return err
	}
	w.reserveForTable(added, w.journal.inForce.length)
	return nil
}

// appendEntry adds to the journal, or begins one, and puts all of it in force.
func (w *Writer) appendEntry(m *Manifest, flags WriteFlags) error {
	entry := encodeEntry(m)
	offset := w.journal.inForce.length
	w.journal = journal{exists: true}
	if err := w.writeEntry(entry, offset); err != nil {
		return err
	}
	next := pointer{length: offset + int64(len(entry)), changes: m.Changes}
	if err := w.replace(next.encode(), flags); err != nil {
		return err
	}
	w.journal.inForce = next
	return nil
}

// writeEntry durably writes an entry of the journal. The first makes the file.
func (w *Writer) writeEntry(entry []byte, offset int64) error {
	open := w.FS.Edit
	if offset == 0 {
		open = w.FS.Create
	}
	file, err := open(filepath.Join(w.Dir, JournalName))
	if err != nil {
		return err
	}
	return writeAndClose(file, entry, offset)
}

// removeJournal removes the journal, if there is one. A whole manifest must be in force.
func (w *Writer) removeJournal() {
	if !w.journal.exists {
		return
	}
	err := w.FS.Remove(filepath.Join(w.Dir, JournalName))
	w.journal.exists = err != nil && !errors.Is(err, fs.ErrNotExist)
}
