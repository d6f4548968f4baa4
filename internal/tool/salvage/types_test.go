package salvage_test

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/keycodec"
)

func TestNamedTypesAreKeptAsFarAsTheyAreKnown(t *testing.T) {
	const unused = "frozen<struct unused<x int>>"
	const grown = "frozen<struct point<x int, y int>>"
	f := build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) error {
		return errors.Join(
			db.CreateType(ctx, unused),
			db.CreateType(ctx, "struct point<x int>"),
			db.AddColumns(ctx, "items", engine.Column{Name: "path", Type: "list<frozen<struct point<x int>>>"}),
			items.Put(ctx, item{}),
			db.Flush(ctx),
			db.AddFields(ctx, "point", keycodec.Field{Name: "y", Type: keycodec.Int}),
		)
	})
	for _, c := range []struct {
		lostManifest bool
		want         usertype.Set
	}{
		{false, usertype.Set{"point": grown, "unused": unused}},
		{true, usertype.Set{"point": grown}},
	} {
		disk := f.disk(t)
		rescue(t, disk, salvage.Options{IgnoreManifest: c.lostManifest})
		m, err := manifest.Read(disk, "new")
		check(t, err)
		if !maps.Equal(m.Types, c.want) {
			t.Errorf("with the manifest lost (%t): got %v, want %v", c.lostManifest, m.Types, c.want)
		}
	}
}
