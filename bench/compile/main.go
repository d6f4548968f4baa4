// Command compile measures how much CPU time typed tables add to the build of a package that uses them.
//
// It generates a package with no tables and one with many, builds each a few times with the go
// command, and compares the least times. Run it from within this module.
package main

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// The target is that targetTables tables add less than targetTime.
const (
	targetTables = 30
	targetTime   = 2 * time.Second
)

func main() {
	rounds := flag.Int("rounds", 5, "how many times to build each package")
	check := flag.Bool("check", false, fmt.Sprintf("fail unless %d tables add under %v", targetTables, targetTime))
	source := flag.Bool("source", false, "print the package that has tables, and build nothing")
	flag.Parse()
	var err error
	if *source {
		err = writePackage(os.Stdout, targetTables, "")
	} else {
		err = run(os.Stdout, *rounds, *check)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "compile:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, rounds int, check bool) error {
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	// The first build also compiles the engine, so it does not count.
	if _, err := buildTime(0); err != nil {
		return err
	}
	without, err := leastBuildTime(0, rounds)
	if err != nil {
		return err
	}
	with, err := leastBuildTime(targetTables, rounds)
	if err != nil {
		return err
	}
	added := with - without
	fmt.Fprintf(out, "CPU time of a build: %.2f s with no tables, %.2f s with %d\n", without.Seconds(), with.Seconds(), targetTables)
	fmt.Fprintf(out, "%d tables add %.2f s; the target is under %v\n", targetTables, added.Seconds(), targetTime)
	if check && added >= targetTime {
		return errors.New("the target is missed")
	}
	return nil
}

func leastBuildTime(tables, rounds int) (time.Duration, error) {
	least := time.Duration(math.MaxInt64)
	for range rounds {
		took, err := buildTime(tables)
		if err != nil {
			return 0, err
		}
		least = min(least, took)
	}
	return least, nil
}

// buildTime returns the CPU time that the go command and the compiler spend on a new package.
func buildTime(tables int) (time.Duration, error) {
	dir, err := os.MkdirTemp("", "ringstone-compile")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	file, err := os.Create(filepath.Join(dir, "tables.go"))
	if err != nil {
		return 0, err
	}
	err = writePackage(file, tables, rand.Text())
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	build := exec.Command("go", "build", file.Name())
	if output, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("go build: %w\n%s", err, output)
	}
	return build.ProcessState.UserTime() + build.ProcessState.SystemTime(), nil
}
