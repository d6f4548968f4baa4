package salvage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/literal"
)

// rebuildManifest makes up for a lost manifest, from the schemas in the RESERVE file, the SSTables
// and a backup. It lists all of a table's files as one run, which salvageFiles splits where they overlap.
func (j *job) rebuildManifest(backup []*schema.Table) (*manifest.Manifest, error) {
	describer := "its newest file"
	if j.source.Spare != nil {
		describer = manifest.ReserveName
	}
	j.report.note("with no manifest, each table is as %s describes it, and a missing file goes unnoticed", describer)
	j.report.risk("in any table, rows that a truncate, a drop or a purge forgot, if a file or the log still had them")
	m := &manifest.Manifest{Counters: manifest.Counters{Clock: math.MinInt64}}
	tables := j.newestSchemas(backup, &m.Counters)
	if m.Clock == math.MinInt64 {
		m.Clock = j.config.Env.Now()
	}
	runs := map[uint32][]manifest.File{}
	for _, f := range j.files {
		if f.Retired {
			j.report.note("%s is used only for the large values that other files refer to", f.Path)
			continue
		}
		if f.Table == nil {
			if err := j.inferTable(f, tables); err != nil {
				return nil, err
			}
		}
		if f.Table == nil {
			j.report.lose("all of %s: it has lost its schema, and not just one table fits its rows", f.Path)
			continue
		}
		switch t := tables[f.Table.ID]; {
		case t == nil:
			j.report.note("%s is left out: its table %s was dropped, and made again", f.Path, f.Table.Name)
		case f.Table.CreatedSeq < t.CreatedSeq:
			j.report.note("%s is left out: %s was truncated after it was written", f.Path, t.Name)
		case !f.Table.ReadableAs(t):
			j.report.lose("all of %s: its columns are not those of the other files of %s", f.Path, t.Name)
		default:
			runs[t.ID] = append(runs[t.ID], manifest.File{Number: f.Number})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(tables)) {
		m.Tables = append(m.Tables, manifest.Table{Schema: tables[id], Runs: []manifest.SortedRun{{Files: runs[id]}}})
	}
	m.Types = namedStructs(m.Tables)
	if len(m.Types) > 0 {
		j.report.note("the named types are taken from the structs in the tables' columns, so any that no table uses is left out")
	}
	return m, nil
}

// namedStructs returns the structs in the tables' columns that have a name. Of several with one
// name it takes the first.
func namedStructs(tables []manifest.Table) usertype.Set {
	types := usertype.Set{}
	for _, t := range tables {
		for _, c := range t.Schema.Columns {
			for _, found := range usertype.Structs(c.Type) {
				if _, taken := types[found.Name()]; !taken && schema.CheckNamedType(found) == nil {
					types[found.Name()] = found
				}
			}
		}
	}
	return types
}

// newestSchemas returns the tables by id.
func (j *job) newestSchemas(backup []*schema.Table, c *manifest.Counters) map[uint32]*schema.Table {
	all := slices.Clone(backup)
	for _, f := range j.files { // in the order of writing
		if f.Stats != nil {
			all = append(all, f.Table)
			c.Clock = max(c.Clock, f.Stats.PurgedAt)
		}
	}
	all = append(all, j.source.Spare...)
	// CreatedSeq and LastColumn only grow, and columns are dropped only while LastColumn stays.
	// The structs of the same columns only gain fields.
	slices.SortStableFunc(all, func(a, b *schema.Table) int {
		return cmp.Or(
			cmp.Compare(a.ID, b.ID),
			cmp.Compare(a.CreatedSeq, b.CreatedSeq),
			cmp.Compare(a.LastColumn, b.LastColumn),
			cmp.Compare(len(b.Columns), len(a.Columns)),
			cmp.Compare(countFields(a), countFields(b)),
		)
	})
	tables := map[uint32]*schema.Table{}
	for _, t := range all {
		tables[t.ID] = t
		c.LastTable = t.ID
	}
	j.separateNames(tables, backup)
	return tables
}

// countFields returns how many fields a table's structs and tuples have, at any depth.
func countFields(t *schema.Table) (count int) {
	var walk func(*literal.Shape)
	walk = func(s *literal.Shape) {
		if s == nil {
			return
		}
		walk(s.Key)
		walk(s.Elem)
		for _, field := range s.Fields {
			count++
			walk(field.Shape)
		}
	}
	for _, c := range t.Columns {
		walk(literal.ShapeOf(c.Type))
	}
	return count
}

// separateNames leaves each name to one table. Of two that have the same, the older is taken to have
// been dropped, unless RESERVE lists it or, with that lost too, the backup lists both.
func (j *job) separateNames(tables map[uint32]*schema.Table, backup []*schema.Table) {
	spare := j.source.Spare
	owners := map[string]uint32{}
	for _, id := range slices.Sorted(maps.Keys(tables)) {
		name := tables[id].Name
		older, taken := owners[name]
		owners[name] = id
		switch {
		case !taken:
		case lists(spare, older), spare == nil && lists(backup, older) && lists(backup, id):
			j.keepUnderAnotherName(tables, older)
		default:
			delete(tables, older)
			if spare == nil {
				j.report.note("two tables were named %s. If the older was renamed, and not dropped, give --schemas a backup that has both", name)
			}
		}
	}
}

func lists(tables []*schema.Table, id uint32) bool {
	return slices.ContainsFunc(tables, func(t *schema.Table) bool { return t.ID == id })
}

// keepUnderAnotherName adds a table's id to its name, as often as it takes to make that unique.
func (j *job) keepUnderAnotherName(tables map[uint32]*schema.Table, id uint32) {
	d := tables[id].Definition
	name := d.Name
	others := slices.Collect(maps.Values(tables))
	for slices.ContainsFunc(others, func(t *schema.Table) bool { return t.Name == d.Name }) {
		d.Name = fmt.Sprintf("%s_%d", d.Name, id)
	}
	renamed, err := schema.New(d)
	if err != nil {
		delete(tables, id)
		j.report.lose("all of the older table named %.100s, whose name is too long to add to", name)
		return
	}
	tables[id] = renamed
	j.report.note("two tables were named %s, and the older is kept as %s", name, d.Name)
}

// inferTable gives a file that has lost its schema the one table that its blocks fit, if
// there is just one.
func (j *job) inferTable(f *inspect.File, tables map[uint32]*schema.Table) error {
	s, err := j.fileCache.MapPages(f.Path)
	if err != nil {
		return err
	}
	defer s.Close()
	var fit []*schema.Table
	var maxEntries int64
	for _, t := range tables {
		v := &columnChecker{last: t.LastColumn}
		found, err := s.Read(t, v)
		if err != nil {
			return err
		}
		var n int64
		for _, entries := range found.Entries {
			n += entries
		}
		switch {
		case v.unknown || n == 0:
		case n > maxEntries:
			fit = []*schema.Table{t}
			maxEntries = n
		case n == maxEntries:
			fit = append(fit, t)
		}
	}
	if len(fit) == 1 {
		f.Table = fit[0]
		j.report.note("%s has lost its schema, and is taken to be of %s, the only table that its rows fit", f.Path, f.Table.Name)
	}
	return nil
}

// columnChecker notes whether a block has a column that its supposed table never had.
type columnChecker struct {
	inspect.Ignore
	last    uint32
	unknown bool
}

func (c *columnChecker) Column(id uint32, _ block.Encoding, _ int) {
	c.unknown = c.unknown || id > c.last
}
