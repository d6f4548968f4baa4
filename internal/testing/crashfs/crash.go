package crashfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// nameChange is an unsynced create, link, remove or rename.
type nameChange struct {
	name  string
	inode *inode // nil for a remove
	moved bool   // the inode loses its former name in the same step
}

func (ch nameChange) apply(names map[string]*inode) {
	if ch.moved {
		maps.DeleteFunc(names, func(_ string, n *inode) bool { return n == ch.inode })
	}
	if ch.inode == nil {
		delete(names, ch.name)
	} else {
		names[ch.name] = ch.inode
	}
}

// Crash returns the file system as it might be found after a power loss now.
// It holds all that was synced and, as the seed chooses:
//   - any subset of the unsynced creates, links, removes and renames, each one whole;
//   - for each file, any length from the synced one to the present one;
//   - for each 512-byte sector, any state it has had since it was synced, or one
//     torn between two of them.
//
// Seed 0 keeps nothing that was not synced. The image has c's capacity, and no
// hook, counts, locks or open files. c is not affected.
func (c *FS) Crash(seed uint64) *FS {
	c.mu.Lock()
	defer c.mu.Unlock()
	image := c.emptyImage()
	image.durable = maps.Clone(c.durable)
	if seed != 0 {
		r := rand.New(rand.NewPCG(seed, 0))
		for _, change := range randomSubset(c.pending, r) {
			change.apply(image.durable)
		}
	}
	found := map[*inode]*inode{}
	for name, n := range image.durable {
		survivor := found[n]
		if survivor == nil {
			kept := n.crash(seed)
			image.used += kept.size
			survivor = &inode{id: n.id, cache: kept.share(), disk: kept.share()}
			found[n] = survivor
		}
		survivor.refs++
		image.names[name] = survivor
		image.durable[name] = survivor
	}
	return image
}

// crash returns the contents that the file might have after a power loss. It draws from a
// generator of the inode's own, so the order in which inodes are visited does not matter.
func (n *inode) crash(seed uint64) contents {
	kept := n.disk.share()
	if seed == 0 || len(n.writes)+len(n.lengths) == 0 {
		return kept
	}
	r := rand.New(rand.NewPCG(seed, n.id))
	writes := randomSubset(n.writes, r)
	// One crash in four tears a write: only a prefix of its sector reaches the disk.
	torn := -1
	if len(writes) > 0 && r.IntN(4) == 0 {
		torn = r.IntN(len(writes))
	}
	for i, w := range writes {
		if i == torn {
			var s sector
			if old := kept.get(w.index); old != nil {
				s = *old
			}
			copy(s[:r.IntN(sectorSize)], w.data[:])
			w.data = &s
		}
		kept.set(w.index, w.data)
	}
	if len(n.lengths) > 0 {
		switch r.IntN(6) {
		case 0: // the synced length
		case 1: // any length that it has had since the sync
			kept.size = n.lengths[r.IntN(len(n.lengths))]
		case 2:
			// Any length between the synced one and the present one.
			shorter := min(kept.size, n.cache.size)
			longer := max(kept.size, n.cache.size)
			kept.size = shorter + r.Int64N(max(longer-shorter, 1))
		default:
			kept.size = n.cache.size
		}
	}
	kept.resize(kept.size)
	return kept
}

// randomSubset returns a subset of changes, in order. Tossing a coin for each would
// almost never keep all, none, or all but one of many, so those are cases of their own.
func randomSubset[T any](changes []T, r *rand.Rand) []T {
	if len(changes) == 0 {
		return nil
	}
	switch r.IntN(6) {
	case 0:
		return nil
	case 1:
		return changes
	case 2:
		return changes[:r.IntN(len(changes))]
	case 3:
		lost := r.IntN(len(changes))
		return slices.Concat(changes[:lost], changes[lost+1:])
	}
	return slices.DeleteFunc(slices.Clone(changes), func(T) bool { return r.IntN(2) == 0 })
}

// Kill returns the file system as the next process would find it if this one
// were killed now: everything is there, and what was unsynced can still be lost
// to a Crash. The image has c's capacity, and no hook, counts, locks or open
// files. c is not affected.
func (c *FS) Kill() *FS {
	c.mu.Lock()
	defer c.mu.Unlock()
	image := c.emptyImage()
	copies := map[*inode]*inode{nil: nil}
	copyOf := func(n *inode) *inode {
		if _, ok := copies[n]; !ok {
			copies[n] = &inode{
				id:       n.id,
				reserved: n.reserved,
				cache:    n.cache.share(),
				disk:     n.disk.share(),
				writes:   slices.Clip(n.writes),
				lengths:  slices.Clip(n.lengths),
			}
		}
		return copies[n]
	}
	for name, n := range c.names {
		image.names[name] = copyOf(n)
		image.names[name].refs++
		if image.names[name].refs == 1 {
			image.used += n.diskUsage()
		}
	}
	for name, n := range c.durable {
		image.durable[name] = copyOf(n)
	}
	for _, change := range c.pending {
		change.inode = copyOf(change.inode)
		image.pending = append(image.pending, change)
	}
	return image
}

func (c *FS) emptyImage() *FS {
	image := New()
	maps.Copy(image.dirs, c.dirs)
	image.inodes = c.inodes
	image.capacity = c.capacity
	image.createCost = c.createCost
	maps.Copy(image.access, c.access)
	return image
}
