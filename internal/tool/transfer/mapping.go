package transfer

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// mapping is how records with one list of names become rows. A delimited file has one
// mapping; in JSON each object may have its own.
type mapping struct {
	names  []string
	fields []field // one for each name
	// slots has each field's index in row, or unknown or ignored.
	slots []int
	// row has the whole key, and then the other columns that the records name. It is
	// reused for each record.
	row     engine.Row
	columns []int // the layout's index for each value of row
	statics []int // the indexes in row of the static columns
	// nullsSlot is the index in row of nullsColumn, if the records are to fill that, and otherwise -1.
	nullsSlot int
	err       error // why every such record is bad

	// tables has, for each of the loader's batches, the table with row's columns bound to it.
	tables [bulkIndex + 1]*engine.Table[engine.Row]
}

// maxMappings bounds the memory of a file whose objects all differ.
const maxMappings = 64

// mappingOf returns the mapping for names, which is mostly that of the record before.
func (s *source) mappingOf(names []string) *mapping {
	if s.mapping != nil && slices.Equal(s.mapping.names, names) {
		return s.mapping
	}
	if len(s.mappings) == maxMappings {
		clear(s.mappings)
	}
	id := fmt.Sprintf("%q", names)
	if s.mappings[id] == nil {
		s.mappings[id] = s.newMapping(names)
	}
	s.mapping = s.mappings[id]
	return s.mapping
}

func (s *source) newMapping(names []string) *mapping {
	m := &mapping{names: names, fields: s.match(names), nullsSlot: -1}
	for column := range s.key {
		m.columns = append(m.columns, column)
	}
	namedBy := map[int]string{}
	for _, f := range m.fields {
		if other, twice := namedBy[f.column]; twice && f.column >= 0 {
			m.err = namedTwice(other, f.name, s.columns[f.column].Name)
		}
		namedBy[f.column] = f.name
		slot := f.column
		if f.column >= s.key {
			slot = len(m.columns)
			m.columns = append(m.columns, f.column)
			if s.columns[f.column].Role == engine.Static {
				m.statics = append(m.statics, slot)
			}
		}
		m.slots = append(m.slots, slot)
	}
	if nulls := nullsIndex(s.layout); s.Format == record.DynamoDB && nulls >= 0 && !slices.Contains(m.columns, nulls) {
		m.nullsSlot = len(m.columns)
		m.columns = append(m.columns, nulls)
	}
	m.row = make(engine.Row, len(m.columns))
	return m
}

// checkHeader refuses names with which no row, or not all of a row, could be imported.
// It notes each field that reaches its column by a made-up name.
func (s *source) checkHeader(names []string) error {
	m := s.mappingOf(names)
	for i, f := range m.fields {
		madeUp := f.name != f.written
		switch {
		case f.column == unknown && f.written == "": // it may be empty in every row
		case f.column == unknown && madeUp:
			return fmt.Errorf("the header repeats %.100q, so field %d is %.100q: %w", f.written, i+1, f.name, s.noColumn(f.name))
		case f.column == unknown:
			return fmt.Errorf("column %.100q: %w", names[i], s.noColumn(f.name))
		case f.column >= 0 && f.written == "" && madeUp:
			s.Note("field %d has no name, and is the column %.100q", i+1, s.columns[f.column].Name)
		case f.column >= 0 && madeUp:
			s.Note("field %d repeats the name %.100q, and is the column %.100q", i+1, f.written, s.columns[f.column].Name)
		}
	}
	needed := s.key
	if len(m.statics) > 0 && len(m.statics) == len(m.row)-s.key {
		needed = s.partition
	}
	for i, c := range s.columns[:needed] {
		if !slices.Contains(m.slots, i) {
			return missingFromKey(c.Name)
		}
	}
	return m.err
}

// holdsOnlyStatics reports whether the row has a static value, and nothing else beyond
// the partition key.
func (m *mapping) holdsOnlyStatics(l *layout) bool {
	hasStatic := false
	for slot := l.partition; slot < len(m.row); slot++ {
		if m.row[slot].IsNull() {
			continue
		}
		if !slices.Contains(m.statics, slot) {
			return false
		}
		hasStatic = true
	}
	return hasStatic
}
