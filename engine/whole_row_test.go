package engine_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/keycodec"
)

// session is a row with every kind of column that Put treats in a way of its own.
type session struct {
	Tenant string `ringstone:",partition"`
	ID     int    `ringstone:",clustering"`
	User   string
	Role   string
	Hits   int64  `ringstone:",type=counter"`
	Plan   string `ringstone:",static"`
	Logins int64  `ringstone:",static,type=counter"`
}

// sessionRig has a table of sessions, and a way to make a write.
type sessionRig struct {
	*rig
	sessions *engine.Table[session]
	commit   func(write func(context.Context, *engine.Table[session]) error)
}

// inEachScope runs a test with its writes alone, in batches, in sealed ones and in transactions.
func inEachScope(t *testing.T, ttl time.Duration, test func(sessionRig)) {
	for _, scope := range []string{"alone", "batch", "sealed", "transaction"} {
		t.Run(scope, func(t *testing.T) {
			r := sessionRig{rig: newRig(t)}
			r.sessions = try(engine.OpenTable[session](r.db, "sessions", &engine.TableOptions{TTL: ttl})).in(t)
			r.commit = func(write func(context.Context, *engine.Table[session]) error) {
				t.Helper()
				b := r.db.NewBatch()
				switch scope {
				case "alone":
					r.ok(write(ctx, r.sessions))
				case "transaction":
					r.ok(r.db.Update(ctx, func(tx *engine.Tx) error { return write(ctx, r.sessions.In(tx)) }))
				case "sealed":
					r.ok(write(ctx, r.sessions.In(b)))
					r.ok(b.AddSealed(try(b.Seal()).in(t)))
				default:
					r.ok(write(ctx, r.sessions.In(b)))
				}
				r.ok(b.Commit(ctx))
			}
			test(r)
		})
	}
}

func (r sessionRig) putSession(s session, opts ...engine.WriteOption) {
	r.Helper()
	r.commit(func(ctx context.Context, in *engine.Table[session]) error { return in.Put(ctx, s, opts...) })
}

func (r sessionRig) set(id int, columns engine.Columns, opts ...engine.WriteOption) {
	r.Helper()
	r.commit(func(ctx context.Context, in *engine.Table[session]) error {
		return in.Row("t", id).Set(ctx, columns, opts...)
	})
}

func (r sessionRig) add(id int, column string) int64 {
	r.Helper()
	return try(r.sessions.Row("t", id).Add(ctx, column, 1)).in(r)
}

func (r sessionRig) shows(want ...session) {
	r.Helper()
	same(r, try(r.sessions.Scan().StaticRows().All(ctx)).in(r), want)
}

func TestPutStoresStaticFieldsAndNewCounters(t *testing.T) {
	inEachScope(t, 0, func(r sessionRig) {
		first := session{"t", 1, "ann", "", 5, "gold", 7}
		r.putSession(first)
		r.shows(first)

		// A stale copy undoes no Add, and zero fields change nothing.
		r.add(1, "hits")
		r.add(1, "logins")
		r.putSession(first)
		r.putSession(session{Tenant: "t", ID: 2})
		r.shows(session{"t", 1, "ann", "", 6, "gold", 8}, session{"t", 2, "", "", 0, "gold", 8})

		r.commit(func(ctx context.Context, in *engine.Table[session]) error {
			return errors.Join(in.Partition("t").DeleteAll(ctx), in.Put(ctx, first))
		})
		r.shows(first)
	})
}

func TestPutStoresAStaticPointerToZeroAndTheStaticsOfARow(t *testing.T) {
	type quota struct {
		P     string `ringstone:",partition"`
		C     int    `ringstone:",clustering"`
		Limit *int   `ringstone:",static"`
	}
	r := newRig(t)
	quotas := try(engine.OpenTable[quota](r.db, "quotas", nil)).in(r)
	r.ok(quotas.Put(ctx, quota{"p", 1, new(0)}))
	same(r, try(quotas.Get(ctx, "p", 1)).in(r), quota{"p", 1, new(0)})

	rows := try(r.db.Table("quotas")).in(r)
	row := try(rows.Get(ctx, "p", 1)).in(r)
	row[2] = try(keycodec.Bigint.ValueOf(9)).in(r)
	r.ok(rows.Put(ctx, row))
	same(r, try(quotas.Get(ctx, "p", 1)).in(r), quota{"p", 1, new(9)})
}

func TestPutShortensNoStaticValuesLife(t *testing.T) {
	inEachScope(t, time.Hour, func(r sessionRig) {
		r.ok(r.sessions.Partition("t").SetStatics(ctx, engine.Columns{"plan": "gold"}, engine.TTL(3*time.Hour)))
		r.putSession(session{Tenant: "t", ID: 1})
		r.putSession(try(r.sessions.Get(ctx, "t", 1)).in(r))
		r.pass(150 * time.Minute)
		r.shows(session{Tenant: "t", Plan: "gold"})

		// It lasts as long as the last row that was put with it.
		last := session{Tenant: "t", ID: 2, Plan: "gold"}
		r.putSession(last)
		r.pass(59 * time.Minute)
		r.shows(last)
		r.pass(time.Minute)
		r.shows()
	})
}

func TestSetAndAddDoNotOutliveTheirRow(t *testing.T) {
	inEachScope(t, 0, func(r sessionRig) {
		r.putSession(session{Tenant: "t", ID: 1, User: "ann"}, engine.TTL(time.Hour))
		r.pass(time.Minute)
		r.set(1, engine.Columns{"role": "admin"})
		r.add(1, "hits")
		r.commit(func(ctx context.Context, in *engine.Table[session]) error {
			err := in.Put(ctx, session{Tenant: "t", ID: 2}, engine.TTL(59*time.Minute))
			return errors.Join(err, in.Row("t", 2).Set(ctx, engine.Columns{"role": "guest"}))
		})
		r.pass(59*time.Minute - time.Microsecond)
		r.shows(session{"t", 1, "ann", "admin", 1, "", 0}, session{Tenant: "t", ID: 2, Role: "guest"})
		r.pass(time.Microsecond)
		r.shows()
	})
}

func TestCountersLiveAsLongAsPutKeepsTheirRow(t *testing.T) {
	inEachScope(t, time.Hour, func(r sessionRig) {
		for want := int64(1); want <= 6; want++ {
			r.putSession(session{Tenant: "t", ID: 1, User: "ann"})
			same(r, r.add(1, "hits"), want)
			same(r, r.add(1, "logins"), want)
			r.pass(25 * time.Minute)
			r.compact()
		}
		// A shorter life is the whole row's too.
		r.putSession(session{Tenant: "t", ID: 1}, engine.TTL(time.Second))
		r.pass(time.Second)
		r.shows(session{Tenant: "t", Logins: 6})
	})
}

func TestCellsExpireApartWhereThatIsAsked(t *testing.T) {
	inEachScope(t, 0, func(r sessionRig) {
		r.putSession(session{Tenant: "t", ID: 1, User: "ann"}, engine.TTL(time.Hour))
		r.set(1, engine.Columns{"hits": 1}, engine.TTL(time.Minute))
		r.putSession(session{Tenant: "t", ID: 1, User: "ann"}, engine.TTL(time.Hour))
		r.set(1, engine.Columns{"role": "admin"}, engine.TTL(0))
		r.pass(time.Minute)
		r.shows(session{Tenant: "t", ID: 1, User: "ann", Role: "admin"})
		r.pass(time.Hour)
		r.shows(session{Tenant: "t", ID: 1, Role: "admin"})
	})
}

func TestPutOfFewerColumnsRenewsTheOthers(t *testing.T) {
	type older struct {
		Tenant string `ringstone:",partition"`
		ID     int    `ringstone:",clustering"`
		User   string
	}
	inEachScope(t, time.Hour, func(r sessionRig) {
		r.putSession(session{Tenant: "t", ID: 1, User: "ann", Role: "admin"})
		r.pass(50 * time.Minute)
		r.ok(try(engine.OpenTable[older](r.db, "sessions", nil)).in(r).Put(ctx, older{"t", 1, "anne"}))
		r.pass(50 * time.Minute)
		r.shows(session{Tenant: "t", ID: 1, User: "anne", Role: "admin"})
	})
}

func TestPlainPutReadsNothing(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 10, engine.TTL(time.Hour))
	r.reopen()
	r.put(r.b, "p", 1, 1) // beginning the log reads the manifest
	reads := r.fs.Count(crashfs.Read)
	r.put(r.a, "p", 1, 1, engine.TTL(time.Minute))
	r.ok(r.a.Put(ctx, item{P: "p", C: 2, S: 5}))
	same(r, r.fs.Count(crashfs.Read), reads)
}

func TestConcurrentPutsUndoNoAdd(t *testing.T) {
	const writers, rounds = 4, 100
	r := newRig(t)
	sessions := try(engine.OpenTable[session](r.db, "sessions", &engine.TableOptions{TTL: time.Hour})).in(r)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for range rounds {
				_, addErr := sessions.Row("t", 1).Add(ctx, "hits", 1)
				s, getErr := sessions.Get(ctx, "t", 1)
				r.pass(time.Second)
				if err := errors.Join(addErr, getErr, sessions.Put(ctx, s)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	same(r, try(sessions.Get(ctx, "t", 1)).in(r).Hits, writers*rounds)
}

func TestSetMeetsATablesFirstTTL(t *testing.T) {
	first := func(r *rig) { r.put(r.a, "p", 1, 1, engine.TTL(time.Hour)) }
	set := func(in items) error { return in.Row("p", 1).Set(ctx, engine.Columns{"v": 2}) }
	for name, write := range map[string]func(*rig){
		"batch": func(r *rig) {
			b := r.db.NewBatch()
			r.ok(set(r.a.In(b)))
			first(r)
			r.ok(b.Commit(ctx))
		},
		"transaction": func(r *rig) {
			once := sync.OnceFunc(func() { first(r) })
			r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
				defer once()
				return set(r.a.In(tx))
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			write(r)
			r.holds(r.a, "p1=2")
			r.pass(time.Hour)
			r.holds(r.a, "")
		})
	}
}

func TestPutWithATimestampRenewsCellsInTheirPlace(t *testing.T) {
	inEachScope(t, time.Hour, func(r sessionRig) {
		r.set(1, engine.Columns{"hits": 1}, stamp(1))
		r.set(2, engine.Columns{"hits": 1}, stamp(1))
		r.set(3, engine.Columns{"hits": 1})
		r.pass(time.Minute)
		r.putSession(session{Tenant: "t", ID: 1}, stamp(3))
		r.putSession(session{Tenant: "t", ID: 2}, stamp(3))
		r.putSession(session{Tenant: "t", ID: 3}, stamp(3), engine.TTL(time.Second))
		r.ok(r.sessions.Row("t", 2).Delete(ctx, stamp(2)))
		r.pass(time.Second)
		r.shows(session{Tenant: "t", ID: 1, Hits: 1}, session{Tenant: "t", ID: 2}, session{Tenant: "t", ID: 3, Hits: 1})
		r.pass(59 * time.Minute)
		r.shows(session{Tenant: "t", ID: 1, Hits: 1}, session{Tenant: "t", ID: 2})
	})
}
