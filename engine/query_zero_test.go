package engine_test

import (
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestZeroQueriesAreRefused(t *testing.T) {
	r := newRig(t)
	var missing items
	zero := new(engine.Table[item])
	var slice engine.Slice[item]
	errs := []error{r.a.Scan().Each(ctx, nil), slice.DeleteRange(ctx), slice.GT(1).BeginsWith("a").DeleteRange(ctx)}
	for _, route := range []engine.Route[item]{{}, zero.Route("p"), missing.Route("p")} {
		errs = append(errs, route.DeleteAll(ctx), route.Compact(ctx), errOf(route.All(ctx)))
	}
	for _, q := range []engine.Query[item]{{}, zero.Scan(), missing.Scan(), missing.Tokens(keycodec.TokenRange{})} {
		_, _, err := q.Page(ctx, 1, "")
		narrowed := q.Reverse().Limit(1).LimitPerPartition(1).Partitions().StaticRows().StartAfter("p")
		errs = append(errs, err, errOf(q.All(ctx)), errOf(narrowed.All(ctx)), narrowed.Cursor(ctx).Err())
		errs = append(errs, errOf(q.First(ctx)), errOf(q.Exists(ctx)), errOf(collect(q.Rows(ctx))), errOf(q.Select("v").All(ctx)))
	}
	for _, err := range errs {
		r.is(err, engine.ErrInvalid)
	}
}
