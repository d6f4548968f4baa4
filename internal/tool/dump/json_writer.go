package dump

import (
	"bufio"
	"strconv"
	"unicode/utf8"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// jsonWriter formats JSON as it is produced, which encoding/json cannot do: a partition
// may be larger than memory.
type jsonWriter struct {
	w       *bufio.Writer
	pending []byte
	nest    []container
	oneLine bool  // no container is multiline
	err     error // the first write error
}

// container is an array or an object. A multiline one has a line for each member.
type container struct {
	opener, closer  byte
	multiline, used bool
}

var (
	multilineArray  = container{opener: '[', closer: ']', multiline: true}
	inlineArray     = container{opener: '[', closer: ']'}
	multilineObject = container{opener: '{', closer: '}', multiline: true}
	inlineObject    = container{opener: '{', closer: '}'}
)

// emit writes out what is pending.
func (d *jsonWriter) emit() error {
	_, d.err = d.w.Write(d.pending)
	d.pending = d.pending[:0]
	return d.err
}

func (d *jsonWriter) finish() error {
	if d.emit() == nil {
		d.err = d.w.Flush()
	}
	return d.err
}

func (d *jsonWriter) open(c container) {
	c.multiline = c.multiline && !d.oneLine
	d.pending = append(d.pending, c.opener)
	d.nest = append(d.nest, c)
}

func (d *jsonWriter) close() {
	c := d.nest[len(d.nest)-1]
	d.nest = d.nest[:len(d.nest)-1]
	if c.multiline && c.used {
		d.newLine()
	}
	d.pending = append(d.pending, c.closer)
}

func (d *jsonWriter) newLine() {
	d.raw("\n")
	for range d.nest {
		d.raw("  ")
	}
}

// item begins the next member of an array.
func (d *jsonWriter) item() *jsonWriter {
	c := &d.nest[len(d.nest)-1]
	if c.used {
		d.raw(",")
	}
	if c.multiline {
		d.newLine()
	} else if c.used {
		d.raw(" ")
	}
	c.used = true
	return d
}

// field begins the next member of an object.
func (d *jsonWriter) field(name string) *jsonWriter {
	d.item().text(name)
	d.raw(": ")
	return d
}

func (d *jsonWriter) raw(s string) { d.pending = append(d.pending, s...) }

func (d *jsonWriter) integer(n int64) { d.pending = strconv.AppendInt(d.pending, n, 10) }

func (d *jsonWriter) text(s string) { d.pending = literal.AppendJSONString(d.pending, s) }

// value writes v, of type t, as an export does, if it is valid.
func (d *jsonWriter) value(t keycodec.Type, v keycodec.Value) {
	switch {
	case literal.IsText(v.Kind()) && !utf8.Valid(v.Bytes()):
		// The bound of a begins-with delete need not be text.
		d.open(inlineObject)
		d.field("bytes").value(keycodec.Blob, keycodec.FromBytes(keycodec.KindBlob, v.Bytes()))
		d.close()
	case v.Check() != nil:
		d.text(v.String())
	default:
		d.pending = literal.AppendJSON(d.pending, t, v)
	}
}
