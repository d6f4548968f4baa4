package compat_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

func TestReadOnly(t *testing.T) {
	dir := copyOf(t, "db")
	before := sums(t, dir)
	verify(t, dir)
	expected(t, "db.txt").check(t, open(t, dir, readOnly(at(soon))))
	expected(t, "db.txt", "db-later.txt").check(t, open(t, dir, readOnly(at(later))))
	sameFiles(t, sums(t, dir), before)
}

func TestRecoveryAndCompaction(t *testing.T) {
	dir := copyOf(t, "db")
	want := expected(t, "db.txt")
	db := open(t, dir, at(soon))
	writeLate(t, db, "file", "log")
	want.check(t, db)

	orders := tableOf(t, db, "orders")
	must(t, orders.Row("file", "new", 2025, "a").Set(ctx, engine.Columns{"total": 1}))
	must(t, db.Compact(ctx))
	_, err := orders.Get(ctx, "file", "new", 2025, "a")
	must(t, err)
	must(t, orders.Partition("file", "new").DeleteAll(ctx))
	writeLate(t, db, "file", "log")
	want.check(t, db)
	must(t, db.Close())
	verify(t, dir)

	db = open(t, dir, at(later))
	must(t, db.Compact(ctx))
	expected(t, "db.txt", "db-later.txt").check(t, db)
}

// writeLate writes under each kind of tombstone that some tenants have in table orders,
// with a timestamp that is older than they are. So it should change nothing.
func writeLate(t *testing.T, db *engine.DB, tenants ...string) {
	t.Helper()
	orders := tableOf(t, db, "orders")
	for _, tenant := range tenants {
		for _, key := range [][]any{
			{tenant, "cell", 2025, "b"},
			{tenant, "row", 2025, "b"},
			{tenant, "range", 2025, "b"},
			{tenant, "range", 2030, "z"},
			{tenant, "partition", 2030, "z"},
			{"route-" + tenant, "anyone", 2030, "z"},
		} {
			must(t, orders.Row(key...).Set(ctx, engine.Columns{"note": "late"}, engine.Timestamp(origin)))
		}
		for _, key := range [][]any{{tenant, "cell"}, {tenant, "partition"}, {"route-" + tenant, "ann"}} {
			must(t, orders.Partition(key...).SetStatics(ctx, engine.Columns{"tier": "late"}, engine.Timestamp(origin)))
		}
	}
}

// The clock is before every write, so only what is stored keeps time from running back.
func TestStoredClocks(t *testing.T) {
	db := open(t, copyOf(t, "db"), at(0))
	const expired = "00000000-0000-4000-8000-000000000020"
	if row, err := tableOf(t, db, "sessions").Get(ctx, expired); !errors.Is(err, engine.ErrNotFound) {
		t.Errorf("an expired row reads as %v, %v", row, err)
	}
	total := tableOf(t, db, "orders", "total")
	newest := []any{"log", "tied", 1, "greater"}
	must(t, total.Row(newest...).Set(ctx, engine.Columns{"total": 1}))
	if row, err := total.Get(ctx, newest...); err != nil || row[0].Int64() != 1 {
		t.Errorf("a write over the last in the log reads as %v, %v", row, err)
	}
}

func TestBackup(t *testing.T) {
	dir := copyOf(t, "backup")
	restored := t.TempDir()
	verify(t, dir)
	backup := open(t, dir, readOnly(at(soon)))
	expected(t, "backup.txt").check(t, backup)
	_, err := backup.Backup(ctx, restored)
	must(t, errors.Join(err, backup.Close()))

	// It is still known as a backup of the database that was restored from it.
	if stats, err := open(t, restored, at(soon)).Backup(ctx, dir); err != nil || stats.Files != 1 || stats.NewFiles != 0 {
		t.Errorf("replacing the backup gives %+v, %v", stats, err)
	}
}

func TestParcels(t *testing.T) {
	for _, name := range []string{"tokens", "route"} {
		t.Run(name, func(t *testing.T) {
			db := open(t, t.TempDir(), at(soon))
			receipt, err := db.ImportRange(ctx, bytes.NewReader(fixture(t, name+".parcel")))
			must(t, err)
			if name == "tokens" {
				writeLate(t, db, "file", "log")
			}
			expected(t, name+".txt").check(t, db)

			// The sums at its end still describe the database that it came from.
			must(t, open(t, copyOf(t, "db"), at(soon)).DropExported(ctx, receipt))
		})
	}
}

func TestSealedBatch(t *testing.T) {
	db := open(t, copyOf(t, "db"), at(soon))
	b := db.NewBatch()
	must(t, b.AddSealed(fixture(t, "batch.sealed")))
	must(t, b.Commit(ctx))
	writeLate(t, db, "sealed")
	expected(t, "db.txt", "sealed.txt").check(t, db)
}

func TestPageTokens(t *testing.T) {
	db := open(t, copyOf(t, "db"), readOnly(at(soon)))
	roof := tableOf(t, db, "readings").Partition("roof")
	orders := tableOf(t, db, "orders")
	queries := map[string]engine.Query[engine.Row]{
		"forward":    roof.Query,
		"reverse":    roof.Reverse(),
		"limited":    orders.Route("file").LimitPerPartition(2).Limit(5),
		"partitions": orders.Scan().Partitions().Reverse(),
	}
	for _, line := range lines(string(fixture(t, "pages.txt"))) {
		var name, token string
		var given int
		_, err := fmt.Sscan(line, &name, &given, &token)
		must(t, err)
		all, err := queries[name].All(ctx)
		must(t, err)
		rest, _, err := queries[name].Page(ctx, len(all), token)
		must(t, err)
		sameLines(t, name, spellRows(rest), spellRows(all[given:]))
		delete(queries, name)
	}
	if len(queries) > 0 {
		t.Errorf("%d queries have no token", len(queries))
	}
}
