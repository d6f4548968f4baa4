package ringstone

import (
	"math"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/engine"
)

// preparedLending is a lending session whose gets and short scans go through prepared readers.
// Its scans are all forward and of the newest 20 rows.
type preparedLending struct {
	*lending
	reader *engine.Table[engine.Row]
}

func prepareLending(s *lending) *preparedLending {
	return &preparedLending{lending: s, reader: s.table}
}

func (s *preparedLending) Get(key *data.Row, t *data.Tally) error {
	s.tally = t
	switch s.shape {
	case data.Sensor, data.Feed:
		return unlessNotFound(s.reader.Lend(ctx, s.count, key.Name, timestamp(key)))
	case data.Chat:
		return unlessNotFound(s.reader.Lend(ctx, s.count, key.Channel, key.Bucket, key.Clustering))
	}
	return unlessNotFound(s.reader.Lend(ctx, s.count, key.Name))
}

func (s *preparedLending) Scan(key *data.Row, limit int, _ bool, t *data.Tally) error {
	s.tally = t
	if s.shape == data.Chat {
		return s.drain(s.reader.Partition(key.Channel, key.Bucket).Limit(limit).Cursor(ctx), t)
	}
	return s.drain(s.reader.Partition(key.Name).Limit(limit).Cursor(ctx), t)
}

// preparedTyped is the same for structs.
type preparedTyped[T any] struct {
	*typed[T]
	reader *engine.Table[T]
}

func prepareTyped[T any](s *typed[T]) *preparedTyped[T] {
	return &preparedTyped[T]{typed: s, reader: s.table}
}

func (s *preparedTyped[T]) Get(key *data.Row, t *data.Tally) (err error) {
	var v T
	switch s.shape {
	case data.Sensor, data.Feed:
		v, err = s.reader.Get(ctx, key.Name, time.UnixMilli(key.Clustering))
	case data.Chat:
		v, err = s.reader.Get(ctx, key.Channel, key.Bucket, key.Clustering)
	default:
		v, err = s.reader.Get(ctx, key.Name)
	}
	if err == nil {
		t.Add(s.digest(v))
	}
	return unlessNotFound(err)
}

func (s *preparedTyped[T]) Scan(key *data.Row, limit int, _ bool, t *data.Tally) error {
	s.tally = t
	if s.shape == data.Chat {
		return s.reader.Partition(key.Channel, key.Bucket).Limit(limit).Each(ctx, s.count)
	}
	return s.reader.Partition(key.Name).Limit(limit).Each(ctx, s.count)
}

// PrepareGets implements [driver.MultiGetter].
func (s *lending) PrepareGets(rows []data.Row) func(*data.Tally) error {
	keys := s.keys(rows)
	return func(t *data.Tally) error {
		s.tally = t
		for _, key := range keys {
			if err := s.table.Lend(ctx, s.count, key...); err != nil {
				return err
			}
		}
		return nil
	}
}

// PrepareGets implements [driver.MultiGetter].
func (s *typed[T]) PrepareGets(rows []data.Row) func(*data.Tally) error {
	keys := s.keys(rows)
	return func(t *data.Tally) error {
		for _, key := range keys {
			v, err := s.table.Get(ctx, key...)
			if err != nil {
				return err
			}
			t.Add(s.digest(v))
		}
		return nil
	}
}

// SumTemp may use every core if s.hint.Parallel is set.
func (s *session[T]) SumTemp() (sum float64, err error) {
	const temp = 2
	c := s.table.Scan().Cursor(ctx)
	for c.Next() {
		sum += math.Float64frombits(c.Row()[temp].Word())
	}
	return sum, c.Err()
}
