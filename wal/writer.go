package wal

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
)

const (
	// bufferLimit is how many queued bytes make a Buffered waiter write.
	bufferLimit = 256 << 10
	// frameLimit is the maximum size of a frame of several records, and of a buffer kept for reuse.
	frameLimit = 1 << 20
	// maxSpares is how many buffers are kept for reuse: one each for the frame being written, the
	// frame being filled and an end frame.
	maxSpares = 3
)

// Writer appends to a log. Its methods may be called concurrently, though the
// order of records means something only if the caller orders Append and Rotate.
//
// Append copies a record into the last frame of a queue. Wait writes and syncs
// the queue, for its own caller and all others.
type Writer struct {
	fs      env.FS
	account Account
	dir     string

	// Locks are taken in this order. The first two are held across I/O, mu never.
	markMu sync.Mutex // one Mark, Close or Discard at a time
	growMu sync.Mutex // held to reserve space, to change current and to set closed
	mu     sync.Mutex // guards the rest

	segments []*segment // those not retired, oldest first
	current  *segment
	queue    []frame  // not yet taken for writing, oldest first
	queued   int64    // bytes in queue
	spares   [][]byte // buffers for new frames

	// Each record, mark frame and end frame takes one Position.
	last    Position // the last one taken
	end     Position // that of the last record
	written Position // everything up to here has been handed to the operating system
	synced  Position // everything up to here is durable
	marked  Position // a durable mark frame follows the records up to here
	durable location // the byte address of synced, which each new frame records

	groupCommit
	err    error // the first failed write or sync
	closed bool

	// needsWrite is set while a Buffered waiter has a full buffer to write or an error to report.
	// While it is clear, such a waiter returns without locking. It is stored under mu.
	needsWrite atomic.Bool
}

// frame is a queued frame. Its header is filled in when it is written.
type frame struct {
	segment *segment
	offset  int64
	kind    frameKind
	data    []byte
	large   memory.Large // holds data, if that is one large record
	last    Position     // of its last record, or its own if it has none
}

// Create begins a log in dir with the given segment, which is durable on return.
// The number must be above that of every segment that holds records.
//
// Replay never passes from one log to another, so the caller must durably note
// that replay now starts at number before it relies on a record appended here.
func Create(e env.Env, dir string, number uint64) (*Writer, error) {
	return CreateCharged(e, noAccount{}, dir, number)
}

// CreateCharged is Create for a log whose segments are charged to an account until they
// are removed.
func CreateCharged(e env.Env, account Account, dir string, number uint64) (*Writer, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	s, err := createSegment(e.FS(), account, dir, identity{number: number, origin: number})
	if err != nil {
		return nil, err
	}
	w := &Writer{
		fs:       e.FS(),
		account:  account,
		dir:      dir,
		segments: []*segment{s},
		current:  s,
		durable:  location{segment: number, offset: s.synced},
	}
	w.groupCommit = newGroupCommit(&w.mu)
	return w, nil
}

// Append queues one record, head followed by body, and keeps neither slice. Its
// only I/O is to reserve space now and then. After any error the record is not
// in the log; unless Err reports that error too, the Writer is still healthy.
func (w *Writer) Append(head, body []byte) (Position, error) {
	length := int64(len(head)) + int64(len(body))
	if length > maxRecord {
		return 0, fmt.Errorf("log record of %d bytes is over %d: %w", length, maxRecord, errs.ErrLimit)
	}
	prefixSize := (bits.Len64(uint64(length)|1) + 6) / 7 // of the length as a uvarint
	size := prefixSize + int(length)

	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		if err := w.usable(); err != nil {
			return 0, err
		}
		need := int64(frameHeaderSize + size + trailerSize)
		if w.hasRoom(need) {
			break
		}
		if err := w.grow(need); err != nil {
			return 0, err
		}
	}
	f := w.frameFor(size)
	if size >= memory.MinLarge {
		f.large = memory.NewLarge(len(f.data) + size)
		f.data = append(f.large.Bytes[:0], f.data...)
	}
	f.data = slices.Grow(f.data, size)
	f.data = binary.AppendUvarint(f.data, uint64(length))
	f.data = append(f.data, head...)
	f.data = append(f.data, body...)
	w.end = w.extend(f, size)
	return w.end, nil
}

// End returns the position of the last record.
func (w *Writer) End() Position {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.end
}

// Err returns the error of the write or sync that failed the Writer, if any did.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Segment returns the number of the segment that the next record goes to.
func (w *Writer) Segment() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current.framer.number
}

// Size returns the sum of the lengths of the segments that are not retired.
func (w *Writer) Size() (size int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.segments {
		size += s.reserved
	}
	return size
}

// The methods below are called with mu held.

// usable returns an error if the Writer is closed or has failed.
func (w *Writer) usable() error {
	if w.closed {
		return fmt.Errorf("%s: %w", w.current.path, errs.ErrClosed)
	}
	return w.err
}

func (w *Writer) hasRoom(n int64) bool { return w.current.end+n <= w.current.reserved }

// grow reserves n more bytes in the current segment. It releases mu during the I/O, so the caller
// must check hasRoom and usable again.
func (w *Writer) grow(n int64) error {
	w.mu.Unlock()
	w.growMu.Lock()
	defer w.growMu.Unlock()
	w.mu.Lock()
	s := w.current
	if s.file == nil || s.retired || w.hasRoom(n) {
		return nil
	}
	file := s.file
	have := s.reserved
	need := s.end + n
	w.mu.Unlock()
	size, err := reserve(file, w.account, have, need)
	w.mu.Lock()
	s.reserved = size
	return err
}

// frameFor returns the queued frame that a record of size bytes should join. If the last frame
// holds records it is in the current segment, since Rotate queues an end frame.
func (w *Writer) frameFor(size int) *frame {
	if n := len(w.queue); n > 0 {
		if f := &w.queue[n-1]; f.kind == kindRecords && len(f.data)+size <= frameLimit {
			return f
		}
	}
	return w.push(kindRecords)
}

// push queues an empty frame, for which the current segment must have room.
func (w *Writer) push(kind frameKind) *frame {
	var data []byte
	if n := len(w.spares) - 1; n >= 0 {
		data = w.spares[n]
		w.spares = slices.Delete(w.spares, n, n+1)
	}
	data = append(data[:0], zeros[:frameHeaderSize]...)
	w.queue = append(w.queue, frame{segment: w.current, offset: w.current.end, kind: kind, data: data})
	w.current.end += frameHeaderSize
	w.queued += frameHeaderSize
	return &w.queue[len(w.queue)-1]
}

// extend accounts for size bytes added to f, the last frame, and gives them a Position.
func (w *Writer) extend(f *frame, size int) Position {
	w.current.end += int64(size)
	w.queued += int64(size)
	w.updateNeedsWrite()
	w.last++
	f.last = w.last
	return w.last
}

// pop takes the oldest frame from the queue.
func (w *Writer) pop() frame {
	f := w.queue[0]
	w.queue = slices.Delete(w.queue, 0, 1)
	w.queued -= int64(len(f.data))
	w.updateNeedsWrite()
	return f
}

// recycle releases the buffer of a frame that has left the queue, or keeps it for reuse.
func (w *Writer) recycle(f frame) {
	if f.large.Bytes != nil {
		f.large.Release()
	} else if cap(f.data) <= frameLimit && len(w.spares) < maxSpares {
		w.spares = append(w.spares, f.data)
	}
}

// updateNeedsWrite recomputes needsWrite. It stores only a change, because an atomic store is
// costly.
func (w *Writer) updateNeedsWrite() {
	needsWrite := w.queued >= bufferLimit || w.err != nil
	if needsWrite != w.needsWrite.Load() {
		w.needsWrite.Store(needsWrite)
	}
}
