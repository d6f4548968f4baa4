package salvage

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/sstable"
)

// Report tells what a salvage did, in sentences.
type Report struct {
	Dest string
	// Lost is what the destination lacks, Revived where it may have rows and values that
	// had been deleted or overwritten, and Notes whatever else was done or assumed.
	Lost, Revived, Notes []string

	// Unused names the files that are left out because the manifest does not list them.
	Unused []string

	Tables, Files, Commits int
	Entries                [sstable.Streams]int64
}

func (r *Report) lose(format string, args ...any) {
	r.Lost = append(r.Lost, fmt.Sprintf(format, args...))
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// risk adds to Revived.
func (r *Report) risk(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Revived, text) {
		r.Revived = append(r.Revived, text)
	}
}

// noteCorruptions reports what a file's corruptions have cost.
func (j *job) noteCorruptions(f *inspect.File, corruptions []sstable.Corruption) {
	var losses [sstable.Streams + 1]int
	for _, corruption := range corruptions {
		if corruption.Loss == sstable.LostEntries {
			losses[corruption.Stream]++
		}
	}
	for _, corruption := range corruptions {
		what := f.Affects(corruption)
		if corruption.Loss == sstable.LostNothing || what == "" {
			j.report.note("%s: offset %d: %s; that itself costs no data", f.Path, corruption.Offset, corruption.Cause)
			continue
		}
		// The statistics tell how many, if one corruption took them all and all were in use.
		onlyLoss := corruption.Loss == sstable.LostEntries && losses[corruption.Stream] == 1
		allInUse := len(f.Ranges) == 1 && isWhole(f.Ranges[0])
		if f.Stats != nil && onlyLoss && allInUse {
			what += fmt.Sprintf(", %d in all", f.Stats.Entries[corruption.Stream]-f.Entries[corruption.Stream])
		}
		j.report.lose("%s (%s: offset %d: %s)", what, f.Path, corruption.Offset, corruption.Cause)
		for _, keys := range f.InUse(corruption.Keys) {
			if older := j.olderFiles(f, keys); older != nil {
				j.report.risk("in %s %s, from %s", f.Table.Name, dump.Text{Table: f.Table}.Range(keys), strings.Join(older, ", "))
			}
		}
	}
}

// noteValueFiles tells of the corruption in files that are only value files. Any loss that it has
// caused has been reported with the rows.
func (j *job) noteValueFiles() {
	for _, f := range j.files {
		if !f.Retired {
			continue
		}
		for _, corruption := range f.Corruptions {
			j.report.note("%s, a value file: offset %d: %s", f.Path, corruption.Offset, corruption.Cause)
		}
	}
}

// noteUnused tells of files that may be obsolete, or the only copy of the latest writes.
func (j *job) noteUnused() {
	j.report.Unused = j.source.Unused
	if j.report.Unused != nil {
		j.report.note("the manifest does not list %s, and what it does not list is left out. "+
			"A crash or a writer at work leaves such files; "+
			"but if the manifest is an earlier one that was put back, use --ignore-manifest", strings.Join(j.report.Unused, ", "))
	}
}

func isWhole(r row.Range) bool { return len(r.Lo) == 0 && string(r.Hi) == string(row.Everything.Hi) }

// olderFiles names whatever may have values within keys that the lost part of f hid. A
// file holds nothing that its own tombstones hide.
func (j *job) olderFiles(f *inspect.File, keys row.Range) (names []string) {
	for _, other := range j.files {
		if other == f || other.Useless || other.Table == nil || other.Table.ID != f.Table.ID {
			continue
		}
		within := keys
		if other.Stats != nil {
			within = keys.Intersect(other.Stats.Keys)
			if f.Stats != nil && other.Stats.MinValueTime > f.Stats.MaxTime {
				continue
			}
		}
		if other.InUse(within) != nil {
			names = append(names, filepath.Base(other.Path))
		}
	}
	// Only a user timestamp can make a later write the older one.
	t := j.source.Tables()[f.Table.ID]
	mayBeBackDated := t == nil || t.UserTimestamps
	if mayBeBackDated && len(j.source.Segments) > 0 {
		names = append(names, "the log")
	}
	return names
}

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, part := range []struct {
		title string
		lines []string
	}{{"Lost:", r.Lost}, {"Deleted or overwritten data may have come back:", r.Revived}, {"Notes:", r.Notes}} {
		if len(part.lines) > 0 {
			fmt.Fprintln(out, part.title)
		}
		for _, line := range part.lines {
			fmt.Fprintln(out, " ", humanize.Printable(line))
		}
	}
	fmt.Fprintf(out, "%s: %s, with %s in %s", humanize.Printable(r.Dest),
		humanize.Count(r.Tables, "table"), inspect.Entries(r.Entries), humanize.Count(r.Files, "file"))
	if r.Commits > 0 {
		fmt.Fprintf(out, ", counting %s from the log", humanize.Count(r.Commits, "commit"))
	}
	if len(r.Lost)+len(r.Unused) == 0 {
		fmt.Fprint(out, "; nothing is known to be lost")
	}
	fmt.Fprintln(out)
	return out.Flush()
}
