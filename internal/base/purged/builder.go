package purged

// Builder gathers the purges of a flush or compaction. The zero value is empty.
type Builder struct {
	done   Map
	recent []Interval // not yet merged into done
}

// Add notes that something stamped time has been purged at a key.
func (b *Builder) Add(key []byte, time int64) {
	slot := SlotOf(key)
	if last := len(b.recent) - 1; last >= 0 && b.recent[last].First == slot {
		b.recent[last].Time = max(b.recent[last].Time, time)
		return
	}
	if len(b.recent) == 16*maxIntervals {
		b.done = b.Map()
		b.recent = b.recent[:0]
	}
	b.recent = append(b.recent, Interval{First: slot, Last: slot, Time: time})
}

// Map returns all that has been added.
func (b *Builder) Map() Map { return b.done.With(b.recent...) }

// Reset empties b.
func (b *Builder) Reset() {
	b.done = nil
	b.recent = b.recent[:0]
}
