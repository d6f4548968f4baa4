package wal

import (
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// A sync over bytes that were already written need not update the file's
// extents, and takes little over half as long. So zeros are written ahead once
// zeroAfter syncs in a row have each covered at most smallSync bytes. For larger
// or rarer syncs, writing everything twice would cost more than it saves.
const (
	smallSync = 32 << 10
	zeroAfter = 8
)

// leaders is the state of group commit, guarded by Writer.mu. One waiter at a
// time writes and one at a time syncs. The two turns are apart, so that frames
// can be written during a sync.
type leaders struct {
	writing *segment // where a write is in flight, or nil
	syncing *segment // where a sync is in flight, or nil

	leading bool     // a waiter has the turn to sync, and may be writing first
	covered Position // what that turn is sure to make durable
	waiters int      // inside syncThrough, asleep or not
	streak  int      // small syncs in a row, up to zeroAfter

	ioDone *sync.Cond // a write, a sync or a turn has ended
	// Synced waiters sleep in two groups, so that the end of a turn wakes those
	// that it served and only one of the others, to lead the next.
	served, unserved *sync.Cond
}

func newLeaders(mu *sync.Mutex) leaders {
	return leaders{ioDone: sync.NewCond(mu), served: sync.NewCond(mu), unserved: sync.NewCond(mu)}
}

func (l *leaders) wakeAll() {
	l.ioDone.Broadcast()
	l.served.Broadcast()
	l.unserved.Broadcast()
}

// Wait returns once the records up to p are as durable as d asks. If the Writer
// fails first, it returns the failure, and they may or may not be in the log.
//
// Buffered returns at once unless 256 KiB are queued, and then is Written. A
// position past the end stands for the end.
func (w *Writer) Wait(p Position, d Durability) error {
	if d == Buffered && !w.urgent.Load() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch d {
	case Synced:
		return w.syncThrough(min(p, w.end))
	case Written, Buffered:
		return w.writeThrough(min(p, w.end))
	}
	return fmt.Errorf("durability %d: %w", d, errs.ErrInvalid)
}

// The methods below are called with mu held, and let go of it to wait or do I/O.

func (w *Writer) writeThrough(p Position) error {
	for w.written < p {
		switch {
		case w.err != nil:
			return w.err
		case w.writing != nil:
			w.ioDone.Wait()
		default:
			w.writeFrame()
		}
	}
	return nil
}

func (w *Writer) writeFrame() {
	f := w.pop()
	s := f.segment
	file := f.segment.file
	durable := w.durable
	w.writing = s
	w.mu.Unlock()
	s.framer.seal(f.data, f.offset, f.kind, durable)
	_, err := file.WriteAt(f.data, f.offset)
	w.mu.Lock()
	w.writing = nil
	if w.finish(s, err) {
		s.written = f.offset + int64(len(f.data))
		w.written = max(w.written, f.last)
	}
	w.recycle(f)
}

// finish ends a write or sync of s, and reports whether it succeeded.
func (w *Writer) finish(s *segment, err error) bool {
	if err != nil && !s.retired && w.err == nil {
		w.err = err
		w.updateUrgent()
		w.wakeAll()
	}
	w.ioDone.Broadcast()
	return err == nil
}

func (w *Writer) syncThrough(p Position) error {
	w.waiters++
	defer func() { w.waiters-- }()
	for w.synced < p {
		switch {
		case w.err != nil:
			return w.err
		case !w.leading:
			w.lead()
		case p <= w.covered:
			w.served.Wait()
		default:
			w.unserved.Wait()
		}
	}
	return nil
}

// lead takes a turn that makes everything queued so far durable, or fails the Writer.
func (w *Writer) lead() {
	w.leading = true
	w.served, w.unserved = w.unserved, w.served
	if w.waiters > 1 {
		// Those that the last turn woke are likely to commit again. Unless they
		// run first, busy writers split into two groups that sync by turns.
		w.covered = math.MaxUint64
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
	w.covered = w.last
	if w.writeThrough(w.covered) == nil {
		w.zeroAhead()
		w.syncWritten()
	}
	w.leading = false
	w.ioDone.Broadcast()
	if w.synced > w.covered {
		w.unserved.Broadcast() // the one that Signal chose might have no need to lead
	} else {
		w.unserved.Signal()
	}
	w.served.Broadcast()
}

// syncWritten syncs what has been written so far, oldest segment first.
func (w *Writer) syncWritten() {
	target := w.written
	for w.err == nil && w.synced < target {
		s := w.oldestUnsynced()
		file := s.file
		offset := s.written
		reached := w.written
		if s != w.current {
			reached = min(reached, s.last)
		}
		w.syncing = s
		w.mu.Unlock()
		err := file.Sync()
		w.mu.Lock()
		w.syncing = nil
		if w.finish(s, err) && !s.retired {
			s.synced = offset
			w.synced = reached
			w.durable = place{s.framer.number, offset}
		}
	}
}

// oldestUnsynced returns the segment that holds the position after synced.
func (w *Writer) oldestUnsynced() *segment {
	for _, s := range w.segments {
		if s.last > w.synced {
			return s
		}
	}
	return w.current
}

// zeroAhead writes zeros past the last frame if the syncs to come will gain by it.
// It takes the turn to write, or the zeros could land on a frame.
func (w *Writer) zeroAhead() {
	s := w.current
	if s.written-s.synced > smallSync {
		w.streak = 0
		return
	}
	if w.streak < zeroAfter {
		w.streak++
		return
	}
	if s.zeroed > s.written || s.reserved-s.written < smallSync || s.retired || w.writing != nil || w.err != nil {
		return
	}
	file := s.file
	from := s.written
	to := min(s.written+int64(len(zeros)), s.reserved)
	w.writing = s
	w.mu.Unlock()
	_, err := file.WriteAt(zeros[:to-from], from)
	w.mu.Lock()
	w.writing = nil
	if w.finish(s, err) {
		s.zeroed = to
	}
}
