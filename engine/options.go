package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Options configures an open database. The zero value gives safe defaults. Options are not stored
// in the database.
type Options struct {
	// Memory is the total budget, in bytes, for memtables, the block cache, indexes, filters and
	// compaction. It must be between 4 MiB and 256 GiB. The default is 256 MiB.
	Memory int64
	// Durability applies to writes that do not specify their own. The default is Synced.
	Durability Durability
	// Compression applies to newly written files. The default is S2.
	Compression Compression
	// MaxOpenFiles limits how many data files are open at once. The default is 128. A ReadOnly
	// database keeps all its files open, and memory-maps them if it runs short of descriptors.
	MaxOpenFiles int
	// MaxTimestampLead is how far a [Timestamp] may be ahead of the clock. The default
	// is an hour.
	MaxTimestampLead time.Duration

	// InMemory keeps the files in memory until Close. They do not count against Memory. The folder's
	// name is then used only in errors.
	InMemory bool
	// ReadOnly opens a snapshot of the database, and changes nothing on disk. It works while a writer
	// has the database open, and sees every commit that had reached the operating system. It needs no
	// write permission, and never blocks the writer. [DB.CatchUp] moves it on to later commits.
	ReadOnly bool
	// MustExist makes Open fail with [ErrNoDatabase], and create nothing, if there is no
	// database. ReadOnly implies it.
	MustExist bool

	// Clock replaces [time.Now] for timestamps and expiry. It must be safe for concurrent use. A jump
	// of more than a minute is treated like a step of the system clock; see [DB.ResetClock].
	Clock func() time.Time
	// Logger receives flushes, compactions, write stalls, clock steps and background errors. By
	// default nothing is logged. Its handler must not call the database.
	Logger *slog.Logger
}

// Durability says how safe a write must be before its call returns. At every level, a crash leaves
// a prefix of the commits, each of them complete. A Durability is also a [WriteOption].
type Durability uint8

const (
	// Synced writes survive a power loss, and are not visible until they are durable. Concurrent
	// writers share one sync (group commit). Commits become visible in order, so a write of any
	// durability waits for the synced writes ahead of it.
	Synced Durability = iota
	// Written writes have been handed to the operating system, and survive a killed
	// process.
	Written
	// Buffered writes are handed to the operating system within 100 ms.
	Buffered
)

func (d Durability) check() error {
	if d > Buffered {
		return fmt.Errorf("%w: unknown durability %d", ErrInvalid, d)
	}
	return nil
}

func (d Durability) walDurability() wal.Durability {
	return [...]wal.Durability{Synced: wal.Synced, Written: wal.Written, Buffered: wal.Buffered}[d]
}

// Compression selects the codec for blocks and large values. It is applied after columns are
// encoded, and only where it saves space.
type Compression uint8

const (
	// S2 is fast. It is used only where it saves at least a fifth of the size.
	S2 Compression = iota
	// Zstd makes smaller files, and slows the reads that miss the cache.
	Zstd
	// Uncompressed disables compression.
	Uncompressed
)

const (
	defaultMemory    = 256 << 20
	minMemory        = 4 << 20
	maxMemory        = 256 << 30
	defaultOpenFiles = 128
)

func (o *Options) check() error {
	switch {
	case o.Memory != 0 && (o.Memory < minMemory || o.Memory > maxMemory):
		return fmt.Errorf("%w: Options.Memory is %d bytes, and must be from 4 MiB to 256 GiB", ErrInvalid, o.Memory)
	case o.Compression > Uncompressed:
		return fmt.Errorf("%w: unknown Options.Compression %d", ErrInvalid, o.Compression)
	case o.MaxOpenFiles < 0 || o.MaxTimestampLead < 0:
		return fmt.Errorf("%w: Options.MaxOpenFiles and MaxTimestampLead cannot be negative", ErrInvalid)
	case o.InMemory && (o.ReadOnly || o.MustExist):
		return fmt.Errorf("%w: a database in memory is new, so it cannot be ReadOnly or MustExist", ErrInvalid)
	}
	return o.Durability.check()
}

func (o *Options) config(dir string) store.Config {
	fs := env.OS()
	if o.InMemory {
		fs = env.Memory()
		dir = cmp.Or(dir, "memory")
	}
	c := store.Config{
		Env:       env.New(fs, o.Clock),
		Dir:       dir,
		ReadOnly:  o.ReadOnly,
		Logger:    cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		Memory:    cmp.Or(o.Memory, defaultMemory),
		OpenFiles: cmp.Or(o.MaxOpenFiles, defaultOpenFiles),
	}
	c.Files.Codec = [...]sstable.Codec{S2: sstable.S2, Zstd: sstable.Zstd, Uncompressed: sstable.Uncompressed}[o.Compression]
	c.Tune()
	return c
}
