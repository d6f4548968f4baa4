package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/sstable"
)

// A removal is a way for a tenant's secret to stop being a part of the database.
type removal struct {
	name string
	// write returns the tenant's rows, and how to put them.
	write  func(v *leakRig, tenant string) ([]letter, []engine.WriteOption)
	remove func(v *leakRig, table letters, rows []letter)
}

func inBodies(v *leakRig, tenant string) ([]letter, []engine.WriteOption) {
	return v.draft(tenant, 600, secretWord), nil
}

func inKeysToo(v *leakRig, tenant string) ([]letter, []engine.WriteOption) {
	return v.withSecretKeys(v.draft(tenant, 600, secretWord)), nil
}

var removals = []removal{
	{"deleted route", inKeysToo, func(v *leakRig, table letters, rows []letter) {
		v.ok(table.Route(rows[0].Tenant).DeleteAll(v.Context()))
	}},
	{"deleted partitions", inBodies, func(v *leakRig, table letters, rows []letter) {
		for _, l := range rows[:3] {
			v.ok(table.Partition(l.Tenant, l.Box).DeleteAll(v.Context()))
		}
	}},
	{"deleted rows", inBodies, func(v *leakRig, table letters, rows []letter) {
		for _, l := range rows {
			v.ok(table.Row(l.Tenant, l.Box, l.Subject).Delete(v.Context()))
		}
	}},
	{"overwritten rows", inBodies, func(v *leakRig, table letters, rows []letter) {
		for i := range rows {
			rows[i].Body = v.text(25, "")
		}
		v.put(table, rows)
	}},
	{"overwritten cells", inBodies, func(v *leakRig, table letters, rows []letter) {
		for _, l := range rows {
			v.ok(table.Row(l.Tenant, l.Box, l.Subject).Set(v.Context(), engine.Columns{"body": "blank"}))
		}
	}},
	{"expired rows", func(v *leakRig, tenant string) ([]letter, []engine.WriteOption) {
		return v.draft(tenant, 600, secretWord), []engine.WriteOption{engine.TTL(time.Second)}
	}, func(v *leakRig, _ letters, _ []letter) {
		v.pass(2 * time.Second)
	}},
	{"dropped column", func(v *leakRig, tenant string) ([]letter, []engine.WriteOption) {
		rows := v.draft(tenant, 600, "")
		for i := range rows {
			rows[i].Margin = v.text(25, secretWord)
		}
		return rows, nil
	}, func(v *leakRig, _ letters, _ []letter) {
		v.ok(v.db.DropColumns(v.Context(), "letters", "margin"))
		v.ok(v.db.AddColumns(v.Context(), "letters", engine.Column{Name: "margin", Type: "text"}))
	}},
	{"dropped range", inKeysToo, func(v *leakRig, _ letters, rows []letter) {
		v.ok(v.db.DropRange(v.Context(), engine.Range{Tables: []string{"letters"}, Route: []any{rows[0].Tenant}}))
	}},
}

// stage writes a secret to files of the table "letters" and to the log, among other
// tenants' rows, and fills another table too. It returns the rows that have the secret.
func (d removal) stage(v *leakRig, tenant string) []letter {
	table := v.table("letters")
	rows, opts := d.write(v, tenant)
	v.put(table, rows, opts...)
	v.put(table, v.crowd(40, 100))
	v.put(v.table("others"), v.crowd(10, 100))
	v.ok(v.db.Flush(v.Context()))
	v.put(table, rows[:10], opts...)
	return rows
}

// staysErased checks the folder, a backup to a folder that had the secret, and the files
// that are written afterwards.
func (v *leakRig) staysErased(backup string) {
	v.Helper()
	folderLacksSecret(v.T, v.dir)
	v.put(v.table("others"), v.crowd(10, 100))
	try(v.db.Backup(v.Context(), backup)).in(v)
	folderLacksSecret(v.T, backup)
	v.ok(v.db.Flush(v.Context()))
	folderLacksSecret(v.T, v.dir)
}

func TestCompactErasesWhatIsDead(t *testing.T) {
	for _, d := range removals {
		for _, scope := range []string{"route", "table"} {
			t.Run(d.name+"/"+scope, func(t *testing.T) {
				eachCompression(t, func(v *leakRig) {
					tenant, _ := v.firstTenant()
					rows := d.stage(v, tenant)
					backup := v.TempDir()
					try(v.db.Backup(v.Context(), backup)).in(v)
					folderHas(v.T, backup, secretWord)
					d.remove(v, v.table("letters"), rows)
					table := v.table("letters")
					want := try(table.Scan().All(v.Context())).in(v)
					if scope == "route" {
						v.ok(table.Route(tenant).Compact(v.Context()))
					} else {
						v.ok(v.db.Compact(v.Context(), "letters"))
					}
					v.staysErased(backup)
					same(v, try(table.Scan().All(v.Context())).in(v), want)
				})
			})
		}
	}
}

// A value file holds old keys and small cells as well as large values, and may outlast every row that had the secret.
func TestCompactErasesValueFiles(t *testing.T) {
	allTextIsLarge := func(c *store.Config) {
		c.Files.LargeValues = sstable.LargeValueOptions{MinSize: 100}
		c.Files.FileSize = 1 << 20
		c.Policy.LevelBase = 1 << 30
	}
	for _, d := range removals {
		for _, scope := range []string{"route", "table"} {
			t.Run(d.name+"/"+scope, func(t *testing.T) {
				t.Parallel()
				v := newLeakRig(t, t.TempDir(), engine.S2, 1, allTextIsLarge)
				tenant, _ := v.firstTenant()
				rows := d.stage(v, tenant)
				v.mergeAllRuns()
				d.remove(v, v.table("letters"), rows)
				v.mergeAllRuns()
				table := v.table("letters")
				want := try(table.Scan().All(v.Context())).in(v)
				if scope == "route" {
					v.ok(table.Route(tenant).Compact(v.Context()))
				} else {
					v.ok(v.db.Compact(v.Context(), "letters"))
				}
				v.staysErased(v.TempDir())
				same(v, try(table.Scan().All(v.Context())).in(v), want)
			})
		}
	}
}

// mergeAllRuns fills the lowest level of the table "letters", and does the compaction that is then due.
func (v *leakRig) mergeAllRuns() {
	for range compaction.Fanout {
		v.put(v.table("letters"), v.crowd(40, 2))
		v.ok(v.db.Flush(v.Context()))
	}
	for try(v.db.Store().Compactor.Step(v.Context())).in(v) {
	}
	if len(v.db.Store().Current.Peek().Named("letters").ValueFiles) == 0 {
		v.Fatal("there is no value file")
	}
}

func TestCompactErasesAForgottenTable(t *testing.T) {
	for name, forget := range map[string]func(*leakRig){
		"truncated": func(v *leakRig) {
			v.ok(v.db.Truncate(v.Context(), "letters"))
			v.ok(v.db.Compact(v.Context(), "letters"))
		},
		"dropped": func(v *leakRig) {
			v.ok(v.db.DropTable(v.Context(), "letters"))
			v.ok(v.db.Compact(v.Context(), "empty"))
		},
		"all dropped": func(v *leakRig) {
			v.ok(v.db.DropTable(v.Context(), "letters", "others", "empty"))
			v.ok(v.db.Compact(v.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachCompression(t, func(v *leakRig) {
				tenant, _ := v.firstTenant()
				removal{write: inKeysToo}.stage(v, tenant)
				v.table("empty")
				folderHas(v.T, v.dir, secretWord)
				forget(v)
				v.staysErased(v.TempDir())
			})
		})
	}
}

// A tombstone in its grace period outlives the rows. Where a step of compaction ends it is
// cut in two, and each part has the key of the cut as a bound.
func TestAKeptTombstoneIsNotCutAtAnErasedKey(t *testing.T) {
	withGrace := func(t *testing.T) (*leakRig, letters) {
		v := newLeakRig(t, t.TempDir(), engine.S2, 1)
		table := v.table("letters")
		v.ok(v.db.SetTableOptions(v.Context(), "letters", engine.TableOptions{Grace: new(time.Hour)}))
		return v, table
	}
	t.Run("the route fills many files", func(t *testing.T) {
		v, table := withGrace(t)
		v.put(table, v.withSecretKeys(v.draft("doomed", 12000, "")))
		v.ok(v.db.Flush(v.Context()))
		v.ok(table.Route("doomed").DeleteAll(v.Context()))
		v.ok(table.Route("doomed").Compact(v.Context()))
		folderLacksSecret(t, v.dir)
	})
	t.Run("a file fills just before the route", func(t *testing.T) {
		for before := 1000; before <= 2600; before += 200 {
			v, table := withGrace(t)
			first, _ := v.firstTenant()
			// A file that is only just full does not end inside a partition.
			rows := v.draft(first, before, "")
			for i := range rows {
				rows[i].Box = "only"
			}
			v.put(table, rows)
			v.put(table, v.withSecretKeys(v.draft("doomed", 10, "")))
			v.ok(table.Route("doomed").DeleteAll(v.Context()))
			// A write after the delete keeps the dead rows from being skipped unread.
			v.put(table, rows[:1])
			v.ok(v.db.Flush(v.Context()))
			folderLacksSecret(t, v.dir)
		}
	})
}

func (v *leakRig) dataFiles() []string {
	return try(filepath.Glob(filepath.Join(v.dir, "*.sst"))).in(v)
}

// rewritten returns how many of the data files work removes.
func (v *leakRig) rewritten(work func() error) (n int) {
	before := v.dataFiles()
	v.ok(work())
	after := v.dataFiles()
	for _, name := range before {
		if !slices.Contains(after, name) {
			n++
		}
	}
	return n
}

func TestRouteCompactLeavesOtherFilesAlone(t *testing.T) {
	v := newLeakRig(t, t.TempDir(), engine.S2, 1)
	tenant, _ := v.firstTenant()
	removal{write: inBodies}.stage(v, tenant)
	v.ok(v.db.Compact(v.Context()))
	route := v.table("letters").Route(tenant)
	v.ok(route.DeleteAll(v.Context()))
	if files := len(v.dataFiles()); files < 4 {
		t.Fatalf("there are only %d files", files)
	}
	same(t, v.rewritten(func() error { return route.Compact(v.Context()) }), 1)
	folderLacksSecret(t, v.dir)
}

// An import gives each file that it makes of a parcel's sorted run that run's symbol tables.
func TestAnImportedRouteIsErased(t *testing.T) {
	eachCompression(t, func(v *leakRig) {
		tenant, _ := v.firstTenant()
		source := try(engine.Open("source", &engine.Options{InMemory: true})).in(v)
		defer source.Close()
		from := &leakRig{T: v.T, db: source, random: v.random}
		from.put(from.table("letters"), slices.Concat(v.draft(tenant, 600, secretWord), v.crowd(60, 100)))
		v.ok(source.Flush(v.Context()))
		v.take(from.export(engine.Range{WholeRing: true}))
		folderHas(v.T, v.dir, secretWord)
		route := v.table("letters").Route(tenant)
		v.ok(route.DeleteAll(v.Context()))
		v.ok(route.Compact(v.Context()))
		folderLacksSecret(v.T, v.dir)
	})
}

const borrowedSymbols = "testdata/borrowed-symbols"

func TestCompactErasesSymbolsThatOlderFilesBorrowed(t *testing.T) {
	dir := t.TempDir()
	succeeds(t, os.CopyFS(dir, os.DirFS(filepath.Join(borrowedSymbols, "db"))))
	v := newLeakRig(t, dir, engine.S2, 1)
	others := v.table("others")
	want := try(others.Scan().All(v.Context())).in(t)
	tenant, _ := v.firstTenant()
	route := v.table("letters").Route(tenant)
	v.ok(route.DeleteAll(v.Context()))
	v.ok(route.Compact(v.Context()))
	folderLacksSecret(t, dir)
	same(t, len(want), 300)
	same(t, try(others.Scan().All(v.Context())).in(t), want)
	same(t, v.rewritten(func() error { return route.Compact(v.Context()) }), 0)
}

func TestAnImportKeepsNoSymbolThatAnOlderParcelBorrowed(t *testing.T) {
	stream := try(os.ReadFile(filepath.Join(borrowedSymbols, "others.parcel"))).in(t)
	if !parcelResidue(t, stream).has(secretWord) {
		t.Fatal("the parcel lacks the secret")
	}
	v := newLeakRig(t, t.TempDir(), engine.S2, 1)
	v.take(stream)
	same(t, count(t, v.table("others").Scan()), 300)
	folderLacksSecret(t, v.dir)
}
