package inspect

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

// filterTrials is how many absent keys the filter is asked for: enough to tell its
// error rate to about a twentieth.
const filterTrials = 100_000

// Meta describes a file, all of which it reads, and returns the damage that it met. The
// file is one of table's, or is taken alone if that is nil.
func Meta(w io.Writer, fileCache *dump.FileCache, path string, table *version.Table, times dump.Times) (damage []error, err error) {
	s, err := fileCache.MapWithValues(path)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	c := &census{now: times.Now, columns: map[uint32]*columnCensus{}, firstExpiry: row.Forever, lastExpiry: row.Never}
	m := &meta{printer: newPrinter(w), Text: dump.Text{Times: times, Table: s.Table}, file: s, census: c}
	if s.Described {
		m.setHorizon(table)
	}
	m.found, err = s.Read(s.Table, c)
	if err != nil || !s.Described {
		return damageOf(path, m.found), err
	}
	c.endPartition()
	m.line("%s", path)
	m.summary()
	m.schema()
	m.partitions()
	m.deadData(table != nil)
	return damageOf(path, m.found), m.w.Flush()
}

func damageOf(path string, found sstable.Findings) (damage []error) {
	for _, f := range found.Corruptions {
		damage = append(damage, errs.Corrupt(path, f.Offset, f.Cause))
	}
	return damage
}

type meta struct {
	printer
	dump.Text
	file   *sstable.PageMap
	census *census
	found  sstable.Findings
	grace  int64
	inUse  []row.Range // if a part of the file has been excised
}

// setHorizon works out which of the file's dead data could be purged, and which of its keys are
// in use. If table is nil it has only the file to go by.
func (m *meta) setHorizon(table *version.Table) {
	if table == nil {
		table = version.NewTable(m.Table, nil)
	}
	m.grace = table.Schema.GracePeriod()
	horizon := compaction.NewHorizon(table.Schema, m.Now)
	for sst := range table.SSTs {
		isThisFile := sst.Path == m.file.Path
		if isThisFile && sst.Excised() {
			m.inUse = append(m.inUse, sst.Range)
		}
		if !isThisFile && sst.Overlaps(m.file.Stats.Keys) {
			horizon = horizon.Including(sst.Stats.MinValueTime)
		}
	}
	m.census.horizon = horizon
}

func duration(microseconds int64) string {
	return (time.Duration(microseconds) * time.Microsecond).String()
}

func (m *meta) summary() {
	s, c := &m.file.Stats, m.census
	options := "grace " + duration(m.grace)
	if m.Table.TTL != 0 {
		options += ", default TTL " + duration(m.Table.TTL)
	}
	m.line("  table\t%s (id %d, %s)", m.Table.Name, m.Table.ID, options)
	m.line("  size\t%s: rows %s, static rows %s, spans %s", humanize.Size(m.file.Size), humanize.Size(s.Bytes[sstable.RowStream]),
		humanize.Size(s.Bytes[sstable.StaticStream]), humanize.Size(s.Bytes[sstable.RangeTombstoneStream]))
	m.largeValues()
	first, last := tokens(s.Keys)
	m.line("  tokens\t%d to %d", first, last)
	m.line("  keys\t%s", m.Range(s.Keys))
	for _, keys := range m.inUse {
		m.line("  in use\t%s", m.Range(keys))
	}
	m.line("  timestamps\t%s to %s", m.Time(s.MinTime), m.Time(s.MaxTime))
	if c.firstExpiry <= c.lastExpiry {
		m.line("  expiries\t%s to %s, of %s and %s", m.Time(c.firstExpiry), m.Time(c.lastExpiry),
			humanize.Count(c.expiring[expiredCells], "cell"), humanize.Count(c.expiring[expiredMarkers], "row marker"))
	}
	if s.AllDeadAt != row.Forever {
		m.line("  all dead\tfrom %s", m.Time(s.AllDeadAt))
	}
	m.line("  holds\t%s, %s, %s", humanize.Count(s.Partitions, "partition"), Entries(m.found.Entries), humanize.Count(c.values, "value"))
	knows, rate := "partitions", "damaged"
	if s.RowFilter {
		knows = "partitions and rows"
	}
	if r, err := m.file.MeasureFilter(filterTrials); err == nil { // otherwise Read has told why
		rate = fmt.Sprintf("%.3f%% false positives, measured", 100*r)
	}
	m.line("  filter\t%s for %s (%s), %s", humanize.Size(m.file.FilterSize()), humanize.Count(m.found.Filtered, "key"), knows, rate)
}

func (m *meta) largeValues() {
	values := &m.file.LargeValues
	if !values.Used() {
		return
	}
	m.line("  id\t%v", values.ID)
	own := humanize.Size(values.Own) + " here"
	if values.Deferred > 0 {
		own += fmt.Sprintf(" (%s yet to be compressed)", humanize.Size(values.Deferred))
	}
	m.line("  large values\t%s, %s in %s", own, humanize.Size(values.Linked), humanize.Count(len(values.Links), "value file"))
}

func roleOf(c schema.Column) string {
	switch {
	case c.Routing:
		return "partition, routing"
	case c.Descending:
		return "clustering, desc"
	}
	return roleNames[c.Role]
}

var roleNames = map[schema.Role]string{
	schema.Regular:    "regular",
	schema.Partition:  "partition",
	schema.Clustering: "clustering",
	schema.Static:     "static",
}

func (m *meta) schema() {
	m.heading("  COLUMN\tTYPE\tROLE\tVALUES\tBYTES\tBLOCKS BY ENCODING")
	for _, column := range m.Table.Columns {
		if column.Role.IsKey() {
			m.line("  %s\t%s\t%s\t-\t-\t-", column.Name, shortType(column.Type), roleOf(column))
			continue
		}
		c := m.census.column(column.ID)
		var encodings []string
		for _, name := range slices.Sorted(maps.Keys(c.blocks)) {
			encodings = append(encodings, name+" "+fmt.Sprint(c.blocks[name]))
		}
		m.line("  %s\t%s\t%s\t%d\t%s\t%s", column.Name, shortType(column.Type), roleOf(column), c.values,
			humanize.Size(c.bytes), cmp.Or(strings.Join(encodings, ", "), "-"))
	}
	for _, column := range m.Table.Columns {
		if shortType(column.Type) != column.Type {
			m.line("  %s is %s", column.Name, column.Type)
		}
	}
	c := m.census
	m.line("  Blocks take %s, or %s inflated, of which keys, stamps, spills and headers take %s.",
		humanize.Size(c.stored), humanize.Size(c.inflated), humanize.Size(c.inflated-c.inColumns))
}

// shortType cuts a long type that has a struct, which would widen every line of a table.
func shortType(t keycodec.Type) keycodec.Type {
	const width = 40
	if utf8.RuneCountInString(string(t)) <= width || len(usertype.Structs(t)) == 0 {
		return t
	}
	return keycodec.Type(fmt.Sprintf("%.*s...", width-len("..."), t))
}

const maxBarWidth = 40

func (m *meta) partitions() {
	c := m.census
	maxCount := slices.Max(c.histogram[:])
	if maxCount == 0 {
		return
	}
	m.heading("  PARTITION SIZE\tPARTITIONS")
	begun := false
	for i, n := range c.histogram {
		begun = begun || n > 0
		ended := slices.Max(c.histogram[i:]) == 0
		if !begun || ended {
			continue
		}
		limit := strings.Replace(humanize.Size(4<<(2*i)), ".0", "", 1)
		bar := strings.Repeat("#", int((n*maxBarWidth+maxCount-1)/maxCount))
		m.line("  under %s\t%s", limit, strings.TrimSpace(bar+" "+fmt.Sprint(n)))
	}
	m.heading("  LARGEST\tROWS\tBYTES")
	for _, p := range c.largest {
		m.line("  %s\t%d\t%s", m.Key(p.Key), p.Rows, humanize.Size(p.Bytes))
	}
}

var deadNames = [kindsOfDead]string{
	"expired cells", "expired row markers", "cell tombstones", "row tombstones",
	"range tombstones", "partition tombstones", "route tombstones",
}

func (m *meta) deadData(inFolder bool) {
	if m.census.dead == [kindsOfDead]deadCensus{} {
		m.heading("  Nothing is deleted or expired at %s.", m.Time(m.Now))
		return
	}
	m.heading("  DEAD AT %s\tCOUNT\tPAST GRACE\tPURGEABLE", m.Time(m.Now))
	for kind, name := range deadNames {
		d := m.census.dead[kind]
		// Statistics show only that another file may have older data, and a file alone shows nothing.
		surelyPurgeable := d.purgeable
		if !inFolder {
			surelyPurgeable = 0
		}
		purgeable := fmt.Sprint(d.pastGrace)
		if surelyPurgeable < d.pastGrace {
			purgeable = "up to " + purgeable
		}
		if d.all > 0 {
			m.line("  %s\t%d\t%d\t%s", name, d.all, d.pastGrace, purgeable)
		}
	}
}
