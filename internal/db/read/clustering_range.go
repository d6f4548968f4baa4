package read

import "bytes"

// With Query.Clustering, a Scanner seeks to the start of that range in each partition, and from
// its end to the next partition.

// skipToClusteringRange skips the next row, and those like it in its partition, if it lies outside
// Query.Clustering. It reports whether it did.
func (s *Scanner) skipToClusteringRange() bool {
	wanted := s.query.Clustering
	key := s.rows.slice.Batch.Clustering(s.rows.slice.From)
	tooEarly := bytes.Compare(key, wanted.Lo) < 0
	tooLate := bytes.Compare(key, wanted.Hi) >= 0
	start := wanted.Lo
	if s.query.Reverse {
		tooEarly, tooLate = tooLate, tooEarly
		start = wanted.Hi
	}
	if !tooEarly && !tooLate {
		return false
	}
	s.seekKey = append(s.seekKey[:0], s.rows.partition()...)
	if tooLate {
		s.rows.skipPartition(s.seekKey, &s.buf)
		return true
	}
	s.seekKey = append(s.seekKey, start...)
	s.rows.skipTo(s.seekKey)
	return true
}

// skipTo skips the rows that come before a bound, of which the next row is one. A row that equals
// the bound is above it, and so is skipped only in reverse.
func (v *visibleIter) skipTo(bound []byte) {
	s := &v.slice
	for s.From < s.To && (bytes.Compare(s.Batch.Key(s.From), bound) < 0) != v.scan.Reverse {
		s.From++
	}
	v.atVisible = false
	// The skipped rows may be visible, so a dead range must not extend back over them.
	v.streak.restartAfter(bound)
	if s.From == s.To {
		v.merger.SkipTo(bound)
	}
}
