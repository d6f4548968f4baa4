// Package pebble drives Pebble, tuned for these data sets.
package pebble

import (
	"bytes"
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/kv"
)

// Engine is Pebble.
var Engine = driver.Engine{
	Name:    driver.Pebble,
	Version: driver.ModuleVersion("github.com/cockroachdb/pebble/v2"),
	Settings: "newest format, the fastest compression profile, 16 KiB blocks, 10-bit bloom, L0 threshold 2, 256 MiB base level, " +
		"16 MiB files, range deletes, a reused iterator, for gets too unless the memtable holds rows; " +
		"a partition-prefix Split on chat; bottom-level filters where gets miss",
	Open:  open,
	IsLog: func(path string) bool { return strings.HasSuffix(path, ".log") },
}

// WriteTuned is Pebble's second setting.
var WriteTuned = Engine.TunedForWrites("80 MiB memtables, L0 threshold 4, two compactions at once, no filters, " +
	"value separation from 4 KiB")

type db struct {
	*pebble.DB
	shape data.Shape
	split bool // filters hold partitions, not whole keys
	write *pebble.WriteOptions
}

// quiet drops Pebble's progress messages and keeps its errors.
type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func open(c driver.Config) (driver.DB, error) {
	opts := &pebble.Options{
		FormatMajorVersion:    pebble.FormatNewest,
		MemTableSize:          uint64(c.Memtable()),
		CacheSize:             c.Memory, // Pebble takes its memtables out of the cache
		L0CompactionThreshold: 2,
		MaxOpenFiles:          c.OpenFiles / 2, // zero is its default, 1,000
		LBaseMaxBytes:         256 << 20,
		Logger:                quiet{pebble.DefaultLogger},
	}
	for i := range opts.Levels {
		opts.Levels[i].BlockSize = 16 << 10
		opts.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		opts.TargetFileSizes[i] = 16 << 20
	}
	opts.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	if c.WriteTuned {
		tuneForWrites(opts)
	}

	// Splitting keys at the partition pays only on chat, where a partition lies in few of the files.
	d := &db{shape: c.Set.Shape, split: c.Set.Shape == data.Chat, write: &pebble.WriteOptions{Sync: c.Sync}}
	if d.split {
		prefixLen := kv.PrefixLen(c.Set)
		comparer := *pebble.DefaultComparer
		comparer.Name = "partition-prefix"
		comparer.Split = func(key []byte) int { return min(len(key), prefixLen) }
		opts.Comparer = &comparer
		// Otherwise all but a partition's first row are taken for old versions and stored apart.
		opts.Experimental.SpanPolicyFunc = func([]byte) (pebble.SpanPolicy, []byte, error) {
			return pebble.SpanPolicy{DisableValueSeparationBySuffix: true}, nil, nil
		}
	}
	var err error
	if d.DB, err = pebble.Open(c.Dir, opts); err != nil {
		return nil, err
	}
	return d, nil
}

func tuneForWrites(opts *pebble.Options) {
	opts.L0CompactionThreshold = 4
	opts.CompactionConcurrencyRange = func() (lower, upper int) { return 2, 2 }
	for i := range opts.Levels {
		opts.Levels[i].FilterPolicy = pebble.NoFilterPolicy
	}
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled:               true,
			MinimumSize:           driver.LargeValue,
			MaxBlobReferenceDepth: 100,
			TargetGarbageRatio:    1, // like Badger's value log, blob files are not rewritten to reclaim space
		}
	}
}

func (d *db) Busy() bool {
	m := d.Metrics()
	return m.Flush.NumInProgress > 0 || m.Compact.NumInProgress > 0
}

func (d *db) Session(hint driver.Hint) (driver.Session, error) {
	return kv.NewSession(d.shape, &store{db: d, hint: hint}), nil
}

type store struct {
	db   *db
	hint driver.Hint
	iter *pebble.Iterator // made by the first read that needs it
	end  []byte
}

func (s *store) Commit(b *kv.Batch) error {
	if err := s.Close(); err != nil { // the iterator would not see this commit
		return err
	}
	batch := s.db.NewBatch()
	for kind, p := range b.All() {
		var err error
		switch kind {
		case kv.Set:
			err = batch.Set(p.Key, p.Value, nil)
		case kv.Delete:
			err = batch.Delete(p.Key, nil)
		case kv.DeletePrefix:
			s.end = kv.AppendPrefixEnd(s.end[:0], p.Key)
			err = batch.DeleteRange(p.Key, s.end, nil)
		}
		if err != nil {
			return errors.Join(err, batch.Close())
		}
	}
	return errors.Join(batch.Commit(s.db.write), batch.Close())
}

// iterator consults the bottom level's filters only for misses, since they slow the gets that hit.
func (s *store) iterator() (_ *pebble.Iterator, err error) {
	if s.iter == nil {
		s.iter, err = s.db.NewIter(&pebble.IterOptions{UseL6Filters: s.hint.Misses})
	}
	return s.iter, err
}

func (s *store) Get(key []byte, sink *kv.Sink) error {
	if !s.hint.Fresh {
		return s.seek(key, sink)
	}
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	sink.Add(key, value)
	return closer.Close()
}

// seek is faster than DB.Get, which builds an iterator for each call, but sees no later commit.
func (s *store) seek(key []byte, sink *kv.Sink) error {
	it, err := s.iterator()
	if err != nil {
		return err
	}
	if it.SeekPrefixGE(key) && bytes.Equal(it.Key(), key) {
		sink.Add(key, it.Value())
	}
	return it.Error()
}

func (s *store) Scan(prefix []byte, reverse bool, sink *kv.Sink) error {
	it, err := s.iterator()
	if err != nil {
		return err
	}
	switch {
	case len(prefix) == 0:
		for ok := it.First(); ok && sink.Add(it.Key(), it.Value()); {
			ok = it.Next()
		}
	case reverse:
		s.end = kv.AppendPrefixEnd(s.end[:0], prefix)
		for ok := it.SeekLT(s.end); ok && bytes.HasPrefix(it.Key(), prefix) && sink.Add(it.Key(), it.Value()); {
			ok = it.Prev()
		}
	case s.db.split:
		for ok := it.SeekPrefixGE(prefix); ok && sink.Add(it.Key(), it.Value()); {
			ok = it.Next()
		}
	default:
		for ok := it.SeekGE(prefix); ok && bytes.HasPrefix(it.Key(), prefix) && sink.Add(it.Key(), it.Value()); {
			ok = it.Next()
		}
	}
	return it.Error()
}

func (s *store) SumTemp() (sum float64, err error) {
	it, err := s.iterator()
	if err != nil {
		return 0, err
	}
	for ok := it.First(); ok; ok = it.Next() {
		sum += kv.Temp(it.Value())
	}
	return sum, it.Error()
}

// Close leaves the store usable: the next read makes a new iterator.
func (s *store) Close() error {
	it := s.iter
	if it == nil {
		return nil
	}
	s.iter = nil
	return it.Close()
}
