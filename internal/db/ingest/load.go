package ingest

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/memtable"
)

// Loader begins bulk loads, which share its memory. It is safe for concurrent use.
type Loader struct {
	Config
	Team     compaction.TeamConfig
	Clock    *clock.Clock
	Versions *version.Set
	Watches  *watch.Registry
	// MemtableSize is that of the database's own memtables.
	MemtableSize int64
	// Serial starts no goroutine.
	Serial bool

	loads atomic.Int64 // under way
}

// Load is a bulk load: an external merge sort of any number of batches, whose output is ingested. It is a
// pipeline of three stages. While the caller fills a batch, the one before it is applied to a private
// memtable, and the last memtable to fill is written as a sorted run.
//
// Like a Job it touches the database only within its methods and its stages, so the database's Close can
// end it at any time.
type Load struct {
	*Loader
	ctx        context.Context // ends with the caller's, or when Close begins
	cancel     func()
	unregister func() bool // cancels the call of End that the database's Close would make
	beganAt    uint64      // the sequence number of the last commit before the load

	mu       sync.Mutex
	ended    bool  // guarded by mu, as is the rest, but for what a stage under way is using
	applying stage // uses batch, memtable and writing
	writing  stage // uses runs
	batch    batch.Batch
	memtable *memtable.Memtable // nil while it would be empty
	targets  []target           // the tables that have been written to
	runs     runWriter
}

// target is a table that a load writes to.
type target struct {
	id    uint32
	since uint64 // its CreatedSeq at the first write, which a truncation changes if a commit came before it
}

// Begin returns a load, which the caller must End.
func (l *Loader) Begin(ctx context.Context) (*Load, error) {
	load := &Load{Loader: l, applying: stage{inline: l.Serial}, writing: stage{inline: l.Serial}}
	err := l.Pipeline.ExclusiveWrite(ctx, func(*commit.Appender) error {
		team, err := compaction.NewTeam(l.Team)
		if err != nil {
			return err
		}
		load.runs = runWriter{Loader: l, team: team, files: Files{config: &l.Config}}
		load.beganAt = l.Versions.LastSequence.Load()
		l.Life.Tasks.Add(1) // Close cannot begin meanwhile, so it will wait for the load
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.loads.Add(1)
	load.mu.Lock()
	defer load.mu.Unlock()
	load.ctx, load.cancel = l.Life.UntilClose(ctx)
	load.unregister = context.AfterFunc(l.Life.Context(), load.End)
	return load, nil
}

// End deletes the files that have not been installed. It may be called twice.
func (l *Load) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	l.ended = true
	l.unregister()
	l.cancel()
	// Whatever these return, the caller has been told, or has given up.
	_ = l.applying.wait()
	_ = l.writing.wait()
	if l.memtable != nil {
		l.memtable.Unref()
	}
	l.runs.close()
	l.loads.Add(-1)
	l.Life.Tasks.Done()
}

// do runs work, unless the load has ended.
func (l *Load) do(work func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return l.Life.ClosedError()
	}
	err := work()
	if err != nil && l.ctx.Err() != nil && l.Life.Closing() {
		return l.Life.ClosedError()
	}
	return err
}

// BatchSize returns the size of batch that Add does best with.
func (l *Loader) BatchSize() int { return int(min(256<<10, l.MemtableSize/16)) }

// Add takes the writes of a batch, which must have no user timestamp, and leaves it empty. They follow those
// of earlier batches. The error may be that of an earlier batch.
func (l *Load) Add(b *batch.Batch) error {
	return l.do(func() error {
		if err := l.applying.wait(); err != nil || len(b.Bytes()) == 0 {
			return err
		}
		l.batch.Reset()
		l.batch, *b = *b, l.batch
		l.applying.start(l.apply)
		return nil
	})
}

// apply adds l.batch to the memtable, and passes that on if it is then full.
func (l *Load) apply() error {
	l.batch.ResolveOrder()
	// The tables are read before the batch is stamped. The memtable would take one that had been truncated
	// in between for newer than the batch, and skip its rows.
	tables, err := l.Current.Version()
	if err != nil {
		return err
	}
	if err := l.noteTargets(tables); err != nil {
		return err
	}
	header, err := l.Pipeline.Stamp(l.ctx, &l.batch)
	if err != nil {
		return err
	}
	if l.memtable == nil {
		if l.memtable, err = memtable.New(l.Team.Env, l.Budget, 0); err != nil {
			return err
		}
	}
	l.memtable.Begin(&header, l.batch.Contents(), tables).Apply()
	if l.memtable.Size() < l.memtableLimit() {
		return nil
	}
	return l.writeMemtable()
}

// memtableLimit returns the size at which a load's memtable is full. All loads, with two memtables each, may
// take as much as three of the database's own memtables, less what those hold now. If there has been a
// commit since the load began, they count as two full ones, since they may fill before the load's are written.
func (l *Load) memtableLimit() int64 {
	room := 3 * l.MemtableSize
	if l.Versions.LastSequence.Load() != l.beganAt {
		room -= 2 * l.MemtableSize
	} else if state := l.Current.Peek(); state != nil {
		for _, m := range state.Memtables {
			room -= m.Size()
		}
	}
	return max(room, l.MemtableSize) / 2 / l.loads.Load()
}

// writeMemtable passes the memtable to the next stage, once that is free.
func (l *Load) writeMemtable() error {
	if err := l.writing.wait(); err != nil || l.memtable == nil {
		return err
	}
	full := l.memtable
	targets := l.targets
	l.memtable = nil
	l.writing.start(func() error {
		defer full.Unref()
		return l.runs.write(l.ctx, full, targets)
	})
	return nil
}

// Finish writes what is left, and makes all the load's writes durable and visible in one step. After any
// error but errs.ErrOutcomeUnknown, none is.
func (l *Load) Finish() error {
	return l.do(func() error {
		if err := l.applying.wait(); err != nil {
			return err
		}
		if err := l.writeMemtable(); err != nil {
			return err
		}
		if err := l.writing.wait(); err != nil || len(l.targets) == 0 {
			return err
		}
		return l.install()
	})
}
