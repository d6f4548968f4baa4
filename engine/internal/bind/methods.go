package bind

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A rule says how the named types in a field become the values of its column.
type rule bool

const (
	byKind    rule = false // as their underlying types do
	byMethods rule = true  // through their own methods, where those suit the column
)

// A methodUse is what a field's tag says of its type's methods.
type methodUse uint8

const (
	followColumn    methodUse = iota // no option: the column's Marshaled flag decides
	alwaysMarshaled                  // the option marshaled
	neverMarshaled                   // the option raw
)

// ruleFor returns the rule by which field i is bound to a stored column.
func (s *Struct) ruleFor(i int, column schema.Column) rule {
	use := s.sources[i].use
	if use == followColumn {
		return rule(column.Marshaled)
	}
	return rule(use == alwaysMarshaled)
}

// scanner is sql.Scanner, without the rest of package sql.
type scanner interface{ Scan(src any) error }

// methods is what a named type offers for storing its values.
type methods struct {
	sql, text *marshaler // nil unless the type has both halves of the pair
	// unpaired is an error if the type could write a value that it cannot read.
	unpaired error
}

var methodCache sync.Map // from reflect.Type to methods

// methodsOf returns the methods of t, with either kind of receiver.
func methodsOf(t reflect.Type) methods {
	if t.PkgPath() == "" || isNative(t) {
		return methods{}
	}
	known, ok := methodCache.Load(t)
	if !ok {
		known, _ = methodCache.LoadOrStore(t, findMethods(t))
	}
	return known.(methods)
}

// isNative reports whether t is stored by its kind whatever its methods. Times, addresses,
// big integers and UUIDs have column types that keep their order, as their text would not.
func isNative(t reflect.Type) bool {
	isNetIP := t.PkgPath() == "net" && t.Name() == "IP"
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Array || isNetIP
}

func findMethods(t reflect.Type) (m methods) {
	p := reflect.PointerTo(t)
	hasValue := p.Implements(reflect.TypeFor[driver.Valuer]())
	hasMarshalText := p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
	if hasValue && p.Implements(reflect.TypeFor[scanner]()) {
		m.sql = &marshaler{typ: t, isSQL: true}
		m.sql.output = m.sql.probe()
	}
	if hasMarshalText && p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		m.text = &marshaler{typ: t, output: reflect.TypeFor[string]()}
	}
	switch {
	case m.sql != nil:
	case hasValue:
		m.unpaired = fmt.Errorf("%v has Value but no Scan", t)
	case hasMarshalText && m.text == nil && !isNumber(t): // a number's text alone is only its name
		m.unpaired = fmt.Errorf("%v has MarshalText but no UnmarshalText", t)
	}
	return m
}

// isNumber reports whether t is an integer, floating-point or boolean type.
func isNumber(t reflect.Type) bool { return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Float64 }

// kindsForOutput has the column kinds that suit each type which a marshaler can give.
var kindsForOutput = map[reflect.Type][]keycodec.Kind{
	reflect.TypeFor[string](): {
		keycodec.KindText, keycodec.KindASCII, keycodec.KindBlob,
		keycodec.KindDecimal, keycodec.KindUUID, keycodec.KindTimeUUID, keycodec.KindInet,
	},
	reflect.TypeFor[[]byte]():    {keycodec.KindBlob, keycodec.KindText, keycodec.KindASCII},
	reflect.TypeFor[bool]():      {keycodec.KindBoolean},
	reflect.TypeFor[int64]():     integerKinds,
	reflect.TypeFor[float64]():   {keycodec.KindDouble, keycodec.KindFloat},
	reflect.TypeFor[time.Time](): {keycodec.KindInstant, keycodec.KindTimestamp, keycodec.KindDate},
}

// marshalerFor returns the marshaler through which r stores a t in a column, or nil.
// Value and Scan come before the text methods. A counter has none, since Add would bypass it.
func (r rule) marshalerFor(t reflect.Type, column keycodec.Type) *marshaler {
	if r == byKind || column == keycodec.Counter {
		return nil
	}
	k := column.Kind()
	m := methodsOf(t)
	for _, pair := range []*marshaler{m.sql, m.text} {
		if pair == nil || k.IsCollection() {
			continue
		}
		if pair.output == nil || slices.Contains(kindsForOutput[pair.output], k) {
			return pair
		}
	}
	return nil
}

// outputType returns the Go type that decides the preferred column type of t.
func (r rule) outputType(t reflect.Type) reflect.Type {
	if r == byKind {
		return t
	}
	m := methodsOf(t)
	switch {
	case m.sql != nil && m.sql.output != nil:
		return m.sql.output
	case m.sql == nil && m.text != nil:
		return m.text.output
	case m.sql != nil && shapeOf(t) == nil:
		return reflect.TypeFor[[]byte]() // a collection's Value gives text or bytes
	}
	return t
}

// keyRule returns the rule that gives a key field its preferred type. A number stays one
// if its methods give text, which would sort in another order.
func keyRule(t reflect.Type) rule {
	out := byMethods.outputType(t)
	marshalsToText := out.Kind() == reflect.String || isBytes(out)
	if isNumber(t) && marshalsToText {
		return byKind
	}
	return byMethods
}

// forEachLeaf calls visit for each type within t that is stored as a single value, with that
// value's column type. t fits the column by its methods.
func forEachLeaf(t reflect.Type, column keycodec.Type, visit func(reflect.Type, keycodec.Type)) {
	t = pointee(t)
	if !column.Kind().IsCollection() {
		visit(t, column)
		return
	}
	columns := columnElementTypes(column)
	for i, part := range goElementTypes(t) {
		forEachLeaf(part, columns[i], visit)
	}
}

// usesMethods reports whether any part of a t goes through its methods to reach a column.
func usesMethods(t reflect.Type, column keycodec.Type) (uses bool) {
	forEachLeaf(t, column, func(leaf reflect.Type, column keycodec.Type) {
		uses = uses || byMethods.marshalerFor(leaf, column) != nil
	})
	return uses
}

// checkPairs refuses a field with a type that could write what it cannot read. To call
// the lone method would change the value for good, and to ignore it might store a secret.
func (src *source) checkPairs(column keycodec.Type) error {
	var unpaired error
	note := func(t reflect.Type, _ keycodec.Type) {
		if unpaired == nil {
			unpaired = methodsOf(t).unpaired
		}
	}
	note(pointee(src.typ), column)
	forEachLeaf(src.typ, column, note)
	if unpaired == nil {
		return nil
	}
	return src.refuse(fmt.Errorf("%w; add that method, or tag the field raw to store the value as it is", unpaired))
}
