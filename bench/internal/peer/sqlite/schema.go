//go:build sqlite

package sqlite

import "github.com/ringstone/ringstone/bench/internal/data"

// A schema is the SQL of one shape. Columns and parameters are in the order that loops.c expects.
type schema struct {
	create    string
	values    string // the parameters of an insert
	from      string // a query of all rows, to which conditions are added
	partition string // the condition on the partition key
	order     string // the clustering column, which is descending, if there is one
	live      string // a last condition, on the time
}

const sensorColumns = "device TEXT, at INTEGER, temp REAL, humidity REAL, battery INTEGER, status TEXT"

var schemas = map[data.Shape]schema{
	data.Sensor: {
		create:    "CREATE TABLE IF NOT EXISTS rows (" + sensorColumns + ", PRIMARY KEY (device, at DESC)) WITHOUT ROWID",
		values:    "?, ?, ?, ?, ?, ?",
		from:      "SELECT * FROM rows",
		partition: "device = ?",
		order:     "at",
	},
	data.Feed: {
		create: "CREATE TABLE IF NOT EXISTS rows (" + sensorColumns + ", expiry INTEGER, PRIMARY KEY (device, at DESC)) WITHOUT ROWID;" +
			"CREATE TABLE IF NOT EXISTS statics (device TEXT PRIMARY KEY, firmware TEXT) WITHOUT ROWID",
		values: "?, ?, ?, ?, ?, ?, ?",
		// CROSS JOIN makes statics the outer loop, so it is read once for each partition.
		from:      "SELECT device, at, temp, humidity, battery, status, firmware FROM statics CROSS JOIN rows USING (device)",
		partition: "device = ?",
		order:     "at",
		live:      " AND expiry > ?",
	},
	data.Profile: {
		create:    "CREATE TABLE IF NOT EXISTS rows (email TEXT PRIMARY KEY, name TEXT, age INTEGER, bio TEXT) WITHOUT ROWID",
		values:    "?, ?, ?, ?",
		from:      "SELECT * FROM rows",
		partition: "email = ?",
	},
	data.Chat: {
		create: "CREATE TABLE IF NOT EXISTS rows (channel INTEGER, bucket INTEGER, id INTEGER, author INTEGER, body TEXT, " +
			"PRIMARY KEY (channel, bucket, id DESC)) WITHOUT ROWID",
		values:    "?, ?, ?, ?, ?",
		from:      "SELECT * FROM rows",
		partition: "channel = ? AND bucket = ?",
		order:     "id",
	},
}

func (s schema) put() string { return "INSERT OR REPLACE INTO rows VALUES (" + s.values + ")" }

func (s schema) where(condition string) string { return s.from + " WHERE " + condition + s.live }

func (s schema) get() string {
	if s.order == "" {
		return s.where(s.partition)
	}
	return s.where(s.partition + " AND " + s.order + " = ?")
}

func (s schema) scan(direction string) string {
	if s.order == "" {
		return s.where(s.partition)
	}
	return s.where(s.partition) + " ORDER BY " + s.order + " " + direction
}
