package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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
	jobs := plan(mustParse(t, "-runs", "1", "-scale", "0.001", "-window", "2ms"))
	// The jobs mostly wait for idleness, so more of them than there are cores can run at once.
	slots := make(chan struct{}, 4)
	done := make(chan struct{})
	for _, job := range jobs {
		go func() {
			slots <- struct{}{}
			defer func() { <-slots; done <- struct{}{} }()
			values, err := runJob(t.Context(), job, t.TempDir())
			if err != nil {
				t.Errorf("%s on %s: %v", job.Engine, job.Set, err)
				return
			}
			for _, m := range job.Metrics {
				if values[m] <= 0 {
					t.Errorf("%s on %s: %s = %v", job.Engine, job.Set, m, values[m])
				}
			}
		}()
	}
	for range jobs {
		<-done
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
	neverReverses  struct{ driver.Session }
)

func (s dropsARow) Put(rows []data.Row) error { return s.Session.Put(rows[1:]) }

func (s changesAColumn) Put(rows []data.Row) error {
	rows[0].Number++
	return s.Session.Put(rows)
}

func (s neverReverses) Scan(key *data.Row, limit int, _ bool, t *data.Tally) error {
	return s.Session.Scan(key, limit, false, t)
}

func TestWrongAnswersFailTheRun(t *testing.T) {
	for name, spoil := range map[string]func(driver.Session) driver.Session{
		"drops a row":      func(s driver.Session) driver.Session { return dropsARow{s} },
		"changes a column": func(s driver.Session) driver.Session { return changesAColumn{s} },
		"never reverses":   func(s driver.Session) driver.Session { return neverReverses{s} },
	} {
		faulty := bbolt.Engine
		faulty.Open = func(c driver.Config) (driver.DB, error) {
			db, err := bbolt.Engine.Open(c)
			return faultyDB{db, spoil}, err
		}
		job := workload.Job{Set: "sensor", Scale: 0.001, Metrics: []result.Metric{result.Reverse}, Window: time.Millisecond, Dir: t.TempDir()}
		if _, err := workload.Run(faulty, job); !errors.Is(err, workload.ErrWrongAnswer) {
			t.Errorf("an engine that %s: got %v, want ErrWrongAnswer", name, err)
		}
	}
}

func TestPlanInterleavesAndRotates(t *testing.T) {
	var got []string
	for _, job := range plan(mustParse(t, "-runs", "2", "-engines", "pebble,badger", "-data", "wide,archive")) {
		got = append(got, job.Set+" "+job.Engine)
	}
	want := []string{"wide pebble", "wide badger", "archive pebble", "wide badger", "wide pebble"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFlags(t *testing.T) {
	if o := mustParse(t, "-runs", "2", "-quick"); o.runs != 2 || o.scale != 0.1 || len(o.lines) != len(target.Lines) {
		t.Errorf("-runs 2 -quick gave %d runs of %d lines at scale %v", o.runs, len(o.lines), o.scale)
	}
	for _, args := range []string{"-engines leveldb", "-data weather", "-only sensor/head", "-data queue -only get", "-runs 0", "-scale 0", "-window 0s", "extra"} {
		if _, err := parseFlags(strings.Fields(args)); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}

func TestRunInParts(t *testing.T) {
	file := filepath.Join(t.TempDir(), "results.json")
	part := func(args ...string) error {
		_, err := gather(t.Context(), mustParse(t, append([]string{"-only", "put-buffered", "-window", "2ms", "-save", file}, args...)...))
		return err
	}
	if err := errors.Join(part("-engines", "pebble", "-runs", "2"), part("-engines", "bbolt", "-runs", "1", "-merge", file)); err != nil {
		t.Fatal(err)
	}
	if part("-scale", "0.5", "-merge", file) == nil {
		t.Error("merged results of two scales")
	}
	r, err := gather(t.Context(), mustParse(t, "-runs", "0", "-merge", file))
	if err != nil {
		t.Fatal(err)
	}
	for engine, want := range map[string]int{driver.Pebble: 2, driver.Bbolt: 1} {
		if got := len(r.Samples("puts", result.PutBuffered, engine)); got != want {
			t.Errorf("%s has %d samples, want %d", engine, got, want)
		}
	}
}
