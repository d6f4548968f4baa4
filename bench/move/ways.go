package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/ringstone"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

var (
	ctx  = context.Background()
	half = keycodec.SplitRing(2)[0]
)

// source is a database of one table, as its load left it.
type source struct {
	db     *engine.DB
	table  *engine.Table[engine.Row]
	schema engine.Schema
	// rows and checksum are of the half that is moved.
	rows       int
	checksum   uint32
	parcelSize int64
}

// A way copies the half into an empty database, and returns once it is in synced files.
type way func(to *engine.DB) error

// byParcel pipes an export into an import.
func (s *source) byParcel(to *engine.DB) error {
	snapshot, err := s.db.Snapshot()
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	go func() {
		defer snapshot.Close()
		_, err := snapshot.ExportRange(ctx, w, engine.Range{Tokens: half})
		w.CloseWithError(err)
	}()
	receipt, err := to.ImportRange(ctx, r)
	s.parcelSize = receipt.Size()
	return errors.Join(err, r.Close())
}

// byRecodedParcel is byParcel into a table whose columns have other ids, so that the import
// can keep no block as it is.
func (s *source) byRecodedParcel(to *engine.DB) error {
	other := s.schema
	other.Columns = append([]engine.Column{{Name: "gone", Type: keycodec.Int}}, other.Columns...)
	if err := errors.Join(to.CreateTable(ctx, other), to.DropColumns(ctx, other.Name, "gone")); err != nil {
		return err
	}
	return s.byParcel(to)
}

// byPuts is the fastest copy that the other calls allow: a cursor, and large batches that
// wait for no sync. It keeps neither timestamps nor tombstones.
func (s *source) byPuts(to *engine.DB) error {
	const batchSize = 256 << 10
	if err := to.CreateTable(ctx, s.schema); err != nil {
		return err
	}
	table, err := to.Table(s.schema.Name)
	if err != nil {
		return err
	}
	batch := to.NewBatch()
	rows := s.table.Tokens(half).Cursor(ctx)
	defer rows.Close()
	for in := table.In(batch); err == nil && rows.Next(); {
		if err = in.Put(ctx, rows.Row()); err == nil && batch.Size() >= batchSize {
			err = batch.Commit(ctx, engine.Buffered)
		}
	}
	return errors.Join(err, rows.Err(), batch.Commit(ctx, engine.Buffered), to.Flush(ctx))
}

// cost is in seconds.
type cost struct{ wall, cpu float64 }

// measure takes a way once, and checks what it copied.
func (s *source) measure(copyTo way, dir string) (c cost, err error) {
	to, err := engine.Open(dir, nil)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, to.Close(), os.RemoveAll(dir)) }()
	runtime.GC()
	start := time.Now()
	startCPU := cpuTime()
	if err := copyTo(to); err != nil {
		return c, err
	}
	c = cost{wall: time.Since(start).Seconds(), cpu: (cpuTime() - startCPU).Seconds()}
	table, err := to.Table(s.schema.Name)
	if err != nil {
		return c, err
	}
	rows, checksum, err := sum(table.Scan())
	if err == nil && (rows != s.rows || checksum != s.checksum) {
		err = fmt.Errorf("the copy has %d rows with the checksum %x, and should have %d with %x", rows, checksum, s.rows, s.checksum)
	}
	return c, err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func sum(q engine.Query[engine.Row]) (rows int, checksum uint32, err error) {
	cursor := q.Cursor(ctx)
	for ; cursor.Next(); rows++ {
		for _, v := range cursor.Row() {
			checksum = crc32.Update(checksum^uint32(v.Word())^uint32(v.Word()>>32), crc32.IEEETable, v.Bytes()) * 31
		}
	}
	return rows, checksum, cursor.Err()
}

// load makes a source of the named data set.
func load(name string, scale float64, dir string) (s *source, err error) {
	set, err := data.New(name, scale)
	if err != nil {
		return nil, err
	}
	if err := fill(set, dir); err != nil {
		return nil, err
	}
	s = &source{}
	if s.db, err = engine.Open(dir, nil); err != nil {
		return nil, err
	}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

func (s *source) prepare() error {
	schemas, err := s.db.Schemas()
	if err != nil {
		return err
	}
	s.schema = schemas[0]
	if s.table, err = s.db.Table(s.schema.Name); err != nil {
		return err
	}
	// No compaction must be left to run beside the measurements.
	for idleTicks := 0; idleTicks < 10; time.Sleep(10 * time.Millisecond) {
		idleTicks++
		if s.db.Stats().Busy {
			idleTicks = 0
		}
	}
	s.rows, s.checksum, err = sum(s.table.Tokens(half))
	return err
}

func fill(set *data.Set, dir string) (err error) {
	db, err := ringstone.Lending.Open(driver.Config{Dir: dir, Set: set})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	session, err := db.Session(driver.Hint{})
	if err != nil {
		return err
	}
	batch := make([]data.Row, set.Batch)
	n := 0
	for p, i := range set.Arrival() {
		set.Fill(&batch[n], p, i)
		n = (n + 1) % len(batch)
		if n == 0 {
			if err := session.Put(batch); err != nil {
				return err
			}
		}
	}
	return errors.Join(session.Put(batch[:n]), session.Close())
}
