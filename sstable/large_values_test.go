package sstable_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

func largeValueDisk(t *testing.T, codec sstable.Codec, minSize int) *disk {
	options := sstable.Options{BlockSize: 256, Codec: codec, LargeValues: sstable.LargeValueOptions{MinSize: minSize}}
	return newDisk(t, env.Memory(), options, 4)
}

// oneOwner is the policy for merging one file.
type oneOwner struct {
	owner         *sstable.Reader
	keep, hurried bool
}

func (p oneOwner) Owner(sstable.FileID) (*sstable.Reader, bool) { return p.owner, p.keep }
func (p oneOwner) Retired(sstable.FileID) bool                  { return true }
func (p oneOwner) Hurried() bool                                { return p.hurried }

// rewrite copies the rows of a file as a merge does, with references in place of its large values.
func (d *disk) rewrite(path string, from *sstable.Reader, policy oneOwner) (*sstable.Reader, error) {
	must(d.t, d.writer.Begin(path, table, false))
	d.writer.SetValuePolicy(policy)
	var cursor sstable.Cursor
	var batch row.ColumnBatch
	for section := range row.Sections {
		scan := row.Scan{Range: row.Everything, Section: section, Layout: table.Layouts[section], Bulk: true, BypassCache: true, KeepReferences: true}
		cursor.Open(from, &scan, row.Everything)
		for _, more := cursor.Bound(); more; _, more = cursor.Bound() {
			if err := cursor.Fill(&batch, row.MaxRows); err != nil {
				d.writer.Abort()
				return nil, err
			}
			d.writer.AddRows(section, &batch, 0, batch.Len)
		}
		cursor.Close()
	}
	if err := d.writer.Finish(5); err != nil {
		return nil, err
	}
	return d.fileCache.Open(path)
}

func (c *content) checkReads(t *testing.T, random *rand.Rand, r *sstable.Reader) {
	t.Helper()
	var cursor sstable.Cursor
	for section := range row.Sections {
		checkFinds(t, r, section, c.rows[section])
		for i := range 12 {
			scan := c.drawScan(random, section, i)
			scan.BypassCache = scan.Bulk && i >= 6
			checkScan(t, random, &cursor, r, scan, c.rows[section], false)
		}
	}
}

func TestLargeValuesAreKeptOrCopied(t *testing.T) {
	for _, minSize := range []int{1, 16 << 10} {
		for codec := range sstable.Zstd + 1 {
			t.Run(fmt.Sprintf("from %d bytes, codec %d", minSize, codec), func(t *testing.T) {
				d := largeValueDisk(t, codec, minSize)
				random := rand.New(rand.NewPCG(1, uint64(codec)))
				c := shape{partitions: 20, maxRows: 30, largeValue: 200 << 10}.draw(random)
				owner := d.write("d/owner", c)
				c.checkReads(t, random, owner)
				own := owner.LargeValues.Own

				referring, err := d.rewrite("d/referring", owner, oneOwner{owner: owner, keep: true})
				must(t, err)
				if values := referring.LargeValues; own == 0 || values.Own != 0 || values.Linked != own {
					t.Fatalf("of %d bytes, the merge has %+v", own, values)
				}
				referring.SetValueFiles([]*sstable.Reader{owner})
				c.checkReads(t, random, referring)
				if size, err := referring.LargeValueBytesIn(row.Everything); size != own || err != nil {
					t.Errorf("the references add up to %d, %v; want %d", size, err, own)
				}

				copied, err := d.rewrite("d/copied", referring, oneOwner{owner: owner})
				must(t, err)
				if copied.LargeValues.Linked != 0 {
					t.Fatalf("the copy has %+v", copied.LargeValues)
				}
				c.checkReads(t, random, copied)
			})
		}
	}
}

func TestAFileWithNoLargeValueIsAsInFormat1(t *testing.T) {
	c := shape{partitions: 20, maxRows: 30, largeValue: 10 << 10}.draw(rand.New(rand.NewPCG(1, 1)))
	with, without := largeValueDisk(t, sstable.S2, 16<<10), largeValueDisk(t, sstable.S2, 0)
	if !bytes.Equal(with.load(with.write("d/f", c)), without.load(without.write("d/f", c))) {
		t.Error("the files differ")
	}
}

// notes returns n rows, each with a value that fill makes.
func notes(n int, fill func() []byte) *content {
	c := new(content)
	for i := range n {
		r := marked(row.Stamp{Time: 1})
		r.Cells = []row.Cell{{Column: note, State: row.Live, Stamp: row.Stamp{Time: 1}, IsBytes: true, Bytes: fill()}}
		c.rows[row.Rows] = append(c.rows[row.Rows], newEntry(partitionKey(1, "p"), fmt.Sprintf("%04d", i), r))
	}
	return c
}

func compressible() []byte { return bytes.Repeat([]byte("ring"), 100) }

func TestAHurriedWriterDefersOnlyWhatCompresses(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	noise := func() []byte {
		b := make([]byte, 400)
		_, _ = source.Read(b) // it never fails
		return b
	}
	for compresses, fill := range map[bool]func() []byte{true: compressible, false: noise} {
		d := largeValueDisk(t, sstable.S2, 100)
		must(t, d.writer.Begin("d/hurried", table, false))
		d.writer.SetValuePolicy(oneOwner{hurried: true})
		d.add(notes(200, fill))
		must(t, d.writer.Finish(5))
		hurried, err := d.fileCache.Open("d/hurried")
		must(t, err)
		values := hurried.LargeValues
		if compresses && values.Deferred < values.Own*9/10 || !compresses && values.Deferred != 0 {
			t.Errorf("compresses %v: %+v", compresses, values)
		}
		copied, err := d.rewrite("d/copied", hurried, oneOwner{owner: hurried})
		must(t, err)
		if shrunk := copied.LargeValues.Own < values.Own/4; shrunk != compresses || copied.LargeValues.Deferred != 0 {
			t.Errorf("compresses %v: the copy has %+v", compresses, copied.LargeValues)
		}
	}
}

func TestAnUnreadColumnNeedsNoValueFile(t *testing.T) {
	d := largeValueDisk(t, sstable.S2, 100)
	c := notes(3, compressible)
	owner := d.write("d/owner", c)
	unlinked, err := d.rewrite("d/referring", owner, oneOwner{owner: owner, keep: true})
	must(t, err)
	var finder sstable.Finder
	defer finder.Release()
	var batch row.ColumnBatch
	p := c.rows[row.Rows][1].point(row.Rows)
	if _, err := finder.Find(unlinked, p, &batch); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("reading the value gives %v", err)
	}
	p.Layout = &row.Layout{Columns: []row.Column{{ID: note, Form: row.Bytes, Unread: true}}}
	found, err := finder.Find(unlinked, p, &batch)
	if !found || err != nil || batch.Vectors[0].States[0] != row.Live || batch.Flags[0] != row.Marked {
		t.Errorf("found %v, %v, with the flags %b", found, err, batch.Flags[0])
	}
}

func TestACorruptValueIsNotCopied(t *testing.T) {
	d := largeValueDisk(t, sstable.S2, 100)
	b := d.load(d.write("d/owner", notes(3, compressible)))
	b[30]++ // the first value follows the identity page
	damaged, err := d.store("d/damaged", b)
	must(t, err)
	if _, err := d.rewrite("d/copied", damaged, oneOwner{owner: damaged}); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("got %v, want ErrCorrupt", err)
	}
}

// A forged reference may give a wrong value, but reading it fails only as corrupt.
func TestForgedReferencesAreSafe(t *testing.T) {
	d := largeValueDisk(t, sstable.Uncompressed, 100)
	c := notes(2, compressible)
	sound := d.load(d.write("d/sound", c))
	reported := 0
	for seed := range uint64(2000) {
		r, err := d.store("d/forged", forgeByte(sound, rand.New(rand.NewPCG(seed, 0))))
		must(t, err)
		var finder sstable.Finder
		_, readErr := finder.Find(r, c.rows[row.Rows][0].point(row.Rows), new(row.ColumnBatch))
		finder.Release()
		_, sumErr := r.LargeValueBytesIn(row.Everything)
		for _, err := range []error{readErr, sumErr} {
			if errors.Is(err, errs.ErrCorrupt) {
				reported++
			} else if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		r.Close()
	}
	if reported == 0 {
		t.Error("no read met corruption")
	}
}
