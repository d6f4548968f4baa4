package engine_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

func TestLaterWriteWinsOrIsRefused(t *testing.T) {
	for name, lead := range map[string]func(*rig){
		"a timestamp ahead": func(r *rig) { r.put(r.a, "ahead", 1, 1, engine.Timestamp(r.clock().Add(40*time.Minute))) },
		"a clock ahead":     func(r *rig) { r.step(day); r.put(r.a, "ahead", 1, 1); r.step(-day) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			lead(r)
			r.put(r.a, "p", 1, 1)
			r.ok(r.a.Partition("q").DeleteAll(ctx))
			r.ok(r.a.Partition("s").SetStatics(ctx, engine.Columns{"s": 1}))
			r.pass(time.Second)
			now := engine.Timestamp(r.clock())
			r.throughout(func() {
				r.is(r.a.Row("p", 1).Delete(ctx, now), engine.ErrTimestamp, `"a"`, "earlier")
				r.is(r.a.Partition("p").GE(0).DeleteRange(ctx, now), engine.ErrTimestamp)
				r.is(r.a.Partition("s").DeleteAll(ctx, now), engine.ErrTimestamp)
				r.is(r.a.Put(ctx, item{P: "p", C: 1}, now), engine.ErrTimestamp)
				r.is(r.a.Put(ctx, item{P: "q", C: 1}, now), engine.ErrTimestamp)

				// Writes that win, and those that lose because they are older, go ahead.
				r.put(r.a, "p", 2, 2, now)
				r.put(r.a, "p", 1, 9, stamp(0))
				r.holds(r.a, "ahead1=1 p1=1 p2=2")
			})
		})
	}
}

func TestNewerUserTimestampWinsOverAnOlderOne(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.Timestamp(r.clock().Add(20*time.Minute)))
	r.put(r.a, "p", 2, 2)
	r.put(r.a, "p", 3, 3, engine.Timestamp(r.clock().Add(40*time.Minute)))
	r.put(r.a, "p", 4, 4)
	for _, c := range []int{1, 3} {
		r.put(r.a, "p", c, 9, engine.Timestamp(r.clock().Add(time.Minute)))
	}
	r.holds(r.a, "p1=1 p2=2 p3=3 p4=4")
}

func TestBackDatedWriteUndoesNoPurgedDelete(t *testing.T) {
	for name, kill := range map[string]func(*rig){
		"row":       func(r *rig) { r.ok(r.a.Row("p", 1).Delete(ctx)) },
		"range":     func(r *rig) { r.ok(r.a.Partition("p").GE(0).DeleteRange(ctx)) },
		"partition": func(r *rig) { r.ok(r.a.Partition("p").DeleteAll(ctx)) },
		"expiry":    func(r *rig) { r.put(r.a, "p", 1, 2, engine.TTL(time.Second)); r.pass(time.Second) },
		"cell": func(r *rig) {
			r.ok(r.a.Row("p", 1).Delete(ctx))
			r.ok(r.a.Row("p", 1).Set(ctx, engine.Columns{"v": nil}))
		},
		"dead file": func(r *rig) {
			r.put(r.a, "p", 1, 2, engine.TTL(time.Second))
			r.flush()
			r.pass(time.Second)
			r.steps(func() {})
		},
		"after its grace": func(r *rig) {
			r.ok(r.a.Row("p", 1).Delete(ctx, engine.Timestamp(r.clock().Add(time.Second))))
			r.pass(11 * day)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 1, 1)
			sealing := r.db.NewBatch()
			r.ok(r.a.In(sealing).Put(ctx, item{P: "p", C: 1}))
			sealed := try(sealing.Seal()).in(r)
			kill(r)
			r.flush()
			same(r, r.stats("a").Entries, 0)
			r.throughout(func() {
				r.is(r.a.Put(ctx, item{P: "p", C: 1}, stamp(0)), engine.ErrTimestamp, `"a"`, "ForgetDeletes")
				r.is(applySealed(r.db, sealed), engine.ErrTimestamp)
				r.holds(r.a, "")
			})
			r.ok(r.a.Row("p", 1).Delete(ctx, stamp(-1)))
			r.put(r.a, "other", 1, 1, stamp(0))
			r.put(r.b, "p", 1, 1, stamp(0))
			r.ok(r.db.ForgetDeletes(ctx, "a"))
			r.put(r.a, "p", 1, 7, stamp(0))
			r.holds(r.a, "other1=1 p1=7")
		})
	}
}

func TestNullsOfAPutStopNoBackDatedWrite(t *testing.T) {
	r := newRig(t)
	table := try(engine.OpenTable[holding[*int]](r.db, "t", nil)).in(r)
	r.ok(table.Put(ctx, holding[*int]{1, nil}))
	r.compact()
	r.ok(table.Put(ctx, holding[*int]{1, new(5)}, stamp(0)))
	same(r, try(table.Get(ctx, 1)).in(r), holding[*int]{1, nil})
}

func (r *rig) parcelOf(what engine.Range) *bytes.Reader {
	r.Helper()
	var b bytes.Buffer
	try(exportNow(ctx, r.db, &b, what)).in(r)
	return bytes.NewReader(b.Bytes())
}

func (r *rig) takes(parcel *bytes.Reader) error {
	return errOf(r.db.ImportRange(ctx, io.NewSectionReader(parcel, 0, parcel.Size())))
}

var wholeOfA = engine.Range{Tables: []string{"a"}, WholeRing: true}

func TestRetriedMoveRevivesNoRow(t *testing.T) {
	source := newRig(t)
	target := newRig(t)
	source.fill(source.a, "p", 3)
	first := source.parcelOf(wholeOfA)
	target.ok(target.takes(first))
	source.ok(source.a.Row("p", 1).Delete(ctx))
	source.flush()
	second := source.parcelOf(wholeOfA)
	target.reopen()
	target.is(target.takes(second), engine.ErrTimestamp, `"a"`, "drop the range")

	target.ok(target.db.DropRange(ctx, wholeOfA))
	target.ok(target.takes(second))
	target.ok(target.takes(second))
	target.is(target.takes(first), engine.ErrTimestamp)
	target.throughout(func() { target.holds(target.a, "p0=0 p2=2") })
}

func TestParcelUndoesNoDeleteAtItsTarget(t *testing.T) {
	for _, deleted := range []int{1, 500} {
		r := newRig(t)
		for p := range deleted {
			r.put(r.a, fmt.Sprint(p), 1, 1, engine.Buffered)
		}
		parcel := r.parcelOf(wholeOfA)
		for p := range deleted {
			r.ok(r.a.Row(fmt.Sprint(p), 1).Delete(ctx, engine.Buffered))
		}
		r.flush()
		r.is(r.takes(parcel), engine.ErrTimestamp, "ForgetDeletes")
		r.holds(r.a, "")
		r.ok(r.db.ForgetDeletes(ctx))
		r.ok(r.takes(parcel))
		same(r, count(r, r.a.Scan()), deleted)
	}
}

func TestSealIsLaterThanTheDeletesOfASourceWhoseClockIsAhead(t *testing.T) {
	source := newRig(t)
	target := newRig(t)
	source.pass(time.Second)
	source.put(source.a, "p", 1, 1)
	source.ok(source.a.Row("p", 1).Delete(ctx))
	source.flush()
	target.ok(target.takes(source.parcelOf(wholeOfA)))

	b := target.db.NewBatch()
	target.ok(target.a.In(b).Put(ctx, item{P: "p", C: 1, V: 2}))
	target.ok(applySealed(target.db, try(b.Seal()).in(t)))
	target.holds(target.a, "p1=2")
}

func TestPurgeOfATombstoneThatIsAheadIsNoWriteSinceTheExport(t *testing.T) {
	source := newRig(t)
	target := newRig(t)
	source.pass(time.Second)
	source.put(source.a, "p", 1, 1)
	source.ok(source.a.Row("p", 2).Delete(ctx))
	source.ok(source.a.Partition("q").DeleteAll(ctx))
	target.ok(target.db.SetTableOptions(ctx, "a", engine.TableOptions{Grace: new(time.Duration(0))}))
	target.ok(target.takes(source.parcelOf(wholeOfA)))

	receipt := try(exportNow(ctx, target.db, io.Discard, wholeOfA)).in(t)
	target.compact()
	target.ok(target.db.DropExported(ctx, receipt))
}

func TestDeletesOfOtherRowsStopNoMove(t *testing.T) {
	for _, deleted := range []int{3, 500} {
		source := newRig(t)
		target := newRig(t)
		churn := func(r *rig, name string) {
			for p := range deleted {
				r.put(r.a, fmt.Sprint(name, p), 1, 1, engine.Buffered)
				r.ok(r.a.Row(fmt.Sprint(name, p), 1).Delete(ctx, engine.Buffered))
			}
			r.flush()
			source.pass(time.Second)
			target.pass(time.Second)
		}
		for p := range 100 {
			source.put(source.a, fmt.Sprint("moved", p), 1, 1, engine.Buffered)
		}
		for range 2 {
			churn(source, "there")
			churn(target, "here")
			target.ok(target.takes(source.parcelOf(wholeOfA)))
			target.put(target.a, "own", 1, 1)
			same(t, count(t, target.a.Scan()), 101)
		}
	}
}

func TestLaterWriteIsRefusedAfterAMoveToo(t *testing.T) {
	source := newRig(t)
	target := newRig(t)
	source.put(source.a, "ahead", 1, 1, engine.Timestamp(source.clock().Add(40*time.Minute)))
	source.put(source.a, "p", 1, 1)
	target.ok(target.takes(source.parcelOf(wholeOfA)))
	target.is(target.a.Row("p", 1).Delete(ctx, engine.Timestamp(target.clock())), engine.ErrTimestamp)
}

func TestDroppedTableLeavesNoTimestampAhead(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "ahead", 1, 1, engine.Timestamp(r.clock().Add(40*time.Minute)))
	r.ok(r.db.DropTable(ctx, "a"))
	r.reopen()
	r.put(r.b, "p", 1, 1)
	r.pass(time.Second)
	r.ok(r.b.Row("p", 1).Delete(ctx, engine.Timestamp(r.clock())))
	r.holds(r.b, "")
}

func TestImportThatAClockRollbackWouldHideIsRefused(t *testing.T) {
	source := newRig(t)
	target := newRig(t)
	source.put(source.a, "p", 1, 1, engine.TTL(day))
	target.step(20 * day)
	target.put(target.b, "p", 1, 1)
	target.step(-20 * day)
	target.is(target.takes(source.parcelOf(wholeOfA)), engine.ErrTimestamp, "ResetClock")
	target.ok(target.db.ResetClock(ctx))
	target.ok(target.takes(source.parcelOf(wholeOfA)))
	target.holds(target.a, "p1=1")
}
