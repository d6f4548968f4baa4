package record

import (
	"bytes"
	"errors"
	"io"
)

const (
	// windowSize is also how far into a file its header may end.
	windowSize = 512 << 10
	// maxRecord holds the largest row, of 64 MiB, written in hex.
	maxRecord = 160 << 20
)

var errLongRecord = errors.New("the row is longer than 160 MiB; is a quote left open?")

// window is the part of a text that has been read and not yet taken. A parser that
// finds a record cut short asks for more and starts that record again. The window
// doubles when one record fills it, so that costs linear time.
type window struct {
	source io.Reader
	buf    []byte
	at     int
	line   int   // of buf[at]
	err    error // why there is no more
}

func newWindow(source io.Reader) *window {
	return &window{source: source, buf: make([]byte, 0, windowSize), line: 1}
}

func (w *window) rest() []byte { return w.buf[w.at:] }

// whole reports whether the text ends where rest does.
func (w *window) whole() bool { return w.err == io.EOF } //nolint:errorlint // a wrapped EOF is a failure

// more reads on, which moves the bytes of rest. It returns false if the text had ended.
func (w *window) more() bool {
	rest := w.rest()
	if w.err == nil && len(rest) >= maxRecord {
		w.err = errLongRecord
	}
	if w.err != nil {
		return false
	}
	if len(rest) > cap(w.buf)/2 && cap(w.buf) < maxRecord {
		w.buf = make([]byte, 0, min(2*cap(w.buf), maxRecord))
	}
	w.buf = append(w.buf[:0], rest...)
	w.at = 0
	for len(w.buf) < cap(w.buf) && w.err == nil {
		var n int
		n, w.err = w.source.Read(w.buf[len(w.buf):cap(w.buf)])
		w.buf = w.buf[:len(w.buf)+n]
	}
	return true
}

// end is the error with which a reader stops when more has failed.
func (w *window) end() error {
	if w.whole() {
		return io.EOF
	}
	return &Error{Line: w.line, Err: w.err}
}

// take moves past n bytes, which must not end between a CR and its LF.
func (w *window) take(n int) {
	w.line += countLines(w.rest()[:n])
	w.at += n
}

// countLines counts line ends, each of which is LF, CRLF or CR.
func countLines(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return n
}

// lineEnd returns the length of text's first line, without and with its end. It fails
// if that depends on what follows text.
func lineEnd(text []byte, whole bool) (length, next int, ok bool) {
	for length < len(text) && text[length] != '\n' && text[length] != '\r' {
		length++
	}
	switch rest := text[length:]; {
	case len(rest) == 0 || string(rest) == "\r":
		return length, len(text), whole
	case rest[0] == '\r' && rest[1] == '\n':
		return length, length + 2, true
	}
	return length, length + 1, true
}
