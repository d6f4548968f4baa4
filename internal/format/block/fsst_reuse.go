package block

// ReuseSymbols makes b encode each key and column with the symbol table that the block like uses
// for it, so that new and copied blocks can share a file. uses has a record for each of like's
// tables. A key or column that already has an encoder keeps it.
func (b *Builder) ReuseSymbols(like *Rows, uses []*SymbolUse, encoders *FSSTEncoders) {
	reuse := func(encoder **FSSTEncoder, v *values) {
		if *encoder == nil {
			*encoder = encoders.forTable(v.slot, uses[v.slot])
		}
	}
	if like.header.partitions.usesFSST() {
		reuse(&b.partitionEncoder, &like.header.partitions.rests)
	}
	if like.clustering.usesFSST() {
		reuse(&b.clusteringEncoder, &like.clustering.rests)
	}
	stored := like.columns
	for c, column := range b.layout.Columns {
		for len(stored) > 0 && stored[0].id < column.ID {
			stored = stored[1:]
		}
		if len(stored) > 0 && stored[0].id == column.ID && stored[0].values.encoding == FSST {
			reuse(&b.columns[c].encoder, &stored[0].values)
		}
	}
}

// forTable returns an encoder for a table that was trained elsewhere. It returns nil if the
// table lacks any single byte, and so cannot encode every text.
func (es *FSSTEncoders) forTable(slot uint8, use *SymbolUse) *FSSTEncoder {
	if es.kept[slot] != nil && es.kept[slot].use == use {
		return es.kept[slot]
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
	if es.kept[slot] == nil {
		es.kept[slot] = new(FSSTEncoder)
	}
	c := es.kept[slot]
	c.setTable(nil)
	for c.count = singleBytes; c.count < len(table)/entrySize; c.count++ {
		// An imported table is untrusted, so malformed entries are skipped.
		s := load(table[c.count*entrySize:])
		if s.length() >= 2 && s.length() <= maxSymbolLen && s == s.cut(s.length()) {
			c.insert(s)
		}
	}
	c.Slot = slot
	c.use = use
	return c
}
