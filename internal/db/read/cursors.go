package store

import (
	"cmp"
	"context"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
)

// A cursor is a scan that its caller drives, and may abandon. It would then hold its memtables
// and files for ever, so the store takes those back when its context ends, when the
// store is closed, or when nothing refers to it any more. Most cursors end before they hold
// anything that is not live, and cost only a place in a list.

// Lease is a cursor's hold on what its Reader has pinned. The zero value is not held.
type Lease struct {
	// mu is held by the cursor while it uses the reader.
	mu      sync.Mutex
	reader  *Reader
	ctx     context.Context
	revoked error // guarded by mu

	// These are guarded by cursors.mu.
	cursor     Holder
	state      *version.ReadState
	prev, next *Lease
	watched    bool
	unwatch    func() bool
}

// Holder is a cursor.
type Holder interface {
	// CloseWhenUnreachable arranges that. The store keeps no reference to the cursor afterwards.
	CloseWhenUnreachable()
}

// cursors lists the leases that are held.
type cursors struct {
	mu    sync.Mutex
	first *Lease // guarded by mu
	count int    // guarded by mu
}

// mostUnwatched bounds the cursors that may be abandoned unnoticed while the view stays as it is.
const mostUnwatched = 64

// Begin holds the lease, for a reader whose scan has begun and has asked for copies.
func (l *Lease) Begin(ctx context.Context, r *Reader, cursor Holder) {
	s := r.store
	l.reader, l.ctx = r, ctx
	all := &s.cursors
	all.mu.Lock()
	defer all.mu.Unlock()
	l.cursor, l.state = cursor, r.point.ReadState
	l.next = all.first
	if l.next != nil {
		l.next.prev = l
	}
	all.first = l
	all.count++
	// That of an old snapshot already holds what is not live.
	if l.state != s.state.Load() || all.count > mostUnwatched {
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
	all := &l.reader.store.cursors
	all.mu.Lock()
	all.remove(l)
	watched, unwatch := l.watched, l.unwatch
	l.cursor = nil
	all.mu.Unlock()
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

// remove does nothing to a lease that is not listed. all.mu must be held.
func (all *cursors) remove(l *Lease) {
	if l.state == nil {
		return
	}
	if l.prev != nil {
		l.prev.next = l.next
	} else {
		all.first = l.next
	}
	if l.next != nil {
		l.next.prev = l.prev
	}
	all.count--
	l.prev, l.next = nil, nil
	l.state = nil
}

// watch arranges for the lease to end without its cursor's help. cursors.mu must be held.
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
	all := &l.reader.store.cursors
	all.mu.Lock()
	all.remove(l)
	all.mu.Unlock()
	l.reader.unpin()
}

// watchAll is called when the view has been replaced, so that the open cursors may hold
// memtables or files that nothing else needs. It returns their leases.
func (all *cursors) watchAll() (leases []*Lease) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for l := all.first; l != nil; l = l.next {
		l.watch()
		leases = append(leases, l)
	}
	return leases
}

// revokeAll waits for the reads under way, and fails the later ones.
func (all *cursors) revokeAll(cause error) {
	for _, l := range all.watchAll() {
		l.revoke(cause)
	}
}

// views returns what each open cursor holds.
func (all *cursors) states() (states []*version.ReadState) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for l := all.first; l != nil; l = l.next {
		states = append(states, l.state)
	}
	return states
}
