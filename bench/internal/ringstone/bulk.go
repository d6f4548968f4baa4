package ringstone

import (
	"iter"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/engine"
)

// BulkLoad implements [driver.BulkLoader].
func (s *session[T]) BulkLoad(rows iter.Seq[*data.Row]) error {
	return s.db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
		table := s.table.In(load)
		for r := range rows {
			if err := table.Put(ctx, s.convert(r), s.options...); err != nil {
				return err
			}
		}
		return nil
	})
}
