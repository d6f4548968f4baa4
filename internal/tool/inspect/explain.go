package inspect

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// PointOf returns the row that a whole primary key names, or the static row that a
// partition key does. The values are in the order of the table's Key.
func PointOf(t *schema.Table, texts []string) (*row.Point, error) {
	columns := t.Key
	p := &row.Point{Section: row.Rows}
	if t.HasStatics() && len(texts) == len(t.Partition) {
		columns = t.Partition
		p.Section = row.Statics
	}
	values, err := dump.ParseKey(columns, texts)
	if err != nil {
		return nil, err
	}
	key, err := t.Codec.AppendPartition(nil, values[:len(t.Partition)])
	partitionLen := len(key)
	if err == nil {
		key, err = t.Codec.AppendClustering(key, 0, values[len(t.Partition):])
	}
	p.Layout = t.Layouts[p.Section]
	p.SetKey(key, partitionLen)
	return p, err
}

// sourceRow is what one memtable or file has of a row.
type sourceRow struct {
	path           string
	row            row.Row
	rangeTombstone *row.RangeTombstone
}

type explanation struct {
	printer
	dump.Text
	point      *row.Point
	sourceRows []*sourceRow
	now        row.Now
}

// Explain tells what each of a table's sources has of a row, and which of that wins.
// The verdict is that of the engine's own read.
func Explain(w io.Writer, source *dump.Source, table *version.Table, p *row.Point, times dump.Times) error {
	x := &explanation{printer: newPrinter(w), Text: dump.Text{Times: times, Table: table.Schema}, point: p}
	x.Now = max(x.Now, source.Folder.Manifest.Clock)
	x.now = row.Now{Clock: x.Now, Rollbacks: source.Folder.Manifest.Rollbacks}
	segments, err := x.replay(source)
	for _, s := range segments {
		defer s.memtable.Unref()
	}
	if err != nil {
		return err
	}
	sources := version.Sources{Schema: x.Table, Runs: table.Runs, RangeTombstones: true}
	for _, s := range slices.Backward(segments) {
		sources.Add(s.memtable.Snapshot())
	}
	var getter read.Getter
	defer getter.Release()
	answer, readErr := getter.Get(&sources, p, x.now)

	x.line("%s %s %s, token %d, at %s", x.Table.Name, nouns[p.Section], x.Key(p.Key), row.KeyToken(p.Key), x.Time(x.Now))
	for _, s := range slices.Backward(segments) {
		x.explainSegment(s)
	}
	asked := getter.FilesChecked // how many files the read looked at before it could stop
	for _, r := range table.Runs {
		sst := r.Containing(p.Key)
		if sst == nil {
			x.heading("run %d has no file in whose range the key lies", r.ID)
			continue
		}
		x.heading("%s, in run %d", sst.Path, r.ID)
		asked--
		if asked < 0 && readErr == nil {
			x.line("  skipped\ta read does not ask it for the row, as nothing in it can win")
		}
		if err := x.explainFile(sst); err != nil {
			x.line("  error\t%s", err.Error())
			readErr = cmp.Or(readErr, err)
		}
	}
	if readErr == nil {
		x.printVerdict(answer != nil)
	}
	return cmp.Or(x.w.Flush(), readErr)
}

// winner is the best version so far of one cell.
type winner struct {
	cell  row.Cell
	path  string
	beats int // how many other versions there are
}

func (w *winner) consider(c *row.Cell, path string) {
	if c.State == row.Absent {
		return
	}
	if w.cell.State != row.Absent {
		w.beats++
	}
	if c.Beats(&w.cell) {
		w.cell = *c
		w.path = path
	}
}

// printVerdict reconciles the sources' versions of each cell, and says why the row is visible or not.
func (x *explanation) printVerdict(visible bool) {
	var marker, deletion winner
	cells := map[uint32]*winner{}
	what := "row" // that the winning tombstone deletes
	for _, w := range x.sourceRows {
		marker.consider(&w.row.Marker, w.path)
		deletion.consider(&w.row.Deletion, w.path)
		for _, c := range w.row.Cells {
			cells[c.Column] = cmp.Or(cells[c.Column], new(winner))
			cells[c.Column].consider(&c, w.path)
		}
	}
	for _, w := range x.sourceRows {
		tombstone := w.rangeTombstone
		if tombstone == nil {
			continue
		}
		if deletion.cell.State == row.Absent || tombstone.Time > deletion.cell.Time {
			deletion = winner{cell: row.Cell{State: row.Deleted, Stamp: row.Stamp{Time: tombstone.Time, Wall: tombstone.Wall}}, path: w.path}
			what = dump.ExtentName(tombstone.Extent)
		}
	}
	fates := map[string]bool{}
	if marker.path != "" || deletion.path != "" || len(cells) > 0 {
		x.heading("  WINNER\tVALUE\tSTAMP\tFROM\tFATE")
	}
	deletedAt := row.Never
	if deletion.path != "" {
		deletedAt = deletion.cell.Time
		x.line("  %s tombstone\t-\t%s\t%s\thides all up to its stamp", what, x.Stamp(&deletion.cell), deletion.path)
	}
	show := func(name, value string, w *winner) {
		fate := fateOf(&w.cell, deletedAt, x.now)
		fates[fate] = true
		if w.beats > 0 {
			fate += "; beats " + humanize.Count(w.beats, "other version")
		}
		x.line("  %s\t%s\t%s\t%s\t%s", name, value, x.Stamp(&w.cell), w.path, fate)
	}
	if marker.path != "" {
		for _, w := range cells {
			if w.cell.ExpiresMarker(&marker.cell) {
				marker.cell.State = row.Expired
			}
		}
		show("row marker", "-", &marker)
	}
	for _, column := range x.Table.Columns {
		if w := cells[column.ID]; w != nil {
			show(column.Name, x.Value(&w.cell), w)
		}
	}
	reason := "no memtable or file has it. It was never written, or has been purged or forgotten"
	switch {
	case visible:
		x.heading("The %s is there.", nouns[x.point.Section])
		return
	case fates["expired"]:
		reason = "it has expired"
	case fates["deleted"]:
		reason = "its cells are deleted, and no row marker keeps it"
	case deletion.path != "":
		reason = fmt.Sprintf("the %s was deleted %s, in %s", what, x.Stamp(&deletion.cell), deletion.path)
	}
	x.heading("The %s is not there: %s.", nouns[x.point.Section], reason)
}

func fateOf(c *row.Cell, deletedAt int64, now row.Now) string {
	switch {
	case c.Visible(deletedAt, now):
		return "visible"
	case c.Time <= deletedAt:
		return "hidden"
	case c.State == row.Deleted:
		return "deleted"
	}
	return "expired"
}
