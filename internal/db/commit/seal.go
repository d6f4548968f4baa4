package store

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// Seal gives a batch the timestamp that a commit would have had, and returns it as bytes
// for any database to commit. It writes nothing.
func (s *Store) Seal(b *batch.Batch) ([]byte, error) {
	if err := s.checkWritable(context.Background()); err != nil {
		return nil, err
	}
	tables, err := s.Tables()
	if err != nil {
		return nil, err
	}
	for _, use := range b.Tables() {
		if tables.Schema(use.Table) == nil {
			return nil, s.droppedError(use.Table)
		}
	}
	if err := checkAgainstPurges(tables, b); err != nil {
		return nil, err
	}
	// Replicas are ordered by timestamps alone, so a seal's exceeds those of every table.
	_, newest := b.Stamps()
	now := s.clock.ForCommit()
	stamp := row.Stamp{Wall: now.Expiry}
	s.commitMu.Lock()
	stamp.Time = s.timestamps.Issue(now, b.Tables(), max(newest, s.timestamps.Newest()))
	s.commitMu.Unlock()
	return b.Seal(stamp, tables.Schema)
}
