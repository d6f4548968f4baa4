package manifest

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// branch is the history that a database has had since it was restored from a backup. Two
// restores give the same numbers to different commits, so numbers compare only within a
// branch. The history before any restore is the branch with id zero, which is not stored.
type branch struct {
	id uint64
	// since is the progress of the backup that was restored.
	since uint64
}

// BranchIfRestored begins a branch if c is of a backup that has taken a write, or is about
// to, and has no branch for it yet. A writer calls it for each manifest.
func (c *Counters) BranchIfRestored() {
	writtenSinceRestore := c.WasBackup() && !c.IsBackup()
	hasBranch := c.lastBranch().since == c.backup
	if !writtenSinceRestore || hasBranch {
		return
	}
	next := branch{id: rand.Uint64() | 1, since: c.backup}
	c.branches = append(slices.Clip(c.branches), next)
}

// dropEmptyBranch forgets a branch that has no commit. In a backup it would be taken for the
// branch of every database that is restored from it.
func (c *Counters) dropEmptyBranch() {
	if c.lastBranch().since == c.progress() {
		c.branches = c.branches[:len(c.branches)-1]
	}
}

func (c *Counters) lastBranch() branch {
	if len(c.branches) == 0 {
		return branch{}
	}
	return c.branches[len(c.branches)-1]
}

// Includes reports whether c's history has every commit and change in that of other, which
// has the same ID.
func (c *Counters) Includes(other *Counters) bool {
	wanted := other.lastBranch().id
	end := c.progress() // of the branch that the loop is at
	for _, b := range slices.Backward(c.branches) {
		if b.id == wanted {
			return other.progress() <= end
		}
		end = b.since
	}
	return wanted == 0 && other.progress() <= end
}

// SameCopy reports whether c and other, which have the same ID, are of one copy of the database, in
// which a number stands for the same file throughout. Each backup begins another copy.
func (c *Counters) SameCopy(other *Counters) bool { return c.backup == other.backup }

func appendBranches(dst []byte, branches []branch) []byte {
	dst = wire.AppendCount(dst, len(branches))
	for _, b := range branches {
		dst = binary.LittleEndian.AppendUint64(dst, b.id)
		dst = binary.AppendUvarint(dst, b.since)
	}
	return dst
}

func readBranches(in *wire.Reader) (branches []branch) {
	var last branch
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		next := branch{id: in.Uint64(), since: in.Uvarint()}
		if next.id == 0 || next.since <= last.since {
			in.Fail()
		}
		branches = append(branches, next)
		last = next
	}
	return branches
}
