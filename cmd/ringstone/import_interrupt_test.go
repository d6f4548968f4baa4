package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer"
)

// cancelOnWrite interrupts a command when it first prints.
type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestAnInterruptedImportLeavesNoNewTable(t *testing.T) {
	db, err := engine.Open("memory", &engine.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	files, err := transfer.FindFiles([]string{transfer.StandardStream}, strings.NewReader("k,v\n1,2\n"))
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := importJob{cmd: new(cobra.Command), db: db, table: "t", files: files}
	job.Memory = 16 << 20
	job.cmd.SetOut(cancelOnWrite(cancel)) // the definition is printed once the table is there
	job.cmd.SetErr(io.Discard)
	err = job.run(ctx, []engine.Column{{Name: "k", Role: engine.PartitionKey}}, "", false)
	if !job.created || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, with created %v", err, job.created)
	}
	if _, err := db.Schema("t"); !errors.Is(err, engine.ErrNoTable) {
		t.Errorf("got %v, want no table", err)
	}
}
