package transfer

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// shape is how records with one list of names become rows. A delimited file has one
// shape; in JSON each object may have its own.
type shape struct {
	// row has the whole key, and then the other columns that the records name. Columns
	// has the layout's index for each.
	row     engine.Row
	columns []int
	// places has each field's index in row, or unknown or ignored.
	places []int
	// statics are the indexes in row of the static columns.
	statics []int
	// err is why every such record is bad.
	err error

	// The loader binds these: the table with row's columns, in each of its batches.
	tables [batches]*engine.Table[engine.Row]
}

// mostShapes bounds the memory of a file whose objects all differ.
const mostShapes = 64

func (s *source) shapeOf(r *record.Record) *shape {
	if r.Renamed {
		id := fmt.Sprintf("%q", r.Names)
		if s.shape = s.shapes[id]; s.shape == nil {
			if len(s.shapes) == mostShapes {
				clear(s.shapes)
			}
			s.shape = s.newShape(r.Names)
			s.shapes[id] = s.shape
		}
	}
	return s.shape
}

func (s *source) newShape(names []string) *shape {
	sh := new(shape)
	for i := range s.key {
		sh.columns = append(sh.columns, i)
	}
	taken := map[int]string{}
	distinct := s.matcher.distinct(names, s.Format)
	for _, name := range distinct {
		place := s.matcher.find(fieldName(name, s.guarded), distinct...)
		if _, exact := s.matcher.exact[name]; !exact && s.Format == record.DynamoDB && slices.Contains(addedKeys(s.layout), name) {
			place = ignored
		}
		if other, twice := taken[place]; twice && place >= 0 {
			sh.err = namedTwice(other, name, s.columns[place].Name)
		}
		taken[place] = name
		if place >= s.key {
			if s.columns[place].Role == engine.Static {
				sh.statics = append(sh.statics, len(sh.columns))
			}
			sh.columns = append(sh.columns, place)
			place = len(sh.columns) - 1
		}
		sh.places = append(sh.places, place)
	}
	sh.row = make(engine.Row, len(sh.columns))
	return sh
}

// checkHeader refuses names with which no row, or not all of a row, could be imported.
func (s *source) checkHeader(names []string) error {
	sh := s.newShape(names)
	distinct := s.matcher.distinct(names, s.Format)
	for i, place := range sh.places {
		switch {
		case place != unknown || names[i] == "":
		case distinct[i] != names[i]:
			return fmt.Errorf("the header repeats %.100q, so field %d is %.100q: %w", names[i], i+1, distinct[i], s.noColumn(distinct[i]))
		default:
			return fmt.Errorf("column %.100q: %w", names[i], s.noColumn(names[i]))
		}
	}
	needed := s.key
	if len(sh.statics) > 0 && len(sh.statics) == len(sh.row)-s.key {
		needed = s.partition
	}
	for i, c := range s.columns[:needed] {
		if !slices.Contains(sh.places, i) {
			return missingFromKey(c.Name)
		}
	}
	return sh.err
}

// namingNotes says which fields went to a column by a name that the header does not have.
func (s *source) namingNotes() (notes []string) {
	if s.Header == nil {
		return nil
	}
	names := s.Header.Names
	for i, name := range s.matcher.distinct(names, s.Format) {
		column := s.matcher.find(name)
		if name == names[i] || column < 0 {
			continue
		}
		cause := "has no name"
		if names[i] != "" {
			cause = fmt.Sprintf("repeats the name %.100q", names[i])
		}
		notes = append(notes, fmt.Sprintf("field %d %s, and is the column %.100q", i+1, cause, s.columns[column].Name))
	}
	return notes
}

// holdsOnlyStatics reports whether the row has a static value, and nothing else beyond
// the partition key.
func (sh *shape) holdsOnlyStatics(l *layout) bool {
	some := false
	for place := l.partition; place < len(sh.row); place++ {
		if !sh.row[place].IsNull() {
			if some = slices.Contains(sh.statics, place); !some {
				return false
			}
		}
	}
	return some
}
