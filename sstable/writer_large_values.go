package sstable

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"math"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// LargeValueOptions say which values are stored apart from their rows, and which of those a merge may leave
// where they are.
type LargeValueOptions struct {
	// MinSize is the length from which a value is large. If it is zero, none is.
	MinSize int
	// An SSTable can become a value file if its large values take at least MinFileBytes, and at least
	// MinFileShare of it. The rest of it is wasted from then on.
	MinFileBytes int64
	MinFileShare float64
	// NewID returns an ID that no file has had. If it is nil, IDs are random. It must be safe for concurrent use.
	NewID func() FileID
}

// SuitsValueFile reports whether a merge of r should refer to r's own large values, and not copy them.
func (o *LargeValueOptions) SuitsValueFile(r *Reader) bool {
	own := r.LargeValues.Own
	return own >= o.MinFileBytes && float64(own) >= o.MinFileShare*float64(r.Size)
}

func (o *LargeValueOptions) newID() (id FileID) {
	if o.NewID != nil {
		return o.NewID()
	}
	_, _ = rand.Read(id[:]) // it never fails
	return id
}

// ValuePolicy makes a Writer's decisions about the large values of one file.
type ValuePolicy interface {
	// Owner returns the file with the given ID, or nil, and whether references to it are to be kept.
	// If not, the values are copied.
	Owner(FileID) (owner *Reader, keep bool)
	// Retired returns Link.Retired. It is called by Finish.
	Retired(FileID) bool
	// Hurried reports whether time matters more than space just now. Values are then not compressed.
	Hurried() bool
}

// SetValuePolicy applies to the file that has just been begun. Without one, the rows may hold no references.
func (w *Writer) SetValuePolicy(p ValuePolicy) { w.rows.largeValues.policy = p }

// largeValueWriter writes the large values of one file, and counts the references to them and to other files'.
type largeValueWriter struct {
	out        *output
	options    LargeValueOptions
	policy     ValuePolicy // may be nil
	summary    LargeValues
	compressor compressor
	// mayDefer is how many more values may be left uncompressed in a hurry. It is zero unless the last
	// attempt paid, so that no file is written again for the sake of values that do not compress.
	mayDefer int

	locations []byte  // backs the references of the last row
	copied    buffers // the value that is being copied
}

// deferredPerSample is how many values are left uncompressed in a hurry for each that is compressed.
const deferredPerSample = 63

func (w *largeValueWriter) begin() {
	w.policy = nil
	w.summary = LargeValues{}
}

func (w *largeValueWriter) isLarge(length int) bool {
	return w.options.MinSize > 0 && length >= w.options.MinSize
}

// minSize returns the size from which a value is large.
func (w *largeValueWriter) minSize() int { return cmp.Or(w.options.MinSize, math.MaxInt) }

// separate leaves row i with a reference for each of its large values, valid until the next call.
func (w *largeValueWriter) separate(batch *row.ColumnBatch, i int) {
	w.locations = w.locations[:0]
	r := batch.Row(i)
	for k := range r.Cells {
		c := &r.Cells[k]
		if !c.IsReference && (c.State != row.Live || !w.isLarge(len(c.Bytes))) {
			continue
		}
		l, err := w.place(c)
		if err != nil {
			w.out.fail(err)
			return
		}
		w.summary.count(l)
		start := len(w.locations)
		w.locations = l.append(w.locations)
		c.SetReference(w.locations[start:], c.ValueLen())
	}
	if len(w.locations) > 0 {
		batch.SetRow(i, r)
	}
}

// place returns where a cell's large value is to lie, and writes it there if that is in this file.
func (w *largeValueWriter) place(c *row.Cell) (location, error) {
	w.ensureID()
	if !c.IsReference {
		return location{owner: w.summary.ID, page: w.write(c.Bytes)}, nil
	}
	from, wellFormed := parseLocation(c.Bytes)
	var owner *Reader
	var keep bool
	if wellFormed && w.policy != nil {
		owner, keep = w.policy.Owner(from.owner)
	}
	if owner == nil {
		return location{}, fmt.Errorf("%w: a row refers to the unknown value file %v", errs.ErrInvalid, from.owner)
	}
	if keep {
		return from, nil
	}
	page, err := w.copy(owner, from.page)
	return location{owner: w.summary.ID, page: page}, err
}

// ensureID gives the file an ID. That is in a page of its own as well as in the directory, so that
// the loss of either does not cut off the values.
func (w *largeValueWriter) ensureID() {
	if !w.summary.Used() {
		w.summary.ID = w.options.newID()
		w.out.page(identityPage, w.summary.ID[:])
	}
}

// write writes a value's page, straight from the caller's bytes unless it compresses them.
func (w *largeValueWriter) write(value []byte) block.Handle {
	worthDeferring := w.mayDefer > 0 && len(value) <= maxDecompressed
	if worthDeferring && w.policy != nil && w.policy.Hurried() {
		w.mayDefer--
		h := w.out.page(valuePage, value)
		w.summary.Deferred += int64(h.Size)
		return h
	}
	packed, codec := w.compressor.pack(value)
	w.mayDefer = 0
	if codec != Uncompressed {
		w.mayDefer = deferredPerSample
	}
	return w.out.packed(valuePage, packed, codec)
}

// copy copies a value's page from another file. One that has the right codec is not decompressed.
func (w *largeValueWriter) copy(from *Reader, h block.Handle) (block.Handle, error) {
	if err := from.checkHandle(h); err != nil {
		return block.Handle{}, err
	}
	var stored []byte
	if h.Size >= memory.MinLarge {
		large := from.cache.Budget().TakeLarge(int(h.Size))
		defer large.Release()
		stored = large.Bytes
	} else {
		stored = resize(&w.copied.stored, int(h.Size))
	}
	if err := from.readAt(stored, h.Offset); err != nil {
		return block.Handle{}, err
	}
	payload, codec, corruption := checkPage(stored, h.Offset, valuePage)
	if corruption != "" {
		return block.Handle{}, from.corruptAt(h.Offset, corruption)
	}
	if codec == w.compressor.codec {
		return w.out.packed(valuePage, payload, codec), nil
	}
	if codec != Uncompressed {
		var ok bool
		if payload, ok = from.fileCache.decompress(codec, payload, &w.copied.decompressed); !ok {
			return block.Handle{}, from.corruptAt(h.Offset, notDecompressed)
		}
	}
	return w.write(payload), nil
}

// finish returns the summary for the directory.
func (w *largeValueWriter) finish() LargeValues {
	for i := range w.summary.Links {
		link := &w.summary.Links[i]
		link.Retired = w.policy.Retired(link.ID)
	}
	return w.summary
}

// trimBuffers lets go of the buffers that are too large to keep while idle.
func (w *largeValueWriter) trimBuffers() {
	if w.copied.oversized() {
		w.copied = buffers{}
	}
	if cap(w.compressor.buf) > maxIdleBuffer {
		w.compressor.buf = nil
	}
}
