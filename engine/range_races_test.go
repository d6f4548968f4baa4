package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestDroppedRangeStaysEmpty(t *testing.T) {
	for name, history := range map[string]func(r *rig, drop func()){
		"flush": func(r *rig, drop func()) {
			var dropping sync.WaitGroup // it waits for the flush
			r.during(r.flush, func() { dropping.Go(drop) })
			dropping.Wait()
		},
		"compaction": func(r *rig, drop func()) { r.flush(); r.during(r.compact, drop) },
		"immutable":  func(r *rig, drop func()) { r.rotate(); r.put(r.a, "p", 3, 3); drop() },
		"crash":      func(r *rig, drop func()) { drop(); r.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for c := range 2 {
				r.flush()
				for _, p := range []string{"o", "p", "q"} {
					r.put(r.a, p, c, c, engine.Buffered)
				}
			}
			r.put(r.b, "p", 3, 3, engine.Buffered)
			var err error
			history(r, func() { err = r.db.DropRange(ctx, only("p")) })
			r.ok(err)
			r.holds(r.a, "o0=0 o1=1 q0=0 q1=1")
			r.put(r.a, "p", 4, 4, stamp(1)) // no tombstone is left to hide it
			r.throughout(func() { r.holds(r.a, "o0=0 o1=1 p4=4 q0=0 q1=1"); r.holds(r.b, "p3=3") })
		})
	}
}

func TestDeleteBeatsAnImportFromAClockAhead(t *testing.T) {
	for name, between := range map[string]func(*rig){"at once": func(*rig) {}, "crash": (*rig).crash, "reopen": (*rig).reopen} {
		t.Run(name, func(t *testing.T) {
			src := newRig(t)
			dst := newRig(t)
			src.pass(30 * day)
			src.put(src.a, "p", 1, 1)
			src.put(src.a, "p", 2, 2)
			src.ok(src.a.Partition("q").DeleteAll(ctx))
			parcel := src.parcel(allOfA)
			dst.take(parcel)
			between(dst)
			dst.put(dst.a, "q", 1, 3)
			dst.put(dst.a, "p", 2, 0)
			dst.ok(dst.a.Row("p", 1).Delete(ctx))
			dst.throughout(func() { dst.holds(dst.a, "p2=0 q1=3") })

			// The tombstone now has a grace period, so the row does not return with the parcel.
			dst.pass(9 * day)
			dst.compact()
			dst.take(parcel)
			dst.holds(dst.a, "p2=0 q1=3")
		})
	}
}

func TestAPurgeDoesNotUncoverRowsImportedMeanwhile(t *testing.T) {
	for _, flushed := range []bool{false, true} {
		src := newRig(t)
		r := newRig(t)
		src.put(src.a, "p", 1, 1, stamp(1))
		r.put(r.a, "q", 1, 2, stamp(1))
		r.ok(r.a.Row("p", 1).Delete(ctx))
		work := r.flush
		if flushed {
			r.flush()
			work = r.compact
		}
		r.pass(11 * day)
		r.during(work, func() { r.take(src.parcel(allOfA)); r.holds(r.a, "q1=2") })
		r.throughout(func() { r.holds(r.a, "q1=2") })
	}
}

func TestImportAndDropAreAtomicInACrash(t *testing.T) {
	src := newRig(t)
	r := newRig(t, tinyFiles)
	src.fill(src.a, "p", 1500)
	src.put(src.b, "p", 1, 1)
	try(engine.OpenTable[routed](src.db, "new", nil)).in(t)
	parcel := src.parcel(wholeRing)
	state := func(r *rig) string {
		return fmt.Sprint(count(t, r.a.Scan()), count(t, r.b.Scan()), len(try(r.db.Schemas()).in(t)))
	}
	either := func(before, after string) func(*rig) {
		return func(r *rig) {
			if got := state(r); got != before {
				same(t, got, after)
			}
		}
	}
	r.crashesIn(func() { r.take(parcel) }, either("0 0 2", "1500 1 3"))
	r.put(r.a, "p", 1500, 0)
	r.crashesIn(func() { r.ok(r.db.DropRange(ctx, engine.Range{Tables: []string{"a", "b"}, Route: []any{"p"}})) }, either("1501 1 3", "0 0 3"))
	same(t, state(r), "0 0 3")
}

func TestMovesAreSeenByTransactionsAndNotBySnapshots(t *testing.T) {
	src := newRig(t)
	r := newRig(t)
	src.put(src.a, "p", 1, 1)
	for _, c := range []struct {
		move func()
		want string
	}{{func() { r.take(src.parcel(allOfA)) }, "[0 1]"}, {func() { r.ok(r.db.DropRange(ctx, only("p"))) }, "[1 0]"}} {
		s := try(r.db.Snapshot()).in(t)
		var seen []int
		r.ok(r.db.Update(ctx, func(tx *engine.Tx) error {
			seen = append(seen, count(t, r.a.In(tx).Scan()))
			if len(seen) == 1 {
				c.move()
			}
			return r.b.In(tx).Put(ctx, item{P: "p"})
		}))
		same(t, fmt.Sprint(seen), c.want)
		same(t, count(t, r.a.In(s).Scan()), seen[0])
		s.Close()
	}
}

func TestImportInvalidatesTheDeadRangeCache(t *testing.T) {
	src := newRig(t)
	r := newRig(t)
	r.put(r.a, "p", 500, 0, stamp(1))
	for c := range 100 {
		r.ok(r.a.Row("p", 2*c).Delete(ctx))
	}
	r.yields(r.a.Partition("p").Limit(1), "p500=0")
	src.put(src.a, "p", 7, 7)
	r.take(src.parcel(allOfA))
	r.yields(r.a.Partition("p").Limit(1), "p7=7")
}

// pausedReader calls fn once it has given all of a parcel but the last byte.
func pausedReader(parcel []byte, fn func()) io.Reader {
	last := len(parcel) - 1
	return io.MultiReader(bytes.NewReader(parcel[:last]), readerFunc(fn), bytes.NewReader(parcel[last:]))
}

type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) { f(); return 0, io.EOF }

func TestImportMeetsAChangeMadeWhileItReads(t *testing.T) {
	src := newRig(t)
	src.fill(src.a, "p", 1500)
	try(engine.OpenTable[routed](src.db, "new", nil)).in(t)
	parcel := src.parcel(wholeRing)
	for name, c := range map[string]struct {
		change func(*rig) error
		want   error
	}{
		"truncate":   {func(r *rig) error { return r.db.Truncate(ctx, "a") }, nil},
		"new table":  {func(r *rig) error { return errOf(engine.OpenTable[item](r.db, "other", nil)) }, nil},
		"same table": {func(r *rig) error { return errOf(engine.OpenTable[item](r.db, "new", nil)) }, engine.ErrConflict},
		"drop table": {func(r *rig) error { return r.db.DropTable(ctx, "a") }, engine.ErrNoTable},
		"column": {func(r *rig) error {
			return errors.Join(r.db.DropColumns(ctx, "a", "v"), r.db.AddColumns(ctx, "a", r.a.Columns()[2]))
		}, engine.ErrSchema},
		"close": {func(r *rig) error {
			err := r.db.Close()
			same(t, len(r.files(".sst"))+r.fs.OpenFiles(), 0)
			return err
		}, engine.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tinyFiles)
			r.is(errOf(r.db.ImportRange(ctx, pausedReader(parcel, func() { r.ok(c.change(r)) }))), c.want)
			if c.want != nil {
				same(t, r.files(".sst"), nil)
			} else {
				r.crash()
				same(t, count(t, r.a.Scan()), 1500)
			}
		})
	}
}

func TestImportsThatCreateOneTableRunTogether(t *testing.T) {
	src := newRig(t)
	r := newRig(t, inBackground)
	src.spread(400)
	r.ok(r.db.DropTable(ctx, "a"))
	ranges := try(src.a.Split(ctx, 8)).in(t)
	errs := make([]error, len(ranges))
	var moving sync.WaitGroup
	for i, tokens := range ranges {
		moving.Go(func() {
			var b bytes.Buffer
			receipt, err := exportNow(ctx, src.db, &b, engine.Range{Tokens: tokens})
			errs[i] = errors.Join(err, errOf(r.db.ImportRange(ctx, &b)), src.db.DropExported(ctx, receipt))
		})
	}
	moving.Wait()
	r.ok(errors.Join(errs...))
	same(t, count(t, src.a.Scan()), 0)
	same(t, count(t, try(r.db.Table("a")).in(t).Scan()), 400)
}

func TestDropExportedRefusesARangeWrittenSince(t *testing.T) {
	other := newRig(t)
	other.put(other.a, "p", 9, 9, stamp(1))
	writes := map[string]func(r *rig){
		"put":             func(r *rig) { r.put(r.a, "p", 3, 3) },
		"same value":      func(r *rig) { r.put(r.a, "p", 1, 1) },
		"old timestamp":   func(r *rig) { r.put(r.a, "p", 3, 3, stamp(1)) },
		"old with a TTL":  func(r *rig) { r.put(r.a, "p", 3, 3, stamp(1), engine.TTL(day)) },
		"static":          func(r *rig) { r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 1})) },
		"delete":          func(r *rig) { r.ok(r.a.Row("p", 1).Delete(ctx)) },
		"delete expiring": func(r *rig) { r.ok(r.a.Row("p", 2).Delete(ctx)) },
		"delete all":      func(r *rig) { r.ok(r.a.Partition("p").DeleteAll(ctx)) },
		"import":          func(r *rig) { r.take(other.parcel(allOfA)) },
	}
	for name, write := range writes {
		for when, around := range map[string]func(r *rig, drop func()){
			"before":   func(r *rig, drop func()) { write(r); drop() },
			"reopened": func(r *rig, drop func()) { write(r); r.pass(time.Minute); r.compact(); r.reopen(); drop() },
			"during":   func(r *rig, drop func()) { r.atFirstRead(func() { write(r) }); drop() },
			"during, and flushed": func(r *rig, drop func()) {
				r.atFirstRead(func() { write(r); r.flush(); r.put(r.b, "p", 1, 1); r.compact() })
				drop()
			},
		} {
			t.Run(name+"/"+when, func(t *testing.T) {
				r := newRig(t)
				r.put(r.a, "p", 1, 1)
				r.put(r.a, "p", 2, 2, engine.TTL(time.Hour))
				r.flush()
				_, receipt := r.export(only("p"))
				around(r, func() { r.is(r.db.DropExported(ctx, receipt), engine.ErrConflict, "written since") })
			})
		}
	}
}

func (r *rig) atFirstRead(fn func()) {
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == crashfs.Read {
			r.fs.SetHook(nil)
			fn()
		}
		return nil
	})
}

func TestDropExportedIgnoresMaintenanceAndOtherRanges(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.put(r.a, "p", 2, 2, engine.TTL(time.Second))
	r.put(r.a, "p", 3, 3, engine.TTL(day))
	r.put(r.a, "p", 4, 4)
	r.flush()
	r.ok(r.a.Partition("p").GT(3).DeleteRange(ctx))
	parcel := r.parcel(only("p"))
	r.pass(time.Hour)
	r.put(r.a, "q", 1, 1)
	r.put(r.b, "p", 1, 1)
	r.compact()
	r.reopen()
	r.atFirstRead(func() { r.put(r.a, "q", 2, 2); r.flush(); r.put(r.b, "p", 2, 2) })
	r.ok(r.db.DropExported(ctx, try(engine.ReadReceipt(ctx, bytes.NewReader(parcel))).in(t)))
	r.holds(r.a, "q1=1 q2=2")
}

func TestDropRewritesOnlyFilesAtItsBoundsAndWorksOnAFullDisk(t *testing.T) {
	r := newRig(t, tinyFiles)
	r.spread(3000)
	r.compact()
	r.put(r.b, "p", 1, 1) // it need not be flushed
	before := r.files(".sst")
	used := r.fs.Used()
	quarters := try(r.a.Split(ctx, 4)).in(t)
	what := engine.Range{Tables: []string{"a"}, Tokens: quarters[1]}
	left := 3000 - count(t, r.a.Tokens(what.Tokens))
	r.fs.SetCapacity(used)
	r.ok(r.db.DropRange(ctx, what))
	atMost(t, "files after the drop", len(r.files(".sst")), len(before)*4/5)
	r.fs.SetCapacity(crashfs.Unlimited)
	last := before[len(before)-1]
	r.reopen()
	made := 0
	for _, name := range r.files(".sst") {
		if name > last {
			made++
		}
	}
	same(t, made, 3) // one file at each bound, and table b's
	same(t, count(t, r.a.Scan()), left)
	same(t, r.stats("a").Entries, int64(left))
}

func TestNoWriteIsLostInARaceWithMoves(t *testing.T) {
	src := newRig(t, inBackground, tinyMemtables)
	dst := newRig(t, inBackground)
	var written int
	var writeErr error
	var writer sync.WaitGroup
	turns := make(chan struct{}, 1)
	writer.Go(func() {
		for range turns {
			for i := 0; i < 40 && writeErr == nil; i++ {
				writeErr = src.a.Put(ctx, item{P: fmt.Sprint("k", written%20), C: written}, engine.Buffered)
				written++
				runtime.Gosched()
			}
		}
	})
	for round := range sized(200, 40) {
		turns <- struct{}{}
		parcel, receipt := src.export(only(fmt.Sprint("k", round%20)))
		if err := src.db.DropExported(ctx, receipt); !errors.Is(err, engine.ErrConflict) {
			src.ok(err)
			dst.take(parcel)
		}
	}
	close(turns)
	writer.Wait()
	src.ok(writeErr)
	moved := count(t, dst.a.Scan())
	same(t, moved+count(t, src.a.Scan()), written)
	if moved == 0 {
		t.Error("nothing was moved")
	}
}
