// Package compaction decides what to merge, and merges it. It is a part of package
// engine. Other modules can import it but it is not supported: its names may change in
// any release, and NewWorker refuses an Env that engine did not make.
//
// Every flush covers the whole ring, so a table is a few sorted runs. A run's
// level is its size in powers of four, and four runs of one level are merged into
// one. A merge goes in steps of one output file, each of which cuts its keys out
// of the inputs, so it needs room for a few files and can stop at any step.
//
// Dead data starts work too: versions of the same rows, rows under tombstones,
// and values that have expired. Runs that will soon expire are left to do so.
//
// These hold throughout:
//
//   - Policy decides from file statistics alone, with no I/O and no clock.
//   - No step changes an answer, and a table that is left alone runs out of steps.
//   - Worker only writes new files. The caller installs them, and checks Result.Purged first.
//
// Start with Policy.Pick, then Worker.Run, then the purge rule in sweep.go. Flushes use the
// same Worker, and so do the two ends of a moving range, in walk.go, ship.go and load.go.
package compaction
