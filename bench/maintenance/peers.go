//go:build !lean

package main

import (
	pebbledb "github.com/cockroachdb/pebble/v2"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/peer/badger"
	"github.com/ringstone/ringstone/bench/internal/peer/pebble"
)

// The peers' code and tables alone make some 15 MiB resident, which a program that uses
// Ringstone does not pay. The lean build leaves them out.
func init() {
	engines = append(engines, pebble.Engine, badger.Engine)
	peerRuns = func(db driver.DB) (int, bool) {
		if p, ok := db.(interface{ Metrics() *pebbledb.Metrics }); ok {
			return p.Metrics().ReadAmp(), true
		}
		return 0, false
	}
}
