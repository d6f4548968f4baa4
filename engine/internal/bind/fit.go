package bind

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// Fits returns an [errs.ErrSchema] unless field i may be bound to a stored column: one
// whose type its type= names or, if it has none, any that a type= could name.
func (s *Struct) Fits(i int, column schema.Column) error {
	field := &s.Fields[i]
	src := &s.sources[i]
	rule := s.ruleFor(i, column)
	// A frozen column holds all that the same one unfrozen does.
	sameType := column.Type == field.Type || column.Type == "frozen<"+field.Type+">"
	matchesAnySet := src.anyElements && column.Type.Kind() == keycodec.KindSet
	named := sameType || matchesAnySet
	fitting := rule.fits(src.typ, column.Type)
	switch {
	case field.Explicit && !named:
		return src.refuse(fmt.Errorf("it has type=%s, but column %q is %s", field.Type, field.Name, column.Type))
	case !fitting && byMethods.fits(src.typ, column.Type):
		return src.refuse(fmt.Errorf("it is a %v, and column %q is %s and not marshaled; "+
			"tag the field marshaled if the column holds what the type's methods make", src.typ, field.Name, column.Type))
	case !fitting:
		return src.refuse(fmt.Errorf("it is a %v, but column %q is %s; %s", src.typ, field.Name, column.Type, field.moveAdvice()))
	case rule == byMethods && field.Marshaled && !usesMethods(src.typ, column.Type):
		return src.refuse(fmt.Errorf("column %q is marshaled as %s, which the methods of %v do not give; "+
			"tag the field raw to see the stored values", field.Name, column.Type, src.typ))
	case rule == byMethods:
		return src.checkPairs(column.Type)
	}
	return nil
}

// Holds returns an [errs.ErrSchema] if field i, which fits a stored column, has values
// that the column cannot hold, and no type= that accepts the risk.
func (s *Struct) Holds(i int, column schema.Column) error {
	field := &s.Fields[i]
	src := &s.sources[i]
	if field.Explicit && !src.anyElements {
		return nil
	}
	if s.ruleFor(i, column).holds(src.typ, column.Type, src.anyElements) {
		return nil
	}
	return src.refuse(fmt.Errorf("column %q is %s, which cannot hold every %v; tag the field type=%s to keep the column, or %s",
		field.Name, column.Type, src.typ, column.Type, field.moveAdvice()))
}

// CanCreate returns an [errs.ErrSchema] unless field i may be bound to a new column.
func (s *Struct) CanCreate(i int) error {
	if s.sources[i].use == neverMarshaled {
		return nil
	}
	return s.sources[i].checkPairs(s.Fields[i].Type)
}

// moveAdvice says how to get a column of another type, since a stored one never changes.
func (f *Field) moveAdvice() string {
	if f.Role.isKey() {
		return "for another type of key, copy the rows to a new table"
	}
	return "for another type, add a field with a new column name and copy the values"
}

// fits reports whether a Go type, which has a preferred type, can be bound to a column.
func (r rule) fits(t reflect.Type, column keycodec.Type) bool {
	t = pointee(t)
	s := shapeOf(t)
	k := column.Kind()
	switch {
	case r.marshalerFor(t, column) != nil:
		return true
	case k.IsCollection():
		return r.fitsCollection(t, column)
	case s == nil:
		return false
	case k == keycodec.KindTime:
		// A type defined as a Duration looks like any other named int64.
		return t.Kind() == reflect.Int64 && t != s.base
	}
	return k == s.preferred.Kind() || slices.Contains(s.others, k)
}

func (r rule) fitsCollection(t reflect.Type, column keycodec.Type) bool {
	parts := goElementTypes(t)
	columns := columnElementTypes(column)
	setInOtherKind := isSet(t) && column.Kind() != keycodec.KindSet
	if len(parts) != len(columns) || setInOtherKind {
		return false
	}
	// A Go map cannot have []byte keys, so a string stands in.
	if t.Kind() == reflect.Map && t.Key().Kind() == reflect.String && columns[0] == keycodec.Blob {
		parts = parts[1:]
		columns = columns[1:]
	}
	return slices.EqualFunc(parts, columns, r.fits)
}

// holds reports whether a column that t fits can hold each of its integers. A
// set loses a slice's order and repeats, so it holds one only if asSet asks for that.
func (r rule) holds(t reflect.Type, column keycodec.Type, asSet bool) bool {
	t = pointee(t)
	k := column.Kind()
	if m := r.marshalerFor(t, column); m != nil {
		return m.output == nil || byKind.holds(m.output, column, false)
	}
	if k.IsCollection() {
		if t.Kind() == reflect.Slice && k == keycodec.KindSet && !asSet {
			return false
		}
		holdsPart := func(part reflect.Type, column keycodec.Type) bool { return r.holds(part, column, false) }
		return slices.EqualFunc(goElementTypes(t), columnElementTypes(column), holdsPart)
	}
	// Only an integer has a narrower Go type to choose. A time or a string that its column
	// cannot hold is refused when it is written.
	narrowable := k == keycodec.KindTinyint || k == keycodec.KindSmallint || k == keycodec.KindInt ||
		k == keycodec.KindBigint || k == keycodec.KindUint64
	return !narrowable || k == shapeOf(t).preferred.Kind() || holdsIntegers(k, t)
}

// holdsIntegers reports whether t is an integer type whose whole range is that of words of
// kind k. An int counts as 64 bits, so that a table suits every machine or none.
func holdsIntegers(k keycodec.Kind, t reflect.Type) bool {
	minWord, maxWord := wordRange(k)
	switch t.Kind() {
	case reflect.Int8, reflect.Int16, reflect.Int32:
		return minWord <= -1<<(t.Bits()-1)
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return maxWord >= 1<<t.Bits()-1
	case reflect.Int, reflect.Int64:
		return minWord == math.MinInt64
	}
	return false
}
