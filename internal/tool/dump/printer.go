package dump

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/db/version"
)

// Options say what a Printer writes. The zero value writes everything, as one JSON array.
type Options struct {
	Times
	// Lines writes each element of the array on a line, without the array. Rows writes a
	// line of text for each row and tombstone in place of JSON.
	Lines, Rows bool
	// Keys writes only partition keys.
	Keys bool
	// Tombstones leaves out all but deletes and expired cells.
	Tombstones bool
}

// format is a Visitor that writes.
type format interface {
	Visitor
	// begin and end come before and after each SSTable, and finish after the last.
	begin(Text)
	end()
	finish()
}

// Printer writes SSTables, one after another.
type Printer struct {
	options Options
	out     *jsonWriter
	format  format
}

// NewPrinter begins the output.
func NewPrinter(w io.Writer, o Options) *Printer {
	p := &Printer{options: o, out: &jsonWriter{w: bufio.NewWriterSize(w, 64<<10)}}
	switch {
	case o.Rows:
		p.format = &rowFormat{out: p.out}
	case o.Keys:
		p.format = keysFormat{jsonFormat: newJSON(p.out, o.Lines)}
	default:
		p.format = newJSON(p.out, o.Lines)
	}
	return p
}

// Add writes what a selection has of an SSTable, or as much of that as can be read.
func (p *Printer) Add(sst version.VirtualSST, s Selection) error {
	p.format.begin(Text{Times: p.options.Times, Table: sst.Table})
	defer p.format.end()
	v := &selector{Visitor: p.format, excluded: s.Excluded}
	if p.options.Tombstones {
		v.Visitor = &tombstoneFilter{Visitor: p.format, now: p.options.Now}
	}
	for _, keys := range s.Ranges {
		keys = keys.Intersect(sst.Range)
		if keys.Empty() {
			continue
		}
		if err := Walk(version.VirtualSST{File: sst.File, Range: keys}, v); err != nil {
			return err
		}
	}
	return nil
}

// Failed reports whether the output has refused a write, so that adding more is useless.
func (p *Printer) Failed() bool { return p.out.err != nil }

// Close ends the output, and returns the first error in writing it.
func (p *Printer) Close() error {
	p.format.finish()
	return p.out.finish()
}

// selector leaves out some partitions. It reports a route's delete once, though each range
// that is walked in the route finds it.
type selector struct {
	Visitor
	excluded [][]byte
	route    []byte
	reported []Deletion // of route
}

// Route implements Visitor.
func (s *selector) Route(h Head) error {
	if !bytes.Equal(h.Encoded, s.route) {
		s.route = bytes.Clone(h.Encoded)
		s.reported = nil
	}
	if slices.Contains(s.reported, *h.Deletion) {
		return nil
	}
	s.reported = append(s.reported, *h.Deletion)
	return s.Visitor.Route(h)
}

// Partition implements Visitor.
func (s *selector) Partition(h Head) error {
	if _, found := slices.BinarySearchFunc(s.excluded, h.Encoded, bytes.Compare); found {
		return ErrSkipPartition
	}
	return s.Visitor.Partition(h)
}
