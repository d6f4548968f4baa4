package parse

// scanner consumes a collection from the left. After a mismatch it is failed for good, and what
// its methods return means nothing.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) done() bool      { return !s.failed && len(s.rest) == 0 }
func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

func (s *scanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) skipSpace() {
	for len(s.rest) > 0 && (s.rest[0] == ' ' || s.rest[0]-'\t' <= '\r'-'\t') {
		s.rest = s.rest[1:]
	}
}
