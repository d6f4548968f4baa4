package sstable

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
)

// OpenValueFile is Open for a file of which only the large values are wanted, and which may be corrupt
// anywhere. If its directory is lost the Reader has no Table or Stats, and its ID may be lost too.
func (fc *FileCache) OpenValueFile(path string) (*Reader, error) {
	r, err := fc.Open(path)
	if !errors.Is(err, errs.ErrCorrupt) {
		return r, err
	}
	m, err := fc.MapPages(path)
	if err != nil {
		return nil, err
	}
	return m.Reader, nil
}

// findIdentity takes the file's ID from its identity page, if the directory is lost.
func (m *PageMap) findIdentity() error {
	i := slices.IndexFunc(m.Pages, func(p *Page) bool { return p.kind == identityPage })
	if i < 0 {
		return nil
	}
	page := m.Pages[i]
	id, err := m.payload(page, new(buffers))
	switch {
	case err != nil || page.Corruption != "":
	case len(id) != len(FileID{}):
		page.Corruption = "ID is of the wrong length"
	case !m.Described:
		m.LargeValues.ID = FileID(id)
	case m.LargeValues.ID != FileID(id):
		page.Corruption = "ID is not that in the directory"
	}
	return err
}

// readLargeValues resolves the references of the last row of c.batch, which is from the block p, and returns
// the size of their pages. It records the loss of a value that is unreadable, and takes its cell out of the row.
func (c *checker) readLargeValues(p *Page) (size int64, _ error) {
	last := c.batch.Len - 1
	r := c.batch.Row(last)
	used := 0
	for i := range r.Cells {
		cell := &r.Cells[i]
		if !cell.IsReference {
			continue
		}
		if used == len(c.largeValues) {
			c.largeValues = append(c.largeValues, new(buffers))
		}
		l, wellFormed := parseLocation(cell.Bytes)
		loss := &Corruption{Offset: p.Offset, Cause: malformedReference}
		if wellFormed {
			var err error
			if loss, err = c.readLargeValue(p, cell, l, c.largeValues[used]); err != nil {
				return 0, err
			}
		}
		used++
		if loss != nil {
			c.addLostValue(p, *loss)
			cell.State = row.Absent
			continue
		}
		c.references.count(l)
		size += int64(l.page.Size)
	}
	r.Filter(func(cell *row.Cell) bool { return cell.State != row.Absent })
	c.batch.SetRow(last, r)
	return size, nil
}

// readLargeValue resolves one reference in the block p, or returns the offset and cause of the value's loss.
func (c *checker) readLargeValue(p *Page, cell *row.Cell, l location, b *buffers) (loss *Corruption, err error) {
	var value []byte
	switch {
	case l.owner == c.LargeValues.ID:
		value, loss, err = c.readOwnValue(p, l, b)
	case c.FindValueFile == nil:
		return nil, nil
	default:
		value, loss, err = c.readLinkedValue(p, l, b)
	}
	if loss != nil || err != nil {
		return loss, err
	}
	if int64(len(value)) != cell.ValueLen() {
		return &Corruption{Offset: p.Offset, Cause: wrongValueLength}, nil
	}
	cell.Resolve(value)
	return nil, nil
}

func (c *checker) readOwnValue(p *Page, l location, b *buffers) (value []byte, loss *Corruption, _ error) {
	page, err := c.find(l.page, valuePage)
	if err != nil {
		return nil, nil, err
	}
	if page == nil {
		return nil, &Corruption{Offset: p.Offset, Cause: "pointer leads to no large value"}, nil
	}
	page.claimed = true
	value, err = c.payload(page, b)
	if page.Corruption != "" {
		loss = &Corruption{Offset: page.Offset, Cause: "large value: " + page.Corruption}
	}
	return value, loss, err
}

func (c *checker) readLinkedValue(p *Page, l location, b *buffers) (value []byte, loss *Corruption, _ error) {
	owner, err := c.FindValueFile(l.owner)
	if err != nil {
		return nil, nil, err
	}
	if owner == nil {
		return nil, &Corruption{Offset: p.Offset, Cause: missingValueFile(l.owner)}, nil
	}
	value, err = owner.read(l.page, valuePage, b)
	damage, err := asCorruption(err)
	if damage != nil {
		cause := fmt.Sprintf("large value at offset %d of %s: %s", damage.Offset, filepath.Base(owner.Path), damage.Cause)
		loss = &Corruption{Offset: p.Offset, Cause: cause}
	}
	return value, loss, err
}

// addLostValue records the loss of a large value of the last row. Losses in one block that have one cause,
// such as a missing value file, are reported as one.
func (c *checker) addLostValue(p *Page, loss Corruption) {
	loss.Loss = LostCells
	loss.Stream = Stream(p.kind)
	loss.Keys = c.lastRowKeys()
	for i := len(c.Corruptions) - 1; i >= 0 && c.Corruptions[i].Offset == loss.Offset; i-- {
		if earlier := &c.Corruptions[i]; earlier.Cause == loss.Cause {
			earlier.Keys.Hi = loss.Keys.Hi
			return
		}
	}
	c.add(loss)
}

// referencesMatch reports whether the directory has the sizes that the references add up to.
func (c *checker) referencesMatch() bool {
	sameLink := func(a, b Link) bool { return a.ID == b.ID && a.Bytes == b.Bytes }
	stored, found := &c.LargeValues, &c.references
	return stored.Own == found.Own && slices.EqualFunc(stored.Links, found.Links, sameLink)
}
