package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// emptyWALSize is the room that a log with no commits reserves, for itself and for its
// flush, with some for the manifest.
const emptyWALSize = (64 + 76 + 16) << 10

func TestDiskComesBackUnasked(t *testing.T) {
	// Each case removes about three quarters of 40 tenants × 50 partitions × 4 rows.
	const tenants, parts, seqs = 40, 50, 4
	const rows = tenants * parts * seqs
	type table = *engine.Table[tenantRow]
	cases := []struct {
		name   string
		left   int
		ttl    func(i int) bool
		remove func(r *maintenanceRig)
	}{
		{name: "everything expires", ttl: func(int) bool { return true }},
		{name: "most rows expire", left: rows / 4, ttl: func(i int) bool { return i%4 != 0 }},
		{name: "rows", left: rows / 4, remove: func(r *maintenanceRig) {
			r.each(rows*3/4, func(t table, i int) error { return t.Row(i/3/parts, i/3%parts, i%3).Delete(r.ctx) })
		}},
		{name: "ranges", left: rows / 4, remove: func(r *maintenanceRig) {
			r.each(tenants*parts, func(t table, i int) error { return t.Partition(i/parts, i%parts).LT(3).DeleteRange(r.ctx) })
		}},
		{name: "partitions", left: rows / 4, remove: func(r *maintenanceRig) {
			r.each(tenants*parts*3/4, func(t table, i int) error { return t.Partition(i/parts, i%parts).DeleteAll(r.ctx) })
		}},
		{name: "routes", left: rows / 4, remove: func(r *maintenanceRig) {
			r.each(tenants*3/4, func(t table, i int) error { return t.Route(i).DeleteAll(r.ctx) })
		}},
		{name: "cells", left: rows, remove: func(r *maintenanceRig) {
			r.each(rows, func(t table, i int) error {
				return t.Row(i/seqs/parts, i/seqs%parts, i%seqs).Set(r.ctx, engine.Columns{"body": nil})
			})
		}},
		{name: "dropped column", left: rows, remove: func(r *maintenanceRig) {
			r.ok(r.db.DropColumns(r.ctx, "rows", "body"))
			r.table = r.openTable("rows")
		}},
		{name: "truncate", remove: func(r *maintenanceRig) { r.ok(r.db.Truncate(r.ctx, "rows")) }},
	}
	for _, c := range cases {
		for _, then := range []string{"idle", "reopen", "kill"} {
			t.Run(c.name+"/"+then, func(t *testing.T) {
				withMaintenanceRig(t, func(r *maintenanceRig) {
					r.each(rows, func(t table, i int) error {
						var ttl time.Duration
						if c.ttl != nil && c.ttl(i) {
							ttl = time.Hour
						}
						return t.Put(r.ctx, r.row(i/seqs/parts, i/seqs%parts, i%seqs), engine.TTL(ttl))
					})
					r.rest(time.Hour - time.Second)
					full := r.bytesIn("")
					r.within("size before", full, rows*bodySize, 2*rows*bodySize)
					if c.remove != nil {
						c.remove(r)
					}
					switch then {
					case "reopen":
						r.ok(r.db.Close())
						r.rest(time.Second)
						r.open()
					case "kill":
						r.fs = r.fs.Kill()
						_ = r.db.Close() // its disk is gone
						r.open()
					}
					r.rest(30 * time.Second)
					r.within("size after", r.bytesIn(""), 0, 0.3*full+emptyWALSize)
					r.within("rows", float64(r.count()), float64(c.left), float64(c.left))
				})
			})
		}
	}
}

// The tombstones here are a tiny share of the table, in entries and in bytes.
func TestDiskComesBackFromAFewLargeRows(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(8000)
		r.each(20, func(t *engine.Table[tenantRow], i int) error {
			large := tenantRow{Tenant: 1, Seq: int64(i), Body: make([]byte, 100<<10)}
			_, _ = r.rng.Read(large.Body) // it never fails
			return t.Put(r.ctx, large)
		})
		r.ok(r.db.Compact(r.ctx))
		r.each(20, func(t *engine.Table[tenantRow], i int) error { return t.Row(1, 0, i).Delete(r.ctx) })
		r.rest(30 * time.Second)
		r.within("size over live", r.bytesIn(".sst")/(8000*bodySize), 1, 1.3)
	})
}

func TestDiskComesBackDuringATrickleOfConcurrentWrites(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(8000)
		r.flush()
		r.ok(r.table.Route(0).DeleteAll(r.ctx))
		for i := range 120 {
			r.ok(r.table.Put(r.ctx, r.row(1, 0, i)))
			r.rest(time.Second)
		}
		r.within("size", r.bytesIn(""), 0, 120*2*bodySize+emptyWALSize)
	})
}

func TestTombstonesGoWhenTheirGraceEnds(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		grace := 48 * time.Hour
		r.ok(r.db.SetTableOptions(r.ctx, "rows", engine.TableOptions{Grace: &grace}))
		r.fill(8000)
		r.remove(8000)
		r.rest(30 * time.Second)
		r.within("size in the grace period", r.bytesIn(".sst"), 1, 8000*bodySize/10)
		r.rest(grace - time.Minute)
		r.within("tombstones at its end", float64(r.stats().Entries), 8000, 8000)
		r.rest(time.Minute)
		r.within("size after it", r.bytesIn(".sst"), 0, 0)
	})
}

// The memtable is too small to be worth a flush, but the tombstones may hide its row.
func TestTombstonesAreNotKeptForAnOldRowInAnIdleMemtable(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		grace := time.Hour
		r.ok(r.db.SetTableOptions(r.ctx, "rows", engine.TableOptions{Grace: &grace}))
		r.remove(8000)
		r.rest(time.Minute)
		r.ok(r.table.Put(r.ctx, r.row(0, 0, 9000), engine.Timestamp(time.Now().Add(-time.Hour))))
		r.rest(grace)
		r.within("entries", float64(r.stats().Entries), 1, 1)
	})
}

// levelled calls write for each round, and returns the greatest size of the files after
// any but the first third of them, over their size once compacted.
func (r *maintenanceRig) levelled(rounds int, write func(round int)) (peak float64) {
	for round := range rounds {
		write(round)
		if round >= rounds/3 {
			peak = max(peak, float64(r.stats().Bytes))
		}
	}
	r.ok(r.db.Compact(r.ctx))
	return peak / r.bytesIn(".sst")
}

func TestFeedWithTTLLevelsOff(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		const ttl, devices = 150, 200
		ratio := r.levelled(4*ttl, func(second int) {
			r.rest(time.Second)
			r.each(devices, func(t *engine.Table[tenantRow], i int) error {
				return t.Put(r.ctx, r.row(i, 0, second), engine.TTL(ttl*time.Second))
			})
		})
		r.within("peak size over live", ratio, 1, 1.5)
		r.within("rows", float64(r.count()), (ttl-1)*devices, (ttl+1)*devices)
	})
}

func TestOverwritesLevelOff(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		const rows = 20_000
		order := rand.New(r.rng).Perm(rows)
		ratio := r.levelled(5*rows/500, func(round int) {
			r.each(500, func(t *engine.Table[tenantRow], i int) error {
				key := order[(round*500+i)%rows]
				return t.Put(r.ctx, r.row(key/10, 0, key%10))
			})
		})
		r.within("peak size over live", ratio, 1, 2)
		r.within("rows", float64(r.count()), rows, rows)
	})
}

func TestCompactionNeedsRoomForAFewFiles(t *testing.T) {
	for name, row := range map[string]func(r *maintenanceRig, key int) tenantRow{
		"many routes":   func(r *maintenanceRig, key int) tenantRow { return r.row(key, 0, 0) },
		"one partition": func(r *maintenanceRig, key int) tenantRow { return r.row(0, 0, key) },
	} {
		t.Run(name, func(t *testing.T) {
			withMaintenanceRig(t, func(r *maintenanceRig) {
				const rows, runs = 24_000, 4
				order := rand.New(r.rng).Perm(rows)
				for run := range runs {
					r.each(rows/runs, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, row(r, order[run*rows/runs+i])) })
					r.flush()
				}
				before := r.stats()
				r.within("size in files", float64(before.Bytes)/maintenanceFileSize, 36, 70)
				r.within("runs", float64(before.Runs), runs, runs)
				// Each run may hold on to one file that is partly merged, and one is being written.
				// A file that ends inside a partition is up to half as large again.
				r.fs.SetCapacity(r.fs.Used() + (runs+2)*maintenanceFileSize*3/2)
				r.ok(r.db.Compact(r.ctx))
				r.within("runs after", float64(r.stats().Runs), 1, 1)
				r.within("rows", float64(r.count()), rows, rows)
			}, manualMaintenance, noAutomaticFlush, func(c *store.Config) { c.Files.BlockSize = 512 }) // files end close to their size
		})
	}
}

func TestCompactingADeletedRouteErasesIt(t *testing.T) {
	type secret struct {
		Tenant string `ringstone:"tenant,partition,routing"`
		Part   int64  `ringstone:"part,partition"`
		Key    []byte `ringstone:"key,clustering"`
		Note   []byte `ringstone:"note,static"`
		Body   []byte
	}
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.options.Compression = engine.Uncompressed
		r.reopen()
		table, err := engine.OpenTable[secret](r.db, "secrets", nil)
		r.ok(err)
		traces := [][]byte{[]byte("doomed-tenant")}
		for i := range 3000 {
			s := secret{Tenant: fmt.Sprint("tenant-", i%10), Part: int64(i % 70), Key: r.row(0, 0, 0).Body, Body: r.row(0, 0, 0).Body}
			note := r.row(0, 0, 0).Body
			if i%10 == 9 {
				s.Tenant = string(traces[0])
				traces = append(traces, s.Key[20:40], s.Body[20:40], note[20:40])
			}
			r.ok(table.Put(r.ctx, s))
			r.ok(table.Partition(s.Tenant, s.Part).SetStatics(r.ctx, engine.Columns{"note": note}))
		}
		holders := func(suffix string) (names []string) {
			for name, content := range r.files(suffix) {
				for _, trace := range traces {
					if bytes.Contains(content, trace) {
						names = append(names, name)
						break
					}
				}
			}
			return names
		}
		if len(holders(".log")) == 0 || len(holders(".sst")) < 2 {
			r.Fatalf("the route should be in the log and in several files, and is in %v", holders(""))
		}
		route := table.Route(string(traces[0]))
		r.ok(route.DeleteAll(r.ctx))
		r.ok(route.Compact(r.ctx))
		if names := holders(""); len(names) > 0 {
			r.Errorf("the route is still in %v", names)
		}
		left, err := table.Scan().All(r.ctx)
		r.ok(err)
		r.within("other routes' rows", float64(len(left)), 2700, 2700)
	}, manualMaintenance)
}

func TestIdleDatabaseDoesNothing(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(5000)
		r.remove(1000)
		r.ok(r.table.Put(r.ctx, r.row(1, 0, 0), engine.TTL(time.Second)))
		for range 2 {
			r.rest(time.Minute)
			calls := r.fs.Count()
			reads := r.clockReads.Load()
			// A timer that touched neither the disk nor the clock would keep this from ending.
			r.rest(100 * 365 * 24 * time.Hour)
			r.within("calls of the file system", float64(r.fs.Count()-calls), 0, 0)
			r.within("readings of the clock", float64(r.clockReads.Load()-reads), 0, 0)
			if r.db.Stats().Busy {
				r.Error("Busy is set")
			}
			r.ok(r.db.ResetClock(r.ctx))
			r.reopen()
		}
	})
}

func TestWaitingForAnExpiryTakesNoIO(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.ok(r.table.Put(r.ctx, r.row(0, 0, 0), engine.TTL(240*time.Hour)))
		r.rest(time.Minute)
		calls := r.fs.Count()
		r.rest(239 * time.Hour)
		r.within("calls of the file system", float64(r.fs.Count()-calls), 0, 0)
		removals := r.fs.Count(crashfs.Remove)
		r.rest(time.Hour)
		r.within("files removed", float64(r.fs.Count(crashfs.Remove)-removals), 1, 3)
		r.within("files left", float64(len(r.files(".sst"))), 0, 0)
	})
}

func TestSmallClosedDatabaseIsSmall(t *testing.T) {
	r := &maintenanceRig{T: t, rng: rand.NewChaCha8([32]byte{maintenanceSeed})}
	dir := t.TempDir()
	for i := range 20 {
		var err error
		r.db, err = engine.Open(dir, nil)
		r.ok(err)
		r.ok(r.openTable("rows").Put(t.Context(), r.row(i, 0, 0)))
		r.ok(r.db.Close())
	}
	entries, err := os.ReadDir(dir)
	r.ok(err)
	var size int64
	for _, entry := range entries {
		info, err := entry.Info()
		r.ok(err)
		size += info.Size()
	}
	r.within("files", float64(len(entries)), 3, 12)
	r.within("bytes", float64(size), 20*bodySize, 1<<20)
}
