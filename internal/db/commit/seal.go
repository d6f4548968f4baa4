package commit

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// Stamp gives a batch, which has no user timestamp, the header that a commit would have had. It writes
// nothing, and is for a batch that reaches the database in a file. It stalls as a commit does.
func (p *Pipeline) Stamp(ctx context.Context, b *batch.Batch) (batch.Header, error) {
	if err := p.Throttle.Wait(ctx, len(b.Bytes())); err != nil {
		return batch.Header{}, err
	}
	now := p.Clock.ForCommit()
	if err := p.mu.LockContext(ctx); err != nil {
		return batch.Header{}, err
	}
	defer p.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return batch.Header{}, err
	}
	header := p.nextHeader(b, now)
	p.Timestamps.Record(now, b.Tables(), header.Time)
	return header, nil
}

// Seal gives a batch the timestamp that a commit would have had, and returns it as bytes
// for any database to commit. It writes nothing.
func (p *Pipeline) Seal(b *batch.Batch) ([]byte, error) {
	if err := p.Life.CheckWritable(context.Background()); err != nil {
		return nil, err
	}
	tables, err := p.Current.Version()
	if err != nil {
		return nil, err
	}
	for _, use := range b.Tables() {
		if tables.Schema(use.Table) == nil {
			return nil, p.Versions.DroppedError(use.Table)
		}
	}
	if err := checkAgainstPurges(tables, b); err != nil {
		return nil, err
	}
	// Replicas order writes by timestamp alone, so this one must exceed those of every table.
	_, newest := b.UserTimestampBounds()
	now := p.Clock.ForCommit()
	stamp := row.Stamp{Wall: now.Expiry}
	p.mu.Lock()
	stamp.Time = p.Timestamps.Issue(now, b.Tables(), max(newest, p.Timestamps.Newest()))
	p.mu.Unlock()
	return b.Seal(stamp, tables.Schema)
}
