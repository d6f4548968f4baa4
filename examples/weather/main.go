// Weather loads hourly readings into a table keyed by airport and time, closes the
// database, opens it again, and prints each airport's newest three.
//
//	go run ./examples/weather [-dir DIR] [FILE.csv]
//
// With no file it makes up a year of readings. With no DIR it uses a temporary
// folder, and removes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
)

// Reading is one row. Each airport is a partition, sorted from new to old.
type Reading struct {
	Airport string    `ringstone:"airport,partition"`
	At      time.Time `ringstone:"at,clustering,desc"`

	// Nil is null: the station reported nothing.
	Temp, DewPoint, Humidity     *float64
	WindDir, WindSpeed, WindGust *float64
	Precip, Pressure, Visibility *float64
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("weather: ")
	dir := flag.String("dir", "", "keep the database in this `folder`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: weather [-dir DIR] [FILE.csv]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), *dir, flag.Arg(0), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir, file string, out io.Writer) (err error) {
	var readings []Reading
	if file == "" {
		readings = generate()
	} else if readings, err = readCSV(file); err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "weather"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if err := load(ctx, dir, readings); err != nil {
		return err
	}
	return report(ctx, dir, out)
}

// load writes the readings as one batch: all or none, with one sync. A put replaces
// the row with the same key, so loading twice is the same as loading once.
func load(ctx context.Context, dir string, readings []Reading) (err error) {
	db, err := engine.Open(dir, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	weather, err := engine.OpenTable[Reading](db, "weather", nil)
	if err != nil {
		return err
	}
	batch := db.NewBatch()
	for _, r := range readings {
		if err := weather.In(batch).Put(ctx, r); err != nil {
			return err
		}
	}
	return batch.Commit(ctx)
}

func report(ctx context.Context, dir string, out io.Writer) (err error) {
	db, err := engine.Open(dir, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	weather, err := engine.OpenTable[Reading](db, "weather", nil)
	if err != nil {
		return err
	}

	count := 0
	if err := weather.Scan().Each(ctx, func(Reading) error { count++; return nil }); err != nil {
		return err
	}
	fmt.Fprintln(out, "rows:", count)

	// This takes three rows of each partition, and skips the rest unread.
	newest, err := weather.Scan().LimitPerPartition(3).All(ctx)
	if err != nil {
		return err
	}
	// Partitions come in the order of their hashes.
	slices.SortStableFunc(newest, func(a, b Reading) int { return strings.Compare(a.Airport, b.Airport) })
	for _, r := range newest {
		temp := "no temperature"
		if r.Temp != nil {
			temp = fmt.Sprintf("%.2f °F", *r.Temp)
		}
		fmt.Fprintf(out, "%s  %s  %s\n", r.Airport, r.At.Format(time.RFC3339), temp)
	}
	return nil
}
