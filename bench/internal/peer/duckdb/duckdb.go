// Package duckdb drives DuckDB's command, as the reference for the sum of a column. It holds a [data.Sensor]
// table and can do nothing else with it.
package duckdb

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
)

const command = "duckdb"

// Engine is DuckDB.
var Engine = driver.Engine{
	Name:     driver.DuckDB,
	Version:  version,
	Settings: "its command, one thread, timed by its own profiler; loaded in key order",
	Open:     open,
	IsLog:    func(path string) bool { return strings.HasSuffix(path, ".wal") },
}

// IsInstalled reports whether DuckDB's command is on PATH.
func IsInstalled() bool {
	_, err := exec.LookPath(command)
	return err == nil
}

func version() (string, error) {
	output, err := exec.Command(command, "-version").Output()
	number, _, _ := strings.Cut(string(output), " ")
	return number, err
}

// A db is a running command. With one thread it does nothing between statements, so it need not be stopped.
type db struct {
	dir     string
	process *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
}

func open(c driver.Config) (driver.DB, error) {
	process := exec.Command(command, "-init", os.DevNull, "-batch", "-bail", "-csv", "-noheader", "sensor.duckdb")
	process.Dir = c.Dir
	process.Stderr = os.Stderr
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	d := &db{dir: c.Dir, process: process, input: input, output: bufio.NewReader(output)}
	const settings = "SET threads = 1; SET memory_limit = '%dB'; SET autoinstall_known_extensions = false; SELECT 1;"
	if _, err := d.query(fmt.Sprintf(settings, c.Memory)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// query runs statements that print one line between them, and returns it.
func (d *db) query(sql string) (string, error) {
	if _, err := fmt.Fprintln(d.input, sql); err != nil {
		return "", err
	}
	line, err := d.output.ReadString('\n')
	return strings.TrimSpace(line), err
}

func (d *db) Busy() bool { return false }

func (d *db) Close() error { return errors.Join(d.input.Close(), d.process.Wait()) }

// LoadSorted implements [driver.SortedLoader].
func (d *db) LoadSorted(rows iter.Seq[*data.Row]) error {
	file, err := os.Create(filepath.Join(d.dir, "rows.csv"))
	if err != nil {
		return err
	}
	text := bufio.NewWriter(file)
	for r := range rows {
		fmt.Fprintf(text, "%s,%d,%g,%g,%d,%s\n", r.Name, r.Clustering, r.Temp, r.Humidity, r.Number, r.Text)
	}
	if err := errors.Join(text.Flush(), file.Close()); err != nil {
		return err
	}
	_, err = d.query("CREATE TABLE sensor (device TEXT, millis BIGINT, temp DOUBLE, humidity DOUBLE, battery INTEGER, status TEXT);" +
		"COPY sensor FROM 'rows.csv' (HEADER false); CHECKPOINT; SELECT 1;")
	return errors.Join(err, os.Remove(file.Name()))
}

func (d *db) Session(driver.Hint) (driver.Session, error) { return session{d}, nil }

type session struct{ db *db }

// SumTemp profiles only the latency, so that no operator pays for a timer.
func (s session) SumTemp() (float64, error) {
	sum, err := s.db.query(`SET enable_profiling = 'json'; SET profiling_output = 'profile.json';` +
		`SET custom_profiling_settings = '{"LATENCY": "true"}'; SELECT sum(temp) FROM sensor;`)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(sum, 64)
}

// Elapsed implements [driver.SelfTimer].
func (s session) Elapsed() (time.Duration, error) {
	// Once this has answered, the sum's profile is whole and nothing has replaced it.
	if _, err := s.db.query(".print done"); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(filepath.Join(s.db.dir, "profile.json"))
	if err != nil {
		return 0, err
	}
	var profile struct{ Latency float64 }
	if err := json.Unmarshal(text, &profile); err != nil {
		return 0, err
	}
	if profile.Latency <= 0 {
		return 0, fmt.Errorf("no latency in DuckDB's profile: %s", text)
	}
	return time.Duration(profile.Latency * float64(time.Second)), nil
}

func (session) Put([]data.Row) error                         { return errors.ErrUnsupported }
func (session) PutStatics([]data.Row) error                  { return errors.ErrUnsupported }
func (session) Delete([]data.Row) error                      { return errors.ErrUnsupported }
func (session) DeletePartitions([]data.Row) error            { return errors.ErrUnsupported }
func (session) Get(*data.Row, *data.Tally) error             { return errors.ErrUnsupported }
func (session) Scan(*data.Row, int, bool, *data.Tally) error { return errors.ErrUnsupported }
func (session) ScanAll(*data.Tally) error                    { return errors.ErrUnsupported }
func (session) Close() error                                 { return nil }
