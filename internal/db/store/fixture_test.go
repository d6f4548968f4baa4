package store_test

import (
	"path/filepath"
	"testing"

	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/sstable"
)

// Rows that the tests write.
var (
	first  = storetest.Row{Partition: 1, Value: 10}
	second = storetest.Row{Partition: 2, Value: 20}
)

// on makes storetest.Open use a disk that exists. DB.Disk is then not the store's.
func on(disk *crashfs.FS) func(*store.Config) {
	return func(c *store.Config) { c.Env = c.Env.WithFS(disk) }
}

func readOnly(c *store.Config) { c.ReadOnly = true }

// configFor returns storetest's settings, for a test that expects store.Open to fail.
func configFor(t *testing.T, disk *crashfs.FS) (config store.Config) {
	t.Helper()
	storetest.Open(t, func(c *store.Config) { config = *c })
	on(disk)(&config)
	return config
}

// failSSTables is a hook under which nothing can be flushed.
func failSSTables(op crashfs.Op) error {
	if _, ok := sstable.ParseName(filepath.Base(op.Name)); ok && op.Kind == crashfs.Create {
		return crashfs.ErrInjected
	}
	return nil
}
