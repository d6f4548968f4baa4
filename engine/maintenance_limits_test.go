package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestMemoryAndOpenFilesAreBounded(t *testing.T) {
	const rows, openFiles = 100_000, 8
	for name, c := range map[string]struct {
		tables int
		key    func(i int) (tenant, part, seq int)
	}{
		"one partition": {1, func(i int) (int, int, int) { return 0, 0, i }},
		"one route":     {1, func(i int) (int, int, int) { return 0, i, 0 }},
		"many tables":   {40, func(i int) (int, int, int) { return i, 0, 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			withMaintenanceRig(t, func(r *maintenanceRig) {
				var tables []*engine.Table[tenantRow]
				for i := range c.tables {
					tables = append(tables, r.openTable(fmt.Sprint("table_", i)))
				}
				var memory, files atomic.Int64
				budget := r.db.Store().Budget
				r.fs.SetHook(func(crashfs.Op) error {
					used, _ := budget.Usage()
					storeMax(&memory, used)
					storeMax(&files, int64(r.fs.OpenFiles()))
					return nil
				})
				batch := r.db.NewBatch()
				for i := range rows {
					r.ok(tables[i/100%c.tables].In(batch).Put(r.ctx, r.row(c.key(i))))
					if i%100 == 99 {
						r.ok(batch.Commit(r.ctx))
					}
				}
				read := 0
				for _, r.table = range tables {
					read += r.count()
				}
				for i := 0; i < rows; i += 37 {
					tenant, part, seq := c.key(i)
					_, err := tables[i/100%c.tables].Get(r.ctx, tenant, part, seq)
					r.ok(err)
				}
				synctest.Wait()
				limit := float64(r.options.Memory)
				r.within("rows", float64(read), rows, rows)
				r.within("peak memory", float64(memory.Load()), limit/2, limit)
				r.within("Stats.Memory", float64(r.db.Stats().Memory), limit/2, limit)
				// Beyond the data files: the lock, two logs, a manifest, and a file for each worker.
				r.within("most open files", float64(files.Load()), openFiles, openFiles+6)
				r.fs.SetHook(nil)
				r.within("data over the budget", r.bytesIn(".sst")/limit, 2, 4)
				r.within("files", float64(len(r.files(".sst"))), 3*openFiles, 1000)
			}, defaultSizes, func(c *store.Config) {
				c.OpenFiles = openFiles
				c.Files.FileSize = 256 << 10
				c.Policy.FileSize = 256 << 10
			})
		})
	}
}

// storeMax raises peak to n, if n is greater.
func storeMax(peak *atomic.Int64, n int64) {
	for old := peak.Load(); n > old && !peak.CompareAndSwap(old, n); {
		old = peak.Load()
	}
}

func TestSeekReadsAFewPagesOfALargePartition(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(50_000)
		r.ok(r.db.Compact(r.ctx))
		r.within("files", float64(r.stats().Files), 1, 1)
		r.ok(r.db.Close())
		before := r.fs.Bytes(crashfs.Read)
		r.open()
		r.within("bytes read by Open", float64(r.fs.Bytes(crashfs.Read)-before), 1, 16<<10)
		r.head(r.ctx, r.table.Partition(0, 0).GE(30_000).Query, 30_000)
		r.head(r.ctx, r.table.Partition(0, 0).LE(10_000).Reverse(), 10_000)
		r.within("bytes read with two seeks", float64(r.fs.Bytes(crashfs.Read)-before), 1, 64<<10)
	}, manualMaintenance, defaultSizes)
}

func TestRecoveryReadsOnlyTheMemtables(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(30_000)
		r.within("size over a memtable", r.bytesIn(".sst")/maintenanceMemtableSize, 10, 20)
		r.fs = r.fs.Kill()
		_ = r.db.Close() // its disk is gone
		r.adjust = append(r.adjust, manualMaintenance)
		r.open()
		r.within("bytes read", float64(r.fs.Bytes(crashfs.Read)), 1, 2*maintenanceMemtableSize)
		r.within("rows", float64(r.count()), 30_000, 30_000)
	})
}

// stall blocks the calls of one kind on data files, until the result is called.
func (r *maintenanceRig) stall(kind crashfs.Kind, unless func(crashfs.Op) bool) (resume func()) {
	release := make(chan struct{})
	r.fs.SetHook(func(op crashfs.Op) error {
		if op.Kind == kind && strings.HasSuffix(op.Name, ".sst") && !unless(op) {
			<-release
		}
		return nil
	})
	return func() { close(release) }
}

// putFor tries to commit 200 rows within a time.
func (r *maintenanceRig) putFor(d time.Duration, seq int) error {
	ctx, cancel := context.WithTimeout(r.ctx, d)
	defer cancel()
	batch := r.db.NewBatch()
	for i := range 200 {
		r.ok(r.table.In(batch).Put(ctx, r.row(i, 0, seq)))
	}
	defer synctest.Wait()
	return batch.Commit(ctx)
}

func TestWriterWaitingForAFlushHonoursItsContext(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		resume := r.stall(crashfs.Sync, func(crashfs.Op) bool { return false })
		commits := 0
		err := error(nil)
		for ; err == nil && commits < 100; commits++ {
			err = r.putFor(time.Second, commits)
		}
		resume()
		if !errors.Is(err, context.DeadlineExceeded) {
			r.Fatalf("after %d commits the error is %v", commits, err)
		}
		stats := r.db.Stats()
		r.within("ThrottledByFlush", stats.ThrottledByFlush.Seconds(), 1, 1.1)
		r.within("ThrottledByCompaction", stats.ThrottledByCompaction.Seconds(), 0, 0)
		r.within("reports of throttling", float64(len(r.logged("writers are being slowed"))), 1, 1)
		r.within("rows", float64(r.count()), float64(commits-1)*200, float64(commits-1)*200)
		r.ok(r.putFor(time.Second, commits))
	})
}

func TestWritersSlowGraduallyAsCompactionDebtGrows(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		// A flush reads a new file only near its end, so this stops compaction alone.
		resume := r.stall(crashfs.Read, func(op crashfs.Op) bool { return op.Offset > 100 })
		defer func() { resume() }()
		start := time.Now()
		seq := 0
		var took []time.Duration // for each further run
		for r.stats().Runs < 32 {
			began := time.Now()
			for runs := r.stats().Runs; r.stats().Runs == runs; seq++ {
				r.ok(r.putFor(time.Minute, seq))
			}
			took = append(took, time.Since(began))
		}
		r.Log(took)
		r.within("time for the first runs", (took[0] + took[3] + took[5]).Seconds(), 0, 0)
		for i := 14; i < len(took); i++ {
			r.within("time for a run over that for the one before", took[i].Seconds()/took[i-1].Seconds(), 0.7, 2.5)
		}
		// Their compaction debts are 24 and 6 steps, and (10+24)² is 4.5 times (10+6)².
		r.within("the last run over the fourteenth", took[len(took)-1].Seconds()/took[13].Seconds(), 4.2, 5)
		r.within("ThrottledByCompaction over the time taken", r.db.Stats().ThrottledByCompaction.Seconds()/time.Since(start).Seconds(), 0.9, 1)

		// A writer that gives up leaves no debt, so one that keeps trying gets through.
		failures := 0
		for ; failures < 100; failures++ {
			if err := r.putFor(time.Millisecond, seq); err == nil {
				break
			} else if !errors.Is(err, context.DeadlineExceeded) {
				r.Fatal(err)
			}
		}
		r.within("attempts that timed out", float64(failures), 1, 20)
		r.within("ThrottledByCompaction with them", r.db.Stats().ThrottledByCompaction.Seconds()/time.Since(start).Seconds(), 0.9, 1)

		resume()
		resume = func() {}
		r.rest(time.Second)
		r.within("runs once compaction has caught up", float64(r.stats().Runs), 1, 6)
		r.ok(r.putFor(time.Nanosecond, seq+1))
		r.within("rows", float64(r.count()), float64(seq+2)*200, float64(seq+2)*200)
	})
}

// The wait lies between the transaction's reads and its commit, so it loses that attempt.
func TestThrottledUpdateWaitsOnlyOnce(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		defer r.stall(crashfs.Read, func(op crashfs.Op) bool { return op.Offset > 100 })()
		for seq := 1; r.stats().Runs < 32; seq++ {
			r.ok(r.putFor(time.Minute, seq))
		}
		crowd, disperse := context.WithCancel(r.ctx)
		var writers sync.WaitGroup
		defer writers.Wait()
		defer disperse()
		hot := r.openTable("hot")
		for range 100 {
			writers.Go(func() {
				for hot.Put(crowd, tenantRow{Body: make([]byte, 20<<10)}) == nil {
				}
			})
		}
		r.rest(time.Second)
		attempts := 0
		r.ok(r.db.Update(r.ctx, func(tx *engine.Tx) error {
			attempts++
			_, err := hot.In(tx).Get(r.ctx, 0, 0, 0)
			return errors.Join(err, hot.In(tx).Put(r.ctx, tenantRow{}))
		}))
		r.within("attempts", float64(attempts), 2, 4)
	})
}

func TestBufferedCommitsAreWrittenOutDuringALongFlush(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.fill(10)
		resume := r.stall(crashfs.Sync, func(crashfs.Op) bool { return false })
		r.ok(r.db.Store().Pipeline.Rotate(r.ctx))
		r.remove(1) // an idle database would flush this
		r.rest(time.Minute)
		before := r.fs.Bytes(crashfs.Write)
		r.ok(r.table.Put(r.ctx, r.row(1, 0, 0), engine.Buffered))
		r.rest(100 * time.Millisecond)
		r.within("bytes written", float64(r.fs.Bytes(crashfs.Write)-before), bodySize, 1<<20)
		r.rest(time.Minute)
		resume()
		r.rest(10 * time.Second)
		r.within("memtables once the flush has ended", float64(r.db.Stats().Memtables), 0, 0)
	})
}

func TestIdleTableAndSnapshotNeitherPinTheLogNorStallTheWriter(t *testing.T) {
	r := newRig(t, tinyMemtables, inBackground)
	r.put(r.a, "p", 1, 1)
	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	var segments int
	n := sized(300, 60)
	for i := range n {
		r.fill(r.b, fmt.Sprint(i), 200)
		segments = max(segments, len(r.files(".log")))
		if i%10 == 0 {
			defer try(r.db.Snapshot()).in(r).Close()
		}
	}
	atMost(t, "segments at once", segments, 3)
	r.holds(r.a.In(snapshot), "p1=1")
	r.holds(r.b.In(snapshot), "")
	r.crash()
	r.holds(r.a, "p1=1")
	same(r, count(r, r.b.Scan()), 200*n)
}
