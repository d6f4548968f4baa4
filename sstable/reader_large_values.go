package sstable

import (
	"fmt"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// SetValueFiles gives r the files that it refers to, one for each of LargeValues.Links, before it is shared.
// They must stay open while r is read. If one is nil, reading its values fails.
func (r *Reader) SetValueFiles(files []*Reader) { r.valueFiles = files }

// SizeWithValues returns the file's size plus that of the large values that it refers to in other files.
func (r *Reader) SizeWithValues() int64 { return r.Size + r.LargeValues.Linked }

// valueFile returns the file with the given ID, which may be r itself, or nil.
func (r *Reader) valueFile(id FileID) *Reader {
	if id == r.LargeValues.ID {
		return r
	}
	if i, found := r.LargeValues.searchLinks(id); found && i < len(r.valueFiles) {
		return r.valueFiles[i]
	}
	return nil
}

const (
	malformedReference = "reference to a large value is malformed"
	wrongValueLength   = "large value is not of the length that its row gives"
)

func missingValueFile(id FileID) string {
	return fmt.Sprintf("the value file with the ID %v is missing", id)
}

// valueAccess says how a read treats value pages. Its fields are as in row.Scan.
type valueAccess struct{ bulk, bypassCache, keepReferences bool }

// valueBuffer holds one value page, in the block cache or in memory of its own. The zero value is empty.
type valueBuffer struct {
	cached memory.Page
	buffers
	large memory.Large // replaces buffers for a huge page that is read only once
}

// read returns the payload of a value page, valid until release. It uses the block cache as access allows.
func (v *valueBuffer) read(r *Reader, h block.Handle, access valueAccess) (payload []byte, err error) {
	if !access.bulk {
		v.cached, err = r.page(h, valuePage)
		return v.cached.Data, err
	}
	if access.bypassCache && h.Size >= memory.MinLarge && r.checkHandle(h) == nil {
		v.large = r.cache.Budget().TakeLarge(int(h.Size))
		return r.read(h, valuePage, &buffers{stored: v.large.Bytes})
	}
	if !access.bypassCache {
		if page, ok := r.cache.Get(r.cacheKey(h), 0); ok {
			v.cached = page
			return page.Data, nil
		}
	}
	payload, err = r.read(h, valuePage, &v.buffers)
	if err == nil && !access.bypassCache && len(payload) <= memory.MaxPage && r.cache.HasRoom() {
		v.cached = r.cache.Put(r.cacheKey(h), nil, payload)
	}
	return payload, err
}

// valueBuffers holds the value pages of one row: its spill, and its large values.
type valueBuffers struct {
	all  []*valueBuffer
	used int
}

func (v *valueBuffers) read(r *Reader, h block.Handle, access valueAccess) ([]byte, error) {
	if v.used == len(v.all) {
		v.all = append(v.all, new(valueBuffer))
	}
	v.used++
	return v.all[v.used-1].read(r, h, access)
}

// release invalidates the pages that have been read, and keeps their buffers.
func (v *valueBuffers) release() {
	for _, buffer := range v.all[:v.used] {
		buffer.cached.Release()
		buffer.large.Release()
	}
	v.used = 0
}

// oversized reports whether the buffers are too large to keep while idle.
func (v *valueBuffers) oversized() bool {
	size := 0
	for _, buffer := range v.all {
		size += max(cap(buffer.stored), cap(buffer.decompressed))
	}
	return size > maxIdleBuffer
}

// resolveReferences checks the references of the batch's last row and, unless they are to be kept, replaces
// them with their values. It reads none of a column that is Unread.
func (b *pinnedBlock) resolveReferences(batch *row.ColumnBatch, access valueAccess) error {
	last := batch.Len - 1
	r := batch.Row(last)
	for i := range r.Cells {
		c := &r.Cells[i]
		if !c.IsReference {
			continue
		}
		if batch.Layout.Columns[batch.Layout.Index(c.Column)].Unread {
			c.Resolve(nil)
			continue
		}
		if err := b.resolveReference(c, access); err != nil {
			return err
		}
	}
	batch.SetRow(last, r)
	return nil
}

func (b *pinnedBlock) resolveReference(c *row.Cell, access valueAccess) error {
	l, wellFormed := parseLocation(c.Bytes)
	if !wellFormed {
		return b.corrupt(malformedReference)
	}
	owner := b.index.reader.valueFile(l.owner)
	if owner == nil {
		return b.corrupt(missingValueFile(l.owner))
	}
	if access.keepReferences {
		return owner.checkHandle(l.page)
	}
	value, err := b.values.read(owner, l.page, access)
	if err != nil {
		return err
	}
	if int64(len(value)) != c.ValueLen() {
		return owner.corruptAt(l.page.Offset, wrongValueLength)
	}
	c.Resolve(value)
	return nil
}
