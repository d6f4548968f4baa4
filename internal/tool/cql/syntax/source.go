// Package syntax turns CQL text into statements. It knows no tables and no types.
//
// A Splitter cuts a stream into Sources, Parse makes a Statement of each, and tree.go
// lists what those are. Splitting comes first, and understands only quotes, comments and
// batches, so a statement that is wrong or too long never hides where the next begins.
//
// No input makes a function panic, or take more than linear time.
package syntax

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits on one statement.
const (
	maxBytes = 64 << 20
	maxDepth = 32
	// maxTokens bounds the memory of a tree, which is many times that of its text.
	maxTokens = 1 << 23
	// maxListed bounds the lists whose members take hundreds of bytes each: selectors,
	// relations and names.
	maxListed = 1 << 16
)

// Source is the text of one statement, and where it begins in its input. Lines and
// columns count from 1, and columns count characters.
type Source struct {
	Text         string
	Line, Column int
}

// Pos is an offset in a Source's text.
type Pos int32

type positionedError struct {
	error
	at Pos
}

func (e positionedError) Unwrap() error { return e.error }

// Errorf returns an error at p, which [Source.Locate] turns into a line and column.
func (p Pos) Errorf(format string, args ...any) error { return p.Wrap(fmt.Errorf(format, args...)) }

// Wrap puts err at p, unless it is nil or has a position already.
func (p Pos) Wrap(err error) error {
	if _, positioned := errors.AsType[positionedError](err); positioned || err == nil {
		return err
	}
	return positionedError{error: err, at: p}
}

// Error is a failure at a position in the input.
type Error struct {
	Line, Column int
	Err          error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Locate returns err as an [Error], at the start of s if it has no position. Nil stays nil.
func (s Source) Locate(err error) error {
	if err == nil {
		return nil
	}
	positioned, _ := errors.AsType[positionedError](err)
	before := s.Text[:positioned.at]
	column := s.Column
	if i := strings.LastIndexByte(before, '\n'); i >= 0 {
		column = 1 + utf8.RuneCountInString(before[i+1:])
	} else {
		column += utf8.RuneCountInString(before)
	}
	return &Error{Line: s.Line + strings.Count(before, "\n"), Column: column, Err: err}
}
