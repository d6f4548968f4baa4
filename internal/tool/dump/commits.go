package dump

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// PrintLog writes every commit of the directory's WAL that can be read, a line for it and
// one for each of its operations, and returns the damage between them.
func PrintLog(w io.Writer, f *Folder, times Times) (damage []error, err error) {
	out := bufio.NewWriter(w)
	tables := f.Tables()
	err = f.Commits(tables, func(c *Commit) error {
		when := Text{Times: times}.Deletion(Deletion{Time: c.Time, Wall: c.Wall}) // a commit is shown as a delete is
		fmt.Fprintf(out, "%s@%d commit %d %s", humanize.Printable(c.File), c.Offset, c.Seq, when)
		if c.Tied {
			fmt.Fprint(out, " tied")
		}
		for op := batch.NewReader(c.Ops, c.Stamp()); op.Next(); {
			fmt.Fprint(out, "\n  ", operation(&op, c, Text{Times: times, Table: tables[op.Table]}))
		}
		return out.WriteByte('\n')
	}, func(g *Gap) error {
		kind := "torn, as by a crash; recovery ends here"
		if !g.Torn {
			kind = "damaged; it held " + g.Commits(times)
			damage = append(damage, &g.Corruption)
		} else if g.Cut {
			kind = g.CutEnd() + "; recovery ends here"
		}
		_, err := fmt.Fprintf(out, "%s@%d %s\n", humanize.Printable(g.File), g.Offset, kind)
		return err
	})
	if err != nil {
		_ = out.Flush() // the first error says more
		return damage, err
	}
	return damage, out.Flush()
}

func operation(op *batch.Reader, c *Commit, t Text) string {
	if t.Table == nil {
		if op.IsRangeTombstone {
			tombstone := op.RangeTombstone()
			return fmt.Sprintf("table#%d delete from 0x%x to before 0x%x", op.Table, tombstone.Lo, tombstone.Hi)
		}
		return fmt.Sprintf("table#%d key 0x%x%x body 0x%x", op.Table, op.Partition, op.Clustering, op.Body)
	}
	text := humanize.Printable(t.Table.Name) + " "
	if op.IsRangeTombstone {
		text += t.RangeTombstone(op.RangeTombstone())
	} else {
		var r row.Row
		r.Decode(op.Body, c.Stamp()) // Commits has checked it
		text += t.Key(slices.Concat(op.Partition, op.Clustering))
		if op.Section == row.Statics {
			text += " static"
		}
		text += " " + t.Row(&r)
	}
	if c.Seq <= t.Table.CreatedSeq {
		text += " (since truncated)"
	}
	return text
}
