//go:build sqlite

package main

import "github.com/ringstone/ringstone/bench/internal/peer/sqlite"

func init() { engines = append(engines, sqlite.Engine) }
