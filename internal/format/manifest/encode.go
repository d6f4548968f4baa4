package manifest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
)

const (
	magic         = "RINGMAN\n"
	formatVersion = 1
	headerSize    = len(magic) + 8

	// featureHistory marks a manifest that ends with its Times and its tables' purges.
	featureHistory = 1 << 0
	// featureJournal marks a file that is not a manifest, but points to a journal.
	featureJournal = 1 << 3
	// featureLineage marks a manifest that has branches, after its history.
	featureLineage = 1 << 4
	// featureValueFiles marks a manifest that lists its tables' value files, after its branches.
	featureValueFiles = 1 << 5
	// featureTypes marks a manifest that may end with named types. A table's schema can set it too.
	featureTypes  = schema.FeatureNestedTypes
	knownFeatures = featureHistory | featureLineage | featureValueFiles | schema.KnownFeatures
)

// features returns the feature bits that a reader of m must know.
func (m *Manifest) features() (features uint32) {
	hasPurges := slices.ContainsFunc(m.Tables, func(t Table) bool { return !t.Purged.Empty() })
	if hasPurges || hasHistory(&m.Times) {
		features |= featureHistory
	}
	if len(m.branches) > 0 {
		features |= featureLineage
	}
	if len(m.Types) > 0 {
		features |= featureTypes
	}
	for _, t := range m.Tables {
		features |= t.Schema.Features()
		if len(t.ValueFiles) > 0 {
			features |= featureValueFiles
		}
	}
	return features
}

// Encode returns m as it is stored.
func (m *Manifest) Encode() []byte {
	features := m.features()
	b := appendHeader(nil, features)
	b = binary.LittleEndian.AppendUint64(b, m.ID)
	b = appendTimes(b, m.Time, m.Clock, 0, 0) // the zeros are holdAt and holdUntil, which Steps has replaced
	b = appendUvarints(b, m.Seq, m.Log, m.LastLog, m.LastFile, uint64(m.LastTable), m.Changes, m.backup)
	b = wire.AppendCount(b, len(m.Tables))
	for _, t := range m.Tables {
		b = t.Schema.Append(b)
		b = wire.AppendCount(b, len(t.Runs))
		for _, r := range t.Runs {
			b = appendUvarints(b, r.ID, r.Into, uint64(len(r.Files)))
			for _, f := range r.Files {
				b = appendUvarints(b, f.Number, uint64(f.Size))
				b = wire.AppendBytes(b, f.Bounds.Lo)
				b = wire.AppendBytes(b, f.Bounds.Hi)
			}
		}
	}
	if features&featureHistory != 0 {
		b = appendHistory(b, &m.Times)
		for _, t := range m.Tables {
			b = t.Purged.Append(b)
		}
	}
	if features&featureLineage != 0 {
		b = appendBranches(b, m.branches)
	}
	if features&featureValueFiles != 0 {
		for _, t := range m.Tables {
			b = appendValueFiles(b, t.ValueFiles)
		}
	}
	if len(m.Types) > 0 {
		b = schema.AppendNamedTypes(b, m.Types)
	}
	return binary.LittleEndian.AppendUint32(b, wire.Checksum(0, b))
}

func appendHeader(dst []byte, features uint32) []byte {
	dst = append(dst, magic...)
	dst = binary.LittleEndian.AppendUint32(dst, formatVersion)
	return binary.LittleEndian.AppendUint32(dst, features)
}

func appendUvarints(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// Decode reads what Encode wrote. The path is for errors.
func Decode(path string, b []byte) (*Manifest, error) {
	end := len(b) - 4
	if end < headerSize || string(b[:len(magic)]) != magic {
		return nil, errs.Corrupt(path, 0, "file does not begin as a manifest does")
	}
	if wire.Checksum(0, b[:end]) != binary.LittleEndian.Uint32(b[end:]) {
		return nil, errs.Corrupt(path, 0, "manifest fails its checksum")
	}
	if version := binary.LittleEndian.Uint32(b[len(magic):]); version != formatVersion {
		return nil, fmt.Errorf("%s: manifest format %d, and this release reads %d: %w", path, version, formatVersion, errs.ErrVersion)
	}
	features := binary.LittleEndian.Uint32(b[len(magic)+4:])
	if unknown := features &^ knownFeatures; unknown != 0 {
		return nil, fmt.Errorf("%s: database requires unknown features %#x: %w", path, unknown, errs.ErrVersion)
	}
	in := wire.NewReader(b[headerSize:end])
	m := new(Manifest)
	m.ID = in.Uint64()
	m.Time = in.Varint()
	m.Clock = in.Varint()
	holdAt := in.Varint()
	holdUntil := in.Varint()
	m.Seq = in.Uvarint()
	m.Log = in.Uvarint()
	m.LastLog = in.Uvarint()
	m.LastFile = in.Uvarint()
	m.LastTable = uint32(in.Upto(math.MaxInt32))
	m.Changes = in.Uvarint()
	m.backup = in.Uvarint()
	var last uint32
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		t := Table{Schema: schema.Read(&in), Runs: readRuns(&in)}
		validID := t.Schema != nil && last < t.Schema.ID && t.Schema.ID <= m.LastTable
		if !validID || !t.numberedUpTo(m.LastFile) || t.mergesInCycle() {
			in.Fail()
			break
		}
		m.Tables = append(m.Tables, t)
		last = t.Schema.ID
	}
	if features&featureHistory != 0 {
		m.Times = readTimes(&in)
		for i := range m.Tables {
			m.Tables[i].Purged = purged.ReadRecord(&in)
		}
	} else if holdAt < holdUntil {
		m.Steps = []Step{stepOfHold(holdAt, holdUntil)}
	}
	if features&featureLineage != 0 {
		m.branches = readBranches(&in)
	}
	if features&featureValueFiles != 0 {
		for i := range m.Tables {
			m.Tables[i].ValueFiles = readValueFiles(&in, m.LastFile)
		}
	}
	if features&featureTypes != 0 && in.Len() > 0 {
		m.Types = schema.ReadNamedTypes(&in)
	}
	if !in.Done() || max(m.Seq, m.Log, m.LastLog, m.LastFile) > math.MaxInt64 {
		return nil, errs.Corrupt(path, int64(headerSize), "manifest is malformed")
	}
	return m, nil
}

func readRuns(in *wire.Reader) (runs []SortedRun) {
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		r := SortedRun{ID: in.Uvarint(), Into: in.Uvarint()}
		for n := in.Count(); n > 0 && !in.Failed(); n-- {
			r.Files = append(r.Files, File{
				Number: in.Uvarint(),
				Size:   int64(in.Uvarint()),
				Bounds: row.Range{Lo: bytes.Clone(in.Bytes()), Hi: bytes.Clone(in.Bytes())},
			})
		}
		runs = append(runs, r)
		if len(r.Files) == 0 {
			in.Fail()
		}
	}
	return runs
}

// numberedUpTo reports whether t's runs have distinct IDs, and no run or file has a number above
// last, which would be given out again.
func (t *Table) numberedUpTo(last uint64) bool {
	seen := map[uint64]bool{0: true}
	for _, r := range t.Runs {
		fileAboveLast := slices.ContainsFunc(r.Files, func(f File) bool { return f.Number > last })
		if seen[r.ID] || r.ID > last || fileAboveLast {
			return false
		}
		seen[r.ID] = true
	}
	return true
}

// mergesInCycle reports whether following Into from some run leads back to it. Such
// runs would be merged into each other for ever.
func (t *Table) mergesInCycle() bool {
	into := map[uint64]uint64{}
	for _, r := range t.Runs {
		into[r.ID] = r.Into
	}
	reachedFrom := map[uint64]uint64{}
	for _, r := range t.Runs {
		id := r.ID
		for ; id != 0 && reachedFrom[id] == 0; id = into[id] {
			reachedFrom[id] = r.ID
		}
		if id != 0 && reachedFrom[id] == r.ID {
			return true
		}
	}
	return false
}
