package ringstone

import (
	"errors"
	"math"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// session is what the two ways share: the writes, and how keys are given.
type session[T any] struct {
	db    *engine.DB
	shape data.Shape
	hint  driver.Hint
	tally *data.Tally // of the read in progress
	table *engine.Table[T]
	batch *engine.Batch
	// inBatch is table within batch.
	inBatch *engine.Table[T]
	options []engine.WriteOption
	convert func(*data.Row) T
	// count adds a row to tally. It is made once, so that no read allocates a closure.
	count func(T) error
}

func newSession[T any](db *engine.DB, table *engine.Table[T], shape data.Shape, hint driver.Hint) session[T] {
	s := session[T]{db: db, shape: shape, hint: hint, table: table, batch: db.NewBatch()}
	s.inBatch = table.In(s.batch)
	if shape == data.Feed {
		s.options = []engine.WriteOption{engine.TTL(data.TTL)}
	}
	return s
}

func (s *session[T]) commit(rows []data.Row, write func(*engine.Table[T], *data.Row) error) error {
	if len(rows) == 1 {
		return write(s.table, &rows[0])
	}
	for i := range rows {
		if err := write(s.inBatch, &rows[i]); err != nil {
			return err
		}
	}
	return s.batch.Commit(ctx)
}

func (s *session[T]) Put(rows []data.Row) error {
	return s.commit(rows, func(t *engine.Table[T], r *data.Row) error { return t.Put(ctx, s.convert(r), s.options...) })
}

func (s *session[T]) PutStatics(rows []data.Row) error {
	return s.commit(rows, func(t *engine.Table[T], r *data.Row) error {
		return t.Partition(r.Name).SetStatics(ctx, engine.Columns{"firmware": r.Label})
	})
}

func (s *session[T]) Delete(rows []data.Row) error {
	return s.commit(rows, func(t *engine.Table[T], r *data.Row) error {
		switch s.shape {
		case data.Sensor, data.Feed:
			return t.Row(r.Name, timestamp(r)).Delete(ctx)
		case data.Profile:
			return t.Row(r.Name).Delete(ctx)
		case data.Chat:
			return t.Row(r.Channel, r.Bucket, r.Clustering).Delete(ctx)
		}
		return t.Row(r.Name, r.Clustering).Delete(ctx)
	})
}

func (s *session[T]) DeletePartitions(rows []data.Row) error {
	return s.commit(rows, func(t *engine.Table[T], r *data.Row) error { return s.partition(t, r).DeleteAll(ctx) })
}

func (s *session[T]) partition(t *engine.Table[T], r *data.Row) engine.Partition[T] {
	if s.shape == data.Chat {
		return t.Partition(r.Channel, r.Bucket)
	}
	return t.Partition(r.Name)
}

func (s *session[T]) query(key *data.Row, limit int, reverse bool) engine.Query[T] {
	q := s.partition(s.table, key).Query
	if limit < math.MaxInt {
		q = q.Limit(limit)
	}
	if reverse {
		return q.Reverse()
	}
	return q
}

func (s *session[T]) Close() error { return nil }

func timestamp(r *data.Row) keycodec.Value {
	return keycodec.FromWord(keycodec.KindTimestamp, uint64(r.Clustering))
}

func unlessNotFound(err error) error {
	if err == nil || errors.Is(err, engine.ErrNotFound) {
		return nil
	}
	return err
}

// keys returns the primary keys of rows that are not [data.Lines], as a multi-get takes them.
func (s *session[T]) keys(rows []data.Row) [][]any {
	keys := make([][]any, len(rows))
	for i := range rows {
		r := &rows[i]
		switch s.shape {
		case data.Sensor, data.Feed:
			keys[i] = []any{r.Name, timestamp(r)}
		case data.Chat:
			keys[i] = []any{r.Channel, r.Bucket, r.Clustering}
		default:
			keys[i] = []any{r.Name}
		}
	}
	return keys
}
