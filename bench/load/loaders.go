package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// loader has the commands that create a table in a folder, load a file into it, and
// print its count of rows and their sum of battery as the last line.
type loader struct {
	name          string
	create, check func(dir string) *exec.Cmd
	load          func(dir, csv string) *exec.Cmd
}

const checkQuery = "SELECT count(*), sum(battery) FROM sensor"

func ringstone(binary string) loader {
	const table = `CREATE TABLE sensor (device text, at timestamp, temp double, humidity double, battery bigint, status text,
		PRIMARY KEY (device, at)) WITH CLUSTERING ORDER BY (at DESC)`
	return loader{
		name:   "ringstone import",
		create: func(dir string) *exec.Cmd { return exec.Command(binary, "exec", dir, table) },
		load:   func(dir, csv string) *exec.Cmd { return exec.Command(binary, "import", dir, "sensor", csv) },
		check:  func(dir string) *exec.Cmd { return exec.Command(binary, "exec", dir, "--format", "csv", checkQuery) },
	}
}

// sqlite loads in one transaction, as .import does. It keeps the times as text, unparsed.
// Its cache is 2 MB, unless it is given as much memory as Ringstone has.
func sqlite(binary string, largeCache bool) loader {
	const table = `CREATE TABLE sensor (device TEXT, at TEXT, temp REAL, humidity REAL, battery INTEGER, status TEXT,
		PRIMARY KEY (device, at DESC)) WITHOUT ROWID`
	command := func(dir string, statements ...string) *exec.Cmd {
		return exec.Command(binary, append([]string{"-bail", "-csv", filepath.Join(dir, "sensor.db")}, statements...)...)
	}
	name := "sqlite3 .import"
	cache := "PRAGMA cache_size = -2000"
	if largeCache {
		name += ", 256 MiB cache"
		cache = "PRAGMA cache_size = -262144"
	}
	return loader{
		name:   name,
		create: func(dir string) *exec.Cmd { return command(dir, table) },
		load:   func(dir, csv string) *exec.Cmd { return command(dir, cache, ".import --skip 1 '"+csv+"' sensor") },
		check:  func(dir string) *exec.Cmd { return command(dir, checkQuery) },
	}
}

// result is the times of one loader on one file.
type result struct {
	loader    loader
	file      file
	wall, cpu []time.Duration
}

// measure adds one run, in a folder that it makes and removes.
func (r *result) measure(dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := output(r.loader.create(dir)); err != nil {
		return err
	}
	load := r.loader.load(dir, r.file.path)
	start := time.Now()
	if _, err := output(load); err != nil {
		return err
	}
	r.wall = append(r.wall, time.Since(start))
	r.cpu = append(r.cpu, load.ProcessState.UserTime()+load.ProcessState.SystemTime())
	got, err := output(r.loader.check(dir))
	if want := fmt.Sprintf("%d,%d", r.file.rows, r.file.battery); err == nil && !strings.HasSuffix("\n"+got, "\n"+want) {
		return fmt.Errorf("the count and sum are %q, not %s", got, want)
	}
	return err
}

// output runs cmd and returns what it prints, trimmed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, stderr.Bytes())
	}
	return strings.TrimSpace(string(out)), nil
}
