package main

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ringstone/ringstone/engine"
)

func init() { scriptCommands["writer"] = writerCommand }

// liveWriters holds, for each scenario, the database that it has open.
var liveWriters sync.Map

type liveReading struct {
	Device string `ringstone:",partition"`
	At     int    `ringstone:",clustering"`
	Temp   float64
}

// writerCommand stands for a program that keeps a database open while a scenario runs.
// Its clock is still, so its files are the same every time.
//
//	writer open DIR
//	writer put TABLE DEVICE ROWS
//	writer flush | compact | close
func writerCommand(ts *testscript.TestScript, _ bool, args []string) {
	ctx := context.Background()
	if args[0] == "open" {
		db, err := engine.Open(ts.MkAbs(args[1]), &engine.Options{Clock: func() time.Time { return time.Unix(1.7e9, 0) }})
		ts.Check(err)
		ts.Defer(func() { _ = db.Close() }) // the scenario may have closed it
		liveWriters.Store(ts, db)
		return
	}
	open, _ := liveWriters.Load(ts)
	db := open.(*engine.DB)
	switch args[0] {
	case "put":
		table, err := engine.OpenTable[liveReading](db, args[1], nil)
		ts.Check(err)
		rows, err := strconv.Atoi(args[3])
		ts.Check(err)
		batch := db.NewBatch()
		for at := range rows {
			ts.Check(table.In(batch).Put(ctx, liveReading{args[2], at, float64(at*at%401) / 10}))
		}
		ts.Check(batch.Commit(ctx))
	case "flush":
		ts.Check(db.Flush(ctx))
	case "compact":
		ts.Check(db.Compact(ctx))
	case "close":
		ts.Check(db.Close())
	default:
		ts.Fatalf("writer cannot %s", args[0])
	}
}
