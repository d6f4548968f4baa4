package block

const (
	// minSample is the fewest bytes of a column that are worth a table.
	minSample = 24 << 10
	// maxRatio is the encoded size over the plain size that a table must stay below.
	maxRatio = 0.85
	// maxDrift is the factor by which a table's ratio may worsen before it is retrained.
	maxDrift = 1.06
)

// FSSTEncoders keeps the encoders of the last file written, because training is slow and the
// next file probably holds similar text. A table may therefore hold words that a file lacks, and
// must be stored pruned: see [FSSTEncoder.Track]. The zero value is ready. It is not safe for
// concurrent use.
type FSSTEncoders struct {
	// kept is in the order of the last file's text columns.
	kept [MaxTables]*FSSTEncoder
}

// forSample returns an encoder that compresses sample well, or nil. Each column of a file that
// looks like text takes the next kept encoder, which is retrained if it no longer fits. *next
// counts those taken, and starts at zero for each file.
func (es *FSSTEncoders) forSample(next *int, sample list) *FSSTEncoder {
	if *next >= len(es.kept) || sample.len() == 0 || sample.size() < minSample || !looksLikeText(sample) {
		return nil
	}
	var trial writer
	if trial.putTexts(sample.slice(0, min(sample.len(), 256)), nil) != Plain {
		return nil // a cheaper encoding applies
	}
	slot := *next
	*next++
	c := es.kept[slot]
	if c == nil {
		c = new(FSSTEncoder)
		es.kept[slot] = c
	} else if c.ratio < maxRatio && c.measure(sample, 8) < c.ratio*maxDrift {
		return c
	}
	// Measure on a held-out eighth, because a table overfits its training text.
	cut := sample.len() - sample.len()/8 - 1
	c.train(sample.slice(0, cut))
	c.ratio = c.measure(sample.slice(cut, sample.len()), 1)
	if c.ratio >= maxRatio {
		return nil
	}
	return c
}

// looksLikeText reports whether the byte distribution is skewed enough to be worth training on.
// Two random bytes are equal once in 256 times; it asks for twice that rate.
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
