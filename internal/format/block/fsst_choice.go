package block

const (
	// leastSample is the fewest bytes of a column that are worth a table.
	leastSample = 24 << 10
	// worthwhile is the coded size, over the plain size, that a table must reach.
	worthwhile = 0.85
	// drift is how much worse than when it was new a table may code before it
	// is trained again.
	drift = 1.06
)

// FSSTEncoders keeps the symbol tables of the last file written, because training is
// slow and the next file is likely to hold the same kind of text. So a table
// may know words that a file lacks, and must be stored pruned: see Coder.Track.
// The zero value is ready. It is not safe for concurrent use.
type FSSTEncoders struct {
	// kept is in the order in which the last file's columns asked.
	kept [MaxTables]*FSSTEncoder
}

// fitted returns a coder that suits sample, or nil. The columns of a file that look
// like text take turns from zero, which fitted counts in *turn.
func (cs *FSSTEncoders) fitted(turn *int, sample list) *FSSTEncoder {
	if *turn >= len(cs.kept) || sample.len() == 0 || sample.size() < leastSample || !looksLikeText(sample) {
		return nil
	}
	var trial writer
	if e := trial.putTexts(sample.slice(0, min(sample.len(), 256)), nil); e != Plain {
		return nil
	}
	c := cs.kept[*turn]
	*turn++
	if c == nil {
		c = new(FSSTEncoder)
		cs.kept[*turn-1] = c
	} else if c.ratio < worthwhile && c.measure(sample, 8) < c.ratio*drift {
		return c
	}
	// The last eighth is held back: a table flatters the text it was trained on.
	cut := sample.len() - sample.len()/8 - 1
	c.train(sample.slice(0, cut))
	if c.ratio = c.measure(sample.slice(cut, sample.len()), 1); c.ratio >= worthwhile {
		return nil
	}
	return c
}

// looksLikeText reports whether the bytes are uneven enough to be worth training
// on. Two random bytes are equal once in 256 times.
func looksLikeText(sample list) bool {
	var counts [256]int
	data := sample.data[sample.ends[0]:][:min(sample.size(), 8<<10)]
	pairs := 0
	for _, b := range data {
		pairs += counts[b]
		counts[b]++
	}
	return pairs > len(data)*len(data)/2/128
}
