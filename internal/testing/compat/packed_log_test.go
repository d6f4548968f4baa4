package compat_test

import (
	"reflect"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/wal"
)

const (
	// packedLog lies beside fixtures, and has sums of its own.
	packedLog          = "../packed-log/"
	sumOfPackedLogSums = "ac9e5b7ddf187a51c5968f8edd135acd7c8ece5009db51bbc9c7759bd0ff3844"
)

type measurement struct {
	Device string `ringstone:"device,partition"`
	At     int64  `ringstone:"at,clustering"`
	Temp   float64
	Unit   string
	Note   *string
}

// measurements returns the rows that were written for a device. They have short decimals and other doubles,
// short strings that repeat and long ones, and rows of two shapes.
func measurements(device string) (rows []measurement) {
	for i := range 12 {
		row := measurement{Device: device, At: int64(i * 100), Temp: float64(i) / 4, Unit: []string{"C", "F", "kelvin", ""}[i%4]}
		if i%5 == 4 {
			row.Temp = float64(i) / 7
			row.Note = new("the door was left open")
		}
		rows = append(rows, row)
	}
	return rows
}

var devices = []string{"d-1", "d-2", "a device with a rather long name, 1", "a device with a rather long name, 2"}

func countPackedCommits(t *testing.T, dir string) (n int) {
	t.Helper()
	_, err := wal.Replay(env.New(env.OS(), nil), dir, manifestOf(t, dir).Log, func(record wal.Record) error {
		if header, _, _ := batch.Split(record.Data); header.Packed {
			n++
		}
		return nil
	})
	must(t, err)
	return n
}

func TestPackedLog(t *testing.T) {
	unchanged(t, packedLog, sumOfPackedLogSums)
	dir := copyOf(t, packedLog+"db")
	verify(t, dir)
	if n := countPackedCommits(t, dir); n != 2 {
		t.Errorf("the log has %d packed commits, want 2", n)
	}
	for _, options := range []*engine.Options{readOnly(at(soon)), at(soon)} {
		db := open(t, dir, options)
		for _, name := range []string{"inside", "outside"} {
			table, err := engine.OpenTable[measurement](db, name, nil)
			must(t, err)
			for _, device := range devices {
				got, err := table.Partition(device).All(ctx)
				must(t, err)
				if !reflect.DeepEqual(got, measurements(device)) {
					t.Errorf("%s, %s: got %v", name, device, got)
				}
			}
		}
		must(t, db.Close())
	}
}
