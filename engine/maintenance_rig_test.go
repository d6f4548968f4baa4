package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

// The maintenance tests run the real background goroutines in a synctest bubble, over a file
// system in memory. Time moves only while every goroutine sleeps, so "within 30
// seconds" is a fact about the engine's timers and not about the machine.

const (
	maintenanceSeed         = 5
	maintenanceFileSize     = 64 << 10
	maintenanceMemtableSize = 256 << 10
	bodySize                = 100

	longGrace = 240 * time.Hour
)

// tenantRow is a row of PRIMARY KEY (([tenant], part), seq).
type tenantRow struct {
	Tenant int64 `ringstone:"tenant,partition,routing"`
	Part   int64 `ringstone:"part,partition"`
	Seq    int64 `ringstone:"seq,clustering"`
	Body   []byte
}

// maintenanceRig is a database with one table, whose flushes and compactions run in the background.
type maintenanceRig struct {
	*testing.T
	ctx   context.Context
	fs    *crashfs.FS
	db    *engine.DB
	table *engine.Table[tenantRow]
	rng   *rand.ChaCha8

	options    engine.Options
	adjust     []func(*store.Config)
	clockReads atomic.Int64
	log        logBuffer
}

// withMaintenanceRig runs a test on an open database with small files and memtables.
func withMaintenanceRig(t *testing.T, test func(*maintenanceRig), adjust ...func(*store.Config)) {
	synctest.Test(t, func(t *testing.T) {
		t.Log("seed", maintenanceSeed)
		r := &maintenanceRig{T: t, ctx: t.Context(), fs: crashfs.New(), rng: rand.NewChaCha8([32]byte{maintenanceSeed}), adjust: adjust}
		r.options = engine.Options{Memory: 4 << 20, Durability: engine.Written, Logger: slog.New(slog.NewJSONHandler(&r.log, nil))}
		r.open()
		defer func() {
			r.fs.SetHook(nil)
			if r.db != nil {
				_ = r.db.Close() // a test may have closed it
			}
		}()
		test(r)
	})
}

// manualMaintenance starts no background goroutines.
func manualMaintenance(c *store.Config) { c.Manual = true }

func defaultSizes(c *store.Config) { c.Tune() }

// noAutomaticFlush leaves every flush to the test.
func noAutomaticFlush(c *store.Config) { c.MemtableSize = 1 << 30 }

func (r *maintenanceRig) open() {
	r.Helper()
	var err error
	r.db, err = engine.OpenWith(rigDir, &r.options, func(c *store.Config) {
		c.Env = env.New(r.fs, func() time.Time {
			r.clockReads.Add(1)
			return time.Now()
		})
		c.MemtableSize = maintenanceMemtableSize
		c.Files.FileSize = maintenanceFileSize
		c.Policy = compaction.Policy{FileSize: maintenanceFileSize, LevelBase: maintenanceMemtableSize / 32, Slack: 2 * maintenanceMemtableSize}
		for _, adjust := range r.adjust {
			adjust(c)
		}
	})
	r.ok(err)
	r.table = r.openTable("rows")
}

func (r *maintenanceRig) openTable(name string) *engine.Table[tenantRow] {
	r.Helper()
	table, err := engine.OpenTable[tenantRow](r.db, name, nil)
	r.ok(err)
	return table
}

func (r *maintenanceRig) reopen() {
	r.Helper()
	r.ok(r.db.Close())
	r.open()
}

func (r *maintenanceRig) ok(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

// within fails unless low <= got <= high.
func (r *maintenanceRig) within(what string, got, low, high float64) {
	r.Helper()
	if !(low <= got && got <= high) {
		r.Errorf("%s is %v, want from %v to %v", what, got, low, high)
		return
	}
	r.Logf("%s is %.4g", what, got)
}

// row returns a row whose body cannot be compressed.
func (r *maintenanceRig) row(tenant, part, seq int) tenantRow {
	body := make([]byte, bodySize)
	_, _ = r.rng.Read(body) // it never fails
	return tenantRow{Tenant: int64(tenant), Part: int64(part), Seq: int64(seq), Body: body}
}

// each makes n writes, fifty to a commit, and lets the background keep up.
func (r *maintenanceRig) each(n int, write func(t *engine.Table[tenantRow], i int) error) {
	r.Helper()
	batch := r.db.NewBatch()
	table := r.table.In(batch)
	for i := range n {
		r.ok(write(table, i))
		if i%50 == 49 || i == n-1 {
			r.ok(batch.Commit(r.ctx))
			synctest.Wait()
		}
	}
}

// fill writes rows 0 to n-1 of partition (0, 0).
func (r *maintenanceRig) fill(n int) {
	r.Helper()
	r.each(n, func(t *engine.Table[tenantRow], i int) error { return t.Put(r.ctx, r.row(0, 0, i)) })
}

// remove deletes rows 0 to n-1 of partition (0, 0), one by one.
func (r *maintenanceRig) remove(n int) {
	r.Helper()
	r.each(n, func(t *engine.Table[tenantRow], i int) error { return t.Row(0, 0, i).Delete(r.ctx) })
}

func (r *maintenanceRig) flush() {
	r.Helper()
	r.ok(r.db.Flush(r.ctx))
	synctest.Wait()
}

// rest lets d pass, and waits until the background work has stopped.
func (r *maintenanceRig) rest(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *maintenanceRig) count() (n int) {
	r.Helper()
	r.ok(r.table.Scan().Each(r.ctx, func(tenantRow) error { n++; return nil }))
	return n
}

func (r *maintenanceRig) stats() engine.TableStats { return r.db.Stats().Tables[0] }

// files returns the contents of the files whose names end with suffix.
func (r *maintenanceRig) files(suffix string) map[string][]byte {
	r.Helper()
	names, err := r.fs.List(rigDir)
	r.ok(err)
	files := map[string][]byte{}
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			files[name], err = r.fs.ReadFile(rigDir + "/" + name)
			r.ok(err)
		}
	}
	return files
}

func (r *maintenanceRig) bytesIn(suffix string) (n float64) {
	for _, content := range r.files(suffix) {
		n += float64(len(content))
	}
	return n
}

// blocks returns how many blocks of rows do asks for, cached or not.
func (r *maintenanceRig) blocks(do func()) float64 {
	before, err1 := r.db.Store().Stats()
	do()
	after, err2 := r.db.Store().Stats()
	r.ok(errors.Join(err1, err2))
	return float64(after.Lookups - before.Lookups)
}

// logBuffer keeps what a JSON handler writes.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

type logRecord struct {
	Level, Msg, Table, Reason, Error string
	Written                          int64
}

func (r *maintenanceRig) logged(message string) (records []logRecord) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	for line := range bytes.Lines(r.log.text.Bytes()) {
		var record logRecord
		r.ok(json.Unmarshal(line, &record))
		if record.Msg == message {
			records = append(records, record)
		}
	}
	return records
}

// traffic returns the bytes read and written so far.
func (r *maintenanceRig) traffic() float64 {
	return float64(r.fs.Bytes(crashfs.Read) + r.fs.Bytes(crashfs.Write))
}

// bytesAllocated returns the bytes that are allocated on the heap during do.
func bytesAllocated(do func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}
