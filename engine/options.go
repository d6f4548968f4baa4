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

// Options are the settings of an open database. The zero value is safe, and none
// is stored.
type Options struct {
	// Memory is the budget, in bytes, for memtables, cache, indexes, filters and
	// compaction together. It is from 4 MiB to 256 GiB, and by default 256 MiB.
	Memory int64
	// Durability applies to writes that do not give their own.
	Durability Durability
	// Compression applies to the files written from now on.
	Compression Compression
	// MaxOpenFiles bounds the data files that are open at once. The default is 128. A
	// database opened ReadOnly holds all its files, by mappings once descriptors are short.
	MaxOpenFiles int
	// MaxTimestampLead is how far a [Timestamp] may be ahead of the clock. The default
	// is an hour.
	MaxTimestampLead time.Duration

	// InMemory keeps the files in memory, outside the budget, until Close. The folder's
	// name is then used only in errors.
	InMemory bool
	// ReadOnly opens the database as one snapshot and changes nothing on disk. It
	// works beside a writer, and sees each commit that had reached the operating system.
	// It needs no right to write, and the writer never waits for it.
	ReadOnly bool
	// MustExist makes Open fail with [ErrNoDatabase], and create nothing, if there is no
	// database. ReadOnly implies it.
	MustExist bool

	// Clock replaces [time.Now] for timestamps and expiry. It is called concurrently. A
	// jump of over a minute is a step, like one of the system's clock: see [DB.ResetClock].
	Clock func() time.Time
	// Logger is told of flushes, compactions, throttling, steps of the clock and background errors. By
	// default nothing is logged. Its handler must not call this database.
	Logger *slog.Logger
}

// Durability is how far a write must get before its call returns. Whatever is lost
// in a crash, what remains is the commits up to some point, each of them whole. A
// Durability is a [WriteOption] too.
type Durability uint8

const (
	// Synced writes survive a power loss, and no read sees one before it would. Concurrent
	// writers share their syncs. Commits become visible in order, so any other write waits
	// for a synced one that is ahead of it.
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

// Compression is the codec for the blocks and large values that are still worth
// compressing once their columns are encoded.
type Compression uint8

const (
	// S2 is fast, and used only where it saves a fifth.
	S2 Compression = iota
	// Zstd makes smaller files, and slows the reads that miss the cache.
	Zstd
	// Uncompressed uses no codec.
	Uncompressed
)

const (
	defaultMemory, minMemory, maxMemory = 256 << 20, 4 << 20, 1 << 38
	defaultOpenFiles                    = 128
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
		Env: env.New(fs, o.Clock), Dir: dir, ReadOnly: o.ReadOnly, Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		Memory: cmp.Or(o.Memory, defaultMemory), OpenFiles: cmp.Or(o.MaxOpenFiles, defaultOpenFiles),
	}
	c.Files.Codec = [...]sstable.Codec{S2: sstable.S2, Zstd: sstable.Zstd, Uncompressed: sstable.Uncompressed}[o.Compression]
	c.Tune()
	return c
}
