package ringstone

import (
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// preparedLending is a lending session whose gets and short scans go through prepared readers.
// Its scans are all forward and of the newest 20 rows.
type preparedLending struct {
	*lending
	reader *engine.Reader[engine.Row]
}

func prepareLending(s *lending) *preparedLending {
	return &preparedLending{lending: s, reader: s.table.Reader().Limit(driver.Newest)}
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

func (s *preparedLending) Scan(key *data.Row, _ int, _ bool, t *data.Tally) error {
	s.tally = t
	if s.shape == data.Chat {
		return s.reader.LendEach(ctx, s.count, key.Channel, key.Bucket)
	}
	return s.reader.LendEach(ctx, s.count, key.Name)
}

// preparedTyped is the same for structs.
type preparedTyped[T any] struct {
	*typed[T]
	reader *engine.Reader[T]
}

func prepareTyped[T any](s *typed[T]) *preparedTyped[T] {
	return &preparedTyped[T]{typed: s, reader: s.table.Reader().Limit(driver.Newest)}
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

func (s *preparedTyped[T]) Scan(key *data.Row, _ int, _ bool, t *data.Tally) error {
	s.tally = t
	if s.shape == data.Chat {
		return s.reader.Each(ctx, s.count, key.Channel, key.Bucket)
	}
	return s.reader.Each(ctx, s.count, key.Name)
}

// PrepareGets implements [driver.MultiGetter].
func (s *lending) PrepareGets(rows []data.Row) func(*data.Tally) error {
	keys := s.keys(rows)
	count := func(_ int, v engine.Row) error { return s.count(v) }
	return func(t *data.Tally) error {
		s.tally = t
		return s.table.LendMany(ctx, keys, count)
	}
}

// PrepareGets implements [driver.MultiGetter].
func (s *typed[T]) PrepareGets(rows []data.Row) func(*data.Tally) error {
	keys := s.keys(rows)
	count := func(_ int, v T) error { return s.count(v) }
	return func(t *data.Tally) error {
		s.tally = t
		return s.table.GetMany(ctx, keys, count)
	}
}

// SumTemp uses every core if s.hint.Parallel is set.
func (s *session[T]) SumTemp() (float64, error) {
	q := s.table.Scan()
	if s.hint.Parallel {
		q = q.Parallel(0)
	}
	sum, err := q.Sum(ctx, "temp")
	return sum.Float64(), err
}
