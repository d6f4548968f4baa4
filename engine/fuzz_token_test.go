package engine_test

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/testing/spectest"
	"github.com/ringstone/ringstone/keycodec"
)

// FuzzPageToken holds a query to its promise: whatever the token, a page is some of
// the query's own rows, in order, and paging on from it ends.
func FuzzPageToken(f *testing.F) {
	ctx := context.Background()
	_, db, table := damageCreate(f, engine.Options{})
	for _, commit := range damageCommits(db, table, 2) {
		damageMust(f, commit())
	}
	damageMust(f, db.Flush(ctx))
	damageMust(f, damageCommits(db, table, 2)[1]())
	damageMust(f, table.Partition("d", 0).SetStatics(ctx, engine.Columns{"label": "alone"}))
	var queries []engine.Query[damageRow]
	for _, q := range []engine.Query[damageRow]{
		table.Scan(), table.Scan().StaticRows(), table.Scan().Partitions(), table.Route("a").Query,
		table.Partition("a", 0).Query, table.Partition("a", 0).GT(1).LT(10).Query,
		table.Partition("a", 0).StartAfter(6), table.Tokens(keycodec.TokenRange{From: 1 << 40, To: -1 << 40}),
	} {
		queries = append(queries, q, q.Reverse())
	}
	for i, q := range queries {
		_, token, err := q.Page(ctx, 1, "")
		damageMust(f, err)
		b, err := base64.RawURLEncoding.DecodeString(token)
		damageMust(f, err)
		f.Add(uint8(i), b[:len(b)-4])
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		q := queries[int(which)%len(queries)]
		left, err := q.All(ctx)
		damageMust(t, err)
		token := base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint32(slices.Clone(body), wire.Checksum(0, body)))
		for first := true; token != ""; first = false {
			var rows []damageRow
			rows, token, err = q.Page(ctx, 2, token)
			if first && (errors.Is(err, engine.ErrInvalid) || errors.Is(err, engine.ErrVersion)) {
				return
			}
			damageMust(t, err)
			if token != "" && len(rows) != 2 {
				t.Fatalf("a page of %d rows is not the last", len(rows))
			}
			for _, r := range rows {
				i := slices.Index(left, r)
				if i < 0 {
					t.Fatalf("%v is not among the rows to come, %v", r, left)
				}
				left = left[i+1:]
			}
		}
	})
}

func TestDocumentedPageToken(t *testing.T) {
	ctx := context.Background()
	_, db, table := damageCreate(t, engine.Options{})
	damageMust(t, damageCommits(db, table, 0)[0]())
	q := table.Partition("a", 0).Limit(5)
	_, token, err := q.Page(ctx, 2, "")
	damageMust(t, err)
	b, err := base64.RawURLEncoding.DecodeString(token)
	damageMust(t, err)
	const page = "../docs/format/manifest.md"
	doc, err := os.ReadFile(page)
	damageMust(t, err)
	_, section, _ := strings.Cut(string(doc), "## Page tokens")
	if documented := spectest.FirstBlock(t, page, section); !slices.Equal(b, documented) || !strings.Contains(string(doc), token) {
		t.Errorf("the token is %s, or % x; documented: % x", token, b, documented)
	}
	for at := range b {
		if _, _, err := q.Page(ctx, 2, base64.RawURLEncoding.EncodeToString(damageFlip(b, at))); !errors.Is(err, engine.ErrInvalid) {
			t.Errorf("flip at %d: got %v, want ErrInvalid", at, err)
		}
	}
}
