// Package workload takes one engine through one data set and measures it. Every read is checked against
// the data set, outside the timed region, and a wrong answer fails the run.
//
// Memory, CPU and I/O are read from Linux's accounts of the whole process, so each [Worker] needs a process
// of its own. Start at [Worker.Do].
package workload

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// A Job is one run of one engine on one data set.
type Job struct {
	Engine  string
	Set     string
	Scale   float64
	Window  time.Duration // how long synced puts are timed, and how long gets warm a cache
	Dir     string        // for the loaded database, whose rows no paired line changes
	Reuse   bool          // Dir may already hold the loaded database
	Scratch string        // for every other database; the caller removes this
}

// A Request is one step of a job. Requests must come in the order of their metrics' states.
type Request struct {
	Step    Step
	Metric  result.Metric
	Round   int    // of a paired metric; it chooses the keys
	Profile string // the file that the step Profile writes
}

// A Step is what a request asks for. Each but Ready first brings the database into the metric's state.
type Step uint8

const (
	Measure Step = iota // take one sample
	Warm                // fill the cache for a paired metric
	Profile             // write a CPU profile of the metric's work
	Ready               // only answer, which shows that the process has made its data set
)

// ErrWrongAnswer means that a read's count or checksum was not the data set's.
var ErrWrongAnswer = errors.New("wrong answer")

// A Worker is a job in progress.
type Worker struct {
	Job
	engine driver.Engine
	set    *data.Set
	db     driver.DB // nil while closed

	state   result.State
	warm    bool
	live    *data.Live
	changed data.Tally // what the state has added to the set's total, modulo 2^64

	values      map[result.Metric]float64 // what the writes and the reopen measured
	loadPeak    float64
	loadWritten int64

	keys    keyBuffer
	total   func() data.Tally
	sum     func() float64
	zipfian func() *data.Zipfian
}

// Start returns a worker that has opened nothing yet.
func Start(engine driver.Engine, job Job) (*Worker, error) {
	set, err := data.New(job.Set, job.Scale)
	if err != nil {
		return nil, err
	}
	w := &Worker{Job: job, engine: engine, set: set, live: data.NewLive(set), values: map[result.Metric]float64{}}
	w.total = sync.OnceValue(func() data.Tally { return set.Total(1) })
	w.sum = sync.OnceValue(func() float64 { return sumTemp(set) })
	w.zipfian = sync.OnceValue(func() *data.Zipfian { return data.NewZipfian(set.Rows) })
	return w, nil
}

// Do carries out a request, and returns the sample if it asks for one.
func (w *Worker) Do(r Request) (float64, error) {
	sample, err := w.do(r)
	if err != nil {
		return 0, err
	}
	return sample, w.stayActive()
}

func (w *Worker) do(r Request) (float64, error) {
	if r.Step == Ready {
		return 0, nil
	}
	if r.Step == Profile {
		return w.profile(r)
	}
	if err := w.enter(r.Metric.State()); err != nil {
		return 0, err
	}
	if r.Step == Warm {
		return 0, w.warmUp()
	}
	if r.Metric.IsPaired() {
		return w.turn(r.Metric, r.Round)
	}
	return w.measure(r.Metric)
}

// measure takes the sample of a metric that is not paired.
func (w *Worker) measure(m result.Metric) (float64, error) {
	if m.State() == result.Empty {
		return w.measureFromEmpty(m)
	}
	switch m {
	case result.Head, result.HeadReopened:
		return w.head()
	case result.Reopen:
		return w.reopenTime()
	case result.PeakMemory:
		if err := w.warmUp(); err != nil {
			return 0, err
		}
		peak, err := peakMiB()
		return max(peak, w.loadPeak), err
	}
	return w.values[m], nil
}

func (w *Worker) config() driver.Config {
	return driver.Config{Dir: w.Dir, Set: w.set, Memory: driver.Memory, Writers: 1}
}

// open closes the database if it is open, and opens it with c.
func (w *Worker) open(c driver.Config) error {
	if err := w.Close(); err != nil {
		return err
	}
	db, err := w.engine.Open(c)
	if err == nil {
		w.db = db
	}
	return err
}

// Close closes the database if it is open.
func (w *Worker) Close() error {
	db := w.db
	if db == nil {
		return nil
	}
	w.db = nil
	err := db.Close()
	debug.FreeOSMemory() // so that what follows starts as a new process would
	return err
}

// restart reopens the database and waits for any work that this starts.
func (w *Worker) restart(c driver.Config) error {
	if err := w.open(c); err != nil {
		return err
	}
	_, err := waitUntilIdle(w.db)
	return err
}

func (w *Worker) session(hint driver.Hint, use func(driver.Session) error) error {
	s, err := w.db.Session(hint)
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
