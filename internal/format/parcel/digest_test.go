package parcel_test

import (
	"bytes"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

type note struct {
	ID   int `ringstone:"id,partition"`
	Text string
}

// exported is a table whose rows, from 0, were put with the given TTLs and then exported.
type exported struct {
	db      *engine.DB
	notes   *engine.Table[note]
	receipt engine.Receipt
	clock   atomic.Int64
}

func export(t *testing.T, ttls ...time.Duration) *exported {
	e := new(exported)
	e.clock.Store(int64(time.Hour))
	e.db = must(engine.Open("", &engine.Options{InMemory: true, Clock: func() time.Time { return time.Unix(0, e.clock.Load()) }}))
	t.Cleanup(func() { e.db.Close() })
	e.notes = must(engine.OpenTable[note](e.db, "notes", nil))
	for id, ttl := range ttls {
		must(0, e.notes.Put(ctx, note{id, "exported"}, engine.TTL(ttl)))
	}
	var b bytes.Buffer
	exportTo(e.db, &b, engine.Range{WholeRing: true})
	e.receipt = must(engine.ReadReceipt(ctx, &b))
	return e
}

func (e *exported) pass(d time.Duration) {
	e.clock.Add(int64(d))
	must(0, e.db.ResetClock(ctx)) // or purging would wait a day for the step
}

func TestADropSeesChangesToValuesThatExpireSoon(t *testing.T) {
	const ttl = 1000 * time.Second
	for name, write := range map[string]func(*exported) error{
		"a purged delete": func(e *exported) error { return e.notes.Row(0).Delete(ctx) },
		"an old timestamp": func(e *exported) error {
			return e.notes.Put(ctx, note{9, "late"}, engine.TTL(ttl), engine.Timestamp(time.Unix(1, 0)))
		},
	} {
		for _, left := range []time.Duration{ttl / 2, ttl / 4, time.Second, time.Microsecond} {
			e := export(t, ttl, 0)
			must(0, write(e))
			e.pass(ttl - left)
			must(0, e.db.Compact(ctx, "notes"))
			if err := e.db.DropExported(ctx, e.receipt); !errors.Is(err, engine.ErrConflict) {
				t.Errorf("%s, %v before the expiry: got %v, want a conflict", name, left, err)
			}
		}
	}
}

func TestExpiryDelaysADropOnlyIfItCouldHideAWrite(t *testing.T) {
	const ttl = 1000 * time.Second
	for _, c := range []struct {
		name    string
		other   time.Duration
		compact bool
		wait    time.Duration
	}{
		{"nothing is purged", ttl + time.Second, false, 0},
		{"all is purged", ttl, true, 0},
		{"the rest expires later", ttl + ttl/16, true, 0},
		{"the rest expires next", ttl + time.Second, true, time.Second},
	} {
		e := export(t, ttl, c.other, 0)
		e.pass(ttl)
		if c.compact {
			must(0, e.db.Compact(ctx, "notes"))
		}
		err := e.db.DropExported(ctx, e.receipt)
		if c.wait > 0 {
			if !errors.Is(err, engine.ErrConflict) || !strings.Contains(err.Error(), "try again in "+c.wait.String()) {
				t.Errorf("%s: got %v, want to be told to wait", c.name, err)
			}
			e.pass(c.wait)
			err = e.db.DropExported(ctx, e.receipt)
		}
		if left := must(e.notes.Scan().All(ctx)); err != nil || len(left) > 0 {
			t.Errorf("%s: error %v, and %v is left", c.name, err, left)
		}
	}
}

func TestASecondDropSaysThatTheRangeIsGone(t *testing.T) {
	e := export(t, 0)
	must(0, e.db.DropExported(ctx, e.receipt))
	if err := e.db.DropExported(ctx, e.receipt); !errors.Is(err, engine.ErrConflict) || !strings.Contains(err.Error(), "already been dropped") {
		t.Errorf("got %v", err)
	}
}
