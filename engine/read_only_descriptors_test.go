//go:build linux || darwin

package engine_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

// limitDescriptors holds the whole process to 256 until the test ends, which therefore must
// not be parallel.
func limitDescriptors(t *testing.T) {
	var old syscall.Rlimit
	succeeds(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
	succeeds(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: old.Max}))
	t.Cleanup(func() { succeeds(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old)) })
}

func TestReaderKeepsMoreRemovedFilesThanItHasDescriptors(t *testing.T) {
	const tables = 300
	limitDescriptors(t)
	messagesOf := func(db *engine.DB, i int) *engine.Table[Message] {
		return try(engine.OpenTable[Message](db, fmt.Sprint("t", i), nil)).in(t)
	}
	first := openOnDisk(t, "", &engine.Options{InMemory: true})
	for i := range tables {
		succeeds(t, messagesOf(first, i).Put(ctx, Message{"ops", i, "old"}))
	}
	dir := filepath.Join(t.TempDir(), "db")
	succeeds(t, first.Checkpoint(ctx, dir))

	writer := openOnDisk(t, dir, &engine.Options{Durability: engine.Buffered})
	reader := openOnDisk(t, dir, &engine.Options{ReadOnly: true})
	held := try(filepath.Glob(filepath.Join(dir, "*.sst"))).in(t)
	for i := range tables {
		succeeds(t, messagesOf(writer, i).Put(ctx, Message{"ops", i, "new"}))
	}
	succeeds(t, writer.Compact(ctx))
	succeeds(t, writer.Close())
	for _, file := range held {
		same(t, len(try(filepath.Glob(file)).in(t)), 0)
	}

	copied := filepath.Join(t.TempDir(), "copy")
	succeeds(t, reader.Checkpoint(ctx, copied))
	for _, db := range []*engine.DB{reader, openOnDisk(t, copied, &engine.Options{ReadOnly: true})} {
		for i := range tables {
			same(t, try(messagesOf(db, i).Get(ctx, "ops", i)).in(t), Message{"ops", i, "old"})
		}
	}
}
