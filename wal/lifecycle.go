package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// Rotate durably creates the next segment and sends later records to it. The old
// one gets an end frame, which is written and synced only when a waiter needs
// what follows it. After an error nothing has changed.
func (w *Writer) Rotate() error {
	w.growMu.Lock()
	defer w.growMu.Unlock()
	w.mu.Lock()
	old := w.current
	err := w.usable()
	w.mu.Unlock()
	if err != nil {
		return err
	}
	if old.framer.number == math.MaxUint64 {
		return fmt.Errorf("%s: no segment number is left: %w", old.path, errs.ErrLimit)
	}
	next, err := createSegment(w.fs, w.account, w.dir, identity{number: old.framer.number + 1, origin: old.framer.origin})
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	endFrame := w.push(kindEnd)
	old.last = w.extend(endFrame, 0)
	w.segments = append(w.segments, next)
	w.current = next
	return nil
}

// Mark syncs every record, and then writes and syncs a mark frame that says so. Without it,
// corruption of the last records would look like a torn tail. It does no I/O if nothing was
// appended since the last mark.
func (w *Writer) Mark() error {
	w.markMu.Lock()
	defer w.markMu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.usable(); err != nil {
		return err
	}
	return w.mark()
}

// mark implements Mark. markMu and mu must be held.
func (w *Writer) mark() error {
	end := w.end
	if w.marked >= end {
		return nil
	}
	if err := w.syncThrough(end); err != nil {
		return err
	}
	// Append reserved room for this frame, but a concurrent mark may have used it.
	for !w.hasRoom(trailerSize) {
		if err := w.grow(trailerSize); err != nil {
			return err
		}
	}
	mark := w.push(kindMark)
	position := w.extend(mark, 0)
	if err := w.syncThrough(position); err != nil {
		return err
	}
	w.marked = max(w.marked, end)
	return nil
}

// Retire closes and removes the segments below first, whose records the caller
// has made durable elsewhere, having durably noted that replay starts at first.
// Their positions count as synced from now on, even if the Writer has failed.
// An error in closing or removing them does not fail the Writer.
func (w *Writer) Retire(first uint64) error {
	w.mu.Lock()
	if w.current.framer.number < first {
		defer w.mu.Unlock()
		return fmt.Errorf("%s: cannot retire the segment in use: %w", w.current.path, errs.ErrInvalid)
	}
	n := slices.IndexFunc(w.segments, func(s *segment) bool { return s.framer.number >= first })
	if n <= 0 {
		w.mu.Unlock()
		return nil
	}
	start := location{segment: first, offset: segmentHeaderSize}
	if start.after(w.durable) {
		w.durable = start
	}
	retired := w.retire(n, w.segments[n-1].last)
	w.mu.Unlock()
	return w.remove(retired)
}

// Discard closes the Writer and removes all its segments without syncing them.
// The caller has made every record durable elsewhere, and has durably noted that
// replay starts at a later log. Every position counts as synced from now on,
// even if the Writer has failed. A segment that cannot be removed is left.
func (w *Writer) Discard() {
	w.markMu.Lock()
	defer w.markMu.Unlock()
	w.refuseAppends()
	w.mu.Lock()
	retired := w.retire(len(w.segments), w.last)
	w.spares = nil
	w.mu.Unlock()
	_ = w.remove(retired) // Replay starts above them, so they only take space
}

// Close marks the log and closes its files. It returns the Writer's failure, if
// there was one. Afterwards Wait still answers for the records appended, Retire
// and Discard still remove segments, and Close does nothing.
func (w *Writer) Close() error {
	w.markMu.Lock()
	defer w.markMu.Unlock()
	if !w.refuseAppends() {
		return nil
	}
	w.mu.Lock()
	err := w.err
	if err == nil {
		err = w.mark()
	}
	// Every record is synced or the Writer has failed, so no waiter will become the leader.
	for w.leading || w.writing != nil {
		w.ioDone.Wait()
	}
	for len(w.queue) > 0 {
		w.recycle(w.pop())
	}
	w.spares = nil
	segments := slices.Clone(w.segments)
	w.mu.Unlock()
	for _, s := range segments {
		err = errors.Join(err, w.closeSegment(s))
	}
	return err
}

// refuseAppends sets closed, and reports whether it was not yet set.
func (w *Writer) refuseAppends() bool {
	w.growMu.Lock()
	defer w.growMu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	wasOpen := !w.closed
	w.closed = true
	return wasOpen
}

// retire takes the oldest n segments, which end at last, out of the log, and
// releases their waiters. It is called with mu held.
func (w *Writer) retire(n int, last Position) []*segment {
	retired := slices.Clone(w.segments[:n])
	w.segments = slices.Delete(w.segments, 0, n)
	for _, s := range retired {
		s.retired = true
	}
	for len(w.queue) > 0 && w.queue[0].segment.retired {
		w.recycle(w.pop())
	}
	w.written = max(w.written, last)
	w.synced = max(w.synced, last)
	w.marked = max(w.marked, last)
	w.wakeAll()
	return retired
}

// remove closes and deletes retired segments. mu must not be held.
func (w *Writer) remove(segments []*segment) error {
	var failures error
	for _, s := range segments {
		failures = errors.Join(failures, w.closeSegment(s))
		if err := w.fs.Remove(s.path); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
		w.account.Refund(s.reserved)
	}
	return failures
}

// closeSegment waits for the I/O in flight on s, and closes its file. The caller ensures that no
// new I/O can begin, and must not hold mu.
func (w *Writer) closeSegment(s *segment) error {
	w.mu.Lock()
	for w.writing == s || w.syncing == s {
		w.ioDone.Wait()
	}
	file := s.file
	s.file = nil
	w.mu.Unlock()
	if file == nil {
		return nil
	}
	return file.Close()
}
