package main

import (
	"fmt"
	"strings"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/peer/badger"
	"github.com/ringstone/ringstone/bench/internal/peer/bbolt"
	"github.com/ringstone/ringstone/bench/internal/peer/duckdb"
	"github.com/ringstone/ringstone/bench/internal/peer/pebble"
	"github.com/ringstone/ringstone/bench/internal/ringstone"
)

// engines are those in this build.
var engines = []driver.Engine{
	ringstone.Lending, ringstone.Typed, ringstone.Portable,
	pebble.Engine, pebble.WriteTuned, badger.Engine, badger.WriteTuned, bbolt.Engine,
}

func init() {
	if duckdb.IsInstalled() {
		engines = append(engines, duckdb.Engine)
	}
}

// needs says what each optional engine is left out for want of.
var needs = map[string]string{
	driver.RocksDB: "a build with -tags rocksdb",
	driver.SQLite:  "a build with -tags sqlite",
	driver.DuckDB:  "the command duckdb on PATH",
}

func engineNames() []string {
	names := make([]string, len(engines))
	for i, e := range engines {
		names[i] = e.Name
	}
	return names
}

func engineNamed(name string) (driver.Engine, error) {
	for _, e := range engines {
		if e.Name == name {
			return e, nil
		}
	}
	if need, ok := needs[name]; ok {
		return driver.Engine{}, fmt.Errorf("%s needs %s", name, need)
	}
	return driver.Engine{}, fmt.Errorf("no engine is named %q; there are %s", name, strings.Join(engineNames(), ", "))
}
