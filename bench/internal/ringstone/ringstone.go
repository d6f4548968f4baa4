// Package ringstone drives Ringstone through its public API, in two ways: with untyped rows and the
// calls that do not copy their bytes, as the peers do, and with structs. Both use the same tables.
package ringstone

import (
	"context"
	"errors"
	"strings"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// The ways to use Ringstone.
var (
	Lending  = newEngine(driver.Ringstone, "default options; untyped rows, lent; every read sees the latest commit", false)
	Typed    = newEngine(driver.RingstoneTyped, "the same with structs", true)
	Portable = newEngine(driver.RingstonePortable, "lent, with "+noVectors, false, noVectors)
)

const noVectors = "GODEBUG=cpu.avx2=off"

const tableName = "rows"

var ctx = context.Background()

func newEngine(name, settings string, typed bool, env ...string) driver.Engine {
	return driver.Engine{
		Name: name, Settings: settings, Env: env,
		Version: func() (string, error) { return "this checkout", nil },
		Open:    func(c driver.Config) (driver.DB, error) { return open(c, typed) },
		IsLog:   func(path string) bool { return strings.HasSuffix(path, ".log") },
	}
}

type database struct {
	*engine.DB
	session opener
}

// An opener starts a session on an open table.
type opener func(driver.Hint) driver.Session

func open(c driver.Config, typed bool) (driver.DB, error) {
	opts := engine.Options{Memory: c.Memory, Durability: engine.Buffered}
	if c.Sync {
		opts.Durability = engine.Synced
	}
	db, err := engine.Open(c.Dir, &opts)
	if err != nil {
		return nil, err
	}
	session, err := openTables(db, c, typed)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &database{DB: db, session: session}, nil
}

func openTables(db *engine.DB, c driver.Config, typed bool) (opener, error) {
	if c.Tables > 0 {
		return openSpread(db, c.Set.Shape, c.Tables)
	}
	session, err := openTyped(db, tableName, c.Set.Shape) // which creates the table, for either way
	if err != nil || typed {
		return session, err
	}
	return openLending(db, c.Set.Shape)
}

func (d *database) Session(hint driver.Hint) (driver.Session, error) { return d.session(hint), nil }

func (d *database) Busy() bool { return d.Stats().Busy }
