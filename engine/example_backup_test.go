package engine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ringstone/ringstone/engine"
)

func ExampleDB_Backup() {
	db, messages := openChat()
	defer db.Close()
	dir, err := os.MkdirTemp("", "backup")
	check(err)
	defer os.RemoveAll(dir)

	check(db.Flush(ctx))
	for id := 2; id <= 3; id++ {
		stats, err := db.Backup(ctx, dir)
		check(err)
		fmt.Println("copied", stats.NewFiles, "of", stats.Files)
		check(messages.Put(ctx, Message{"ops", id, "done"}))
	}
	// Output:
	// copied 1 of 1
	// copied 1 of 2
}

// After going back to Monday's backup, Tuesday's is the only copy of a day's commits.
func ExampleDB_BackupWith() {
	db, messages := openChat()
	defer db.Close()
	dir, err := os.MkdirTemp("", "backups")
	check(err)
	defer os.RemoveAll(dir)
	monday := filepath.Join(dir, "monday")
	tuesday := filepath.Join(dir, "tuesday")

	check(db.Checkpoint(ctx, monday))
	check(messages.Put(ctx, Message{"ops", 2, "done"}))
	check(db.Checkpoint(ctx, tuesday))

	restored, err := engine.Open(monday, nil)
	check(err)
	defer restored.Close()
	_, err = restored.Backup(ctx, tuesday)
	fmt.Println("refused:", errors.Is(err, engine.ErrNewerBackup))
	_, err = restored.BackupWith(ctx, tuesday, engine.BackupOptions{DiscardNewer: true})
	fmt.Println("when asked:", err)
	// Output:
	// refused: true
	// when asked: <nil>
}

// A checkpoint is a cheap way back from a change that may go wrong.
func ExampleDB_Checkpoint() {
	db, messages := openChat()
	defer db.Close()
	dir, err := os.MkdirTemp("", "checkpoint")
	check(err)
	defer os.RemoveAll(dir)

	check(db.Checkpoint(ctx, dir))
	check(messages.Partition("ops").DeleteAll(ctx))

	before, err := engine.Open(dir, &engine.Options{ReadOnly: true})
	check(err)
	defer before.Close()
	kept, err := engine.OpenTable[Message](before, "messages", nil)
	check(err)
	show("before:", kept.Partition("ops").Limit(5))
	// Output:
	// before: [{ops 1 deploying}]
}
