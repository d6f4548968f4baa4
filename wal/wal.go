// Package wal is the write-ahead log (WAL). It makes records durable in order, with group commit,
// and replays them after a crash. A record is an opaque byte string. docs/format/log.md specifies
// the files.
//
// It is a part of package engine, and not a supported API: any name in it may change, and the
// functions that touch files refuse callers in other modules.
//
// A log is the consecutively numbered segment files that one Writer makes. A segment is a header
// followed by checksummed frames, of three kinds:
//
//   - A records frame holds the records that were queued for one write.
//   - A mark frame is empty. It is written after a sync, to record that the sync happened.
//   - An end frame says that the log continues in the next segment.
//
// Invariants:
//
//   - Replay returns a prefix of the appended records that includes every synced one, or an error.
//     It never skips a record.
//   - A new segment's header and name are durable before the previous segment gets its end frame.
//   - Every frame records how far the log was synced when the frame was written, and segments are
//     synced in order. So any later frame can tell corruption from a torn tail, which is an
//     unsynced write that a crash interrupted.
//   - Disk space is reserved before a record is accepted.
//   - A failed write or sync is never retried, and no segment is written again after recovery.
//
// The package starts no goroutine and no timer: the callers of Wait do the I/O.
//
// Start with Writer.Append, then Writer.Wait, which is group commit, and then Replay. Scavenge
// serves the repair tools, and reads past the corruption at which Replay stops.
package wal

import (
	"fmt"
	"strconv"
	"strings"
)

// maxRecord is the maximum length of a record: the largest batch, plus room for its commit header.
const maxRecord = 257 << 20

// Durability is how far a record must get before Wait returns.
type Durability uint8

const (
	// Synced survives a power loss.
	Synced Durability = iota
	// Written has been handed to the operating system, and survives a killed process.
	Written
	// Buffered may still be in the Writer's memory.
	Buffered
)

// Position orders the records of one Writer's log. A later record has a greater Position, whatever
// its segment, and zero is before every record. It is a counter, not a byte offset.
type Position uint64

// Name returns the file name of a segment, such as "000012.log".
func Name(number uint64) string { return fmt.Sprintf("%06d.log", number) }

// ParseName returns the number of the segment with this file name. It accepts
// only what Name returns.
func ParseName(name string) (uint64, bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, ".log"), 10, 64)
	if err != nil || Name(number) != name {
		return 0, false
	}
	return number, true
}
