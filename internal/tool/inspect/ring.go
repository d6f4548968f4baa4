package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/bits"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/keycodec"
)

// Levels returns the policy that gives runs their levels under a memory budget, which no
// file records.
func Levels(memory int64) compaction.Policy {
	c := store.Config{Memory: memory}
	c.Tune()
	return c.Policy
}

// Ring draws a table's runs across the token ring, in so many columns, and lists their
// SSTables.
func Ring(w io.Writer, t *version.Table, levels compaction.Policy, width int) error {
	p := newPrinter(w)
	_, total := t.OnDisk()
	runs := slices.Clone(t.Runs)
	slices.SortStableFunc(runs, func(a, b *version.SortedRun) int { return cmp.Compare(levels.Level(a), levels.Level(b)) })
	p.line("%s: %s, %s", t.Schema.Name, humanize.Count(len(runs), "run"), humanize.Size(total))
	if len(runs) == 0 {
		return p.w.Flush()
	}
	p.heading("  LEVEL\tRUN\t%-*s0%*s\tSIZE", width/2, "-2^63", width-width/2-1, "2^63")
	for _, r := range runs {
		summary := humanize.Size(r.Size) + " in " + humanize.Count(len(r.SSTs), "piece")
		if r.Into != 0 {
			summary += fmt.Sprintf(", merging into run %d", r.Into)
		}
		p.line("  %d\t%d\t%s\t%s", levels.Level(r), r.ID, draw(r, width), summary)
	}
	p.heading("  RUN\tFILE\tSIZE\tFIRST TOKEN\tLAST TOKEN\tHOLDS")
	for _, r := range runs {
		for _, sst := range r.SSTs {
			first, last := tokens(sst.Range)
			holds := Entries(sst.Stats.Entries)
			if sst.Excised() {
				holds += "; clipped"
			}
			p.line("  %d\t%s\t%s\t%d\t%d\t%s", r.ID, filepath.Base(sst.Path), humanize.Size(sst.Size), first, last, holds)
		}
	}
	if len(t.ValueFiles) > 0 {
		p.heading("  VALUE FILE\tSIZE\tREFERRED TO\tID")
	}
	for _, f := range t.ValueFiles {
		referenced := min(f.Referenced, f.Size)
		p.line("  %s\t%s\t%s\t%v", filepath.Base(f.Path), humanize.Size(f.Size), humanize.Size(referenced), f.LargeValues.ID)
	}
	return p.w.Flush()
}

// draw shows an SSTable as [===], or as [---] if a part of its file has been excised. Where an
// SSTable has only one column, or two meet in one, that is |.
func draw(r *version.SortedRun, width int) string {
	line := bytes.Repeat([]byte{'.'}, width)
	column := func(t keycodec.Token) uint64 {
		at, _ := bits.Mul64(uint64(t)^1<<63, uint64(width))
		return at
	}
	for _, sst := range r.SSTs {
		first, last := tokens(sst.Range)
		from := column(first)
		to := column(last)
		fill := byte('=')
		if sst.Excised() {
			fill = '-'
		}
		for i := from; i <= to; i++ {
			switch {
			case from == to || line[i] != '.':
				line[i] = '|'
			case i == from:
				line[i] = '['
			case i == to:
				line[i] = ']'
			default:
				line[i] = fill
			}
		}
	}
	return string(line)
}
