package transfer

import (
	"context"

	"github.com/ringstone/ringstone/engine"
)

// bulkLoad holds a call of engine.DB.BulkLoad open, on a goroutine of its own, so that rows can be given
// to it as they are read.
type bulkLoad struct {
	*engine.BulkLoad
	rows int64
	end  chan struct{}
	done chan error
}

// startBulkLoad returns a load that lasts until finish is called.
func startBulkLoad(ctx context.Context, db *engine.DB) (*bulkLoad, error) {
	b := &bulkLoad{end: make(chan struct{}), done: make(chan error, 1)}
	begun := make(chan *engine.BulkLoad)
	go func() {
		b.done <- db.BulkLoad(ctx, func(load *engine.BulkLoad) error {
			begun <- load
			<-b.end
			return nil
		})
	}()
	select {
	case b.BulkLoad = <-begun:
		return b, nil
	case err := <-b.done:
		return nil, err
	}
}

// finish commits the load, unless one of its writes has failed.
func (b *bulkLoad) finish() error {
	close(b.end)
	return <-b.done
}
