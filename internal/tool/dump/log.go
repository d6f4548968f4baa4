package dump

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/wal"
)

// Tables are tables' definitions by id.
type Tables map[uint32]*schema.Table

// Schema returns a table, or nil.
func (t Tables) Schema(id uint32) *schema.Table { return t[id] }

// Tables returns the tables that the manifest lists or, with none, those in the RESERVE file.
func (f *Folder) Tables() Tables {
	tables, schemas := Tables{}, f.Spare
	if f.Manifest != nil {
		schemas = f.Manifest.Schemas()
	}
	for _, t := range schemas {
		tables[t.ID] = t
	}
	return tables
}

// Commit is a well-formed record of the WAL. Its bytes are valid until the callback returns.
type Commit struct {
	wal.Record
	batch.Header
	Ops []byte
}

// Gap is a part of the WAL that cannot be read.
type Gap struct {
	wal.Gap
	// Torn is set if recovery takes it for the unsynced end of the WAL, and not for corruption.
	Torn bool
	// After and Before are the commits on either side. Either may be nil.
	After, Before *batch.Header
}

// Lossless reports whether no commit can have been in the gap.
func (g *Gap) Lossless() bool {
	return g.HeaderRecovered || g.After != nil && g.Before != nil && g.After.Seq+1 == g.Before.Seq
}

// TornEnd describes a gap that is Torn.
func (g *Gap) TornEnd() string {
	return fmt.Sprintf("%s ends at offset %d in bytes that no sync vouches for, as after a crash", g.File, g.Offset)
}

// CutEnd describes a gap that is Torn and Cut.
func (g *Gap) CutEnd() string {
	return g.Cause + ", unless the power failed while the disk was nearly full"
}

// Commits says which commits the gap may have held.
func (g *Gap) Commits(t Times) string {
	switch a, b := g.After, g.Before; {
	case g.Lossless():
		return "no commit"
	case a == nil && b == nil:
		return "any commits that the log had"
	case a == nil:
		return fmt.Sprintf("any commits before %d (%s)", b.Seq, t.Time(b.Wall))
	case b == nil || b.Seq <= a.Seq:
		return fmt.Sprintf("any commits after %d (%s)", a.Seq, t.Time(a.Wall))
	case a.Seq+2 == b.Seq:
		return fmt.Sprintf("commit %d, made between %s and %s", a.Seq+1, t.Time(a.Wall), t.Time(b.Wall))
	default:
		return fmt.Sprintf("commits %d to %d, made between %s and %s", a.Seq+1, b.Seq-1, t.Time(a.Wall), t.Time(b.Wall))
	}
}

// Replay reads the WAL as recovery does. A writer need not finish a segment that it has flushed
// since Pin, so corruption in one of those is taken for the end, and Segments is cut to match.
func (f *Folder) Replay(fn func(wal.Record) error) error {
	if len(f.Segments) == 0 {
		return nil
	}
	_, err := wal.Replay(f.Env, f.Dir, f.Segments[0], fn)
	if damage, ok := errors.AsType[*errs.Corruption](err); ok {
		last := segmentOf(damage.File)
		if f.flushedSincePin(last) {
			f.Segments = slices.DeleteFunc(f.Segments, func(n uint64) bool { return n > last })
			return nil
		}
	}
	return err
}

// Commits calls commit for each commit that can be read, and gap for what lies between.
// It checks the operations of the given tables, and stops at either function's error.
func (f *Folder) Commits(tables Tables, commit func(*Commit) error, gap func(*Gap) error) error {
	l := logReader{tables: tables, commit: commit, gap: gap}
	err := f.Replay(func(wal.Record) error { l.recovered++; return nil })
	l.verdict, _ = errors.AsType[*errs.Corruption](err)
	if err != nil && l.verdict == nil {
		return err
	}
	l.sound = err == nil
	if err := wal.Scavenge(f.Env, f.Dir, f.Segments, l.record, l.unreadable); err != nil {
		return err
	}
	if l.verdict != nil {
		l.gaps = append(l.gaps, Gap{Gap: wal.Gap{Corruption: *l.verdict}})
	}
	return l.tell(nil)
}

type logReader struct {
	tables     Tables
	commit     func(*Commit) error
	gap        func(*Gap) error
	checker    batch.Checker
	partitions schema.KeyChecker

	// sound is set if recovery reads the WAL without error. Otherwise verdict is its
	// error, until that has been reported.
	sound     bool
	verdict   *errs.Corruption
	recovered int // how many more records recovery takes
	last      *batch.Header
	gaps      []Gap // since last
}

func (l *logReader) unreadable(g wal.Gap) error {
	if l.verdict != nil && l.verdict.File == g.File && l.verdict.Offset == g.Offset {
		g.Corruption, l.verdict = *l.verdict, nil
	}
	l.gaps = append(l.gaps, Gap{Gap: g, Torn: l.sound})
	return nil
}

func (l *logReader) record(r wal.Record) error {
	if v := l.verdict; v != nil && (segmentOf(r.File) > segmentOf(v.File) || r.File == v.File && r.Offset > v.Offset) {
		l.gaps = slices.Insert(l.gaps, 0, Gap{Gap: wal.Gap{Corruption: *v}})
		l.verdict = nil
	}
	l.recovered--
	here := func(cause string) Gap {
		return Gap{Gap: wal.Gap{Corruption: errs.Corruption{File: r.File, Offset: r.Offset, Cause: cause}}, Torn: l.sound && l.recovered < 0}
	}
	h, ops, inSequence := l.checker.Next(r.Data, l.tables.Schema)
	wellFormed := inSequence
	if !inSequence {
		// Unlike recovery, go on from a break in the sequence: a new Checker accepts any number.
		l.checker = batch.Checker{}
		h, ops, wellFormed = l.checker.Next(r.Data, l.tables.Schema)
	}
	if !wellFormed || h.Seq > math.MaxInt64 || !l.hasOwnTokens(&h, ops) {
		l.gaps = append(l.gaps, here("commit is malformed"))
		return nil
	}
	if !inSequence && !slices.ContainsFunc(l.gaps, func(g Gap) bool { return !g.HeaderRecovered }) {
		l.gaps = append(l.gaps, here("commit is out of sequence"))
	}
	if err := l.tell(&h); err != nil {
		return err
	}
	l.last = &h
	return l.commit(&Commit{Record: r, Header: h, Ops: ops})
}

func (l *logReader) hasOwnTokens(h *batch.Header, ops []byte) bool {
	for op := batch.NewReader(ops, h.Stamp()); op.Next(); {
		if t := l.tables[op.Table]; t != nil && (!op.IsRangeTombstone || op.RangeTombstone().Extent != row.OfRoute) && !l.partitions.IsPartition(t, op.Partition) {
			return false
		}
	}
	return true
}

// tell reports the gaps that lie between the last commit and next, which is nil at the end.
func (l *logReader) tell(next *batch.Header) error {
	for _, g := range l.gaps {
		g.After, g.Before = l.last, next
		if err := l.gap(&g); err != nil {
			return err
		}
	}
	l.gaps = l.gaps[:0]
	return nil
}

func segmentOf(path string) uint64 {
	number, _ := wal.ParseName(filepath.Base(path))
	return number
}
