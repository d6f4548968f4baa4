package keycodec

import (
	"strconv"
	"strings"
)

// A scanner consumes text from the left. After a mismatch it is failed for
// good, and what its methods return means nothing.
type scanner struct {
	text   string
	failed bool
}

func (s *scanner) done() bool { return !s.failed && s.text == "" }

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

// accept consumes one byte if it is among those of set.
func (s *scanner) accept(set string) bool {
	if s.text == "" || strings.IndexByte(set, s.text[0]) < 0 {
		return false
	}
	s.text = s.text[1:]
	return true
}

func (s *scanner) expect(set string) { s.require(s.accept(set)) }

// sign consumes a sign, and returns -1, +1, or 0 if there is none.
func (s *scanner) sign() int64 {
	switch {
	case s.accept("-"):
		return -1
	case s.accept("+"):
		return 1
	}
	return 0
}

// digits consumes any number of digits.
func (s *scanner) digits() string {
	n := 0
	for n < len(s.text) && s.text[n]-'0' <= 9 {
		n++
	}
	digits := s.text[:n]
	s.text = s.text[n:]
	return digits
}

// number consumes a number of minLen to maxLen digits that is at most limit.
func (s *scanner) number(minLen, maxLen int, limit int64) int64 {
	digits := s.digits()
	n, err := strconv.ParseInt(digits, 10, 64)
	s.require(err == nil && len(digits) >= minLen && len(digits) <= maxLen && n <= limit)
	return n
}

const spaces = " \t\r\n"

func (s *scanner) skipSpace() { s.text = strings.TrimLeft(s.text, spaces) }

// acceptPunct and expectPunct are accept and expect after any spaces.
func (s *scanner) acceptPunct(set string) bool {
	s.skipSpace()
	return s.accept(set)
}

func (s *scanner) expectPunct(set string) { s.require(s.acceptPunct(set)) }

// word consumes any spaces, and then all up to the next space or one of marks.
func (s *scanner) word(marks string) string {
	s.skipSpace()
	n := 0
	for n < len(s.text) && strings.IndexByte(marks, s.text[n]) < 0 && strings.IndexByte(spaces, s.text[n]) < 0 {
		n++
	}
	word := s.text[:n]
	s.text = s.text[n:]
	return word
}

// quoted consumes the rest of a string whose opening quote has been consumed.
func (s *scanner) quoted(quote byte) string {
	single := string(quote)
	doubled := single + single
	for n := 0; ; n += 2 {
		i := strings.IndexByte(s.text[n:], quote)
		s.require(i >= 0)
		if s.failed {
			return ""
		}
		n += i
		if !strings.HasPrefix(s.text[n:], doubled) {
			text := s.text[:n]
			s.text = s.text[n+1:]
			return strings.ReplaceAll(text, doubled, single)
		}
	}
}
