package sstable

import (
	"encoding/binary"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

const (
	magic         = "RINGSST\n"
	formatVersion = 1
	// knownFeatures has a bit for each optional feature that a reader must
	// understand if a file uses it.
	knownFeatures = schema.KnownFeatures | featureLargeValues
	// featureLargeValues marks a file whose rows hold references.
	featureLargeValues = 1 << 5

	footerSize    = 36
	footerChecked = 24 // the bytes that the footer's checksum covers
)

// features returns the feature bits that a reader of a file must know.
func features(table *schema.Table, values *LargeValues) uint32 {
	if values.Used() {
		return table.Features() | featureLargeValues
	}
	return table.Features()
}

// appendFooter appends a footer that points to the directory at h.
func appendFooter(dst []byte, h block.Handle, features uint32) []byte {
	start := len(dst)
	le := binary.LittleEndian
	dst = le.AppendUint64(dst, h.Offset)
	dst = le.AppendUint64(dst, h.Size)
	dst = le.AppendUint32(dst, features)
	dst = le.AppendUint32(dst, formatVersion)
	dst = le.AppendUint32(dst, wire.Checksum(0, dst[start:]))
	return append(dst, magic...)
}

// readFooter checks the footer and returns the handle of the directory.
func (r *Reader) readFooter() (block.Handle, error) {
	if r.Size < footerSize {
		return block.Handle{}, r.corruptAt(0, "file is too short to be an SSTable")
	}
	var b [footerSize]byte
	at := uint64(r.Size - footerSize)
	if err := r.readAt(b[:], at); err != nil {
		return block.Handle{}, err
	}
	le := binary.LittleEndian
	features := le.Uint32(b[16:])
	version := le.Uint32(b[20:])
	var err error
	switch {
	case string(b[footerSize-len(magic):]) != magic:
		err = r.corruptAt(at, "file does not end as an SSTable does")
	case wire.Checksum(0, b[:footerChecked]) != le.Uint32(b[footerChecked:]):
		err = r.corruptAt(at, "footer fails its checksum")
	case version != formatVersion:
		err = fmt.Errorf("%s: SSTable format %d, and this release reads %d: %w", r.Path, version, formatVersion, errs.ErrVersion)
	case features&^knownFeatures != 0:
		err = fmt.Errorf("%s: SSTable requires unknown features %#x: %w", r.Path, features&^knownFeatures, errs.ErrVersion)
	}
	return block.Handle{Offset: le.Uint64(b[:]), Size: le.Uint64(b[8:])}, err
}

// directory is the last page of a file, like LevelDB's metaindex block. It consists of tagged
// sections, and a reader skips those that it does not know.
type directory struct {
	table       *schema.Table
	stats       Stats
	largeValues LargeValues
	contents
}

// contents locates the pages from which all others are reached.
type contents struct {
	roots       [Streams]block.Handle // the root page of each stream's index
	filter      filter
	symbolPages []block.Handle
	// pruned is set if the symbol tables hold only substrings of the file's own text.
	pruned bool
}

// The tags of the sections, all of which are required.
const (
	tagSchema = iota
	tagStats
	tagIndexes
	tagFilter
	tagSymbols
	numRequiredTags
)

// The tags of the optional sections.
const (
	tagPruned      = numRequiredTags + iota // it is empty, and stands for contents.pruned
	tagLargeValues                          // only with featureLargeValues
)

func appendHandles(dst []byte, handles ...block.Handle) []byte {
	for _, h := range handles {
		dst = binary.AppendUvarint(dst, h.Offset)
		dst = binary.AppendUvarint(dst, h.Size)
	}
	return dst
}

func readHandle(in *wire.Reader) block.Handle {
	return block.Handle{Offset: in.Uvarint(), Size: in.Uvarint()}
}

func (d *directory) append(dst []byte) []byte {
	for tag, section := range [numRequiredTags][]byte{
		tagSchema:  d.table.Append(nil),
		tagStats:   d.stats.append(nil),
		tagIndexes: appendHandles(nil, d.roots[:]...),
		tagFilter:  binary.AppendUvarint(binary.AppendUvarint(nil, d.filter.offset), d.filter.lines),
		tagSymbols: appendHandles(nil, d.symbolPages...),
	} {
		dst = wire.AppendBytes(wire.AppendCount(dst, tag), section)
	}
	if d.pruned {
		dst = wire.AppendBytes(wire.AppendCount(dst, tagPruned), nil)
	}
	if d.largeValues.Used() {
		dst = wire.AppendBytes(wire.AppendCount(dst, tagLargeValues), d.largeValues.append(nil))
	}
	return dst
}

// read decodes page, and reports whether it is well formed and has each required section once.
func (d *directory) read(page []byte) bool {
	all := wire.NewReader(page)
	seen := 0
	for all.Len() > 0 {
		tag := all.Uvarint()
		in := wire.NewReader(all.Bytes())
		if tag >= numRequiredTags && tag != tagLargeValues {
			d.pruned = d.pruned || tag == tagPruned
			continue
		}
		d.readSection(tag, &in)
		if !in.Done() || seen&(1<<tag) != 0 {
			return false
		}
		seen |= 1 << tag
	}
	const required = 1<<numRequiredTags - 1
	return all.Done() && seen&required == required && d.filter.lines > 0
}

func (d *directory) readSection(tag uint64, in *wire.Reader) {
	switch tag {
	case tagSchema:
		d.table = schema.Read(in)
	case tagStats:
		d.stats.read(in)
	case tagIndexes:
		for s := range d.roots {
			d.roots[s] = readHandle(in)
		}
	case tagFilter:
		d.filter = filter{offset: in.Uvarint(), lines: in.Uvarint()}
	case tagLargeValues:
		d.largeValues.read(in)
	case tagSymbols:
		for in.Len() > 0 && len(d.symbolPages) < block.MaxTables {
			d.symbolPages = append(d.symbolPages, readHandle(in))
		}
	}
}
