package dump

import (
	"bufio"
	"strconv"
	"unicode/utf8"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// document lays out JSON as it is made, which encoding/json cannot do: a partition
// may be larger than memory.
type document struct {
	w       *bufio.Writer
	pending []byte
	nest    []container
	flat    bool  // no container is tall
	err     error // the first in writing
}

// container is an array or an object. A tall one has a line for each member.
type container struct {
	opener, closer byte
	tall, used     bool
}

var (
	tallArray  = container{opener: '[', closer: ']', tall: true}
	flatArray  = container{opener: '[', closer: ']'}
	tallObject = container{opener: '{', closer: '}', tall: true}
	flatObject = container{opener: '{', closer: '}'}
)

// emit hands on what has been made so far.
func (d *document) emit() error {
	_, d.err = d.w.Write(d.pending)
	d.pending = d.pending[:0]
	return d.err
}

func (d *document) finish() error {
	if d.emit() == nil {
		d.err = d.w.Flush()
	}
	return d.err
}

func (d *document) open(c container) {
	c.tall = c.tall && !d.flat
	d.pending = append(d.pending, c.opener)
	d.nest = append(d.nest, c)
}

func (d *document) close() {
	c := d.nest[len(d.nest)-1]
	d.nest = d.nest[:len(d.nest)-1]
	if c.tall && c.used {
		d.newLine()
	}
	d.pending = append(d.pending, c.closer)
}

func (d *document) newLine() {
	d.raw("\n")
	for range d.nest {
		d.raw("  ")
	}
}

// item begins the next member of an array.
func (d *document) item() *document {
	c := &d.nest[len(d.nest)-1]
	if c.used {
		d.raw(",")
	}
	if c.tall {
		d.newLine()
	} else if c.used {
		d.raw(" ")
	}
	c.used = true
	return d
}

// field begins the next member of an object.
func (d *document) field(name string) *document {
	d.item().text(name)
	d.raw(": ")
	return d
}

func (d *document) raw(s string) { d.pending = append(d.pending, s...) }

func (d *document) integer(n int64) { d.pending = strconv.AppendInt(d.pending, n, 10) }

func (d *document) text(s string) { d.pending = literal.AppendJSONString(d.pending, s) }

// value writes v as an export does, if it is valid.
func (d *document) value(v keycodec.Value) {
	switch {
	case literal.IsText(v.Kind()) && !utf8.Valid(v.Bytes()):
		// The bound of a begins-with delete need not be text.
		d.open(flatObject)
		d.field("bytes").value(keycodec.FromBytes(keycodec.KindBlob, v.Bytes()))
		d.close()
	case v.Check() != nil:
		d.text(v.String())
	default:
		d.pending = literal.AppendJSON(d.pending, v)
	}
}
