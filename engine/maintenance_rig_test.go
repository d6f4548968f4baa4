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

// The care tests run the real background goroutines in a synctest bubble, over a file
// system in memory. Time moves only while every goroutine sleeps, so "within 30
// seconds" is a fact about the engine's timers and not about the machine.

const (
	careDir      = "db"
	careSeed     = 5
	careFileSize = 64 << 10
	careMemtable = 256 << 10
	careBodySize = 100

	careLongGrace = 240 * time.Hour
)

type careRow struct {
	Tenant int64 `ringstone:"tenant,partition,routing"`
	Part   int64 `ringstone:"part,partition"`
	Seq    int64 `ringstone:"seq,clustering"`
	Body   []byte
}

type careRig struct {
	*testing.T
	ctx   context.Context
	fs    *crashfs.FS
	db    *engine.DB
	table *engine.Table[careRow]
	rng   *rand.ChaCha8

	options    engine.Options
	adjust     []func(*store.Config)
	clockReads atomic.Int64
	log        careLog
}

// careRun runs a test on an open database with small files and memtables.
func careRun(t *testing.T, test func(*careRig), adjust ...func(*store.Config)) {
	synctest.Test(t, func(t *testing.T) {
		t.Log("seed", careSeed)
		r := &careRig{T: t, ctx: t.Context(), fs: crashfs.New(), rng: rand.NewChaCha8([32]byte{careSeed}), adjust: adjust}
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

func careManual(c *store.Config) { c.Manual = true }

func careDefaultSizes(c *store.Config) { c.Tune() }

// careNoFlush leaves every flush to the test.
func careNoFlush(c *store.Config) { c.MemtableSize = 1 << 30 }

func (r *careRig) open() {
	r.Helper()
	var err error
	r.db, err = engine.OpenWith(careDir, &r.options, func(c *store.Config) {
		c.Env = env.New(r.fs, func() time.Time {
			r.clockReads.Add(1)
			return time.Now()
		})
		c.MemtableSize = careMemtable
		c.Files.FileSize = careFileSize
		c.Policy = compaction.Policy{FileSize: careFileSize, LevelBase: careMemtable / 32, Slack: 2 * careMemtable}
		for _, adjust := range r.adjust {
			adjust(c)
		}
	})
	r.ok(err)
	r.table = r.openTable("rows")
}

func (r *careRig) openTable(name string) *engine.Table[careRow] {
	r.Helper()
	table, err := engine.OpenTable[careRow](r.db, name, nil)
	r.ok(err)
	return table
}

func (r *careRig) reopen() {
	r.Helper()
	r.ok(r.db.Close())
	r.open()
}

func (r *careRig) ok(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

// within fails unless low <= got <= high.
func (r *careRig) within(what string, got, low, high float64) {
	r.Helper()
	if !(low <= got && got <= high) {
		r.Errorf("%s is %v, want from %v to %v", what, got, low, high)
	} else {
		r.Logf("%s is %.4g", what, got)
	}
}

// row returns a row whose body cannot be compressed.
func (r *careRig) row(tenant, part, seq int) careRow {
	body := make([]byte, careBodySize)
	_, _ = r.rng.Read(body) // it never fails
	return careRow{int64(tenant), int64(part), int64(seq), body}
}

// each makes n writes, fifty to a commit, and lets the background keep up.
func (r *careRig) each(n int, write func(t *engine.Table[careRow], i int) error) {
	r.Helper()
	batch := r.db.NewBatch()
	for i, table := 0, r.table.In(batch); i < n; i++ {
		r.ok(write(table, i))
		if i%50 == 49 || i == n-1 {
			r.ok(batch.Commit(r.ctx))
			synctest.Wait()
		}
	}
}

// fill writes rows 0 to n-1 of partition (0, 0).
func (r *careRig) fill(n int) {
	r.Helper()
	r.each(n, func(t *engine.Table[careRow], i int) error { return t.Put(r.ctx, r.row(0, 0, i)) })
}

// remove deletes rows 0 to n-1 of partition (0, 0), one by one.
func (r *careRig) remove(n int) {
	r.Helper()
	r.each(n, func(t *engine.Table[careRow], i int) error { return t.Row(0, 0, i).Delete(r.ctx) })
}

func (r *careRig) flush() {
	r.Helper()
	r.ok(r.db.Flush(r.ctx))
	synctest.Wait()
}

func (r *careRig) rest(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *careRig) count() (n int) {
	r.Helper()
	r.ok(r.table.Scan().Each(r.ctx, func(careRow) error { n++; return nil }))
	return n
}

func (r *careRig) stats() engine.TableStats { return r.db.Stats().Tables[0] }

// files returns the contents of the files whose names end with suffix.
func (r *careRig) files(suffix string) map[string][]byte {
	r.Helper()
	names, err := r.fs.List(careDir)
	r.ok(err)
	files := map[string][]byte{}
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			files[name], err = r.fs.ReadFile(careDir + "/" + name)
			r.ok(err)
		}
	}
	return files
}

func (r *careRig) bytesIn(suffix string) (n float64) {
	for _, content := range r.files(suffix) {
		n += float64(len(content))
	}
	return n
}

// blocks returns how many blocks of rows do asks for, cached or not.
func (r *careRig) blocks(do func()) float64 {
	before, err1 := r.db.Store().Stats()
	do()
	after, err2 := r.db.Store().Stats()
	r.ok(errors.Join(err1, err2))
	return float64(after.Lookups - before.Lookups)
}

// careLog keeps what a JSON handler writes.
type careLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *careLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

type careRecord struct {
	Level, Msg, Table, Reason, Error string
	Written                          int64
}

func (r *careRig) logged(message string) (records []careRecord) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	for line := range bytes.Lines(r.log.text.Bytes()) {
		var record careRecord
		r.ok(json.Unmarshal(line, &record))
		if record.Msg == message {
			records = append(records, record)
		}
	}
	return records
}

// traffic returns the bytes read and written so far.
func (r *careRig) traffic() float64 {
	return float64(r.fs.Bytes(crashfs.Read) + r.fs.Bytes(crashfs.Write))
}

// careAllocations returns the bytes that are allocated on the heap during do.
func careAllocations(do func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}
