package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

func TestSetTTLRestartsOrRemovesARowsLife(t *testing.T) {
	inEachScope(t, time.Hour, func(r sessionRig) {
		row := r.sessions.Row("t", 1)
		r.is(row.SetTTL(ctx, time.Hour), engine.ErrNotFound)
		r.putSession(session{Tenant: "t", ID: 1, User: "ann", Hits: 3})
		r.set(1, engine.Columns{"role": "admin"}, engine.TTL(time.Minute))
		r.ok(row.SetTTL(ctx, 2*time.Hour))
		r.pass(2*time.Hour - time.Second)
		r.ok(row.SetTTL(ctx, 0))
		r.pass(day)
		r.shows(session{"t", 1, "ann", "admin", 3, "", 0})
		r.is(row.SetTTL(ctx, time.Millisecond), engine.ErrLimit)
		r.is(row.SetTTL(ctx, time.Hour, engine.TTL(time.Hour)), engine.ErrInvalid)
		r.is(r.sessions.In(r.db.NewBatch()).Row("t", 1).SetTTL(ctx, time.Hour), engine.ErrInvalid, "batch")
		r.ok(row.SetTTL(ctx, time.Second))
		r.pass(time.Second)
		r.shows()
	})
}

func TestExpireApartIsCassandrasRule(t *testing.T) {
	inEachScope(t, 10*time.Hour, func(r sessionRig) {
		r.putSession(session{Tenant: "t", ID: 1, User: "ann"}, engine.TTL(time.Hour))
		r.set(1, engine.Columns{"role": "admin"}, engine.ExpireApart())
		try(r.sessions.Row("t", 1).Add(ctx, "logins", 1, engine.ExpireApart())).in(r)
		r.putSession(session{Tenant: "t", ID: 2}, engine.TTL(time.Hour))
		r.add(2, "hits")
		r.putSession(session{Tenant: "t", ID: 2}, engine.ExpireApart())
		r.pass(time.Hour)
		r.shows(session{Tenant: "t", ID: 1, Role: "admin", Logins: 1}, session{Tenant: "t", ID: 2, Logins: 1})
		r.pass(9 * time.Hour)
		r.shows()
	})
}

// The row's expiry is not known until the commit, and must be the same for all its cells.
func TestCellsOfOneTransactionExpireTogether(t *testing.T) {
	r := sessionRig{rig: newRig(t)}
	r.sessions = try(engine.OpenTable[session](r.db, "sessions", &engine.TableOptions{TTL: time.Hour})).in(t)
	r.ok(r.db.Transact(ctx, func(ctx context.Context) error {
		r.ok(r.sessions.Put(ctx, session{Tenant: "t", ID: 1}))
		r.pass(time.Second)
		return errOf(r.sessions.Row("t", 1).Add(ctx, "hits", 1))
	}))
	r.pass(time.Hour - time.Microsecond)
	r.shows(session{Tenant: "t", ID: 1, Hits: 1})
}
