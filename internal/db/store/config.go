package store

import (
	"log/slog"
	"runtime"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/sstable"
)

// Config is a store's settings. None has a default.
type Config struct {
	Env      env.Env
	Dir      string
	ReadOnly bool
	Logger   *slog.Logger

	// Memory is the budget, and MemtableSize the most that a memtable is filled to.
	Memory, MemtableSize int64
	OpenFiles            int
	Files                sstable.Options
	Policy               compaction.Policy
	// Workers and MinPartSize are the Size and MinPartSize of each compaction.Team.
	Workers     int
	MinPartSize int64
	// MinParallelRows is as in commit.Config.
	MinParallelRows int
	// IdleAfter is the time without a commit after which the database is idle.
	IdleAfter time.Duration
	// Manual starts no goroutine and stalls no writer: background work is done only by
	// Compactor.Step and Idle.EnterIdle, or by a writer that needs it. It makes a history repeatable.
	Manual bool
	// Hurried, if not nil, takes the place of the rule by which a flush leaves large values uncompressed.
	// Without it, that never happens in Manual mode.
	Hurried func() bool
}

// Tune sets the sizes that follow from the memory budget.
func (c *Config) Tune() {
	// In a small budget the workers' buffers leave less than half for two memtables.
	c.MemtableSize = min(c.Memory/4, max(c.Memory/3-5<<20, c.Memory/8), 512<<20)
	// Compaction needs room for a few files, so those of a small database are smaller.
	c.Files.BlockSize = 4 << 10
	c.Files.FileSize = min(max(c.Memory/8, 8<<20), 32<<20)
	c.Files.FilterKeys = int(min(max(c.Memory/512, 16<<10), 1<<20))
	c.Files.LargeValues.MinSize = 16 << 10
	c.Files.LargeValues.MinFileBytes = c.Files.FileSize / 8
	c.Files.LargeValues.MinFileShare = 7.0 / 8
	c.Policy = compaction.Policy{FileSize: c.Files.FileSize, LevelBase: c.MemtableSize / 32, Slack: 2 * c.MemtableSize}
	// Each of the two teams gets a worker for each core, within a ninth of the memory and a
	// sixteenth of the open files.
	c.Workers = max(1, min(runtime.GOMAXPROCS(0), int(c.Memory/9/c.workerMemory()), c.OpenFiles/16))
	c.MinPartSize = 8 << 20
	c.MinParallelRows = 8
	c.IdleAfter = 5 * time.Second
}

// workerBuffers is about what a worker holds, beyond its filter's entries.
const workerBuffers = 3 << 20

// workerMemory is what the budget is charged for one worker.
func (c *Config) workerMemory() int64 {
	return min(c.Memory/8, workerBuffers+12*int64(c.Files.FilterKeys))
}
