package syntax

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Splitter cuts a stream into statements. It never waits for a byte after a statement's
// semicolon.
type Splitter struct {
	in           *bufio.Reader
	line, column int // of the byte last read
	ended        bool

	statement
}

// statement is what a Splitter knows of the statement that it is in.
type statement struct {
	text                   strings.Builder
	startLine, startColumn int
	// tooLong is set once the statement has been reported as too long.
	tooLong bool

	// closer is what ends the quotation or comment that is open, if one is.
	closer string

	batchFinder
}

// NewSplitter returns a splitter of r.
func NewSplitter(r io.Reader) *Splitter {
	return &Splitter{in: bufio.NewReaderSize(r, 64<<10), line: 1}
}

// Pending reports whether a statement or a comment has begun and not ended.
func (s *Splitter) Pending() bool { return s.begun() || s.closer != "" }

func (s *statement) begun() bool { return s.startLine != 0 }

// Next returns the next statement, without its semicolon, or io.EOF. The last needs no
// semicolon. A statement that is too long is an [Error] as soon as it passes the limit,
// and the next call skips the rest of it. Any other error is the reader's, and discards
// the statement that it cut short.
func (s *Splitter) Next() (Source, error) {
	for !s.ended {
		s.copyPlainBytes()
		done, err := s.step()
		s.ended = errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			s.statement = statement{}
			return Source{}, err
		}
		if s.text.Len() > maxBytes {
			s.text = strings.Builder{}
			s.tooLong = true
			err := fmt.Errorf("a statement is at most %d MiB", maxBytes>>20)
			return Source{}, &Error{Line: s.startLine, Column: s.startColumn, Err: err}
		}
		if s.ended && s.closer == "*/" && !s.begun() {
			return Source{}, &Error{Line: s.line, Column: s.column + 1, Err: errOpenComment}
		}
		if done || s.ended {
			source := Source{Text: s.text.String(), Line: s.startLine, Column: s.startColumn}
			whole := s.begun() && !s.tooLong
			s.statement = statement{}
			if whole {
				return source, nil
			}
		}
	}
	return Source{}, io.EOF
}

// copyPlainBytes is a fast path: it consumes buffered bytes up to the next that could change the state.
func (s *Splitter) copyPlainBytes() {
	buffered, _ := s.in.Peek(s.in.Buffered())
	n := 0
	if s.closer != "" {
		n = bytes.IndexByte(buffered, s.closer[0])
	} else if s.begun() {
		n = bytes.IndexAny(buffered, `;'"-/$`)
	}
	if n == 0 {
		return
	}
	if n > 0 {
		buffered = buffered[:n]
	}
	for _, b := range buffered {
		s.trackPosition(b)
		if s.closer == "" {
			s.feed(b)
		}
	}
	if s.begun() && !s.tooLong {
		s.text.Grow(len(buffered) + 2) // Grow doubles the buffer, where appending would grow it by less
		s.text.Write(buffered)
	}
	_, _ = s.in.Discard(len(buffered))
}

// step takes one byte, or two that belong together, and reports whether that ended the
// statement.
func (s *Splitter) step() (done bool, err error) {
	b, err := s.read()
	if err != nil {
		return false, err
	}
	if s.closer != "" {
		s.keep(b)
		if b != s.closer[0] {
			return false, nil
		}
		if len(s.closer) == 2 {
			next, err := s.peek()
			if next != s.closer[1] {
				return false, err
			}
			s.take()
		}
		s.closer = ""
		return false, nil
	}
	s.feed(b)
	if b == ';' && !s.inBatch {
		return true, nil
	}
	return false, s.stepInCode(b)
}

// stepInCode is step for a byte that is in no quotation or comment.
func (s *Splitter) stepInCode(b byte) (err error) {
	var next byte
	switch b {
	case '\'':
		s.closer = "'"
	case '"':
		s.closer = `"`
	case '-', '/', '$':
		next, err = s.peek()
		s.closer = closers[[2]byte{b, next}]
	case byteOrderMark[0]:
		if rest, _ := s.in.Peek(2); !s.begun() && string(rest) == byteOrderMark[1:] {
			s.column--
			_, err = s.in.Discard(2)
			return err
		}
	}
	if !s.begun() && !isSpace(b) && s.closer != "\n" && s.closer != "*/" {
		s.startLine = s.line
		s.startColumn = max(s.column, 1)
	}
	s.keep(b)
	if next != 0 && s.closer != "" {
		s.take()
	}
	return err
}

const byteOrderMark = "\uFEFF"

// closers gives the end of each comment or quotation that two bytes begin.
var closers = map[[2]byte]string{{'-', '-'}: "\n", {'/', '/'}: "\n", {'/', '*'}: "*/", {'$', '$'}: "$$"}

func (s *Splitter) read() (byte, error) {
	b, err := s.in.ReadByte()
	if err == nil {
		s.trackPosition(b)
	}
	return b, err
}

func (s *Splitter) trackPosition(b byte) {
	if b == '\n' {
		s.line++
		s.column = 0
	} else if utf8.RuneStart(b) {
		s.column++
	}
}

func (s *Splitter) peek() (byte, error) {
	next, err := s.in.Peek(1)
	if err != nil {
		return 0, err
	}
	return next[0], nil
}

// take keeps the byte that peek returned.
func (s *Splitter) take() {
	b, _ := s.read()
	s.keep(b)
}

func (s *statement) keep(b byte) {
	if s.begun() && !s.tooLong {
		s.text.WriteByte(b)
	}
}
