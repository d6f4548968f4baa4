package env

import (
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
)

// chunkSize bounds what growing a file in memory can copy or waste.
const chunkSize = 64 << 10

// memoryData is the contents of a file. Chunk i begins at i*chunkSize. Bytes
// below size that no chunk reaches are zeros, and cost nothing.
type memoryData struct {
	mu     sync.RWMutex // guards the rest
	chunks [][]byte
	size   int64
}

// memoryFile is an open handle on a memoryData.
type memoryFile struct {
	name     string
	writable bool
	data     atomic.Pointer[memoryData] // nil once closed
}

func newMemoryFile(name string, data *memoryData, writable bool) *memoryFile {
	f := &memoryFile{name: name, writable: writable}
	f.data.Store(data)
	return f
}

// use returns the contents if the call may go ahead.
func (f *memoryFile) use(op string, off int64, write bool) (*memoryData, error) {
	d := f.data.Load()
	switch {
	case d == nil:
		return nil, pathError(op, f.name, fs.ErrClosed)
	case off < 0:
		return nil, pathError(op, f.name, fs.ErrInvalid)
	case write && !f.writable:
		return nil, pathError(op, f.name, fs.ErrPermission)
	}
	return d, nil
}

func (f *memoryFile) ReadAt(p []byte, off int64) (int, error) {
	d, err := f.use("read", off, false)
	if err != nil {
		return 0, err
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	if left := max(d.size-off, 0); left < int64(len(p)) {
		p = p[:left]
		err = io.EOF
	}
	for rest := p; len(rest) > 0; {
		i := off / chunkSize
		at := int(off % chunkSize)
		part := rest[:min(len(rest), chunkSize-at)]
		stored := 0
		if i < int64(len(d.chunks)) && at < len(d.chunks[i]) {
			stored = copy(part, d.chunks[i][at:])
		}
		clear(part[stored:])
		rest = rest[len(part):]
		off += int64(len(part))
	}
	return len(p), err
}

func (f *memoryFile) WriteAt(p []byte, off int64) (int, error) {
	d, err := f.use("write", off, true)
	if err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for rest := p; len(rest) > 0; {
		i := off / chunkSize
		at := int(off % chunkSize)
		chunk := d.chunk(i, min(at+len(rest), chunkSize))
		n := copy(chunk[at:], rest)
		rest = rest[n:]
		off += int64(n)
		d.size = max(d.size, off)
	}
	return len(p), nil
}

// chunk returns chunk i, grown to at least n bytes. Only the first grows by
// doubling, so that small files are small and large ones are not copied.
func (d *memoryData) chunk(i int64, n int) []byte {
	for int64(len(d.chunks)) <= i {
		d.chunks = append(d.chunks, nil)
	}
	if old := d.chunks[i]; len(old) < n {
		size := chunkSize
		if i == 0 {
			size = min(max(n, 2*len(old)), chunkSize)
		}
		d.chunks[i] = make([]byte, size)
		copy(d.chunks[i], old)
	}
	return d.chunks[i]
}

func (f *memoryFile) Size() (int64, error) {
	d, err := f.use("stat", 0, false)
	if err != nil {
		return 0, err
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.size, nil
}

func (f *memoryFile) Allocate(size int64) error {
	d, err := f.use("allocate", 0, true)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size = max(d.size, size)
	return nil
}

func (f *memoryFile) Truncate(size int64) error {
	d, err := f.use("truncate", size, true)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size = size
	for i, chunk := range d.chunks {
		if keep := size - int64(i)*chunkSize; keep <= 0 {
			d.chunks[i] = nil
		} else if keep < int64(len(chunk)) {
			clear(chunk[keep:])
		}
	}
	return nil
}

func (f *memoryFile) Sync() error {
	_, err := f.use("sync", 0, false)
	return err
}

func (f *memoryFile) StartSync(int64, int64) {}

func (f *memoryFile) SyncForeign() error { return f.Sync() }

func (f *memoryFile) Close() error {
	if f.data.Swap(nil) == nil {
		return pathError("close", f.name, fs.ErrClosed)
	}
	return nil
}
