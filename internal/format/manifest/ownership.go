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
// is copied into the folder of a running program. A manifest is known by its checksum.
type ownership struct {
	// checksums has those of the manifests that may be in force, or is nil if none is known.
	checksums atomic.Pointer[[]uint32]
	lost      atomic.Bool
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

// settle notes the file that is in force.
func (o *ownership) settle(file []byte) { o.checksums.Store(&[]uint32{checksumOf(file)}) }

// Adopt reads the folder's manifest, and takes it for w's own.
func (w *Writer) Adopt() (*Manifest, error) {
	m, file, err := read(w.FS, w.Dir)
	if err == nil {
		w.own.settle(file)
	}
	return m, err
}

// CheckOwn fails, for good, once the folder has had a sound manifest that is not w's. One that is
// missing, damaged or unreadable is no one's. It may be called at any time.
func (w *Writer) CheckOwn() error {
	known := w.own.checksums.Load()
	if known != nil && !w.own.lost.Load() && !w.mayEndIn(*known) {
		_, file, err := read(w.FS, w.Dir)
		// A Write that has begun meanwhile explains any checksum.
		if err == nil && !slices.Contains(*known, checksumOf(file)) && w.own.checksums.Load() == known {
			w.own.lost.Store(true)
		}
	}
	if w.own.lost.Load() {
		return fmt.Errorf("%s is now that of another database, or of a backup: %w", filepath.Join(w.Dir, Name), env.ErrRemoved)
	}
	return nil
}

// mayEndIn reports whether the manifest ends in one of some checksums, or cannot be read.
func (w *Writer) mayEndIn(checksums []uint32) bool {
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
