package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
)

// file is sensor rows as CSV.
type file struct {
	path        string
	rows, bytes int64
	// battery is the sum of that column, which a loaded table must have too.
	battery int64
}

// writeFiles writes the sensor data in the order of its arrival, and the first tenth of that.
func writeFiles(dir string, scale float64) (small, large file, err error) {
	set, err := data.New("sensor", scale)
	if err != nil {
		return small, large, err
	}
	if small, err = writeFile(filepath.Join(dir, "small.csv"), set, set.Rows/10); err != nil {
		return small, large, err
	}
	large, err = writeFile(filepath.Join(dir, "large.csv"), set, set.Rows)
	return small, large, err
}

func writeFile(path string, set *data.Set, rows int) (file, error) {
	out, err := os.Create(path)
	if err != nil {
		return file{}, err
	}
	f := file{path: path}
	w := bufio.NewWriter(out)
	fmt.Fprintln(w, "device,at,temp,humidity,battery,status")
	var r data.Row
	for partition, i := range set.Arrival() {
		if f.rows == int64(rows) {
			break
		}
		set.Fill(&r, partition, i)
		at := time.UnixMilli(r.Clustering).UTC().Format("2006-01-02T15:04:05.000Z")
		n, _ := fmt.Fprintf(w, "%s,%s,%.1f,%.1f,%d,%s\n", r.Name, at, r.Temp, r.Humidity, r.Number, r.Text) // Flush has its error
		f.rows++
		f.bytes += int64(n)
		f.battery += r.Number
	}
	// It is synced now, so that no load has to wait for that.
	return f, errors.Join(w.Flush(), out.Sync(), out.Close())
}
