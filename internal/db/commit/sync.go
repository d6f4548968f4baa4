package commit

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/wal"
)

// Sync returns once every commit made so far is durable and visible.
func (p *Pipeline) Sync(ctx context.Context) error {
	if err := p.syncCommits(ctx); err != nil {
		return err
	}
	err := p.Versions.CheckFolder()
	if err != nil && p.Life.Closing() {
		return p.Life.ClosedError() // Close may have released the folder
	}
	return err
}

func (p *Pipeline) syncCommits(ctx context.Context) error {
	if err := p.Life.CheckWritable(ctx); err != nil {
		return err
	}
	if err := p.mu.LockContext(ctx); err != nil {
		return err
	}
	log := p.appender.wal
	waiting := p.appender.Unpublished()
	p.mu.Unlock()

	// As a rule the WAL can be synced while other commits go on.
	if log != nil && log.Wait(log.End(), wal.Synced) == nil && waiting.Publish() == nil {
		return nil
	}
	return p.ExclusiveSynced(ctx, func() error { return nil })
}

// ExclusiveSynced is ExclusiveWrite at a time when every commit is durable and visible.
func (p *Pipeline) ExclusiveSynced(ctx context.Context, fn func() error) error {
	for {
		err := p.ExclusiveWrite(ctx, func(a *Appender) error {
			if err := a.sync(); err != nil {
				return err
			}
			return fn()
		})
		if !errors.Is(err, errNeedFlush) {
			return err
		}
		if err := p.FlushImmutables(ctx); err != nil {
			return err
		}
	}
}

// WriteBuffered hands the commits in the WAL's buffer to the operating system.
func (p *Pipeline) WriteBuffered() {
	p.maintainWAL(func(log *wal.Writer) error { return log.Wait(log.End(), wal.Written) })
}

// MarkSynced syncs the WAL and records that in it, so that recovery can tell corruption of its
// last commits from a torn write.
func (p *Pipeline) MarkSynced() { p.maintainWAL((*wal.Writer).Mark) }

// maintainWAL does some work on the WAL while commits go on, and gives the WAL up if that makes
// it fail. It reports no error: the next commit meets whatever is still wrong.
func (p *Pipeline) maintainWAL(work func(*wal.Writer) error) {
	p.mu.Lock()
	log := p.appender.wal
	p.mu.Unlock()
	if log == nil || p.Life.Closing() {
		return
	}
	err := work(log)
	if err == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.appender.wal == log && !p.Life.Closing() {
		_ = p.appender.handleWALError(err)
	}
}
