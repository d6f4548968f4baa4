package engine_test

import (
	"encoding/json"
	"errors"
	"expvar"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// near fails unless got is within a share of want.
func (r *maintenanceRig) near(what string, got int64, want, share float64) {
	r.Helper()
	r.within(what, float64(got), want*(1-share), want*(1+share))
}

func TestStatsOfFiles(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.each(6000, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, r.row(min(i/1000, 1)+i/4000, 7, i)) })
		r.near("Files before a flush", int64(r.stats().Files), 0, 0)
		r.near("Memtables", r.db.Stats().Memtables, 6000*1.5*bodySize, 0.3)
		r.near("Logged", r.db.Stats().Logged, 6000*1.2*bodySize, 0.2)
		r.flush()
		r.near("Memtables after a flush", r.db.Stats().Memtables, 0, 0)
		r.near("DeadBytes of new rows", r.stats().DeadBytes, 0, 0)
		largest := r.stats().LargestPartitions
		for i, want := range []struct {
			tenant string
			rows   float64
		}{{"1", 3000}, {"2", 2000}, {"0", 1000}} {
			if len(largest) != 3 || !slices.Equal(largest[i].Key, []string{want.tenant, "7"}) {
				r.Fatalf("LargestPartitions is %v", largest)
			}
			r.near("a large partition's Rows", largest[i].Rows, want.rows, 0.02)
			r.near("a large partition's Bytes", largest[i].Bytes, want.rows*bodySize, 0.1)
		}

		r.each(1000, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, r.row(0, 7, i)) })
		r.each(1000, func(t *engine.Table[tenantRow], i int) error { return t.Row(1, 7, 1000+i).Delete(r.ctx) })
		r.ok(r.table.Route(2).DeleteAll(r.ctx))
		r.flush()
		s := r.stats()
		flushed := r.bytesIn(".sst")
		r.near("Runs", int64(s.Runs), 2, 0)
		r.near("Files", int64(s.Files), float64(len(r.files(".sst"))), 0)
		r.near("Bytes", s.Bytes, flushed, 0)
		r.near("Entries", s.Entries, 8001, 0)
		r.near("Rows", s.Rows, 3000, 0.25)
		if len(s.Levels) != 2 || s.Levels[0].Level >= s.Levels[1].Level {
			r.Fatalf("Levels is %v", s.Levels)
		}
		low, high := s.Levels[0], s.Levels[1]
		sum := engine.FileStats{Runs: low.Runs + high.Runs, Files: low.Files + high.Files, Bytes: low.Bytes + high.Bytes, Entries: low.Entries + high.Entries}
		if sum != s.FileStats || high.Entries != 6000 {
			r.Errorf("Levels is %v, in a table of %v", s.Levels, s.FileStats)
		}

		r.ok(r.db.Compact(r.ctx))
		after := r.stats()
		compacted := r.bytesIn(".sst")
		r.near("DeadBytes", s.DeadBytes, flushed-compacted, 0.25)
		r.near("Rows once compacted", after.Rows, 3000, 0)
		r.near("DeadBytes once compacted", after.DeadBytes, 0, 0)
		r.near("Flushed", after.Flushed, flushed, 0)
		r.near("Compacted", after.Compacted, compacted, 0)
		r.within("the table's WriteAmplification", after.WriteAmplification*flushed, flushed+compacted-1, flushed+compacted+1)
		written := func() int64 { all := r.db.Stats(); return int64(all.WriteAmplification * float64(all.Logged)) }
		r.near("WriteAmplification times Logged", written(), float64(r.fs.Bytes(crashfs.Write)), 0.1)
		before := written()
		r.ok(r.db.DropTable(r.ctx, "rows"))
		r.near("the same once the table is dropped", written(), float64(before), 0.001)
	}, manualMaintenance, noAutomaticFlush)
}

func TestStatsOfExpiredRows(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.each(4000, func(t *engine.Table[tenantRow], i int) error {
			return t.Put(r.ctx, r.row(i, 0, 0), engine.TTL(time.Duration(i%2)*time.Hour))
		})
		r.flush()
		r.near("Rows", r.stats().Rows, 4000, 0)
		r.rest(time.Hour + time.Second)
		r.near("Rows once half have expired", r.stats().Rows, 2000, 0.15)
		r.near("DeadBytes", r.stats().DeadBytes, r.bytesIn(".sst")/2, 0.15)
	}, manualMaintenance, noAutomaticFlush)
}

func TestStatsOfReads(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		for run := range 3 {
			r.each(1000, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, r.row(3*i+run, 0, 0)) })
			r.flush()
		}
		r.reopen()
		getAll := func() {
			for i := range 3000 {
				_, err := r.table.Get(r.ctx, i, 0, 0)
				r.ok(err)
			}
		}
		getAll()
		cold := r.db.Stats()
		size := r.bytesIn(".sst")
		r.near("Gets", cold.Tables[0].Gets, 3000, 0)
		r.within("ReadAmplification", cold.Tables[0].ReadAmplification, 1, 1.05)
		r.within("FilterHitRate", cold.Tables[0].FilterHitRate, 0.95, 1)
		r.near("Read", cold.Read, size, 0.1)
		r.within("Cache", float64(cold.Cache), size*0.8, size+512<<10)
		r.within("Memory beyond Cache and Memtables", float64(cold.Memory-cold.Cache-cold.Memtables), 1, float64(r.options.Memory)/3)
		// Each block holds about 35 rows, and is missed once.
		r.within("CacheHitRate", cold.CacheHitRate, 0.95, 0.98)
		getAll()
		warm := r.db.Stats()
		r.near("Read once cached", warm.Read, float64(cold.Read), 0)
		r.within("share of misses once cached", (1-warm.CacheHitRate)/(1-cold.CacheHitRate), 0.49, 0.51)
	}, manualMaintenance, noAutomaticFlush)
}

func TestStatsOfSnapshots(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(2000)
		r.flush()
		r.fill(1000)
		disk := r.bytesIn(".sst")
		memory := r.db.Stats().Memtables
		taken := time.Now()
		old, err1 := r.db.Snapshot()
		r.rest(time.Minute)
		young, err2 := r.db.Snapshot()
		r.ok(errors.Join(err1, err2))
		check := func(snapshots int, oldest time.Time, memory int64, disk float64) {
			r.Helper()
			s := r.db.Stats()
			if s.Snapshots != snapshots || !s.OldestSnapshot.Equal(oldest) || s.PinnedMemory != memory || s.PinnedDisk != int64(disk) {
				r.Errorf("got %+v, want %d snapshots since %v that pin %d and %v", s, snapshots, oldest, memory, disk)
			}
			r.near("live and pinned bytes", s.Tables[0].Bytes+s.PinnedDisk, r.bytesIn(".sst"), 0)
		}
		check(2, taken, 0, 0)
		r.ok(r.db.Compact(r.ctx))
		check(2, taken, memory, disk)
		old.Close()
		check(1, taken.Add(time.Minute), memory, disk)
		young.Close()
		check(0, time.Time{}, 0, 0)
	}, manualMaintenance, noAutomaticFlush)
}

func TestStatsWorkWithExpvar(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		variable := expvar.Func(func() any { return r.db.Stats() })
		// Ratios of zero to zero must not be NaN, which JSON refuses.
		for _, step := range []func(){func() {}, func() { r.fill(3000); r.flush() }, func() { r.remove(3000); r.flush() }, func() { r.ok(r.db.Close()) }} {
			step()
			var published engine.Stats
			calls := r.fs.Count()
			r.ok(json.Unmarshal([]byte(variable.String()), &published))
			if want := r.db.Stats(); !reflect.DeepEqual(published, want) {
				r.Errorf("published %+v, want %+v", published, want)
			}
			r.within("calls of the file system", float64(r.fs.Count()-calls), 0, 0)
		}
	}, manualMaintenance)
}

func TestFlushesAndCompactionsAreLogged(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.each(10_000, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, r.row(i, 0, 0)) })
		var flushed, compacted int64
		for _, record := range r.logged("flushed") {
			flushed += record.Written
		}
		for _, record := range r.logged("compacted") {
			compacted += record.Written
			if record.Table != "rows" || record.Reason != "full level" {
				r.Errorf("logged %+v", record)
			}
		}
		if s := r.stats(); flushed != s.Flushed || compacted != s.Compacted || compacted == 0 {
			r.Errorf("logged %d bytes flushed and %d compacted, in a table of %+v", flushed, compacted, s)
		}
	})
}

func TestBackgroundErrorsAreSeenAndRetried(t *testing.T) {
	for work, kind := range map[string]crashfs.Kind{"flush": crashfs.Create, "compaction": crashfs.Read} {
		t.Run(work, func(t *testing.T) {
			withMaintenanceRig(t, func(r *maintenanceRig) {
				r.fill(1000)
				r.reopen()
				r.fs.SetHook(func(op crashfs.Op) error {
					// Only compaction reads the start of a file here.
					if op.Kind == kind && op.Offset < 100 && strings.HasSuffix(op.Name, ".sst") {
						return crashfs.ErrInjected
					}
					return nil
				})
				r.remove(500)
				r.rest(time.Minute)
				records := r.logged("background " + work + " failed")
				r.within("reports in a minute", float64(len(records)), 2, 20)
				if text := r.db.Stats().BackgroundError; !strings.Contains(text, crashfs.ErrInjected.Error()) || !strings.Contains(text, ".sst") {
					r.Errorf("BackgroundError is %q", text)
				} else if last := records[len(records)-1]; last.Level != "ERROR" || last.Error != text {
					r.Errorf("logged %+v, and BackgroundError is %q", last, text)
				}
				if !r.db.Stats().Busy {
					r.Error("Busy is not set while work is due")
				}
				r.fs.SetHook(nil)
				r.rest(30 * time.Second)
				if s := r.db.Stats(); s.BackgroundError != "" || s.Busy || s.Tables[0].Entries != 500 {
					r.Errorf("once the disk works, got %+v", s)
				}
			})
		})
	}
}

func TestBusyIsSetDuringAFlush(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(10)
		resume := r.stall(crashfs.Sync, func(crashfs.Op) bool { return false })
		r.ok(r.db.Store().Pipeline.Rotate(r.ctx))
		synctest.Wait()
		during := r.db.Stats().Busy
		resume()
		synctest.Wait()
		if !during || r.db.Stats().Busy {
			r.Errorf("Busy is %v during a flush and %v after it", during, r.db.Stats().Busy)
		}
	})
}

func TestBackgroundErrorIsCurrentWhileAnotherTableKeepsCompactionBusy(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		fourRuns := func(rows int) {
			for run := range 4 {
				r.each(rows, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, r.row(i, 0, run)) })
				r.flush()
			}
		}
		r.table = r.openTable("failing")
		fourRuns(500)
		failing := r.files(".sst")
		r.table = r.openTable("rows")
		fourRuns(5000)
		r.ok(r.db.Close())

		var mended atomic.Bool
		r.fs.SetHook(func(op crashfs.Op) error {
			if op.Kind == crashfs.Create && strings.HasSuffix(op.Name, ".sst") {
				time.Sleep(time.Second)
			} else if op.Kind == crashfs.Read && op.Offset < 100 && failing[path.Base(op.Name)] != nil && !mended.Load() {
				return crashfs.ErrInjected
			}
			return nil
		})
		r.adjust = nil
		r.open()
		for _, want := range []bool{true, false} {
			r.rest(2500 * time.Millisecond)
			r.within("runs of the table being merged", float64(r.stats().Runs), 2, 4)
			if text := r.db.Stats().BackgroundError; (text != "") != want {
				r.Errorf("BackgroundError is %q, and should be set: %v", text, want)
			}
			r.within("reports", float64(len(r.logged("background compaction failed"))), 1, 1)
			mended.Store(true)
		}
	}, manualMaintenance, noAutomaticFlush)
}
