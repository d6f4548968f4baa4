// Package data holds the benchmark's seeded data sets and the checksum that every read is held to.
//
// A row is a pure function of its partition's number and its own, so no set is kept in memory and the
// right answer to any read can be worked out without an engine. Start at [Set] and [Shape].
package data

// A Shape is a table definition. Each constant lists its columns, with the [Row] field that holds each.
type Shape uint8

const (
	// Sensor is ((device text: Name), at timestamp DESC: Clustering, in ms), temp double: Temp,
	// humidity double: Humidity, battery int: Number, status text: Text.
	Sensor Shape = iota
	// Feed is Sensor with the static column firmware text: Label. Its rows are written with [TTL].
	Feed
	// Profile is ((email text: Name)), name text: Label, age int: Number, bio text: Text.
	Profile
	// Chat is ((channel bigint: Channel, bucket int: Bucket), id bigint DESC: Clustering),
	// author bigint: Number, body text: Text.
	Chat
	// Lines is ((name text: Name), position bigint: Clustering), body text: Text.
	Lines
)

// Descending reports whether the clustering column sorts from high to low.
func (s Shape) Descending() bool { return s == Sensor || s == Feed || s == Chat }

// A Row has a field for every column of every [Shape]; a shape ignores those it does not list.
// Its strings are valid until the Row is next filled.
type Row struct {
	Name       string
	Channel    int64
	Bucket     int32
	Clustering int64

	Temp, Humidity float64
	Number         int64
	Label, Text    string

	Partition int // the number that the row was filled from; not a column

	scratch []byte // backs a Name that is too costly to keep for every partition
}
