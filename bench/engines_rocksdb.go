//go:build rocksdb

package main

import "github.com/ringstone/ringstone/bench/internal/peer/rocksdb"

func init() { engines = append(engines, rocksdb.Engine, rocksdb.WriteTuned) }
