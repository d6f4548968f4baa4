package engine_test

import (
	"bytes"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
)

func TestWrongClockCostsNoRow(t *testing.T) {
	for name, restart := range map[string]func(*rig){"running": func(*rig) {}, "reopened": (*rig).reopen, "crashed": (*rig).crash} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			r := newRig(t, func(c *store.Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
			r.put(r.a, "p", 1, 1, engine.TTL(day))
			r.put(r.a, "p", 2, 2, engine.TTL(30*day))
			r.flush()
			r.step(20 * day)
			restart(r)
			r.holds(r.a, "p2=2")
			r.put(r.b, "during", 1, 1)
			r.compact()
			r.steps(func() {})
			if !strings.Contains(log.String(), "level=WARN msg=\"the clock") {
				t.Errorf("the step is not in the log:\n%s", &log)
			}

			r.step(-20 * day)
			restart(r)
			r.put(r.a, "p", 3, 3, engine.TTL(time.Second))
			restart(r)
			r.holds(r.a, "p2=2 p3=3")
			r.pass(2 * time.Second)
			r.throughout(func() { r.holds(r.a, "p2=2") })
			r.ok(r.db.ResetClock(ctx))
			r.throughout(func() { r.holds(r.a, "p1=1 p2=2") })
			r.pass(day)
			r.holds(r.a, "p2=2")
		})
	}
}

func TestStepOfOptionsClockIsNoticed(t *testing.T) {
	var skew atomic.Int64
	db := openOnDisk(t, t.TempDir(), &engine.Options{Clock: func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }})
	table := try(engine.OpenTable[item](db, "a", nil)).in(t)
	succeeds(t, table.Put(ctx, item{P: "p"}, engine.TTL(time.Hour)))
	skew.Store(int64(2 * time.Hour))
	succeeds(t, db.Compact(ctx))
	same(t, count(t, table.Scan()), 0)
	skew.Store(0)
	succeeds(t, db.ResetClock(ctx))
	same(t, count(t, table.Scan()), 1)
}

func TestLastingClockStepIsAccepted(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(5*day))
	r.put(r.b, "p", 1, 1)
	r.flush()
	r.step(20 * day)
	r.ok(r.b.Row("p", 1).Delete(ctx))
	r.compact()
	same(r, r.stats("a").Entries, 1)
	same(r, r.stats("b").Entries, 0) // an erasure does not wait for the clock
	r.pass(day)
	r.steps(func() {})
	same(r, r.stats("a").Entries, 0)
}

func TestRowsExpireOnTimeAfterTheClockGoesBack(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(time.Hour))
	r.step(-20 * day)
	r.put(r.a, "p", 2, 2, engine.TTL(time.Second))
	r.pass(time.Second)
	r.holds(r.a, "p1=1")
	r.step(20 * day)
	r.holds(r.a, "p1=1")
	r.pass(time.Hour)
	r.holds(r.a, "")
}

func TestTimestampAheadLeavesOtherTablesAlone(t *testing.T) {
	for name, restart := range map[string]func(*rig){"running": func(*rig) {}, "reopened": (*rig).reopen, "crashed": (*rig).crash} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "ahead", 1, 1, engine.Timestamp(r.clock().Add(40*time.Minute)))
			restart(r)
			r.put(r.b, "p", 1, 1)
			r.pass(time.Second)
			r.ok(r.b.Row("p", 1).Delete(ctx, engine.Timestamp(r.clock())))
			r.holds(r.b, "")
			r.put(r.a, "ahead", 1, 2)
			r.holds(r.a, "ahead1=2")
		})
	}
}
