package block

import "slices"

const (
	// minSample is the fewest bytes of a column that are worth a table.
	minSample = 24 << 10
	// maxRatio is the encoded size over the plain size that a table must stay below.
	maxRatio = 0.85
	// maxDrift is the factor by which a table's ratio may worsen before it is retrained.
	maxDrift = 1.06
)

// FSSTEncoders chooses the symbol tables of one writer's files. Training is slow, so it reuses a column's
// table from the library, or else that of the last file written, which probably holds similar text. A table
// may therefore hold words that a file lacks, and must be stored pruned: see [FSSTEncoder.Track]. The zero
// value is ready. It is not safe for concurrent use.
type FSSTEncoders struct {
	// Library may be shared with other writers. If it is nil, one is made.
	Library *Library
	// kept is in the order of the last file's text columns.
	kept [MaxTables]*FSSTEncoder
}

// forSample returns an encoder that compresses a column's sample well, or nil. Each column of a file that
// looks like text takes the next kept encoder. *next counts those taken, and starts at zero for each file.
func (es *FSSTEncoders) forSample(next *int, column textColumn, sample list) *FSSTEncoder {
	if *next >= len(es.kept) || sample.len() == 0 || sample.size() < minSample || !looksLikeText(sample) {
		return nil
	}
	var trial writer
	if trial.putTexts(sample.slice(0, min(sample.len(), 256)), codedList{}, nil) != Plain {
		return nil // a cheaper encoding applies
	}
	if es.kept[*next] == nil {
		es.kept[*next] = new(FSSTEncoder)
	}
	e := es.kept[*next]
	*next++

	if es.Library == nil {
		es.Library = new(Library)
	}
	library := es.Library
	library.mu.Lock()
	defer library.mu.Unlock()
	candidates := slices.Compact([]*trainedTable{library.find(column), e.trained})
	if !slices.ContainsFunc(candidates, func(t *trainedTable) bool { return e.adopt(t, sample) }) {
		library.lastID++
		if !e.trainAndMeasure(library.lastID, sample) {
			return nil
		}
	}
	library.shelve(column, e.trained)
	return e
}

// adopt gives e a table, which may be nil, and reports whether that compresses sample about as well as it
// did the text that it was trained on. This is how a stale table is noticed.
func (e *FSSTEncoder) adopt(t *trainedTable, sample list) bool {
	if t == nil {
		return false
	}
	if e.trained != t {
		e.setTable(nil)
		for _, s := range t.symbols[singleBytes:] {
			e.insert(s) // in the same order, so it collides no more than it did in training
			e.count++
		}
		e.trained = t
	}
	return e.measure(sample, 8) < t.ratio*maxDrift
}

// trainAndMeasure gives e a new table with the given id, and reports whether that is worth using.
func (e *FSSTEncoder) trainAndMeasure(id uint32, sample list) bool {
	// Measure on a held-out eighth, because a table overfits its training text.
	cut := sample.len() - sample.len()/8 - 1
	e.train(sample.slice(0, cut))
	ratio := e.measure(sample.slice(cut, sample.len()), 1)
	if ratio >= maxRatio {
		return false
	}
	e.trained = &trainedTable{id: id, symbols: slices.Clone(e.symbols[:e.count]), ratio: ratio}
	return true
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
