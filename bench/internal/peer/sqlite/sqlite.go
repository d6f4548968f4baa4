//go:build sqlite

package sqlite

/*
#cgo CFLAGS: -O2
#cgo LDFLAGS: -lsqlite3
#cgo nocallback sql_put
#cgo nocallback sql_read
#cgo noescape sql_put
#cgo noescape sql_read
#include "loops.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

// Engine is SQLite.
var Engine = driver.Engine{
	Name:    driver.SQLite,
	Version: func() (string, error) { return "v" + C.GoString(C.sqlite3_libversion()), nil },
	Settings: "C API with its loops in C, WITHOUT ROWID, real columns, WAL, prepared statements, a page cache of the whole budget, " +
		"an exclusive lock, no mutex, a reused read transaction; loaded in key order",
	Open:  open,
	IsLog: func(path string) bool { return strings.HasSuffix(path, "-wal") },
}

// A db is one connection, since the page cache belongs to that. It has one session at a time.
type db struct {
	handle *C.sqlite3
	shape  data.Shape

	put, get, forward, backward, all *C.sqlite3_stmt
}

func open(c driver.Config) (driver.DB, error) {
	d := &db{shape: c.Set.Shape}
	path := C.CString(filepath.Join(c.Dir, "sqlite.db"))
	defer C.free(unsafe.Pointer(path))
	err := d.check(C.sqlite3_open_v2(path, &d.handle, C.SQLITE_OPEN_READWRITE|C.SQLITE_OPEN_CREATE|C.SQLITE_OPEN_NOMUTEX, nil))
	if err == nil {
		err = d.setUp(c)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *db) setUp(c driver.Config) error {
	s, ok := schemas[d.shape]
	if !ok || c.Sync || c.Writers > 1 {
		return errors.ErrUnsupported
	}
	const pragmas = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -%d;"
	if err := d.exec(fmt.Sprintf(pragmas, c.Memory>>10) + s.create); err != nil {
		return err
	}
	return errors.Join(
		d.prepare(&d.put, s.put()),
		d.prepare(&d.get, s.get()),
		d.prepare(&d.forward, s.scan("DESC")),
		d.prepare(&d.backward, s.scan("ASC")),
		d.prepare(&d.all, s.where("true")),
	)
}

func (d *db) check(code C.int) error {
	if code == C.SQLITE_OK {
		return nil
	}
	return errors.New(C.GoString(C.sqlite3_errmsg(d.handle)))
}

func (d *db) exec(sql string) error {
	text := C.CString(sql)
	defer C.free(unsafe.Pointer(text))
	return d.check(C.sqlite3_exec(d.handle, text, nil, nil, nil))
}

// prepare makes a statement. Close finalizes all that remain.
func (d *db) prepare(into **C.sqlite3_stmt, sql string) error {
	text := C.CString(sql)
	defer C.free(unsafe.Pointer(text))
	return d.check(C.sqlite3_prepare_v3(d.handle, text, -1, C.SQLITE_PREPARE_PERSISTENT, into, nil))
}

func (d *db) Busy() bool { return false }

func (d *db) Close() error {
	for s := C.sqlite3_next_stmt(d.handle, nil); s != nil; s = C.sqlite3_next_stmt(d.handle, nil) {
		C.sqlite3_finalize(s) // which only repeats the error of the last step
	}
	return d.check(C.sqlite3_close(d.handle))
}

// LoadSorted implements [driver.SortedLoader].
func (d *db) LoadSorted(rows iter.Seq[*data.Row]) error {
	if err := d.exec("BEGIN"); err != nil {
		return err
	}
	for r := range rows {
		if err := d.check(C.sql_put(d.put, d.key(r), d.values(r))); err != nil {
			return err
		}
	}
	return d.exec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
}

func chars(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s))) }

func (d *db) key(r *data.Row) C.sql_key {
	return C.sql_key{
		name: chars(r.Name), name_len: C.int(len(r.Name)), shape: C.int(d.shape),
		channel: C.int64_t(r.Channel), bucket: C.int64_t(r.Bucket), clustering: C.int64_t(r.Clustering),
	}
}

func (d *db) values(r *data.Row) C.sql_values {
	return C.sql_values{
		label: chars(r.Label), label_len: C.int(len(r.Label)), text: chars(r.Text), text_len: C.int(len(r.Text)),
		temp: C.double(r.Temp), humidity: C.double(r.Humidity), number: C.int64_t(r.Number),
		expiry: d.now() + C.int64_t(data.TTL/time.Second),
	}
}

// now spares the tables without a TTL the cost of the clock.
func (d *db) now() C.int64_t {
	if d.shape != data.Feed {
		return 0
	}
	return C.int64_t(time.Now().Unix())
}

func (d *db) Session(driver.Hint) (driver.Session, error) { return &session{db: d}, nil }

// A session reads in one transaction until it first writes. From then on, each statement is its own.
type session struct {
	db      *db
	reading bool
	wrote   bool
}

// write commits each row by itself, since no line gives SQLite a batch on the clock.
func (s *session) write(rows []data.Row, put func(C.sql_key, C.sql_values) C.int) error {
	s.wrote = true
	if err := s.Close(); err != nil {
		return err
	}
	for i := range rows {
		if err := s.db.check(put(s.db.key(&rows[i]), s.db.values(&rows[i]))); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Put(rows []data.Row) error {
	return s.write(rows, func(key C.sql_key, values C.sql_values) C.int { return C.sql_put(s.db.put, key, values) })
}

func (s *session) PutStatics(rows []data.Row) error {
	var statement *C.sqlite3_stmt
	if err := s.db.prepare(&statement, "INSERT OR REPLACE INTO statics VALUES (?, ?)"); err != nil {
		return err
	}
	return s.write(rows, func(key C.sql_key, values C.sql_values) C.int { return C.sql_put_static(statement, key, values) })
}

func (s *session) Delete([]data.Row) error           { return errors.ErrUnsupported }
func (s *session) DeletePartitions([]data.Row) error { return errors.ErrUnsupported }

func (s *session) read(statement *C.sqlite3_stmt, key *data.Row, part C.int, limit int, t *data.Tally) error {
	if !s.reading && !s.wrote {
		if err := s.db.exec("BEGIN"); err != nil {
			return err
		}
		s.reading = true
	}
	tally := (*C.sql_tally)(unsafe.Pointer(t))
	return s.db.check(C.sql_read(statement, s.db.key(key), part, s.db.now(), C.uint64_t(limit), tally))
}

func (s *session) Get(key *data.Row, t *data.Tally) error {
	return s.read(s.db.get, key, C.KEY_WHOLE, 1, t)
}

func (s *session) Scan(key *data.Row, limit int, reverse bool, t *data.Tally) error {
	if reverse {
		return s.read(s.db.backward, key, C.KEY_PARTITION, limit, t)
	}
	return s.read(s.db.forward, key, C.KEY_PARTITION, limit, t)
}

func (s *session) ScanAll(t *data.Tally) error {
	return s.read(s.db.all, &data.Row{}, C.KEY_NONE, math.MaxInt, t)
}

func (s *session) SumTemp() (float64, error) {
	var statement *C.sqlite3_stmt
	if err := s.db.prepare(&statement, "SELECT sum(temp) FROM rows"); err != nil {
		return 0, err
	}
	C.sqlite3_step(statement)
	sum := float64(C.sqlite3_column_double(statement, 0))
	return sum, s.db.check(C.sqlite3_finalize(statement))
}

// Close ends the read transaction, and leaves the session usable.
func (s *session) Close() error {
	if !s.reading {
		return nil
	}
	s.reading = false
	return s.db.exec("COMMIT")
}
