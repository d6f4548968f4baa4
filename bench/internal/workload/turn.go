package workload

import (
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// A slice is some reads whose keys and answers are ready, so that only run need be on the clock.
type slice struct {
	units int // what the metric counts: reads or rows
	run   func() error
	check func() error
}

// A turn is what making a slice needs. Every engine's rng gives the same numbers in the same round.
type turn struct {
	*Worker
	session driver.Session
	rng     *rand.Rand
}

// A keyBuffer lends out rows, so that a turn leaves no garbage for the engine's collector.
type keyBuffer struct {
	rows []data.Row
	used int
}

func (b *keyBuffer) take(n int) []data.Row {
	if b.used+n > len(b.rows) {
		b.rows = make([]data.Row, b.used+n)
	}
	b.used += n
	return b.rows[b.used-n : b.used]
}

// gatherNames copies the names of some keys end to end. Scattered over a set's own table, each would cost
// every engine a miss of the processor's cache, where a program's key is one that it has just handled.
func gatherNames(keys []data.Row) {
	var all strings.Builder
	for i := range keys {
		all.WriteString(keys[i].Name)
	}
	names := all.String()
	for i := range keys {
		size := len(keys[i].Name)
		keys[i].Name = names[:size]
		names = names[size:]
	}
}

// inTurn gives use a session and the round's random numbers.
func (w *Worker) inTurn(m result.Metric, round int, use func(turn) error) error {
	w.keys.used = 0
	seed := rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(m))), uint64(round))
	return w.session(reads[m].hint, func(s driver.Session) error {
		return use(turn{Worker: w, session: s, rng: rand.New(seed)})
	})
}

// size returns the number of reads in a slice of m. Small sets and large rows get fewer.
func (w *Worker) size(m result.Metric) int { return min(reads[m].size, max(16, w.set.Rows/8)) }

// turn times one slice of a paired metric, and returns its rate.
func (w *Worker) turn(m result.Metric, round int) (rate float64, err error) {
	if w.state == result.Cold {
		if err := w.open(w.config()); err != nil {
			return 0, err
		}
	}
	err = w.inTurn(m, round, func(t turn) error {
		// The other engines have had the processor's caches since the last turn. Without a lead-in
		// on other keys, refilling them would weigh most on the engine whose slice is shortest.
		var slices []slice
		if !IsLong(m) {
			slices = append(slices, reads[m].prepare(t, w.size(m)/4))
		}
		slices = append(slices, reads[m].prepare(t, w.size(m)))
		return w.besideAnyWriter(m, func() error {
			if err := moveToCore(round); err != nil {
				return err
			}
			for _, s := range slices {
				elapsed, err := t.time(s)
				if err != nil {
					return err
				}
				rate = perSecond(s.units, elapsed)
			}
			return nil
		})
	})
	return rate, err
}

func (t turn) time(s slice) (time.Duration, error) {
	start := time.Now()
	err := s.run()
	elapsed := time.Since(start)
	if err != nil {
		return 0, err
	}
	if err := s.check(); err != nil {
		return 0, err
	}
	if timer, ok := t.session.(driver.SelfTimer); ok {
		return timer.Elapsed()
	}
	return elapsed, nil
}

// writeRate is in rows a second. It is fixed, and within every engine's reach, because an
// unthrottled writer would burden the readers of a faster engine with more rows.
const writeRate = 100_000

// besideAnyWriter calls read, while another goroutine inserts rows if the metric asks for that.
func (w *Worker) besideAnyWriter(m result.Metric, read func() error) error {
	if m != result.GetBesideWriter {
		return read()
	}
	var finished atomic.Bool
	written := make(chan error)
	start := time.Now()
	go func() {
		written <- w.insertWhile(func(rows int) bool {
			time.Sleep(time.Duration(rows)*time.Second/writeRate - time.Since(start))
			return !finished.Load()
		})
	}()
	err := read()
	finished.Store(true)
	return errors.Join(err, <-written)
}

// profile writes a CPU profile. A line's slices are too short to give enough samples, so for a paired metric
// it makes more of them and runs those again and again for six windows. Otherwise it takes the metric's sample.
func (w *Worker) profile(r Request) (sample float64, err error) {
	if !r.Metric.IsPaired() {
		err = profileTo(r.Profile, func() (err error) {
			sample, err = w.do(Request{Metric: r.Metric})
			return err
		})
		return sample, err
	}
	if w.state == result.Cold { // no slice can be run twice, so this one shows the opens too
		return 0, w.profileRepeatedly(r.Profile, func() error {
			_, err := w.turn(r.Metric, r.Round)
			return err
		})
	}
	return 0, w.inTurn(r.Metric, r.Round, func(t turn) error {
		s := reads[r.Metric].prepare(t, 16*w.size(r.Metric))
		return w.besideAnyWriter(r.Metric, func() error { return w.profileRepeatedly(r.Profile, s.run) })
	})
}

func (w *Worker) profileRepeatedly(path string, work func() error) error {
	return profileTo(path, func() error {
		start := time.Now()
		for {
			if err := work(); err != nil || time.Since(start) > 6*w.Window {
				return err
			}
		}
	})
}

func profileTo(path string, work func() error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(f); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, f.Close())
}
