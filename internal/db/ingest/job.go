package store

import (
	"context"
	"slices"
	"sync"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// importer writes the files of one import.
//
// Close must neither leave it writing to a folder that may be another's, nor wait for a
// stream that has stalled. So it touches the store only within do, and Close ends it
// between two such calls.
type importer struct {
	store *Store
	label *parcel.Label
	now   int64
	stop  func() bool // takes back the call of end by Close

	mu       sync.Mutex
	worker   *compaction.Worker // guarded by mu, as is the rest; nil once it has ended
	arrivals []arrival
	job      *compaction.Job
	loader   *compaction.Loader // of the table being read
}

// beginImport returns an importer, which the caller must end.
func (s *Store) beginImport(ctx context.Context, label *parcel.Label) (_ *importer, err error) {
	// Close begins under it
	if err := s.commitMu.LockContext(ctx); err != nil {
		return nil, err
	}
	defer s.commitMu.Unlock()
	if err := s.checkWritable(ctx); err != nil {
		return nil, err
	}
	im := &importer{store: s, label: label, now: s.clock.Trusted()}
	if im.arrivals, err = s.expect(label, im.now); err != nil {
		return nil, err
	}
	if im.worker, err = s.newWorker(); err != nil {
		return nil, err
	}
	s.budget.Charge(s.config.workerMemory())
	s.background.running.Add(1)
	im.mu.Lock()
	defer im.mu.Unlock()
	im.stop = context.AfterFunc(s.alive, im.end)
	return im, nil
}

// end removes the files that have not been installed. It may be called twice.
func (im *importer) end() {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.worker == nil {
		return
	}
	im.stop()
	if im.loader != nil {
		im.loader.Abort()
	}
	s := im.store
	s.discard(im.files(), false)
	s.budget.Charge(-s.config.workerMemory())
	im.worker = nil
	s.background.running.Done()
}

func (im *importer) do(work func() error) error {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.worker == nil {
		return im.store.closedError()
	}
	return work()
}

func (im *importer) files() (files []*version.File) {
	for _, a := range im.arrivals {
		if a.loader != nil {
			files = append(files, slices.Concat(a.loader.Runs...)...)
		}
	}
	return files
}

func (im *importer) beginTable(i int) (fit *parcel.Fit, _ parcel.Sink, err error) {
	err = im.do(func() error {
		if err := im.finishTable(); err != nil {
			return err
		}
		fit = im.arrivals[i].fit
		im.job = &compaction.Job{Inputs: version.Sources{Schema: fit.To}, Now: min(im.now, im.label.Now)}
		im.loader = im.worker.Load(im.job, im.label.Tables[i].RowFilter)
		im.arrivals[i].loader = im.loader
		return nil
	})
	return fit, im, err
}

func (im *importer) finishTable() error {
	if im.loader == nil {
		return nil
	}
	return im.loader.Finish()
}

// BeginRun implements parcel.Sink.
func (im *importer) BeginRun(symbols []block.Symbols) error {
	return im.do(func() error { return im.loader.BeginRun(symbols) })
}

// AddBlock implements parcel.Sink.
func (im *importer) AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error {
	return im.do(func() error { return im.loader.AddBlock(b, next) })
}

// AddRows implements parcel.Sink.
func (im *importer) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	return im.do(func() error { return im.loader.AddRows(section, batch, from, to) })
}

// AddRangeTombstone implements parcel.Sink.
func (im *importer) AddRangeTombstone(tombstone row.RangeTombstone) error {
	return im.do(func() error {
		m, err := im.store.Pin()
		if err != nil {
			return err
		}
		defer m.Unpin()
		im.job.Others.Runs = nil
		if t := m.Table(im.job.Inputs.Schema.ID); t != nil {
			im.job.Others.Runs = t.Runs
		}
		return im.loader.AddRangeTombstone(tombstone)
	})
}
