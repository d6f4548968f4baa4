//go:build unix

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

var manyTables = flag.Bool("many-tables", false, "give the commands 3,000 tables, and not 300")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// backUpManyTables makes a backup in dir with a file for each table, and a row in each file.
func backUpManyTables(t *testing.T, dir string, tables int) {
	db, err := engine.Open("db", &engine.Options{InMemory: true})
	must(t, err)
	defer db.Close()
	for i := range tables {
		table, err := engine.OpenTable[liveReading](db, fmt.Sprint("t", i), nil)
		must(t, err)
		must(t, table.Put(t.Context(), liveReading{"roof", 1, float64(i)}))
	}
	_, err = db.Backup(t.Context(), dir)
	must(t, err)
}

func TestCommandsWorkWithMoreFilesThanDescriptors(t *testing.T) {
	tables := 300
	if *manyTables {
		tables = 3000
	}
	root := t.TempDir()
	tools := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", tools, "../sstdump").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	backUpManyTables(t, filepath.Join(root, "backup"), tables)

	last := fmt.Sprint("t", tables-1)
	value := fmt.Sprint(tables-1, ".0")
	files := fmt.Sprint(tables, " files")
	for _, step := range [][2]string{
		{"ringstone backup backup data", files},
		{`ringstone exec data "INSERT INTO t0 (device, at) VALUES ('cellar', 1); SELECT * FROM ` + last + `"`, value},
		{"ringstone backup data backup", "Copied"},
		{"ringstone exec --read-only backup 'SELECT * FROM t0'", "cellar"},
		{"echo 'SELECT * FROM " + last + "' | ringstone shell --read-only backup", value},
		{"ringstone export --read-only backup " + last, value},
		{"ringstone stats backup", last},
		{"ringstone range export data --whole-ring --out parcel && ringstone range import moved parcel && ringstone stats moved", last},
		{"sstdump verify backup", "sound"},
		{"sstdump verify backup/*.sst", "sound"},
		{"sstdump -d backup", value},
		{"sstdump -d backup/*.sst", value},
		{"sstdump meta backup", last},
		{"sstdump meta backup/*.sst", last},
		{"sstdump layout backup", last},
		{"sstdump layout backup/*.sst", last},
		{"sstdump explain backup " + last + " roof 1", "The row is there"},
		{"sstdump wal backup", "no log"},
		{"sstdump salvage backup mended", fmt.Sprint(tables, " tables")},
		{"sstdump salvage --ignore-manifest backup guessed", fmt.Sprint(tables, " tables")},
		{"rm data/MANIFEST && ! sstdump verify data", "with 1 problem;"},
	} {
		shell := exec.Command("sh", "-c", "ulimit -n 256 && "+step[0])
		shell.Dir = root
		shell.Env = append(os.Environ(), "PATH="+tools+":"+os.Getenv("PATH"))
		out, err := shell.CombinedOutput()
		if err != nil || !strings.Contains(string(out), step[1]) || strings.Contains(string(out), "too many open files") {
			t.Errorf("%s: got %v and %.300q, want %q", step[0], err, out, step[1])
		}
	}
}
