package ringstone

import (
	"iter"

	"github.com/ringstone/ringstone/bench/internal/data"
)

// BulkLoad implements [driver.BulkLoader]. It stands in for the engine's bulk load by committing batches.
func (s *session[T]) BulkLoad(rows iter.Seq[*data.Row]) error {
	const batchRows = 1_000
	count := 0
	for r := range rows {
		if err := s.inBatch.Put(ctx, s.convert(r), s.options...); err != nil {
			return err
		}
		count++
		if count%batchRows != 0 {
			continue
		}
		if err := s.batch.Commit(ctx); err != nil {
			return err
		}
	}
	return s.batch.Commit(ctx)
}
