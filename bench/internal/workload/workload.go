// Package workload takes one engine through one data set and measures it. Every read is checked against
// the data set, outside the timed region, and a wrong answer fails the run.
//
// Memory, CPU and I/O are read from Linux's accounts of the whole process, so each [Job] needs a process
// of its own. Start at [Run].
package workload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// A Job is one run of one engine on one data set.
type Job struct {
	Engine     string
	Set        string
	Scale      float64
	Metrics    []result.Metric
	Window     time.Duration // how long each read or put phase is timed
	Dir        string        // an empty directory, which the caller removes
	ProfileDir string        // if set, gets a CPU profile of each phase
}

// ErrWrongAnswer means that a read's count or checksum was not the data set's.
var ErrWrongAnswer = errors.New("wrong answer")

// Run does the job with the given engine and returns a value for each of the job's metrics.
func Run(engine driver.Engine, job Job) (_ map[result.Metric]float64, err error) {
	set, err := data.New(job.Set, job.Scale)
	if err != nil {
		return nil, err
	}
	t := &trial{Job: job, engine: engine, set: set, values: map[result.Metric]float64{}}
	defer func() { err = errors.Join(err, t.close()) }()
	for _, p := range t.phases() {
		if !p.always && !t.wants(result.Metric(p.name)) {
			continue
		}
		if err := t.profile(p); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return t.values, nil
}

// A trial is a job in progress.
type trial struct {
	Job
	engine driver.Engine
	set    *data.Set
	db     driver.DB // nil while closed
	values map[result.Metric]float64

	appended data.Tally // rows beyond the set's own, in the partitions that scanDeleted keeps
}

type phase struct {
	name   string // a metric, unless always
	always bool
	run    func() error
}

// measures is the phase that yields one metric.
func (t *trial) measures(m result.Metric, measure func() (float64, error)) phase {
	return phase{name: string(m), always: false, run: func() error {
		value, err := measure()
		t.record(m, value)
		return err
	}}
}

// phases lists what can happen to the data set, in order. Those that change the rows come last.
func (t *trial) phases() []phase {
	load := phase{name: "load", always: true, run: t.load}
	switch t.Set {
	case "puts":
		return []phase{
			t.measures(result.PutBuffered, func() (float64, error) { return t.puts(false, 1) }),
			t.measures(result.PutSynced, func() (float64, error) { return t.puts(true, 1) }),
			t.measures(result.PutSynced64, func() (float64, error) { return t.puts(true, 64) }),
		}
	case "overwrite":
		return []phase{load, t.measures(result.Overwrite, t.overwrite)}
	case "queue":
		return []phase{
			load,
			{"delete", true, t.consume},
			t.measures(result.Head, t.head),
			{"restart", true, t.restart},
			t.measures(result.HeadReopened, t.head),
		}
	}
	return []phase{
		load,
		{"restart", true, t.footprint},
		{"verify", true, func() error { return t.verify(t.set.Total(1)) }},
		t.measures(result.Get, func() (float64, error) { return t.gets(t.set.Fill, true) }),
		t.measures(result.GetAbsent, func() (float64, error) { return t.gets(t.set.FillAbsentPartition, false) }),
		t.measures(result.GetAbsentRow, func() (float64, error) { return t.gets(t.set.FillAbsentRow, false) }),
		t.measures(result.Newest, t.newest),
		t.measures(result.Forward, func() (float64, error) { return t.partitions(false) }),
		t.measures(result.Reverse, func() (float64, error) { return t.partitions(true) }),
		t.measures(result.Scan, func() (float64, error) { return t.scans(t.set.Total(1)) }),
		t.measures(result.PeakMemory, peakMiB),
		t.measures(result.Reopen, t.reopenTime),
		t.measures(result.GetUncached, t.uncachedGets),
		t.measures(result.Mixed, t.mixed),
		t.measures(result.ScanDeleted, t.scanDeleted),
	}
}

func (t *trial) wants(m result.Metric) bool { return slices.Contains(t.Metrics, m) }

func (t *trial) record(m result.Metric, value float64) {
	if t.wants(m) {
		t.values[m] = value
	}
}

func (t *trial) profile(p phase) error {
	if t.ProfileDir == "" {
		return p.run()
	}
	f, err := os.Create(filepath.Join(t.ProfileDir, fmt.Sprintf("%s.%s.%s.prof", t.Engine, t.Set, p.name)))
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(f); err == nil {
		err = p.run()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, f.Close())
}

func (t *trial) config() driver.Config {
	return driver.Config{Dir: t.Dir, Set: t.set, Memory: driver.Memory, Writers: 1}
}

// open closes the database if it is open, and opens it with c.
func (t *trial) open(c driver.Config) error {
	if err := t.close(); err != nil {
		return err
	}
	db, err := t.engine.Open(c)
	if err == nil {
		t.db = db
	}
	return err
}

func (t *trial) close() error {
	db := t.db
	if db == nil {
		return nil
	}
	t.db = nil
	err := db.Close()
	debug.FreeOSMemory() // so that what follows starts as a new process would
	return err
}

// restart reopens the database and waits for any work that this starts.
func (t *trial) restart() error { return t.restartWith(t.config()) }

func (t *trial) restartWith(c driver.Config) error {
	if err := t.open(c); err != nil {
		return err
	}
	_, err := waitUntilIdle(t.db)
	return err
}

func (t *trial) session(hint driver.Hint, use func(driver.Session) error) error {
	s, err := t.db.Session(hint)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

func compare(got, want data.Tally) error {
	if got != want {
		return fmt.Errorf("%w: got %+v, want %+v", ErrWrongAnswer, got, want)
	}
	return nil
}

func perSecond[N int | int64 | uint64](n N, d time.Duration) float64 { return float64(n) / d.Seconds() }
