package engine_test

import (
	"context"
	"fmt"
	"iter"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// collect returns the rows of an iterator, up to its error.
func collect[T any](rows iter.Seq2[T, error]) (all []T, _ error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

func TestRowsRunsAnewAndEndsWithItsError(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 1000)
	r.flush()
	rows := r.a.Partition("p").Rows(ctx)
	for row, err := range rows {
		r.ok(err)
		r.ok(r.a.Row("p", row.C+1).Delete(ctx)) // the loop does not see this
		if row.C == 499 {
			break
		}
	}
	same(r, len(try(collect(rows)).in(r)), 500)

	canceled, cancel := context.WithCancel(ctx)
	defer cancel()
	var errs []error
	for row, err := range r.a.Scan().Rows(canceled) {
		cancel()
		if err != nil || len(errs) > 0 {
			same(r, row, item{})
			errs = append(errs, err)
		}
	}
	same(r, len(errs), 1)
	r.is(errs[0], context.Canceled)
}

func TestLeavingRowsReleasesItsFiles(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 1000)
	r.flush()
	for _, err := range r.a.Scan().Rows(ctx) {
		r.ok(err)
		break
	}
	func() {
		defer func() { same(r, recover(), any(errStop)) }()
		for _, err := range r.a.Scan().Rows(ctx) {
			r.ok(err)
			panic(errStop)
		}
	}()
	r.put(r.a, "p", 1, 2)
	r.compact()
	same(r, len(r.files(".sst")), 1)
}

func TestFirstAndExists(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	r.ok(r.a.Row("p", 0).Delete(ctx))
	r.ok(r.a.Partition("q").SetStatics(ctx, engine.Columns{"s": 7}))
	expect := func(ctx context.Context, q engine.Query[item], want string) {
		r.Helper()
		first, err := q.First(ctx)
		if want == "" {
			r.is(err, engine.ErrNotFound)
		} else {
			same(r, try(first, err).in(r).String(), want)
		}
		same(r, try(q.Exists(ctx)).in(r), want != "")
		same(r, try(q.Parallel(3).Exists(ctx)).in(r), want != "")
	}
	expect(ctx, r.a.Scan(), "p1=1")
	expect(ctx, r.a.Scan().Reverse(), "p2=2")
	expect(ctx, r.a.Scan().Limit(0), "")
	expect(ctx, r.a.Scan().Where("v", ">", 1), "p2=2")
	expect(ctx, r.a.Scan().Where("v", ">", 2), "")
	expect(ctx, r.a.Partition("q").Query, "")
	expect(ctx, r.a.Partition("q").StaticRows(), "q0=0/7")
	expect(ctx, r.a.In(snapshot).Scan(), "p0=0")
	r.ok(r.db.Transact(ctx, func(inner context.Context) error {
		r.ok(r.a.Put(inner, item{P: "p", C: 9, V: 9}))
		expect(inner, r.a.Scan().Where("c", ">", 2), "p9=9")
		expect(ctx, r.a.Scan().Where("c", ">", 2), "")
		return nil
	}))
	r.is(errOf(r.a.In(r.db.NewBatch()).Scan().Exists(ctx)), engine.ErrInvalid, "batch")
}

func TestFirstReportsAValueThatItsFieldCannotHold(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 300)
	type narrow struct {
		P string `ringstone:",partition"`
		C int    `ringstone:",clustering"`
		V int8
	}
	table := try(engine.OpenTable[narrow](r.db, "a", nil)).in(r)
	r.is(errOf(table.Scan().First(ctx)), engine.ErrBadValue, "V")
	same(r, try(table.Scan().Select("c").First(ctx)).in(r), narrow{C: 1})
}

func TestSelect(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	r.ok(r.a.Row("p", 0).Set(ctx, engine.Columns{"v": nil}))
	r.throughout(func() {
		all := r.a.Scan()
		r.yields(all, "p0=0/7 p1=1/7 p2=2/7") // leaves values in the pooled structs
		r.yields(all.Select("v"), "0=0 0=1 0=2")
		r.yields(all.Select("s", "c").Reverse().Limit(2), "2=0/7 1=0/7")
		r.yields(all.Select("v").Select("p").Where("v", "=", 2), "p0=0")
		r.yields(all.Limit(1), "p0=0/7")
		same(r, try(all.Select("p").Sum(ctx, "v")).in(r).Int64(), 3)

		first, token, err := all.Select("v").Page(ctx, 2, "")
		r.ok(err)
		second, token, err := all.Select("v").Page(ctx, 2, token)
		r.ok(err)
		same(r, formatItems(first)+"; "+formatItems(second)+token, "0=0 0=1; 0=2")

		var seen []item // of one partition, and so of one goroutine
		r.ok(all.Select("c").Parallel(2).Each(ctx, func(i item) error { seen = append(seen, i); return nil }))
		same(r, formatItems(seen), "0=0 1=0 2=0")

		cursor := all.Reverse().Select("s", "v").Cursor(ctx)
		defer cursor.Close()
		same(r, cursor.Next(), true)
		same(r, fmt.Sprint(cursor.Row()), "[7 2]")
		_, hasInfo := cursor.Info(1)
		same(r, hasInfo, true)
		keys := try(r.db.Table("a", "p")).in(r)
		same(r, fmt.Sprint(try(keys.Scan().Select("v", "c").All(ctx)).in(r)), "[[null 0] [1 1] [2 2]]")
	})
	r.ok(r.db.AddColumns(ctx, "a", engine.Column{Name: "extra", Type: keycodec.Int}))
	r.is(errOf(r.a.Scan().Select("extra").All(ctx)), engine.ErrSchema, `"extra"`, "no field")
	r.is(errOf(r.a.Scan().Select("absent").All(ctx)), engine.ErrSchema, `"absent"`)
	r.is(errOf(r.a.Scan().Select().All(ctx)), engine.ErrInvalid, "Select")
}
