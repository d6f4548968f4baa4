// Package wal is the write-ahead log: it makes records of bytes durable, in
// order, and gives them back after a crash. docs/format/log.md specifies the files.
//
// It is a part of package engine, and not a supported API: any name in it may
// change, and what touches files refuses callers in other modules.
//
// A log is the run of consecutively numbered segments that one Writer makes.
// These hold throughout:
//
//   - Replay gives a prefix of the records appended, with every synced one in
//     it, or an error. It never gives a gap.
//   - A segment is durable, header and name, before the one before it is ended.
//   - A frame never says that more is synced than is, and an earlier segment is
//     synced before a later one, so any later frame can tell a torn tail from damage.
//   - Space is reserved before a record is accepted.
//   - A failed write or sync is never tried again, and no segment is written
//     again after recovery.
//
// The package starts no goroutine and no timer: those who wait do the I/O.
//
// Start with Writer.Append, then Writer.Wait, which is group commit, and then Replay.
// Scavenge is for the tools, and reads what Replay refuses.
package wal

import (
	"fmt"
	"strconv"
	"strings"
)

// maxRecord is the greatest length of a record: the largest batch, and room for
// what is logged with it.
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

// Position is a place in one Writer's log. A later record has a greater
// Position, whatever its segment, and zero is before every record.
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
