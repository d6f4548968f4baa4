//go:build rocksdb

package rocksdb

/*
#cgo CFLAGS: -O2
#cgo LDFLAGS: -lrocksdb
#cgo nocallback bench_commit
#cgo nocallback bench_get
#cgo nocallback bench_scan
#cgo nocallback bench_sum
#include "loops.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unsafe"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/kv"
)

// Engine is RocksDB.
var Engine = driver.Engine{
	Name:    driver.RocksDB,
	Version: version,
	Settings: "C API with its loops in C, LZ4, 16 KiB blocks with a hash index, HyperClockCache, prefix and whole-key bloom, memtable bloom, " +
		"per-prefix insert hints, L0 trigger 2, log recycling, a buffered log, range deletes, reused iterators",
	Open:  open,
	IsLog: func(path string) bool { return strings.HasSuffix(path, ".log") || strings.HasPrefix(path, "LOG") },
}

// WriteTuned is RocksDB's second setting.
var WriteTuned = Engine.TunedForWrites("80 MiB memtables, L0 trigger 4, two compactions at once, two subcompactions, " +
	"no filters or hash index, uncompressed blob files from 4 KiB")

type db struct {
	shape      data.Shape
	handle     *C.rocksdb_t
	write      *C.rocksdb_writeoptions_t
	inPrefix   *C.rocksdb_readoptions_t
	totalOrder *C.rocksdb_readoptions_t
}

// check turns a message from RocksDB into an error, and frees it.
func check(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.rocksdb_free(unsafe.Pointer(message))
	return errors.New(C.GoString(message))
}

func settings(c driver.Config) string {
	s := fmt.Sprintf("create_if_missing=true;write_buffer_size=%d;compression=kLZ4Compression;"+
		"recycle_log_file_num=4;manual_wal_flush=%t;", c.Memtable(), !c.Sync)
	if c.WriteTuned {
		s += "level0_file_num_compaction_trigger=4;max_background_flushes=1;max_background_compactions=2;max_subcompactions=2;"
		s += fmt.Sprintf("enable_blob_files=true;min_blob_size=%d;", driver.LargeValue)
	} else {
		s += "level0_file_num_compaction_trigger=2;memtable_prefix_bloom_size_ratio=0.02;memtable_whole_key_filtering=true;"
	}
	if n := kv.PrefixLen(c.Set); n > 0 {
		s += fmt.Sprintf("prefix_extractor=fixed:%d;", n)
		if c.Set.Appends {
			s += fmt.Sprintf("memtable_insert_with_hint_prefix_extractor=fixed:%d;", n)
		}
	}
	return s
}

func open(c driver.Config) (driver.DB, error) {
	cache := C.rocksdb_cache_create_hyper_clock(C.size_t(c.Cache()), 0)
	defer C.rocksdb_cache_destroy(cache)
	table := C.rocksdb_block_based_options_create()
	defer C.rocksdb_block_based_options_destroy(table)
	C.rocksdb_block_based_options_set_block_cache(table, cache)
	C.rocksdb_block_based_options_set_block_size(table, 16<<10)
	if !c.WriteTuned {
		C.rocksdb_block_based_options_set_data_block_index_type(table, C.rocksdb_block_based_table_data_block_index_type_binary_search_and_hash)
		C.rocksdb_block_based_options_set_filter_policy(table, C.rocksdb_filterpolicy_create_bloom_full(10))
	}

	base := C.rocksdb_options_create()
	opts := C.rocksdb_options_create()
	defer C.rocksdb_options_destroy(base)
	defer C.rocksdb_options_destroy(opts)
	text := C.CString(settings(c))
	dir := C.CString(c.Dir)
	defer C.free(unsafe.Pointer(text))
	defer C.free(unsafe.Pointer(dir))
	var message *C.char
	C.rocksdb_get_options_from_string(base, text, opts, &message)
	if message != nil {
		return nil, check(message)
	}
	C.rocksdb_options_set_block_based_table_factory(opts, table)
	handle := C.rocksdb_open(opts, dir, &message)
	if message != nil {
		return nil, check(message)
	}

	d := &db{
		shape:      c.Set.Shape,
		handle:     handle,
		write:      C.rocksdb_writeoptions_create(),
		inPrefix:   C.rocksdb_readoptions_create(),
		totalOrder: C.rocksdb_readoptions_create(),
	}
	if c.Sync {
		C.rocksdb_writeoptions_set_sync(d.write, 1)
	}
	C.rocksdb_readoptions_set_prefix_same_as_start(d.inPrefix, 1)
	C.rocksdb_readoptions_set_total_order_seek(d.totalOrder, 1)
	return d, nil
}

// version reads the library's version from a scratch database, since the C API has no call for it.
func version() (_ string, err error) {
	dir, err := os.MkdirTemp("", "rocksdb-version-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	d, err := open(driver.Config{Dir: dir, Set: &data.Set{}, Memory: 16 << 20})
	if err != nil {
		return "", err
	}
	if err := d.Close(); err != nil {
		return "", err
	}
	log, err := os.ReadFile(filepath.Join(dir, "LOG"))
	if err != nil {
		return "", err
	}
	match := regexp.MustCompile(`RocksDB version: (\S+)`).FindSubmatch(log)
	if match == nil {
		return "", errors.New("no version in RocksDB's log")
	}
	return "v" + string(match[1]), nil
}

func (d *db) Busy() bool {
	for _, property := range []string{"num-immutable-mem-table", "num-running-flushes", "num-running-compactions"} {
		name := C.CString("rocksdb." + property)
		var n C.uint64_t
		C.rocksdb_property_int(d.handle, name, &n)
		C.free(unsafe.Pointer(name))
		if n > 0 {
			return true
		}
	}
	return false
}

func (d *db) Close() error {
	var message *C.char
	C.rocksdb_flush_wal(d.handle, 0, &message)
	C.rocksdb_close(d.handle)
	C.rocksdb_writeoptions_destroy(d.write)
	C.rocksdb_readoptions_destroy(d.inPrefix)
	C.rocksdb_readoptions_destroy(d.totalOrder)
	return check(message)
}

func (d *db) Session(driver.Hint) (driver.Session, error) {
	return kv.NewSession(d.shape, &store{db: d, batch: C.rocksdb_writebatch_create(), sink: new(C.bench_sink)}), nil
}

type store struct {
	db    *db
	batch *C.rocksdb_writebatch_t
	iter  *C.rocksdb_iterator_t // for partitions; made by the first read that needs it
	stale bool                  // iter has not seen the last commit
	sink  *C.bench_sink
}

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

func (s *store) Commit(b *kv.Batch) error {
	s.stale = true
	ops := (*C.bench_op)(unsafe.Pointer(unsafe.SliceData(b.Ops)))
	return check(C.bench_commit(s.db.handle, s.db.write, s.batch, ops, C.size_t(len(b.Ops)), chars(b.Data)))
}

// toC copies a sink to its twin in C, and collect copies the tally back.
func (s *store) toC(sink *kv.Sink) *C.bench_sink {
	*s.sink = C.bench_sink{
		rows: C.uint64_t(sink.Tally.Rows), sum: C.uint64_t(sink.Tally.Sum), order: C.uint64_t(sink.Tally.Order),
		limit: C.uint64_t(sink.Limit), shape: C.uint32_t(sink.Shape), now: C.uint32_t(sink.Now),
		firmware: C.uint64_t(sink.Firmware),
	}
	return s.sink
}

func (s *store) collect(sink *kv.Sink, message *C.char) error {
	sink.Tally = data.Tally{Rows: uint64(s.sink.rows), Sum: uint64(s.sink.sum), Order: uint64(s.sink.order)}
	sink.Firmware = uint64(s.sink.firmware)
	return check(message)
}

func (s *store) Get(key []byte, sink *kv.Sink) error {
	return s.collect(sink, C.bench_get(s.db.handle, s.db.inPrefix, chars(key), C.size_t(len(key)), s.toC(sink)))
}

func (s *store) Scan(prefix []byte, reverse bool, sink *kv.Sink) error {
	if len(prefix) == 0 {
		it := C.rocksdb_create_iterator(s.db.handle, s.db.totalOrder)
		defer C.rocksdb_iter_destroy(it)
		return s.collect(sink, C.bench_scan(it, nil, 0, 0, s.toC(sink)))
	}
	if s.iter == nil {
		s.iter = C.rocksdb_create_iterator(s.db.handle, s.db.inPrefix)
	} else if s.stale {
		var message *C.char
		C.rocksdb_iter_refresh(s.iter, &message)
		if message != nil {
			return check(message)
		}
	}
	s.stale = false
	var backward C.int
	if reverse {
		backward = 1
	}
	return s.collect(sink, C.bench_scan(s.iter, chars(prefix), C.size_t(len(prefix)), backward, s.toC(sink)))
}

func (s *store) SumTemp() (float64, error) {
	it := C.rocksdb_create_iterator(s.db.handle, s.db.totalOrder)
	defer C.rocksdb_iter_destroy(it)
	var sum C.double
	err := check(C.bench_sum(it, &sum))
	return float64(sum), err
}

func (s *store) Close() error {
	if s.iter != nil {
		C.rocksdb_iter_destroy(s.iter)
	}
	C.rocksdb_writebatch_destroy(s.batch)
	return nil
}
