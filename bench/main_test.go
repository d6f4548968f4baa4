package main

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/peer/bbolt"
	"github.com/ringstone/ringstone/bench/internal/result"
	"github.com/ringstone/ringstone/bench/internal/target"
	"github.com/ringstone/ringstone/bench/internal/workload"
)

// TestMain lets the test binary stand in for the program as a child.
func TestMain(m *testing.M) {
	if os.Getenv(jobVariable) != "" {
		main()
		return
	}
	m.Run()
}

func mustParse(t *testing.T, args ...string) *options {
	t.Helper()
	o, err := parseFlags(args)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestEveryEngineAnswersEveryLine(t *testing.T) {
	t.Parallel()
	o := mustParse(t, "-rounds", "1", "-scale", "0.001", "-window", "2ms", "-dir", t.TempDir())
	// The races mostly wait for idleness, so more of them than there are cores can run at once.
	var wg sync.WaitGroup
	for _, lines := range plan(o) {
		wg.Go(func() {
			r := result.New(result.Conditions{})
			if err := runRace(t.Context(), o, lines, r); err != nil {
				t.Error(err)
				return
			}
			for _, l := range lines {
				for _, engine := range engineNames() {
					samples := r.Samples(l.Set, l.Metric, engine)
					if slices.Contains(l.Engines, engine) && (len(samples) != 1 || samples[0] <= 0) {
						t.Errorf("%s on %s: %v", engine, l, samples)
					}
				}
			}
		})
	}
	wg.Wait()
}

func TestAChildIsStoppedBetweenRequests(t *testing.T) {
	t.Parallel()
	c, err := startChild(t.Context(), workload.Job{Engine: driver.Bbolt, Set: "puts", Scale: 0.001, Scratch: t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.ask(workload.Request{Metric: result.PutBuffered}); err != nil {
		t.Fatal(err)
	}
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(c.process.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		t.Errorf("got the status %#x and %v, want a stop", status, err)
	}
	if err := c.finish(); err != nil {
		t.Error(err)
	}
}

func TestKeepReusesOnlyWhatNeedsNoLoad(t *testing.T) {
	t.Parallel()
	keep := t.TempDir()
	witness := filepath.Join(keep, "sensor-0.001", driver.Ringstone, "witness") // a load empties the directory
	survives := func(only string) bool {
		o := mustParse(t, "-keep", keep, "-only", only, "-engines", "ringstone", "-scale", "0.001", "-rounds", "1", "-window", "1ms")
		if _, err := gather(t.Context(), o); err != nil {
			t.Fatal(err)
		}
		_, missing := os.Stat(witness)
		if err := os.WriteFile(witness, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		return missing == nil
	}
	survives("sensor/scan-deleted")
	if !survives("sensor/scan") { // which also finds every row still there
		t.Error("a scan loaded the set again")
	}
	if survives("sensor/written") {
		t.Error("bytes written were measured without a load")
	}
}

// faultyDB passes each of its sessions through spoil.
type faultyDB struct {
	driver.DB
	spoil func(driver.Session) driver.Session
}

func (d faultyDB) Session(h driver.Hint) (driver.Session, error) {
	s, err := d.DB.Session(h)
	return d.spoil(s), err
}

type (
	dropsARow      struct{ driver.Session }
	changesAColumn struct{ driver.Session }
	missesGets     struct{ driver.Session }
	missesTheSum   struct{ driver.Session }
	neverReverses  struct{ driver.Session }
	losesWrites    struct{ driver.Session }
)

func (s dropsARow) Put(rows []data.Row) error { return s.Session.Put(rows[min(1, len(rows)-1):]) }

// Put loses one-row commits, which a load has none of.
func (s losesWrites) Put(rows []data.Row) error {
	if len(rows) == 1 {
		return nil
	}
	return s.Session.Put(rows)
}

func (losesWrites) BulkLoad(iter.Seq[*data.Row]) error { return nil }

func (s changesAColumn) Put(rows []data.Row) error {
	rows[0].Number++
	return s.Session.Put(rows)
}

func (missesGets) Get(*data.Row, *data.Tally) error { return nil }

func (s missesTheSum) SumTemp() (float64, error) {
	sum, err := s.Session.SumTemp()
	return sum - 15, err // about one row
}

func (s neverReverses) Scan(key *data.Row, limit int, _ bool, t *data.Tally) error {
	return s.Session.Scan(key, limit, false, t)
}

func TestWrongAnswersFailTheRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault  string
		metric result.Metric
		spoil  func(driver.Session) driver.Session
	}{
		{"drops a row", result.Load, func(s driver.Session) driver.Session { return dropsARow{s} }},
		{"drops a row", result.LoadTwoWriters, func(s driver.Session) driver.Session { return dropsARow{s} }},
		{"changes a column", result.Load, func(s driver.Session) driver.Session { return changesAColumn{s} }},
		{"loses a bulk load", result.BulkIdle, func(s driver.Session) driver.Session { return losesWrites{s} }},
		{"loses puts", result.PutBuffered, func(s driver.Session) driver.Session { return losesWrites{s} }},
		{"misses gets", result.GetLoaded, func(s driver.Session) driver.Session { return missesGets{s} }},
		{"misses the sum", result.Sum, func(s driver.Session) driver.Session { return missesTheSum{s} }},
		{"never reverses", result.Reverse, func(s driver.Session) driver.Session { return neverReverses{s} }},
		{"loses writes", result.YCSBA, func(s driver.Session) driver.Session { return losesWrites{s} }},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			faulty := bbolt.Engine
			faulty.Open = func(config driver.Config) (driver.DB, error) {
				db, err := bbolt.Engine.Open(config)
				return faultyDB{db, c.spoil}, err
			}
			scratch := t.TempDir()
			w, err := workload.Start(faulty, workload.Job{Set: "sensor", Scale: 0.004, Dir: filepath.Join(scratch, "db"), Scratch: scratch})
			if err != nil {
				t.Fatal(err)
			}
			_, err = w.Do(workload.Request{Metric: c.metric})
			if !errors.Is(err, workload.ErrWrongAnswer) {
				t.Errorf("%s: got %v, want ErrWrongAnswer", c.metric, err)
			}
			if err := w.Close(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestPlanFollowsTheStates(t *testing.T) {
	var got []string
	for _, lines := range plan(mustParse(t, "-runs", "2", "-only", "chat/get,chat/ycsb-a,chat/disk,chat/get-loaded,archive/reopen")) {
		got = append(got, fmt.Sprint(lines))
	}
	const chat = "[chat/get-loaded chat/get chat/disk chat/ycsb-a]"
	if want := []string{chat, "[archive/reopen]", chat}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFlags(t *testing.T) {
	if o := mustParse(t, "-runs", "2", "-quick"); o.runs != 2 || o.scale != 0.1 || len(o.lines) != len(target.Lines) {
		t.Errorf("-runs 2 -quick gave %d runs of %d lines at scale %v", o.runs, len(o.lines), o.scale)
	}
	for _, args := range []string{
		"-engines leveldb", "-data weather", "-only sensor/head", "-data queue -only get",
		"-runs 0", "-rounds 0", "-write-rounds 0", "-scale 0", "-window 0s", "extra",
	} {
		if _, err := parseFlags(strings.Fields(args)); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}

func TestRunInParts(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "results.json")
	part := func(args ...string) error {
		_, err := gather(t.Context(), mustParse(t, append([]string{"-only", "put-buffered", "-scale", "0.001", "-window", "2ms", "-write-rounds", "2", "-save", file}, args...)...))
		return err
	}
	if err := errors.Join(part("-engines", "pebble", "-runs", "2"), part("-engines", "bbolt,ringstone", "-runs", "1", "-merge", file)); err != nil {
		t.Fatal(err)
	}
	if part("-scale", "0.5", "-merge", file) == nil {
		t.Error("merged results of two scales")
	}
	r, err := gather(t.Context(), mustParse(t, "-runs", "0", "-merge", file))
	if err != nil {
		t.Fatal(err)
	}
	count := func(engine string) int { return len(r.Samples("puts", result.PutBuffered, engine)) }
	// Each run has one round for both of Pebble's settings, and a second for the better.
	if got := count(driver.Pebble) + count(driver.PebbleWrites); got != 6 {
		t.Errorf("Pebble has %d samples, want 6", got)
	}
	for engine, want := range map[string]int{driver.Bbolt: 1, driver.Ringstone: 2} {
		if got := count(engine); got != want {
			t.Errorf("%s has %d samples, want %d", engine, got, want)
		}
	}
}
