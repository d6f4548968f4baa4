// Package kv lays tables over a key-value store as a careful user would by hand: order-preserving keys,
// packed values, no cell timestamps, reused buffers, and rows decoded in the store's own buffers.
// A peer implements [Store], and [NewSession] does the rest.
package kv

import (
	"math"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

// A Store is one goroutine's handle on a key-value store, under the rules of [driver.Session].
// Reads give pairs to the sink until it wants no more.
type Store interface {
	Commit(*Batch) error
	Get(key []byte, sink *Sink) error
	// Scan reads the keys that begin with prefix; an empty prefix is read only forward.
	Scan(prefix []byte, reverse bool, sink *Sink) error
	// SumTemp adds up the [Temp] of every value.
	SumTemp() (float64, error)
	Close() error
}

// NewSession returns a session on a table of the given shape. Closing it closes store.
func NewSession(shape data.Shape, store Store) driver.Session {
	return &session{shape: shape, store: store, sink: Sink{Shape: shape}}
}

type session struct {
	shape data.Shape
	store Store
	batch Batch
	key   []byte
	sink  Sink
}

// AppendPut adds the regular columns of r to the batch. Only [data.Feed] uses now, in Unix seconds.
func (b *Batch) AppendPut(shape data.Shape, r *data.Row, now uint32) {
	b.Data = appendKey(b.Data, shape, r)
	keyEnd := len(b.Data)
	b.Data = appendValue(b.Data, shape, r, now+uint32(data.TTL/time.Second))
	b.end(Set, keyEnd)
}

// now spares the tables without a TTL the cost of the clock.
func (s *session) now() uint32 {
	if s.shape != data.Feed {
		return 0
	}
	return uint32(time.Now().Unix())
}

func (s *session) Put(rows []data.Row) error {
	now := s.now()
	s.batch.reset()
	for i := range rows {
		s.batch.AppendPut(s.shape, &rows[i], now)
	}
	return s.store.Commit(&s.batch)
}

func (s *session) PutStatics(rows []data.Row) error {
	b := &s.batch
	b.reset()
	for i := range rows {
		b.Data = appendPrefix(b.Data, s.shape, &rows[i])
		keyEnd := len(b.Data)
		b.Data = append(b.Data, rows[i].Label...)
		b.end(Set, keyEnd)
	}
	return s.store.Commit(b)
}

func (s *session) Delete(rows []data.Row) error { return s.remove(Delete, appendKey, rows) }

func (s *session) DeletePartitions(rows []data.Row) error {
	if s.shape == data.Profile {
		return s.Delete(rows) // a partition is one key, and a point tombstone is the cheaper kind
	}
	return s.remove(DeletePrefix, appendPrefix, rows)
}

func (s *session) remove(kind Kind, encode func([]byte, data.Shape, *data.Row) []byte, rows []data.Row) error {
	b := &s.batch
	b.reset()
	for i := range rows {
		b.Data = encode(b.Data, s.shape, &rows[i])
		b.end(kind, len(b.Data))
	}
	return s.store.Commit(b)
}

// readStatic gives the sink the static column of a Feed partition, for a read that does not start
// at the partition's first key, where that column is stored.
func (s *session) readStatic(key *data.Row) error {
	s.key = appendPrefix(s.key[:0], s.shape, key)
	s.sink.Firmware = 0
	return s.store.Get(s.key, &s.sink)
}

func (s *session) Get(key *data.Row, t *data.Tally) error {
	if s.shape == data.Feed {
		if err := s.readStatic(key); err != nil {
			return err
		}
		if s.sink.Firmware == 0 {
			return nil // every partition has one, so an absent partition costs a single lookup
		}
		s.sink.Now = s.now()
	}
	s.key = appendKey(s.key[:0], s.shape, key)
	s.sink.Tally = *t
	err := s.store.Get(s.key, &s.sink)
	*t = s.sink.Tally
	return err
}

func (s *session) Scan(key *data.Row, limit int, reverse bool, t *data.Tally) error {
	if s.shape == data.Feed && reverse {
		if err := s.readStatic(key); err != nil {
			return err
		}
	}
	s.key = appendPrefix(s.key[:0], s.shape, key)
	return s.scan(s.key, limit, reverse, t)
}

func (s *session) ScanAll(t *data.Tally) error { return s.scan(nil, math.MaxInt, false, t) }

func (s *session) scan(prefix []byte, limit int, reverse bool, t *data.Tally) error {
	s.sink.Tally = *t
	s.sink.Limit = t.Rows + uint64(limit)
	s.sink.Now = s.now()
	err := s.store.Scan(prefix, reverse, &s.sink)
	*t = s.sink.Tally
	return err
}

func (s *session) SumTemp() (float64, error) { return s.store.SumTemp() }

func (s *session) Close() error { return s.store.Close() }
