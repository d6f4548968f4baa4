// Command bench measures Ringstone beside Pebble, RocksDB, Badger, bbolt, SQLite and DuckDB, and holds it to its
// targets. It runs on Linux.
//
//	go run . -quick                        # a tenth of the data
//	go run . -check -markdown table.md -svg chart.svg
//	go run . -engines ringstone,pebble -only sensor/get -keep loaded -cpuprofile profiles
//
// RocksDB and SQLite need build tags, and DuckDB its command; see README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/ringstone/ringstone/bench/internal/report"
	"github.com/ringstone/ringstone/bench/internal/result"
	"github.com/ringstone/ringstone/bench/internal/target"
)

func main() {
	if err := run(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if job := os.Getenv(jobVariable); job != "" {
		return serve(job)
	}
	o, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	if o.list {
		for _, l := range o.lines {
			fmt.Printf("%-28s %s (%s)\n", l, l.Metric.Title(), strings.Join(l.Engines, ", "))
		}
		return nil
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	results, err := gather(ctx, o)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if _, err := engineNamed(name); err != nil && o.runs > 0 && len(o.engines) == len(engines) {
			fmt.Fprintln(os.Stderr, "left out:", err)
		}
	}
	return publish(o, results)
}

// gather merges the saved results and then those of the runs that were asked for.
func gather(ctx context.Context, o *options) (*result.Results, error) {
	var results *result.Results
	for _, path := range o.merge {
		saved, err := result.Read(path)
		if err != nil {
			return nil, err
		}
		if results == nil {
			results = saved
		} else if err := results.Merge(saved); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if o.runs == 0 {
		return results, save(o, results)
	}

	fresh, err := describe(o)
	if err != nil {
		return nil, err
	}
	if results == nil {
		results = result.New(fresh.Conditions)
	}
	// Merging before the first race refuses a mismatch early; saving after each keeps an interrupted run.
	if err := results.Merge(fresh); err != nil {
		return nil, err
	}
	if o.profiles != "" {
		if err := os.MkdirAll(o.profiles, 0o755); err != nil {
			return nil, err
		}
	}
	for _, lines := range plan(o) {
		if err := runRounds(ctx, o, lines, fresh); err != nil {
			return nil, err
		}
		if err := errors.Join(results.Merge(fresh), save(o, results)); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func save(o *options, r *result.Results) error {
	if o.save == "" {
		return nil
	}
	return r.Save(o.save)
}

func publish(o *options, r *result.Results) error {
	fmt.Print(report.Text(o.lines, r))
	if o.markdown != "" {
		if err := os.WriteFile(o.markdown, []byte(report.Markdown(o.lines, r)), 0o644); err != nil {
			return err
		}
	}
	if o.svg != "" {
		if err := os.WriteFile(o.svg, []byte(report.SVG(o.lines, r)), 0o644); err != nil {
			return err
		}
	}
	if o.check {
		return target.Check(o.lines, r)
	}
	return nil
}
