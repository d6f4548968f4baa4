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
	sameType := column.Type.Extends(field.Type) || column.Type.Extends(frozen(field.Type))
	named := sameType || column.Type.Kind() == src.openKind
	fitting := rule.fits(src.typ, column.Type)
	switch {
	case field.Explicit && !named:
		return src.refuse(fmt.Errorf("it has type=%s, but %s is %s", field.Type, s.storedName(i), column.Type))
	case src.json && !isText(column.Type.Kind()):
		return src.refuse(fmt.Errorf("it is tagged json, but %s is %s; %s", s.storedName(i), column.Type, field.moveAdvice()))
	case src.json:
		return nil
	case !fitting && byMethods.fits(src.typ, column.Type):
		return src.refuse(fmt.Errorf("it is a %v, and %s is %s and not marshaled; "+
			"tag the field marshaled if the column holds what the type's methods make", src.typ, s.storedName(i), column.Type))
	case !fitting:
		return src.refuse(fmt.Errorf("it is a %v, but %s is %s; %s", src.typ, s.storedName(i), column.Type, field.moveAdvice()))
	case rule == byMethods && field.Marshaled && !byMethods.usesMethods(src.typ, column.Type):
		return src.refuse(fmt.Errorf("%s is marshaled as %s, which the methods of %v do not give; "+
			"tag the field raw to see the stored values", s.storedName(i), column.Type, src.typ))
	case rule == byMethods:
		if err := src.checkPairs(column.Type); err != nil {
			return err
		}
	}
	return src.checkMembers(column.Type, (*Struct).Fits)
}

// storedName names what field i is bound to, for an error.
func (s *Struct) storedName(i int) string {
	if s.nested {
		return fmt.Sprintf("the stored field %q", s.Fields[i].Name)
	}
	return fmt.Sprintf("column %q", s.Fields[i].Name)
}

// Holds returns an [errs.ErrSchema] if field i, which fits a stored column, has values
// that the column cannot hold, and no type= that accepts the risk.
func (s *Struct) Holds(i int, column schema.Column) error {
	field := &s.Fields[i]
	src := &s.sources[i]
	if src.json || field.Explicit && src.openKind == keycodec.KindNull {
		return nil
	}
	if s.ruleFor(i, column).holds(src.typ, column.Type, src.openKind == keycodec.KindSet) {
		return src.checkMembers(column.Type, (*Struct).Holds)
	}
	return src.refuse(fmt.Errorf("%s is %s, which cannot hold every %v; tag the field type=%s to keep the column, or %s",
		s.storedName(i), column.Type, src.typ, column.Type, field.moveAdvice()))
}

// CanCreate returns an [errs.ErrSchema] unless field i may be bound to a new column.
func (s *Struct) CanCreate(i int) error {
	src := &s.sources[i]
	if src.json {
		return nil
	}
	if src.use != neverMarshaled {
		if err := src.checkPairs(s.Fields[i].Type); err != nil {
			return err
		}
	}
	return src.checkMembers(s.Fields[i].Type, (*Struct).Fits)
}

// checkMembers calls check for each field of the structs that are nested in src, which fits a column.
func (src *source) checkMembers(column keycodec.Type, check memberCheck) error {
	if err := checkMembers(src.typ, column, check); err != nil {
		return src.refuse(err)
	}
	return nil
}

// A memberCheck checks field i of a nested struct against the stored field that it is bound to.
type memberCheck func(members *Struct, i int, stored schema.Column) error

func checkMembers(t reflect.Type, column keycodec.Type, check memberCheck) error {
	for leaf, leafColumn := range leaves(t, column) {
		if !leafColumn.Kind().HasFields() {
			continue
		}
		layout, err := layoutOf(leaf, leafColumn)
		if err != nil {
			return err
		}
		for i, stored := range layout.columns {
			if err := check(layout.members, i, stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveAdvice says how to get a column of another type, since a stored one never changes.
func (f *Field) moveAdvice() string {
	if f.Role.isKey() {
		return "for another type of key, copy the rows to a new table"
	}
	return "for another type, add a field with a new column name and copy the values"
}

// fits reports whether a Go type can be bound to a column. It leaves the fields of nested structs to checkMembers.
func (r rule) fits(t reflect.Type, column keycodec.Type) bool {
	t = valueType(t)
	s := shapeOf(t)
	k := column.Kind()
	switch {
	case r.marshalerFor(t, column) != nil:
		return true
	case k.HasFields():
		return hasMembers(t)
	case k.IsNested():
		return r.fitsCollection(t, column)
	case k == keycodec.KindBlob && isByteArray(t):
		return true
	case s == nil:
		return false
	case k == s.preferred.Kind():
		return true
	case k == keycodec.KindTime || k == keycodec.KindDuration:
		// A type defined as a Duration looks like any other named int64.
		return t.Kind() == reflect.Int64 && t != s.base
	}
	return slices.Contains(s.others, k)
}

func (r rule) fitsCollection(t reflect.Type, column keycodec.Type) bool {
	parts := goElementTypes(t)
	columns := columnElementTypes(column)
	k := column.Kind()
	setInOtherKind := isSet(t) && k != keycodec.KindSet
	if len(parts) != len(columns) || setInOtherKind {
		return false
	}
	if t.Kind() == reflect.Array && k != keycodec.KindList && column.Dimension() != t.Len() {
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
	t = valueType(t)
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
