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
// smallSyncsBeforeZeroing syncs in a row have each covered at most smallSync bytes. For larger
// or rarer syncs, writing everything twice would cost more than it saves.
const (
	smallSync               = 32 << 10
	smallSyncsBeforeZeroing = 8
)

// groupCommit lets concurrent waiters share one sync. It is guarded by Writer.mu.
//
// The first waiter that needs a sync becomes the leader: it writes all queued frames and syncs
// them, while the others sleep as followers. At most one write and one sync are in flight, and they
// may overlap, so Written waiters do not wait for a sync.
type groupCommit struct {
	writing *segment // where a write is in flight, or nil
	syncing *segment // where a sync is in flight, or nil

	leading    bool     // there is a leader, which may be writing or syncing
	covered    Position // the leader's sync will cover at least this position
	waiters    int      // goroutines inside syncThrough, asleep or not
	smallSyncs int      // consecutive small syncs, up to smallSyncsBeforeZeroing

	ioDone *sync.Cond // broadcast when a write or a sync ends, or a leader steps down
	// Followers sleep on served if the leader's sync covers them, and otherwise on unserved.
	// A leader that steps down wakes all of the first group, and one of the second to lead next.
	served, unserved *sync.Cond
}

func newGroupCommit(mu *sync.Mutex) groupCommit {
	return groupCommit{ioDone: sync.NewCond(mu), served: sync.NewCond(mu), unserved: sync.NewCond(mu)}
}

func (g *groupCommit) wakeAll() {
	g.ioDone.Broadcast()
	g.served.Broadcast()
	g.unserved.Broadcast()
}

// Wait returns once the records up to p are as durable as d asks. If the Writer
// fails first, it returns the failure, and they may or may not be in the log.
//
// Buffered returns at once unless 256 KiB are queued, and then is Written. A
// position past the last record means the last record.
func (w *Writer) Wait(p Position, d Durability) error {
	if d == Buffered && !w.needsWrite.Load() {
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

// The methods below are called with mu held, and release it to wait or do I/O.

// writeThrough returns once everything up to p is written. It writes queued frames itself unless
// another goroutine is writing.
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

// writeFrame writes the oldest queued frame. No other write may be in flight.
func (w *Writer) writeFrame() {
	f := w.pop()
	s := f.segment
	file := s.file
	durable := w.durable
	w.writing = s
	w.mu.Unlock()
	s.framer.fillHeader(f.data, f.offset, f.kind, durable)
	_, err := file.WriteAt(f.data, f.offset)
	w.mu.Lock()
	w.writing = nil
	if w.finishIO(s, err) {
		s.written = f.offset + int64(len(f.data))
		w.written = max(w.written, f.last)
	}
	w.recycle(f)
}

// finishIO records the outcome of a write or sync of s, and reports whether it succeeded. An error
// fails the Writer permanently, unless s has been retired.
func (w *Writer) finishIO(s *segment, err error) bool {
	if err != nil && !s.retired && w.err == nil {
		w.err = err
		w.updateNeedsWrite()
		w.wakeAll()
	}
	w.ioDone.Broadcast()
	return err == nil
}

// syncThrough returns once everything up to p is durable, as the leader or as a follower.
func (w *Writer) syncThrough(p Position) error {
	w.waiters++
	defer func() { w.waiters-- }()
	for w.synced < p {
		switch {
		case w.err != nil:
			return w.err
		case !w.leading:
			w.leadSync()
		case p <= w.covered:
			w.served.Wait()
		default:
			w.unserved.Wait()
		}
	}
	return nil
}

// leadSync is one round of group commit: it makes everything queued so far durable, or fails the
// Writer.
func (w *Writer) leadSync() {
	w.leading = true
	// This sync will cover every follower that the previous one did not.
	w.served, w.unserved = w.unserved, w.served
	if w.waiters > 1 {
		// The followers of the previous sync are likely to commit again, so yield to let them join this
		// one. Otherwise busy writers split into two groups that sync alternately.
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
		// The sync covered some unserved followers too. Signal might wake only one of
		// those, which would return without leading for the rest.
		w.unserved.Broadcast()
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
		succeeded := w.finishIO(s, err)
		if succeeded && !s.retired {
			s.synced = offset
			w.synced = reached
			w.durable = location{segment: s.framer.number, offset: offset}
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

// zeroAhead writes zeros past the last frame, if that will speed up the coming syncs. It sets
// writing, so that the zeros cannot overwrite a frame that is being written.
func (w *Writer) zeroAhead() {
	s := w.current
	if s.written-s.synced > smallSync {
		w.smallSyncs = 0
		return
	}
	if w.smallSyncs < smallSyncsBeforeZeroing {
		w.smallSyncs++
		return
	}
	worthZeroing := s.zeroed <= s.written && s.reserved-s.written >= smallSync
	canWrite := !s.retired && w.writing == nil && w.err == nil
	if !worthZeroing || !canWrite {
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
	if w.finishIO(s, err) {
		s.zeroed = to
	}
}
