package main

import (
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/ringstone"
	"github.com/ringstone/ringstone/bench/maintenance/internal/trial"
)

// engines are in the order of the table's columns. A line takes the first few.
// The peers join in peers.go.
var engines = []driver.Engine{ringstone.Lending}

// peerRuns is [trial.Trial.PeerRuns].
var peerRuns func(driver.DB) (int, bool)

// How many of the engines a line measures.
const (
	ours       = 1
	withPebble = 2
	withBadger = 3
)

// sharing says which other lines may run at the same time as a line.
type sharing uint8

const (
	mostlyIdle sharing = iota // mostly asleep, so it runs with any line that is not exclusive
	onePerCore                // measures memory or disk, so one for each core
	exclusive                 // measures time, so it runs alone
)

// A line is one trial, and the figures that it returns, in order.
type line struct {
	name    string
	engines int
	sharing sharing
	// lean is set if Ringstone takes the line in a program that does not link the peers.
	lean bool
	// kill, if set, runs first, in a process of its own that it ends by killing.
	kill    func(*trial.Trial) error
	measure func(*trial.Trial) ([]float64, error)
	figures []figure
}

// A figure is a row of the table. Its bounds, where not zero, are Ringstone's target.
type figure struct {
	label           string
	atLeast, atMost float64
}

var lines = []line{
	{name: "deleted", engines: withBadger, measure: (*trial.Trial).Deleted,
		figures: []figure{{label: "Disk back after deleting 9 rows in 10, s", atMost: 30}}},
	{name: "deleted-reopened", engines: withBadger, measure: (*trial.Trial).DeletedThenReopened,
		figures: []figure{{label: "Disk back after deletes and a reopen, s", atMost: 30}}},
	{name: "expired", engines: ours, measure: (*trial.Trial).Expired,
		figures: []figure{{label: "Disk back after 9 rows in 10 expire, s", atMost: 30}}},
	{name: "expired-reopened", engines: ours, measure: (*trial.Trial).ExpiredThenReopened,
		figures: []figure{{label: "Disk back after expiry and a reopen, s", atMost: 30}}},
	{name: "feed", engines: ours, measure: (*trial.Trial).Feed, figures: []figure{
		{label: "Feed with a TTL: mean size over live", atMost: 1.5},
		{label: "Feed with a TTL: peak size over live", atMost: 1.5}}},
	{name: "overwrites", engines: withPebble, sharing: onePerCore, measure: (*trial.Trial).Overwrites, figures: []figure{
		{label: "Overwrites: mean size over live", atMost: 2},
		{label: "Overwrites: peak size over live", atMost: 2}}},
	{name: "compaction", engines: withPebble, sharing: onePerCore, measure: (*trial.Trial).FullCompaction, figures: []figure{
		{label: "Full compaction: table, MiB"},
		{label: "Full compaction: peak extra disk, MiB", atMost: 6 * 32}}},
	{name: "idle", engines: withBadger, measure: (*trial.Trial).Idle,
		figures: []figure{{label: "CPU when idle, ms a minute", atMost: 10}}},

	{name: "consumer", engines: withBadger, sharing: exclusive, measure: (*trial.Trial).Consumer, figures: []figure{
		{label: "Consumer: rows taken (a peer stops after 5 s)"},
		{label: "Consumer: first tenth, rows/s"},
		{label: "Consumer: last tenth, rows/s"},
		{label: "Consumer: last over first", atLeast: 0.7}}},
	{name: "ranges", engines: withPebble, sharing: exclusive, measure: (*trial.Trial).RangeTombstones, figures: []figure{
		{label: "10,000 range tombstones, ms"},
		{label: "100,000 range tombstones, ms"},
		{label: "Range tombstones: ratio (n log n is 12.5, n² 100)", atMost: 25}}},

	{name: "memory-archive", engines: withPebble, sharing: onePerCore, lean: true, measure: (*trial.Trial).Archive,
		figures: []figure{{label: "Peak RSS with 32 MiB and 256 files: 2 GiB, MiB", atMost: 64}}},
	{name: "memory-partition", engines: withPebble, sharing: onePerCore, lean: true, measure: (*trial.Trial).Partition,
		figures: []figure{{label: "Peak RSS: a partition of 50 million rows, MiB", atMost: 64}}},
	{name: "memory-route", engines: ours, sharing: onePerCore, lean: true, measure: (*trial.Trial).Route,
		figures: []figure{{label: "Peak RSS: a route of 5 million partitions, MiB", atMost: 64}}},
	{name: "memory-tables", engines: ours, sharing: onePerCore, lean: true, measure: (*trial.Trial).Tables,
		figures: []figure{{label: "Peak RSS: 1,000 tables, MiB", atMost: 64}}},

	{name: "recovery", engines: withPebble, sharing: exclusive, kill: (*trial.Trial).Kill, measure: (*trial.Trial).Recovery, figures: []figure{
		{label: "Recovery of a 40 MiB log: over 32 MiB, ms"},
		{label: "Recovery of a 40 MiB log: over 1 GiB, ms"},
		{label: "Recovery: large over small", atMost: 2}}},
	{name: "overload", engines: withPebble, sharing: exclusive, measure: (*trial.Trial).Overload, figures: []figure{
		{label: "Overload: length, s"},
		{label: "Overload: median second, rows"},
		{label: "Overload: slowest second over median", atLeast: 1.0 / 3},
		{label: "Overload: most runs", atMost: 40}}},
}
