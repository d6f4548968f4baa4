package read

import (
	"cmp"
	"context"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
)

// A cursor is a scan that its caller drives, and may abandon. It would then hold its memtables
// and files for ever, so the manager takes those back when its context ends, when the
// database is closed, or when nothing refers to it any more. Most cursors end before they hold
// anything that is not live, and cost only a place in a list.

// Lease is a cursor's hold on what its Reader has pinned. The zero value is not held.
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

// Holder is a cursor.
type Holder interface {
	// CloseWhenUnreachable has the cursor closed once it is garbage.
	// The manager keeps no reference to the cursor afterwards.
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

// Begin holds the lease, for a reader whose scan has begun and has asked for copies.
func (l *Lease) Begin(ctx context.Context, r *Reader, cursor Holder) {
	l.reader, l.ctx = r, ctx
	list := &r.manager.cursors
	list.mu.Lock()
	defer list.mu.Unlock()
	l.cursor, l.state = cursor, r.point.ReadState
	l.next = list.first
	if l.next != nil {
		l.next.prev = l
	}
	list.first = l
	list.count++
	// A cursor in an old snapshot already holds what is not live.
	if l.state != r.manager.Current.Peek() || list.count > maxUnwatched {
		l.watch()
	}
}

// Enter lets the cursor use its reader until Leave, unless the lease has been revoked.
func (l *Lease) Enter() error {
	l.mu.Lock()
	revoked := l.revoked
	if revoked != nil {
		l.mu.Unlock()
	}
	return revoked
}

// Leave ends what Enter began.
func (l *Lease) Leave() { l.mu.Unlock() }

// End gives the lease up, before the reader is closed. It reports whether the lease can be
// used again: a revocation of one that was watched may still be on its way.
func (l *Lease) End() (reusable bool) {
	list := &l.reader.manager.cursors
	list.mu.Lock()
	list.remove(l)
	watched, unwatch := l.watched, l.unwatch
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

// remove does nothing to a lease that is not listed. list.mu must be held.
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
	l.prev, l.next = nil, nil
	l.state = nil
}

// watch arranges for the lease to end without its cursor's help. cursorList.mu must be held.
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

// revoke unpins the reader. The rows that it has handed out stay valid.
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

// states returns what each open cursor holds.
func (list *cursorList) states() (states []*version.ReadState) {
	list.mu.Lock()
	defer list.mu.Unlock()
	for l := list.first; l != nil; l = l.next {
		states = append(states, l.state)
	}
	return states
}
