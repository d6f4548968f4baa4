package read

import (
	"cmp"
	"context"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
)

// A cursor is a scan that the user drives, and may forget to close. It would then pin its
// memtables and files forever, so it holds them under a Lease. The lease ends when the cursor's
// context ends, the database is closed, or the cursor is garbage collected.
//
// Watching for those events is costly, so it starts only once a cursor pins an old read state.
// Most cursors are closed before then, and cost only an entry in a linked list.

// Lease is a cursor's revocable hold on what its Reader has pinned. The zero value is not held.
type Lease struct {
	// mu is held by the cursor while it uses the reader.
	mu      sync.Mutex
	reader  *Reader
	ctx     context.Context
	revoked error // guarded by mu

	// These are guarded by cursorList.mu.
	cursor     Holder
	state      *version.ReadState
	prev, next *Lease
	watched    bool
	unwatch    func() bool
}

// Holder is the cursor that holds a Lease.
type Holder interface {
	// CloseWhenUnreachable arranges for the cursor to be closed when it is garbage collected. The
	// Lease drops its reference to the cursor after this call.
	CloseWhenUnreachable()
}

// cursorList lists the leases that are held.
type cursorList struct {
	mu    sync.Mutex
	first *Lease // guarded by mu
	count int    // guarded by mu
}

// maxUnwatched bounds the cursors that may be abandoned unnoticed while the read state stays the same.
const maxUnwatched = 64

// Begin acquires the lease. The reader must have begun a scan with Query.Copies set.
func (l *Lease) Begin(ctx context.Context, r *Reader, cursor Holder) {
	l.reader = r
	l.ctx = ctx
	list := &r.manager.cursors
	list.mu.Lock()
	defer list.mu.Unlock()
	l.cursor = cursor
	l.state = r.point.ReadState
	l.next = list.first
	if l.next != nil {
		l.next.prev = l
	}
	list.first = l
	list.count++
	// A cursor in an old snapshot pins an old read state from the start.
	if l.state != r.manager.Current.Peek() || list.count > maxUnwatched {
		l.watch()
	}
}

// Enter locks the lease, so that the cursor can use its reader until Leave. If the lease has been
// revoked it returns the cause, and Leave must not be called.
func (l *Lease) Enter() error {
	l.mu.Lock()
	revoked := l.revoked
	if revoked != nil {
		l.mu.Unlock()
	}
	return revoked
}

// Leave unlocks the lease.
func (l *Lease) Leave() { l.mu.Unlock() }

// End releases the lease, and must be called before the reader is closed. It reports whether the
// Lease can be reused. A watched one cannot, because a call to revoke may still be pending.
func (l *Lease) End() (reusable bool) {
	list := &l.reader.manager.cursors
	list.mu.Lock()
	list.remove(l)
	watched := l.watched
	unwatch := l.unwatch
	l.cursor = nil
	list.mu.Unlock()
	if !watched {
		l.ctx = nil
		return true
	}
	unwatch()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revoked = cmp.Or(l.revoked, errs.ErrClosed)
	return false
}

// remove unlinks l, if it is in the list. list.mu must be held.
func (list *cursorList) remove(l *Lease) {
	if l.state == nil {
		return
	}
	if l.prev != nil {
		l.prev.next = l.next
	} else {
		list.first = l.next
	}
	if l.next != nil {
		l.next.prev = l.prev
	}
	list.count--
	l.prev = nil
	l.next = nil
	l.state = nil
}

// watch arranges for the lease to end when its context ends or its cursor is garbage collected.
// cursorList.mu must be held.
func (l *Lease) watch() {
	if l.watched {
		return
	}
	ctx := l.ctx
	l.watched = true
	l.unwatch = context.AfterFunc(ctx, func() { l.revoke(ctx.Err()) })
	l.cursor.CloseWhenUnreachable()
	l.cursor = nil
}

// revoke unpins the reader's memtables and files. The rows that it has returned are copies, and
// stay valid.
func (l *Lease) revoke(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revoked != nil {
		return
	}
	l.revoked = cause
	list := &l.reader.manager.cursors
	list.mu.Lock()
	list.remove(l)
	list.mu.Unlock()
	l.reader.unpin()
}

// watchAll watches every lease, and returns them.
func (list *cursorList) watchAll() (leases []*Lease) {
	list.mu.Lock()
	defer list.mu.Unlock()
	for l := list.first; l != nil; l = l.next {
		l.watch()
		leases = append(leases, l)
	}
	return leases
}

// states returns the read state that each open cursor pins.
func (list *cursorList) states() (states []*version.ReadState) {
	list.mu.Lock()
	defer list.mu.Unlock()
	for l := list.first; l != nil; l = l.next {
		states = append(states, l.state)
	}
	return states
}
