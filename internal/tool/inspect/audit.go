// Package inspect tells people about a database's files: whether they are sound, what
// they hold, how they are laid out, and why a row is there or not.
//
// It takes no lock and writes nothing, so another process may be writing to the database. Whatever
// reads a whole file does so through an sstable.PageMap, and so goes on past corruption.
//
// Start with Audit, which Verify prints and package salvage acts on. Meta, Layout, Ring
// and Explain each stand alone.
package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/sstable"
)

// File is what an audit found of one SSTable.
type File struct {
	Path   string
	Number uint64
	Size   int64
	// Table is the file's own or, failing that, the manifest's. It may be nil.
	Table *schema.Table
	// Stats is nil if the file's directory page is lost.
	Stats *sstable.Stats
	sstable.Findings
	// Useless is set if the file is missing, or is not the one that the manifest lists.
	Useless bool
	// Ranges are the bounds of the file's virtual SSTables or, with no manifest, all keys.
	Ranges []row.Range
	// Retired is set if the file is only a value file. It then has no Ranges. What its corruption costs is among
	// the findings of the files that refer to it.
	Retired bool
	// Links are the value files that it refers to. They are not known if Stats is nil.
	Links []sstable.Link
	// Err is what kept the file from being judged: an I/O error, or a newer format.
	Err error

	// These are what the manifest says of the file. listed is nil if there is none.
	listed     *schema.Table
	listedSize int64
	listedID   sstable.FileID // of a value file
}

// Progress is told how many bytes have been read, of how many. It may be nil.
type Progress func(done, total int64)

// Audit reads every file that the manifest lists or, if that is lost, every SSTable in the directory.
func Audit(f *dump.Folder, fileCache *dump.FileCache, progress Progress) []*File {
	var files []*File
	byNumber := map[uint64]*File{}
	if f.Manifest == nil {
		for _, n := range f.Files {
			files = append(files, &File{Path: f.Path(n), Number: n, Ranges: dump.Everything.Ranges})
		}
		markRetired(fileCache, files)
		auditAll(f, fileCache, files, progress)
		return files
	}
	for t, run := range runsOf(f.Manifest) {
		for _, listed := range run.Files {
			file := byNumber[listed.Number]
			if file == nil {
				file = &File{Path: f.Path(listed.Number), Number: listed.Number, listed: t, listedSize: listed.Size}
				files = append(files, file)
				byNumber[listed.Number] = file
			}
			file.Ranges = append(file.Ranges, BoundsOf(listed))
		}
	}
	files = append(files, valueFilesOf(f, byNumber)...)
	auditAll(f, fileCache, files, progress)
	for t, run := range runsOf(f.Manifest) {
		auditRun(t, run, byNumber, f.Manifest.Time)
	}
	auditLinks(files)
	return files
}

func runsOf(m *manifest.Manifest) iter.Seq2[*schema.Table, manifest.SortedRun] {
	return func(yield func(*schema.Table, manifest.SortedRun) bool) {
		for _, t := range m.Tables {
			for _, run := range t.Runs {
				if !yield(t.Schema, run) {
					return
				}
			}
		}
	}
}

// BoundsOf returns the keys that a manifest's entry may use of its file.
func BoundsOf(f manifest.File) row.Range {
	if f.Bounds.Empty() {
		return row.Everything
	}
	return f.Bounds
}

func auditAll(folder *dump.Folder, fileCache *dump.FileCache, files []*File, progress Progress) {
	m := &progressMeter{progress: progress}
	for _, f := range files {
		if file, err := folder.Env.FS().Open(f.Path); err == nil { // otherwise examine will say why
			f.Size, _ = file.Size()
			m.total += f.Size
			_ = file.Close() // it was only read
		}
	}
	for _, f := range files {
		end := m.done + f.Size
		f.examine(fileCache, m)
		m.add(end - m.done)
	}
}

// examine reads the whole file, and checks it against what the manifest says of it.
func (f *File) examine(fileCache *dump.FileCache, m *progressMeter) {
	f.Table = f.listed
	s, err := fileCache.MapWithValues(f.Path)
	f.Err = err
	if errors.Is(err, fs.ErrNotExist) && f.listed != nil {
		f.reject("the manifest lists this file, but it is missing")
	}
	if err != nil {
		return
	}
	defer s.Close()
	f.Size = s.Size
	m.total = max(m.total, s.Size)
	if s.Described {
		stats := s.Stats
		f.Table = s.Table
		f.Stats = &stats
		f.Links = s.LargeValues.Links
	}
	if f.Retired {
		s.FindValueFile = nil // the files that its own rows refer to may have gone
	}
	if s.Described && f.listedID != (sstable.FileID{}) && f.listedID != s.LargeValues.ID {
		f.reject("file is not the value file that the manifest lists")
		return
	}
	if s.Described && f.listed != nil && !s.Table.ReadableAs(f.listed) {
		f.reject(fmt.Sprintf("file is of a table %.100q that is not the manifest's", s.Table.Name))
		return
	}
	f.Findings, f.Err = s.Read(f.Table, m)
	if f.listed == nil || f.Size == f.listedSize || f.Err != nil {
		return
	}
	cause := fmt.Sprintf("file has %d bytes, and the manifest lists one of %d", f.Size, f.listedSize)
	if len(f.Corruptions) == 0 {
		f.reject(cause) // it is a valid file, but another one
		return
	}
	corruption := sstable.Corruption{Offset: min(f.Size, f.listedSize), Cause: cause, Keys: row.Everything}
	f.Corruptions = append(f.Corruptions, corruption)
}

// reject records that none of the file can be used.
func (f *File) reject(cause string) {
	f.Useless = true
	f.Table = f.listed
	f.Stats = nil
	f.Err = nil
	total := sstable.Corruption{Cause: cause, Loss: sstable.LostEntries, Stream: sstable.Streams, Keys: row.Everything}
	f.Findings = sstable.Findings{Corruptions: []sstable.Corruption{total}}
}

// auditRun checks a sorted run against its files. If a file has lost its statistics, and so its
// range of keys, the neighbouring files bound the keys that its corruption can affect.
func auditRun(t *schema.Table, run manifest.SortedRun, files map[uint64]*File, newest int64) {
	previousEnd := row.Everything.Lo
	var unbounded []*File // since the last file whose keys are known
	for _, listed := range run.Files {
		f := files[listed.Number]
		if f.Stats == nil {
			if len(f.Ranges) == 1 {
				f.narrow(row.Range{Lo: previousEnd, Hi: row.Everything.Hi})
				unbounded = append(unbounded, f)
			}
			continue
		}
		keys := f.Stats.Keys.Intersect(BoundsOf(listed))
		cause := ""
		switch {
		case f.listed != t || f.listedSize != listed.Size:
			cause = "the manifest lists this file twice, and differently"
		case keys.Empty():
			cause = "the manifest lists keys that this file does not have"
		case bytes.Compare(keys.Lo, previousEnd) < 0:
			cause = "file overlaps the one before it in its run"
		case f.Stats.MaxTime > newest:
			cause = "file has a timestamp later than the manifest's last"
		}
		if cause != "" {
			f.Corruptions = append(f.Corruptions, sstable.Corruption{Cause: cause, Keys: f.Stats.Keys})
			continue
		}
		for _, before := range unbounded {
			before.narrow(row.Range{Lo: row.Everything.Lo, Hi: keys.Lo})
		}
		previousEnd = keys.Hi
		unbounded = nil
	}
}

func (f *File) narrow(keys row.Range) { f.Ranges = []row.Range{f.Ranges[0].Intersect(keys)} }

// InUse returns the parts of keys that the database uses of the file.
func (f *File) InUse(keys row.Range) (used []row.Range) {
	for _, bounds := range f.Ranges {
		if part := bounds.Intersect(keys); !part.Empty() {
			used = append(used, part)
		}
	}
	return used
}

// Ignore is the sstable.Visitor that does nothing, for others to embed.
type Ignore struct{}

// Block implements sstable.Visitor.
func (Ignore) Block(*sstable.Page, int) {}

// Column implements sstable.Visitor.
func (Ignore) Column(uint32, block.Encoding, int) {}

// Rows implements sstable.Visitor.
func (Ignore) Rows(row.Section, *row.ColumnBatch, int64) error { return nil }

// RangeTombstone implements sstable.Visitor.
func (Ignore) RangeTombstone(row.RangeTombstone) error { return nil }

// progressMeter is the sstable.Visitor that reports how many bytes have been read.
type progressMeter struct {
	Ignore
	progress    Progress
	done, total int64
}

func (m *progressMeter) Block(p *sstable.Page, _ int) { m.add(p.Size) }

func (m *progressMeter) add(n int64) {
	m.done += n
	if m.progress != nil {
		m.progress(m.done, m.total)
	}
}
