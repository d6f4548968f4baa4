// Command move compares two ways to copy half of the ring to an empty database: as a
// parcel, and by scanning the rows and putting them. It runs on Linux and macOS.
//
// The ways take turns, so that a machine whose speed drifts slows both alike. Start with
// ways.go.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// target is how many times as fast as putting a parcel must be.
const target = 3

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "move:", err)
		os.Exit(1)
	}
}

func run(args []string, out, usage io.Writer) error {
	flags := flag.NewFlagSet("move", flag.ContinueOnError)
	flags.SetOutput(usage)
	sets := flags.String("only", "sensor,chat,profile", "comma-separated data `sets`")
	scale := flags.Float64("scale", 1, "size of the data, as a `fraction`")
	runs := flags.Int("runs", 5, "how many `times` each way is taken; the median counts")
	dir := flags.String("dir", os.TempDir(), "`directory` for the databases, on a real disk")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case !(*scale > 0 && *scale <= 10) || *runs < 1:
		return errors.New("-scale must be above 0 and at most 10, and -runs at least 1")
	}
	scratch, err := os.MkdirTemp(*dir, "move-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	table := "| Data | Rows | Parcel, bytes/row | Parcel, rows/s | Scan and put, rows/s | Ratio (target) " +
		"| Ratio of CPU time | Ratio if encoded anew |\n|---|--:|--:|--:|--:|---|--:|--:|\n"
	for name := range strings.SplitSeq(*sets, ",") {
		line, err := compare(name, *scale, *runs, filepath.Join(scratch, name))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		table += line
	}
	_, err = io.WriteString(out, table)
	return err
}

// compare returns the table's line for one data set.
func compare(name string, scale float64, runs int, dir string) (string, error) {
	from, err := load(name, scale, filepath.Join(dir, "from"))
	if err != nil {
		return "", err
	}
	defer from.db.Close()
	var parcel, puts, ratios, cpuRatios, recodedRatios []float64
	for range runs {
		var c [3]cost
		for i, way := range []way{from.byParcel, from.byPuts, from.byRecodedParcel} {
			if c[i], err = from.measure(way, filepath.Join(dir, "to")); err != nil {
				return "", err
			}
		}
		parcel = append(parcel, c[0].wall)
		puts = append(puts, c[1].wall)
		ratios = append(ratios, c[1].wall/c[0].wall)
		cpuRatios = append(cpuRatios, c[1].cpu/c[0].cpu)
		recodedRatios = append(recodedRatios, c[1].wall/c[2].wall)
	}
	rows := float64(from.rows)
	verdict := ""
	if median(ratios) < target {
		verdict = " **missed**"
	}
	return fmt.Sprintf("| %s | %d | %.1f | %.2fM | %.2fM | %.2fx (≥ %dx)%s | %.2fx | %.2fx |\n", name, from.rows, float64(from.parcelSize)/rows,
		rows/median(parcel)/1e6, rows/median(puts)/1e6, median(ratios), target, verdict, median(cpuRatios), median(recodedRatios)), nil
}

func median(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
