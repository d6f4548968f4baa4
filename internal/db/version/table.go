package version

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/sstable"
)

// VirtualSST is a virtual SSTable, as in Pebble: the key range of a file that is still in use. A
// compaction consumes its inputs one key range at a time, and excises each range from them as it
// goes.
type VirtualSST struct {
	*File
	row.Range
}

// Whole returns the virtual SSTable that covers all of f.
func (f *File) Whole() VirtualSST { return VirtualSST{File: f, Range: f.Stats.Keys} }

// Excised reports whether sst covers only part of its file.
func (sst VirtualSST) Excised() bool {
	return !bytes.Equal(sst.Lo, sst.Stats.Keys.Lo) || !bytes.Equal(sst.Hi, sst.Stats.Keys.Hi)
}

// SortedRun is a non-empty sequence of virtual SSTables, in key order, that do not overlap. It is
// immutable.
type SortedRun struct {
	ID uint64
	// Into is the run that this one is being merged into, or zero.
	Into uint64
	SSTs []VirtualSST
	// spans has the abbreviated bounds of each of SSTs, which decide most searches.
	spans []struct{ lo, hi uint64 }

	// These summarize the underlying files. Each counts once and in full, even if it is excised.
	Files int
	// Size includes Linked, which is the size of the large values that they refer to in other files.
	Size, Linked int64
	MaxTime      int64
	Entries      [sstable.Streams]int64
}

// NewSortedRun returns a sorted run of the given virtual SSTables.
func NewSortedRun(id, into uint64, ssts []VirtualSST) *SortedRun {
	r := &SortedRun{ID: id, Into: into, SSTs: ssts, MaxTime: row.Never}
	r.spans = make([]struct{ lo, hi uint64 }, len(ssts))
	for i, sst := range ssts {
		r.spans[i].lo = row.Abbreviate(sst.Lo)
		r.spans[i].hi = row.Abbreviate(sst.Hi)
	}
	for sst := range r.EachFile {
		r.Files++
		r.Size += sst.SizeWithValues()
		r.Linked += sst.LargeValues.Linked
		r.MaxTime = max(r.MaxTime, sst.Stats.MaxTime)
		for s, n := range sst.Stats.Entries {
			r.Entries[s] += n
		}
	}
	return r
}

// EachFile yields, once for each of the run's files, its first virtual SSTable and the estimated
// fraction of the file that the run still uses.
func (r *SortedRun) EachFile(yield func(VirtualSST, float64) bool) {
	var shares map[*File]float64 // of the excised files; negative once a file has been yielded
	for _, sst := range r.SSTs {
		if !sst.Excised() {
			continue
		}
		if shares == nil {
			shares = map[*File]float64{}
		}
		shares[sst.File] += sst.share()
	}
	for _, sst := range r.SSTs {
		share, excised := shares[sst.File]
		switch {
		case !excised:
			share = 1
		case share < 0:
			continue
		default:
			shares[sst.File] = -1
		}
		if !yield(sst, min(share, 1)) {
			return
		}
	}
}

// share estimates the fraction of its file that sst covers, assuming that rows are spread evenly
// over tokens.
func (sst VirtualSST) share() float64 {
	tokens := func(keys row.Range) float64 { return float64(row.Abbreviate(keys.Hi)-row.Abbreviate(keys.Lo)) + 1 }
	return tokens(sst.Range) / tokens(sst.Stats.Keys)
}

// endingAbove returns the suffix of a run's virtual SSTables that end above key.
func endingAbove(ssts []VirtualSST, key []byte) []VirtualSST {
	return ssts[sort.Search(len(ssts), func(i int) bool { return bytes.Compare(ssts[i].Hi, key) > 0 }):]
}

// surelyContaining returns the index of the virtual SSTable that contains every key with the given
// token, or -1 if there is none. token is abbreviated, as a key is.
func (r *SortedRun) surelyContaining(token uint64) int {
	// This binary search has no branch for the CPU to mispredict.
	i := 0
	for n := len(r.spans); n > 1; n -= n / 2 {
		_, below := bits.Sub64(token, r.spans[i+n/2].lo, 0)
		i += n / 2 &^ -int(below)
	}
	if r.spans[i].lo < token && token < r.spans[i].hi {
		return i
	}
	return -1
}

// ContainingToken returns the virtual SSTable whose range contains every key that has the token of the one
// given, or nil.
func (r *SortedRun) ContainingToken(key []byte) *VirtualSST {
	if i := r.surelyContaining(row.Abbreviate(key)); i >= 0 {
		return &r.SSTs[i]
	}
	return nil
}

// Containing returns the virtual SSTable whose range contains key, or nil.
func (r *SortedRun) Containing(key []byte) *VirtualSST {
	if i := r.surelyContaining(row.Abbreviate(key)); i >= 0 {
		return &r.SSTs[i]
	}
	if ssts := endingAbove(r.SSTs, key); len(ssts) > 0 && bytes.Compare(ssts[0].Lo, key) <= 0 {
		return &ssts[0]
	}
	return nil
}

// Overlapping returns the virtual SSTables that overlap keys, which must not be empty.
func (r *SortedRun) Overlapping(keys row.Range) []VirtualSST {
	if token := row.Abbreviate(keys.Lo); token == row.Abbreviate(keys.Hi) {
		if i := r.surelyContaining(token); i >= 0 {
			return r.SSTs[i : i+1]
		}
	}
	return overlapping(r.SSTs, keys)
}

func overlapping(ssts []VirtualSST, keys row.Range) []VirtualSST {
	ssts = endingAbove(ssts, keys.Lo)
	end := sort.Search(len(ssts), func(i int) bool { return bytes.Compare(ssts[i].Lo, keys.Hi) >= 0 })
	return ssts[:end]
}

// without returns the run's virtual SSTables with keys excised.
func (r *SortedRun) without(keys row.Range) (kept []VirtualSST) {
	for _, sst := range r.SSTs {
		for _, side := range []row.Range{{Lo: sst.Lo, Hi: keys.Lo}, {Lo: keys.Hi, Hi: sst.Hi}} {
			if side = side.Intersect(sst.Range); !side.Empty() {
				kept = append(kept, VirtualSST{File: sst.File, Range: side})
			}
		}
	}
	return kept
}

// Table is one table's schema and sorted runs. It is immutable. A table is a user's table, like
// a column family of RocksDB, and never an SSTable.
type Table struct {
	Schema *schema.Table
	// Runs are sorted by their newest timestamp, newest first.
	Runs []*SortedRun
	// Purged records where, and up to what timestamp, tombstones have been purged.
	Purged purged.Record
	// ValueFiles are the files whose large values the runs' other files refer to, in order of number.
	ValueFiles []ValueFile

	expiring, rangeTombstones bool
}

// NewTable returns a table of the given runs, which it sorts.
func NewTable(s *schema.Table, runs []*SortedRun) *Table {
	slices.SortFunc(runs, func(a, b *SortedRun) int {
		return cmp.Or(cmp.Compare(b.MaxTime, a.MaxTime), cmp.Compare(b.ID, a.ID))
	})
	t := &Table{Schema: s, Runs: runs}
	hasLinks := false
	for sst := range t.SSTs {
		t.expiring = t.expiring || sst.Stats.Expiring
		t.rangeTombstones = t.rangeTombstones || sst.Stats.Entries[sstable.RangeTombstoneStream] > 0
		hasLinks = hasLinks || len(sst.LargeValues.Links) > 0
	}
	if hasLinks {
		t.ValueFiles = valueFilesOf(runs)
	}
	return t
}

// With returns a copy of t with the given schema and purge record.
func (t *Table) With(s *schema.Table, p purged.Record) *Table {
	next := *t
	next.Schema = s
	next.Purged = p
	return &next
}

// Redefined returns t with a new schema value. Even if the definition is the same, that tells
// transactions, flushes and the dead-range cache that the table has changed outside the memtables.
func (t *Table) Redefined(d schema.Definition) (*Table, error) {
	checked, err := schema.New(d)
	if err != nil {
		return nil, err
	}
	return t.With(checked, t.Purged), nil
}

// SSTs yields the virtual SSTables of every run.
func (t *Table) SSTs(yield func(VirtualSST) bool) {
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			if !yield(sst) {
				return
			}
		}
	}
}

// Expiring reports whether some value in t's files has a TTL.
func (t *Table) Expiring() bool { return t.expiring }

// Run returns the run with the given id, or nil.
func (t *Table) Run(id uint64) *SortedRun {
	if i := slices.IndexFunc(t.Runs, func(r *SortedRun) bool { return r.ID == id }); i >= 0 {
		return t.Runs[i]
	}
	return nil
}

// Edit is what a flush or one step of a compaction does to one table, as part of a Change. Keys
// is excised from the runs From and Into, and Files are added to Into, which need not exist yet.
type Edit struct {
	Keys  row.Range
	From  []uint64
	Into  uint64
	Files []*File
	// Continues marks what is left of From as being merged into Into.
	Continues bool
	// Purged records the tombstones that the job purged.
	Purged purged.Map
}

// Edited returns a copy of t with the edit applied.
func (t *Table) Edited(e Edit) *Table {
	var runs []*SortedRun
	var intoSSTs []VirtualSST
	var mergingInto uint64
	for _, r := range t.Runs {
		switch {
		case r.ID == e.Into:
			intoSSTs = r.without(e.Keys)
			mergingInto = r.Into
		case !slices.Contains(e.From, r.ID):
			runs = append(runs, r)
		default:
			into := r.Into
			if e.Continues {
				into = e.Into
			}
			if left := r.without(e.Keys); len(left) > 0 {
				runs = append(runs, NewSortedRun(r.ID, into, left))
			}
		}
	}
	for _, f := range e.Files {
		intoSSTs = append(intoSSTs, f.Whole())
	}
	if len(intoSSTs) > 0 {
		slices.SortFunc(intoSSTs, func(a, b VirtualSST) int { return bytes.Compare(a.Lo, b.Lo) })
		runs = append(runs, NewSortedRun(e.Into, mergingInto, intoSSTs))
	}
	edited := NewTable(t.Schema, runs)
	edited.Purged = t.Purged
	edited.Purged.Map = t.Purged.Map.With(e.Purged...)
	return edited
}

// Excise returns a copy of t without any data or purge records for keys. A file that crosses their
// bounds stays, as a smaller virtual SSTable.
func (t *Table) Excise(keys row.Range) *Table {
	e := Edit{Keys: keys}
	for _, r := range t.Runs {
		e.From = append(e.From, r.ID)
	}
	rest := t.Edited(e)
	rest.Purged.Map = rest.Purged.Map.Without(keys)
	return rest
}

// InputsUnchanged reports whether the inputs of e, an edit that was computed from the table earlier, are
// unchanged in t.
func (t *Table) InputsUnchanged(earlier *Table, e Edit) bool {
	inputs := func(t *Table, id uint64) []VirtualSST {
		if r := t.Run(id); r != nil && !e.Keys.Empty() {
			return r.Overlapping(e.Keys)
		}
		return nil
	}
	same := func(a, b VirtualSST) bool {
		x := a.Intersect(e.Keys)
		y := b.Intersect(e.Keys)
		return a.File == b.File && bytes.Equal(x.Lo, y.Lo) && bytes.Equal(x.Hi, y.Hi)
	}
	changed := func(id uint64) bool { return !slices.EqualFunc(inputs(t, id), inputs(earlier, id), same) }
	return !changed(e.Into) && !slices.ContainsFunc(e.From, changed)
}

// Largest returns the largest partitions, each summed over the files that list it.
func (t *Table) Largest() []sstable.Partition {
	var all []sstable.Partition
	indexes := map[string]int{}
	for sst := range t.SSTs {
		for _, p := range sst.Stats.Largest {
			if !sst.Overlaps(row.Under(p.Key)) {
				continue
			}
			if i, seen := indexes[string(p.Key)]; seen {
				all[i].Rows += p.Rows
				all[i].Bytes += p.Bytes
			} else {
				indexes[string(p.Key)] = len(all)
				all = append(all, p)
			}
		}
	}
	return sstable.Largest(all)
}
