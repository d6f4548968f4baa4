// Package driver is the contract between the workloads and an engine under test.
package driver

import (
	"iter"
	"runtime/debug"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
)

// The engines' names, as flags, results and targets spell them.
const (
	Ringstone         = "ringstone"
	RingstoneTyped    = "ringstone-typed"
	RingstonePortable = "ringstone-portable"
	Pebble            = "pebble"
	RocksDB           = "rocksdb"
	Badger            = "badger"
	Bbolt             = "bbolt"
	SQLite            = "sqlite"
	DuckDB            = "duckdb"
)

// The LSM peers' second settings, which are tuned for writes. Each runs as an engine of its own.
const (
	PebbleWrites  = "pebble-writes"
	RocksDBWrites = "rocksdb-writes"
	BadgerWrites  = "badger-writes"
)

// WriteTuned names each LSM peer's second setting.
var WriteTuned = map[string]string{Pebble: PebbleWrites, RocksDB: RocksDBWrites, Badger: BadgerWrites}

// LargeValue is the size from which a write-tuned peer keeps a value apart from its key.
const LargeValue = 4 << 10

// Memory is the budget that every engine is given, unless a line says otherwise.
const Memory = 320 << 20

// Newest is how many rows a read of the newest of a partition takes.
const Newest = 20

// An Engine is a storage engine that can be measured.
type Engine struct {
	Name     string
	Version  func() (string, error)
	Settings string   // one sentence for the report
	Env      []string // added to the environment of the engine's process
	// Open creates the database and its one table, or opens what an earlier call left in the directory.
	Open func(Config) (DB, error)
	// IsLog picks out, by path within the directory, the files that do not count as bytes on disk.
	IsLog func(path string) bool
}

// TunedForWrites returns the LSM peer e with [Config.WriteTuned] set. The sentence says what that changes.
func (e Engine) TunedForWrites(settings string) Engine {
	tuned := e
	tuned.Name = WriteTuned[e.Name]
	tuned.Settings = settings
	tuned.Open = func(c Config) (DB, error) {
		c.WriteTuned = true
		return e.Open(c)
	}
	return tuned
}

// ModuleVersion returns an [Engine.Version] for a Go module that this program is built with.
func ModuleVersion(path string) func() (string, error) {
	return func() (string, error) {
		if info, ok := debug.ReadBuildInfo(); ok {
			for _, module := range info.Deps {
				if module.Path == path {
					return module.Version, nil
				}
			}
		}
		return "unknown", nil
	}
}

// Config is what a workload decides about a database.
type Config struct {
	Dir    string
	Set    *data.Set
	Memory int64 // bytes for memtables and cache together
	// Sync makes each commit wait for fsync. Without it the log is still on, but no engine has to hand
	// each commit to the OS: it may wait in a buffer of the process, as it does in Pebble, which has no
	// setting between that and fsync.
	Sync    bool
	Writers int // goroutines that will commit at once
	// OpenFiles, if not zero, is the most files that the process may have open.
	OpenFiles int
	// Tables, if not zero, is how many tables the partitions are spread over. Only lent Ringstone heeds it,
	// and only in [Session.Put] and [Session.ScanAll].
	Tables int
	// WriteTuned asks an LSM peer for its second setting; see [Engine.TunedForWrites].
	WriteTuned bool
}

// Memtable is the share of Memory for an engine that takes two numbers: 64 of 320 MiB,
// or Ringstone's own 80 if it is tuned for writes.
func (c Config) Memtable() int64 {
	if c.WriteTuned {
		return c.Memory / 4
	}
	return c.Memory / 5
}

// Cache is the rest of Memory.
func (c Config) Cache() int64 { return c.Memory - c.Memtable() }

// A DB is an open database with one table. Its sessions must be closed before it is.
type DB interface {
	Session(Hint) (Session, error)
	// Busy reports whether a flush or compaction is running or due.
	Busy() bool
	Close() error
}

// A SortedLoader is a DB that is not measured on loads, and so may arrange its rows as suits it best.
// It is given them in key order.
type SortedLoader interface {
	LoadSorted(rows iter.Seq[*data.Row]) error
}

// A Hint tells an engine what its user would know about a session's reads.
type Hint struct {
	Misses   bool // most gets will find nothing
	Fresh    bool // each get must see the latest commit
	Prepared bool // Ringstone may use a prepared reader; the peers always keep what they can
	Parallel bool // Ringstone may sum on every core
}

// A Session is one goroutine's buffers and cursors. Its reads see its own writes, but without [Hint.Fresh]
// they need not see what others commit after it began. Each write is one commit. Each read adds the digest
// of every row that it finds to the tally, in the order found. No call keeps its arguments.
type Session interface {
	// Put writes each row's regular columns.
	Put(rows []data.Row) error
	// PutStatics writes the static column of each [data.Feed] row's partition.
	PutStatics(rows []data.Row) error
	// Delete deletes each row by its key.
	Delete(rows []data.Row) error
	// DeletePartitions deletes each row's whole partition.
	DeletePartitions(rows []data.Row) error

	// Get reads the row with key's primary key. Finding none is not an error.
	Get(key *data.Row, t *data.Tally) error
	// Scan reads up to limit rows of key's partition, in clustering order or its reverse.
	Scan(key *data.Row, limit int, reverse bool, t *data.Tally) error
	// ScanAll reads the whole table, in any order.
	ScanAll(t *data.Tally) error
	// SumTemp adds up the column temp of a [data.Sensor] table.
	SumTemp() (float64, error)

	Close() error
}

// A BulkLoader is a Session that can write any number of rows in one atomic step.
type BulkLoader interface {
	// BulkLoad takes the rows in any order. Each is valid until the next.
	BulkLoad(rows iter.Seq[*data.Row]) error
}

// A MultiGetter is a Session that can read several rows in one call.
type MultiGetter interface {
	// PrepareGets returns a function that reads the rows with the given keys, in any order.
	// The keys must not change until it has run.
	PrepareGets(keys []data.Row) func(t *data.Tally) error
}

// A SelfTimer is a Session on another program, whose own clock leaves out the cost of talking to it.
type SelfTimer interface {
	// Elapsed returns how long the last call took.
	Elapsed() (time.Duration, error)
}
