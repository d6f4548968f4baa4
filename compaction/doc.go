// Package compaction decides which SSTables to merge, and merges them. It is a part of package
// engine. Other modules can import it but it is not supported: its names may change in
// any release, and NewWorker refuses an Env that engine did not make.
//
// # Size-tiered compaction
//
// Each flush adds one sorted run to a table: SSTables that do not overlap, and that may have keys
// anywhere on the token ring. A run's level is its size tier, in powers of [Fanout]. Once a level
// has Fanout runs they are merged into the largest of them, the target. The others are its donors.
//
// A merge is incremental. Each step writes a file for each worker, adds them to the target, and excises the
// keys that they cover from the inputs, whose remainders stay in use as virtual SSTables. So a merge
// needs free space for only a few files, gives way to smaller merges, and resumes after a restart.
//
// Dead data starts work too: overwritten rows, rows under tombstones, and expired values.
//
// A merge copies references to large values, and leaves those in the SSTables that have them, which
// stay on disk as value files (value_policy.go). One that is largely garbage is evicted (value_files.go).
//
// # From Pick to the output file
//
//  1. [Policy.Pick] (pick.go) chooses the runs. planStep (step.go) chooses the keys of the
//     next step, and returns a [Plan].
//  2. [Plan.Job] (job.go) divides the table's sources into the inputs and all the others.
//     A [Team] may split that job by token range (split.go), and run the parts at once.
//  3. [Worker.Run] (worker.go) reads the inputs through a merging iterator, a version.Merger. It
//     copies whole the blocks that nothing overlaps (copy_blocks.go).
//  4. The purger (purge.go) removes what is dead from each row, by the rule of [Horizon.CanPurge].
//  5. The rest goes to an sstable.Writer, until the file is full (output.go).
//  6. The caller, background.Compactor, puts the [Result] in the plan's version.Edit, validates
//     that and installs it.
//
// A flush is a [Job] whose input is a memtable; see [Worker.RunAll]. The same Worker serves the
// export of a token range (walk.go, export.go) and its import (load.go). debt.go measures how far
// compaction is behind, for write stalls.
//
// # Invariants
//
//   - Policy decides from file statistics alone, with no I/O and no clock.
//   - No step changes the result of a read, and a table that takes no writes runs out of steps.
//   - Worker only writes new files. The caller installs them, and checks Result.Purged first.
package compaction
