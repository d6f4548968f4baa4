// Package badger drives Badger, tuned for these data sets.
package badger

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/kv"
)

// Engine is Badger.
var Engine = driver.Engine{
	Name:     driver.Badger,
	Version:  driver.ModuleVersion("github.com/dgraph-io/badger/v4"),
	Settings: "managed mode, no conflict detection, Snappy, values inline, no prefetch, no metrics, reused transactions and iterators",
	Open:     open,
	IsLog:    func(path string) bool { return strings.HasSuffix(path, ".mem") },
}

// WriteTuned is Badger's second setting.
var WriteTuned = Engine.TunedForWrites("80 MiB memtables, and values from 4 KiB in the value log, which is never collected")

// latest is the timestamp that sees every commit.
const latest = math.MaxUint64

type db struct {
	*badger.DB
	shape data.Shape
	clock atomic.Uint64 // the last commit's timestamp
}

func open(c driver.Config) (driver.DB, error) {
	opts := badger.DefaultOptions(c.Dir).
		WithMemTableSize(c.Memtable()).
		WithBlockCacheSize(c.Cache()).
		WithValueThreshold(min(1<<20, c.Memtable()/8)). // Badger refuses one above 15% of the memtable
		WithCompression(options.Snappy).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithSyncWrites(c.Sync).
		WithLoggingLevel(badger.ERROR)
	if c.WriteTuned {
		opts = opts.WithValueThreshold(driver.LargeValue)
	}
	b, err := badger.OpenManaged(opts)
	if err != nil {
		return nil, err
	}
	b.SetDiscardTs(latest) // in managed mode, compaction keeps old versions until told otherwise
	d := &db{DB: b, shape: c.Set.Shape}
	d.clock.Store(b.MaxVersion())
	return d, nil
}

func (d *db) Busy() bool {
	// A memtable's file goes when it has been flushed. The pattern is well formed, so Glob cannot fail.
	if memtables, _ := filepath.Glob(filepath.Join(d.Opts().Dir, "*.mem")); len(memtables) > 1 {
		return true
	}
	levels := d.Levels()
	return slices.ContainsFunc(levels[:len(levels)-1], func(l badger.LevelInfo) bool { return l.Score >= 1 && l.Adjusted >= 1 })
}

func (d *db) Session(driver.Hint) (driver.Session, error) {
	return kv.NewSession(d.shape, &store{db: d, readTxn: d.NewTransactionAt(latest, false)}), nil
}

type store struct {
	db                *db
	readTxn           *badger.Txn
	forward, backward *badger.Iterator // each made by the first read that needs it
	end               []byte
}

func (s *store) iterator(reverse bool) *badger.Iterator {
	it := &s.forward
	if reverse {
		it = &s.backward
	}
	if *it == nil {
		*it = s.readTxn.NewIterator(badger.IteratorOptions{Reverse: reverse})
	}
	return *it
}

func (s *store) Commit(b *kv.Batch) error {
	defer s.closeIterators() // they would not see this commit
	txn := s.db.NewTransactionAt(latest, true)
	defer txn.Discard()
	for kind, p := range b.All() {
		var err error
		switch kind {
		case kv.Set:
			err = txn.Set(p.Key, p.Value)
		case kv.Delete:
			err = txn.Delete(p.Key)
		case kv.DeletePrefix:
			err = s.deletePrefix(p.Key)
		}
		if err != nil {
			return err
		}
	}
	return txn.CommitAt(s.db.clock.Add(1), nil)
}

// deletePrefix deletes key by key, in a write batch because they may not fit one transaction.
// Badger has no range tombstone, and DropPrefix stops all writes to rewrite files.
func (s *store) deletePrefix(prefix []byte) error {
	batch := s.db.NewWriteBatchAt(s.db.clock.Add(1))
	defer batch.Cancel()
	it := s.iterator(false)
	for it.Seek(prefix); it.ValidForPrefix(prefix); it.Next() {
		if err := batch.Delete(it.Item().KeyCopy(nil)); err != nil {
			return err
		}
	}
	return batch.Flush()
}

func (s *store) Get(key []byte, sink *kv.Sink) error {
	item, err := s.readTxn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return item.Value(func(value []byte) error {
		sink.Add(key, value)
		return nil
	})
}

func (s *store) Scan(prefix []byte, reverse bool, sink *kv.Sink) error {
	it := s.iterator(reverse)
	start := prefix
	if reverse {
		s.end = kv.AppendPrefixEnd(s.end[:0], prefix)
		start = s.end
	}
	for it.Seek(start); it.ValidForPrefix(prefix); it.Next() {
		item := it.Item()
		more := false
		err := item.Value(func(value []byte) error {
			more = sink.Add(item.Key(), value)
			return nil
		})
		if !more {
			return err
		}
	}
	return nil
}

func (s *store) SumTemp() (sum float64, err error) {
	add := func(value []byte) error {
		sum += kv.Temp(value)
		return nil
	}
	it := s.iterator(false)
	for it.Rewind(); it.Valid(); it.Next() {
		if err := it.Item().Value(add); err != nil {
			return 0, err
		}
	}
	return sum, nil
}

func (s *store) closeIterators() {
	for _, it := range []*badger.Iterator{s.forward, s.backward} {
		if it != nil {
			it.Close()
		}
	}
	s.forward = nil
	s.backward = nil
}

func (s *store) Close() error {
	s.closeIterators()
	s.readTxn.Discard()
	return nil
}
