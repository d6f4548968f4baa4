package manifest

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/env"
)

// ownership tells a Writer's manifest from one that has been put in its place, as when a backup
// is copied into the directory of a running program. A manifest is known by its checksum.
type ownership struct {
	// checksums has those of the manifests that may be in force, or is nil if none is known.
	checksums atomic.Pointer[[]uint32]
	lost      atomic.Bool // set once a foreign manifest has been seen
}

func checksumOf(file []byte) uint32 { return binary.LittleEndian.Uint32(file[len(file)-4:]) }

// expect notes a file that may be about to come into force.
func (o *ownership) expect(file []byte) {
	checksums := []uint32{checksumOf(file)}
	if known := o.checksums.Load(); known != nil {
		checksums = append(checksums, *known...)
	}
	o.checksums.Store(&checksums)
}

// confirm notes the file that is in force.
func (o *ownership) confirm(file []byte) { o.checksums.Store(&[]uint32{checksumOf(file)}) }

// Adopt reads the directory's manifest, and records it as w's own.
func (w *Writer) Adopt() (*Manifest, error) {
	m, file, err := read(w.FS, w.Dir)
	if err == nil {
		w.own.confirm(file)
	}
	return m, err
}

// CheckOwnership fails, permanently, once the directory has had a valid manifest that w did not write or
// adopt. A missing, corrupt or unreadable one does not count. It may be called at any time.
func (w *Writer) CheckOwnership() error {
	known := w.own.checksums.Load()
	if known != nil && !w.own.lost.Load() && !w.mayHaveChecksum(*known) {
		_, file, err := read(w.FS, w.Dir)
		foreign := err == nil && !slices.Contains(*known, checksumOf(file))
		writeBegan := w.own.checksums.Load() != known // which would explain any checksum
		if foreign && !writeBegan {
			w.own.lost.Store(true)
		}
	}
	if w.own.lost.Load() {
		return fmt.Errorf("%s is now that of another database, or of a backup: %w", filepath.Join(w.Dir, Name), env.ErrRemoved)
	}
	return nil
}

// mayHaveChecksum is the cheap part of CheckOwnership. It reports whether the manifest ends in one of
// the checksums, or cannot be read.
func (w *Writer) mayHaveChecksum(checksums []uint32) bool {
	file, err := w.FS.Open(filepath.Join(w.Dir, Name))
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }() // it was only read
	var end [4]byte
	size, err := file.Size()
	if err == nil {
		_, err = file.ReadAt(end[:], max(size-4, 0))
	}
	return err != nil || slices.Contains(checksums, checksumOf(end[:]))
}
