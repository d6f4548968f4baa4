// Package bbolt drives bbolt, the B+tree that is the baseline for reads.
//
// Its loads in arrival order take minutes and no target compares with them, so it is loaded in key order
// into full pages: the best tree that it can have. It maps its whole file and is not held to the memory budget.
package bbolt

import (
	"bytes"
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/kv"
)

// Engine is bbolt.
var Engine = driver.Engine{
	Name:    driver.Bbolt,
	Version: driver.ModuleVersion("go.etcd.io/bbolt"),
	Settings: "NoSync, NoFreelistSync, a reused read transaction, Batch for concurrent writers; loaded in key order into full pages, " +
		"so its loads are not shown; maps its whole file, outside the memory budget",
	Open:  open,
	IsLog: func(string) bool { return false },
}

var bucketName = []byte("rows")

type db struct {
	*bbolt.DB
	shape  data.Shape
	update func(func(*bbolt.Tx) error) error
}

func open(c driver.Config) (driver.DB, error) {
	b, err := bbolt.Open(filepath.Join(c.Dir, "bolt.db"), 0o600, &bbolt.Options{
		NoSync:          !c.Sync,
		NoGrowSync:      !c.Sync,
		NoFreelistSync:  true,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: 1 << 30,
	})
	if err != nil {
		return nil, err
	}
	d := &db{DB: b, shape: c.Set.Shape, update: b.Update}
	if c.Writers > 1 {
		b.MaxBatchSize = c.Writers // a full batch commits without waiting for its timer
		d.update = b.Batch
	}
	err = b.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists(bucketName)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return d, nil
}

func (d *db) Busy() bool { return false }

// LoadSorted implements [driver.SortedLoader].
func (d *db) LoadSorted(rows iter.Seq[*data.Row]) error {
	var all kv.Batch
	now := uint32(time.Now().Unix())
	for r := range rows {
		all.AppendPut(d.shape, r, now)
	}
	pairs := make([]kv.Pair, 0, len(all.Ops))
	for _, p := range all.All() {
		pairs = append(pairs, p)
	}
	slices.SortFunc(pairs, func(a, b kv.Pair) int { return bytes.Compare(a.Key, b.Key) })
	for chunk := range slices.Chunk(pairs, 10_000) {
		err := d.Update(func(tx *bbolt.Tx) error {
			bucket := tx.Bucket(bucketName)
			bucket.FillPercent = 1
			for _, p := range chunk {
				if err := bucket.Put(p.Key, p.Value); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *db) Session(driver.Hint) (driver.Session, error) {
	return kv.NewSession(d.shape, &store{db: d}), nil
}

type store struct {
	db     *db
	readTx *bbolt.Tx // begun by the first read
	cursor *bbolt.Cursor
	end    []byte
}

func (s *store) Commit(b *kv.Batch) error {
	if err := s.Close(); err != nil { // the read transaction would not see this commit
		return err
	}
	return s.db.update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(bucketName)
		for kind, p := range b.All() {
			var err error
			switch kind {
			case kv.Set:
				err = bucket.Put(p.Key, p.Value)
			case kv.Delete:
				err = bucket.Delete(p.Key)
			case kv.DeletePrefix:
				err = errors.ErrUnsupported
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *store) begin() (err error) {
	if s.readTx != nil {
		return nil
	}
	if s.readTx, err = s.db.Begin(false); err == nil {
		s.cursor = s.readTx.Bucket(bucketName).Cursor()
	}
	return err
}

// Get seeks the one cursor, since Bucket.Get allocates a new one each time.
func (s *store) Get(key []byte, sink *kv.Sink) error {
	if err := s.begin(); err != nil {
		return err
	}
	if k, v := s.cursor.Seek(key); bytes.Equal(k, key) {
		sink.Add(k, v)
	}
	return nil
}

func (s *store) Scan(prefix []byte, reverse bool, sink *kv.Sink) error {
	if err := s.begin(); err != nil {
		return err
	}
	c := s.cursor
	if !reverse {
		for k, v := c.Seek(prefix); k != nil && bytes.HasPrefix(k, prefix) && sink.Add(k, v); {
			k, v = c.Next()
		}
		return nil
	}
	s.end = kv.AppendPrefixEnd(s.end[:0], prefix)
	var k, v []byte
	if next, _ := c.Seek(s.end); next == nil {
		k, v = c.Last()
	} else {
		k, v = c.Prev()
	}
	for bytes.HasPrefix(k, prefix) && sink.Add(k, v) {
		k, v = c.Prev()
	}
	return nil
}

func (s *store) SumTemp() (sum float64, err error) {
	if err := s.begin(); err != nil {
		return 0, err
	}
	for k, v := s.cursor.First(); k != nil; k, v = s.cursor.Next() {
		sum += kv.Temp(v)
	}
	return sum, nil
}

// Close leaves the store usable: the next read begins a new transaction.
func (s *store) Close() error {
	tx := s.readTx
	if tx == nil {
		return nil
	}
	s.readTx = nil
	return tx.Rollback()
}
