package block

// CodeLike has the waiting and later rows coded as those of like are: each vector that uses a
// symbol table there uses the same here. uses has a record for each of like's tables. A vector
// that already has a coder keeps it.
func (b *Builder) CodeLike(like *Rows, uses []*SymbolUse, encoders *FSSTEncoders) {
	borrow := func(encoder **FSSTEncoder, v *texts) {
		if *encoder == nil {
			*encoder = encoders.borrowed(v.slot, uses[v.slot])
		}
	}
	if like.partitions.coded() {
		borrow(&b.partitionEncoder, &like.partitions.rests)
	}
	if like.clustering.coded() {
		borrow(&b.clusteringEncoder, &like.clustering.rests)
	}
	like.needColumns()
	stored := like.columns
	for c, column := range b.layout.Columns {
		for len(stored) > 0 && stored[0].id < column.ID {
			stored = stored[1:]
		}
		if len(stored) > 0 && stored[0].id == column.ID && stored[0].encoding == Coded {
			borrow(&b.columns[c].encoder, &stored[0].texts)
		}
	}
}

// borrowed returns a coder for a table that was trained elsewhere, or nil if the table
// cannot spell every text.
func (cs *FSSTEncoders) borrowed(slot uint8, use *SymbolUse) *FSSTEncoder {
	if cs.kept[slot] != nil && cs.kept[slot].use == use {
		return cs.kept[slot]
	}
	table := use.table
	if len(table) < singleBytes*entrySize {
		return nil
	}
	for code := range singleBytes {
		if load(table[code*entrySize:]) != singleByte(code) {
			return nil
		}
	}
	if cs.kept[slot] == nil {
		cs.kept[slot] = new(FSSTEncoder)
	}
	c := cs.kept[slot]
	c.adopt(nil)
	for c.count = singleBytes; c.count < len(table)/entrySize; c.count++ {
		// A table from a parcel may hold anything.
		s := load(table[c.count*entrySize:])
		if s.length() >= 2 && s.length() <= maxSymbol && s == s.cut(s.length()) {
			c.enter(s)
		}
	}
	c.Slot = slot
	c.use = use
	c.ratio = worthwhile // unknown, so that fitted trains it anew
	return c
}
