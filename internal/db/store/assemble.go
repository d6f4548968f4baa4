package store

import (
	"context"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/background"
	"github.com/ringstone/ringstone/internal/db/catalog"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/ingest"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/move"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/throttle"
	"github.com/ringstone/ringstone/internal/db/txn"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/sstable"
)

// assemble opens the SSTables that a manifest lists, which are in files, and builds the parts
// from the bottom up. The active memtable is empty, and no goroutine runs yet.
func (s *Store) assemble(files env.Env, writer *manifest.Writer, m *manifest.Manifest) error {
	c := &s.config
	s.Metrics = new(metrics.Counters)
	s.Clock = clock.New(c.Env, c.Logger, m.Counters)
	s.Timestamps = clock.NewTimestamps(c.Env, m)
	if err := s.loadVersion(files, m); err != nil {
		return err
	}
	writeStalls := throttle.New(throttle.Config{
		Life:         s.life,
		Current:      s.Current,
		Metrics:      s.Metrics,
		Logger:       c.Logger,
		Policy:       c.Policy,
		Memory:       c.Memory,
		MemtableSize: c.MemtableSize,
		Disabled:     c.Manual,
	})
	s.Versions = version.NewSet(version.SetConfig{
		Manifest:      writer,
		Current:       s.Current,
		Folder:        version.NewFolder(s.life, s.folder, writer, c.Logger),
		Clock:         s.Clock,
		Timestamps:    s.Timestamps,
		BeforePublish: writeStalls.OnVersion,
		AfterPublish:  func() { s.Scheduler.WakeCompactor() },
	}, m.Counters)
	s.Reads = read.NewManager(read.Config{
		Current:      s.Current,
		Clock:        s.Clock,
		Memory:       c.Memory,
		TryExclusive: func(fn func()) { s.Pipeline.TryExclusive(fn) },
	})

	var reclaimer *background.Reclaimer
	s.Pipeline = commit.NewPipeline(commit.Config{
		Env:             c.Env,
		Logger:          c.Logger,
		Budget:          s.Budget,
		Life:            s.life,
		Metrics:         s.Metrics,
		Clock:           s.Clock,
		Timestamps:      s.Timestamps,
		Current:         s.Current,
		Versions:        s.Versions,
		Throttle:        writeStalls,
		DeadRanges:      &s.Reads.DeadRanges,
		MinParallelRows: c.MinParallelRows,
		Hooks: commit.Hooks{
			FlushImmutables:      func(ctx context.Context) error { return s.Flusher.FlushImmutables(ctx) },
			FreeWAL:              func(ctx context.Context) error { return reclaimer.FreeWAL(ctx) },
			EnableUserTimestamps: func(ctx context.Context, id uint32) error { return s.Catalog.EnableUserTimestamps(ctx, id) },
			OnCommit:             func() { s.Idle.NoteWrite() },
			OnRotate:             func() { s.Scheduler.WakeFlusher() },
		},
	})
	watches := new(watch.Registry)
	s.Transactions = &txn.Manager{Config: txn.Config{
		Env:      c.Env,
		Budget:   s.Budget,
		Life:     s.life,
		Clock:    s.Clock,
		Current:  s.Current,
		Reads:    s.Reads,
		Watches:  watches,
		Pipeline: s.Pipeline,
	}}
	reclaimer, err := s.assembleBackground(writeStalls, watches)
	if err != nil {
		return err
	}
	s.Catalog = &catalog.Catalog{Config: catalog.Config{
		Metrics:    s.Metrics,
		Timestamps: s.Timestamps,
		Versions:   s.Versions,
		Pipeline:   s.Pipeline,
		Idle:       s.Idle,
		Reclaimer:  reclaimer,
	}}
	s.assembleIngestion(watches, reclaimer)
	return nil
}

// loadVersion publishes the first read state.
func (s *Store) loadVersion(files env.Env, m *manifest.Manifest) (err error) {
	// The folder's own descriptor counts against the limit, and so do the files that a flush and a
	// compaction write beyond one each.
	maxSSTables := max(s.config.OpenFiles-1-2*(s.config.Workers-1), 1)
	s.fileCache, err = sstable.NewFileCache(files, s.Budget, maxSSTables)
	if err != nil {
		return err
	}
	active, err := memtable.New(s.config.Env, s.Budget, 1)
	if err != nil {
		return err
	}
	defer active.Unref()
	v, err := version.Load(s.fileCache, s.config.Dir, m.Tables)
	if err != nil {
		return err
	}
	defer v.Unref()
	s.Current = version.NewCurrent(s.life, v, active, func() { s.Reads.OnPublish() })
	return nil
}

func (s *Store) assembleBackground(writeStalls *throttle.Controller, watches *watch.Registry) (*background.Reclaimer, error) {
	c := &s.config
	config := &background.Config{
		Logger:       c.Logger,
		Life:         s.life,
		Metrics:      s.Metrics,
		Clock:        s.Clock,
		Current:      s.Current,
		Versions:     s.Versions,
		Watches:      watches,
		Throttle:     writeStalls,
		Pipeline:     s.Pipeline,
		Policy:       c.Policy,
		MemtableSize: c.MemtableSize,
		IdleAfter:    c.IdleAfter,
		Hurried:      c.Hurried,
	}
	if c.Hurried == nil && !c.Manual {
		config.Hurried = writeStalls.Hurried
	}
	flushTeam, err := s.newBackgroundTeam()
	if err != nil {
		return nil, err
	}
	compactionTeam, err := s.newBackgroundTeam()
	if err != nil {
		return nil, err
	}
	s.Flusher = background.NewFlusher(config, flushTeam)
	s.Compactor = background.NewCompactor(config, compactionTeam)
	s.Scheduler = background.NewScheduler(config, s.Flusher, s.Compactor)
	s.Idle = background.NewIdleMonitor(config, s.Scheduler)
	return &background.Reclaimer{Config: config, Flusher: s.Flusher, Compactor: s.Compactor, Scheduler: s.Scheduler}, nil
}

// assembleIngestion builds the parts that add whole files.
func (s *Store) assembleIngestion(watches *watch.Registry, reclaimer *background.Reclaimer) {
	c := &s.config
	config := ingest.Config{
		Budget:       s.Budget,
		Life:         s.life,
		Metrics:      s.Metrics,
		Current:      s.Current,
		Folder:       s.Versions.Folder,
		Pipeline:     s.Pipeline,
		Idle:         s.Idle,
		Catalog:      s.Catalog,
		NewWorker:    s.newWorker,
		WorkerMemory: c.workerMemory(),
	}
	s.Loader = &ingest.Loader{
		Config:       config,
		Team:         s.teamConfig(),
		Clock:        s.Clock,
		Versions:     s.Versions,
		Watches:      watches,
		MemtableSize: c.MemtableSize,
		Serial:       c.Manual,
	}
	s.Mover = &move.Mover{Config: move.Config{
		Config:    config,
		Logger:    c.Logger,
		Clock:     s.Clock,
		Versions:  s.Versions,
		Watches:   watches,
		Flusher:   s.Flusher,
		Reclaimer: reclaimer,
		Memory:    c.Memory,
		Serial:    c.Manual,
	}}
}

// newBackgroundTeam returns a team that lasts until Close, or nil in a read-only database.
func (s *Store) newBackgroundTeam() (*compaction.Team, error) {
	if s.config.ReadOnly {
		return nil, nil
	}
	return compaction.NewTeam(s.teamConfig())
}

func (s *Store) teamConfig() compaction.TeamConfig {
	c := &s.config
	return compaction.TeamConfig{
		Env:          c.Env,
		Size:         c.Workers,
		MinPartSize:  c.MinPartSize,
		NewWorker:    s.newWorker,
		WorkerMemory: c.workerMemory(),
		Budget:       s.Budget,
	}
}

func (s *Store) newWorker() (*compaction.Worker, error) {
	return compaction.NewWorker(s.config.Env, compaction.Output{
		Dir:       s.config.Dir,
		Options:   s.config.Files,
		FileCache: s.fileCache,
		Number:    s.Versions.NewFileNumber,
	})
}
