package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
	"github.com/ringstone/ringstone/bench/internal/target"
	"github.com/ringstone/ringstone/bench/internal/workload"
)

// plan returns the lines of each race, in the order in which they can be measured.
func plan(o *options) [][]target.Line {
	var races [][]target.Line
	for run := range o.runs {
		for _, set := range target.SetsOf(o.lines) {
			if run > 0 && target.Once(set) {
				continue
			}
			lines := target.ToMeasure(o.lines, set)
			slices.SortStableFunc(lines, func(a, b target.Line) int { return cmp.Compare(a.Metric.State(), b.Metric.State()) })
			races = append(races, lines)
		}
	}
	return races
}

// runRounds races all the lines once, and the repeated writes again in each later round, in new processes.
func runRounds(ctx context.Context, o *options, lines []target.Line, results *result.Results) error {
	if err := runRace(ctx, o, lines, results); err != nil {
		return err
	}
	repeats := target.Repeats(lines, results)
	later := *o
	later.keep = "" // so that the first round's databases stay as they are
	for range o.writeRounds - 1 {
		if err := runRace(ctx, &later, repeats, results); err != nil {
			return err
		}
	}
	return nil
}

// A race is one run of some lines of one data set. Its engines are all open at once, and only one is measured at a time.
type race struct {
	*options
	children []*child
	results  *result.Results
}

// runRace adds the samples of the lines to results.
func runRace(ctx context.Context, o *options, lines []target.Line, results *result.Results) (err error) {
	scratch, err := os.MkdirTemp(o.dir, "ringstone-bench-")
	if err != nil {
		return err
	}
	r := &race{options: o, results: results}
	defer func() {
		err = errors.Join(err, together(r.children, (*child).finish), os.RemoveAll(scratch))
	}()
	for _, engine := range o.engines {
		if !slices.ContainsFunc(lines, func(l target.Line) bool { return slices.Contains(l.Engines, engine.Name) }) {
			continue
		}
		c, err := startChild(ctx, r.job(engine.Name, lines, scratch), engine.Env)
		if err != nil {
			return err
		}
		r.children = append(r.children, c)
	}
	// A child that is still starting would take a processor from the first to be measured.
	err = together(r.children, func(c *child) error {
		_, err := c.ask(workload.Request{Step: workload.Ready})
		return err
	})
	if err != nil {
		return err
	}
	for _, l := range lines {
		start := time.Now()
		measure := r.inOneGo
		if l.Metric.IsPaired() {
			measure = r.inTurns
		}
		if err := measure(l, r.entrants(l)); err != nil {
			return fmt.Errorf("%s: %w", l, err)
		}
		fmt.Fprintf(os.Stderr, "%-28s %5.1f s\n", l, time.Since(start).Seconds())
	}
	return nil
}

func (r *race) job(engine string, lines []target.Line, scratch string) workload.Job {
	job := workload.Job{Engine: engine, Set: lines[0].Set, Scale: r.scale, Window: r.window}
	job.Scratch = filepath.Join(scratch, engine)
	job.Dir = filepath.Join(job.Scratch, "loaded")
	if r.keep != "" {
		job.Dir = filepath.Join(r.keep, fmt.Sprintf("%s-%g", job.Set, r.scale), engine)
		// These two are measured after a reopen, but count what the load did.
		job.Reuse = !slices.ContainsFunc(lines, func(l target.Line) bool {
			return l.Metric == result.Written || l.Metric == result.PeakMemory
		})
	}
	return job
}

func (r *race) entrants(l target.Line) []*child {
	return slices.DeleteFunc(slices.Clone(r.children), func(c *child) bool { return !slices.Contains(l.Engines, c.engine) })
}

// inOneGo takes one sample from each engine.
func (r *race) inOneGo(l target.Line, entrants []*child) error {
	shuffle(entrants)
	for _, c := range entrants {
		syscall.Sync() // so that this engine's fsyncs do not pay for another's writes
		request := workload.Request{Metric: l.Metric}
		if r.isProfiled(c) {
			request = r.profileRequest(l, c)
		}
		value, err := c.ask(request)
		if err != nil {
			return err
		}
		r.results.Add(l.Set, l.Metric, c.engine, value)
	}
	return nil
}

// inTurns takes a sample from each engine in each round, on the same keys and in a new order.
// Whatever the machine's speed is during a round, it is about the same for all.
func (r *race) inTurns(l target.Line, entrants []*child) error {
	err := together(entrants, func(c *child) error {
		_, err := c.ask(workload.Request{Step: workload.Warm, Metric: l.Metric})
		return err
	})
	if err != nil {
		return err
	}
	syscall.Sync() // so that the kernel writes nothing back during a slice
	rounds := r.rounds
	if workload.IsLong(l.Metric) {
		rounds = (rounds + 2) / 3
	}
	for round := range rounds {
		shuffle(entrants)
		for _, c := range entrants {
			value, err := c.ask(workload.Request{Metric: l.Metric, Round: round})
			if err != nil {
				return err
			}
			r.results.Add(l.Set, l.Metric, c.engine, value)
		}
	}
	for _, c := range entrants {
		if !r.isProfiled(c) {
			continue
		}
		if _, err := c.ask(r.profileRequest(l, c)); err != nil {
			return err
		}
	}
	return nil
}

func (r *race) isProfiled(c *child) bool {
	return r.profiles != "" && strings.HasPrefix(c.engine, driver.Ringstone)
}

func (r *race) profileRequest(l target.Line, c *child) workload.Request {
	file := filepath.Join(r.profiles, fmt.Sprintf("%s.%s.%s.prof", c.engine, l.Set, l.Metric))
	return workload.Request{Step: workload.Profile, Metric: l.Metric, Round: r.rounds, Profile: file}
}

func shuffle(children []*child) {
	rand.Shuffle(len(children), func(i, j int) { children[i], children[j] = children[j], children[i] })
}

// together does work that is not timed in all the children at once.
func together(children []*child, work func(*child) error) error {
	errs := make([]error, len(children))
	var wg sync.WaitGroup
	for i, c := range children {
		wg.Go(func() { errs[i] = work(c) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
