package bind

import (
	"cmp"
	"database/sql/driver"
	"encoding"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A rule says how the named types in a field become the values of its column.
type rule uint8

const (
	byKind    rule = iota // as their underlying types do, unless they are opaque
	byMethods             // through their own methods, where those suit the column
	raw                   // never through their methods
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
	switch s.sources[i].use {
	case alwaysMarshaled:
		return byMethods
	case neverMarshaled:
		return raw
	}
	return ruleOf(&column)
}

// ruleOf returns the rule that a column's mark stands for.
func ruleOf(column *schema.Column) rule {
	if column.Marshaled {
		return byMethods
	}
	return byKind
}

// scanner is sql.Scanner, without the rest of package sql.
type scanner interface{ Scan(src any) error }

// methods is what a named type offers for storing its values.
type methods struct {
	pairs []*marshaler // those of which the type has both halves, from the most preferred
	// opaque is set if the type has a pair, and holds more than single values and collections of them. No column can
	// then hold its values in the way of both its kind and its methods, so none needs a mark to tell which.
	opaque bool
	// unpaired is an error if the type could write a value that it cannot read.
	unpaired error
}

var methodCache sync.Map // from reflect.Type to methods

// methodsOf returns the methods of t, with either kind of receiver.
func methodsOf(t reflect.Type) methods {
	if t.PkgPath() == "" {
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
	isComposite := t.Kind() == reflect.Struct || t.Kind() == reflect.Array
	return isComposite && shapeOf(t) != nil || isNetIP || wrapperOf(t) != nil
}

func findMethods(t reflect.Type) (m methods) {
	if isNative(t) {
		return m
	}
	hasValue := implements[driver.Valuer](t)
	hasScan := implements[scanner](t)
	hasMarshalText := implements[encoding.TextMarshaler](t)
	hasUnmarshalText := implements[encoding.TextUnmarshaler](t)
	if hasValue && hasScan {
		sql := &marshaler{typ: t, pair: sqlPair}
		sql.output = sql.probe()
		m.pairs = append(m.pairs, sql)
	}
	if hasMarshalText && hasUnmarshalText {
		m.pairs = append(m.pairs, &marshaler{typ: t, pair: textPair, output: reflect.TypeFor[string]()})
	}
	// A number's bytes would say no more than the number does, and could not be summed or compared.
	if implements[encoding.BinaryMarshaler](t) && implements[encoding.BinaryUnmarshaler](t) && !isNumber(t) {
		m.pairs = append(m.pairs, &marshaler{typ: t, pair: binaryPair, output: reflect.TypeFor[[]byte]()})
	}
	m.opaque = len(m.pairs) > 0 && !isMadeOfShapes(t, 0)
	switch {
	case hasValue && hasScan:
	case hasValue:
		m.unpaired = fmt.Errorf("%v has Value but no Scan", t)
	case hasMarshalText && !hasUnmarshalText && !isNumber(t): // a number's text alone is only its name
		m.unpaired = fmt.Errorf("%v has MarshalText but no UnmarshalText", t)
	}
	return m
}

// implements reports whether t has the methods of I, with either kind of receiver. Those that a struct may
// have from one of several fields, by embedding it, do not count: they would leave the other fields out.
func implements[I any](t reflect.Type) bool {
	methods := reflect.TypeFor[I]()
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for f := range t.Fields() {
			promotes := f.Anonymous && (f.Type.Implements(methods) || reflect.PointerTo(f.Type).Implements(methods))
			if promotes && f.Type.Size() < t.Size() {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(methods)
}

// isMadeOfShapes reports whether t has a shape, or is a collection of what has.
func isMadeOfShapes(t reflect.Type, depth int) bool {
	t = pointee(t)
	if shapeOf(t) != nil {
		return true
	}
	parts := goElementTypes(t)
	isOther := func(part reflect.Type) bool { return !isMadeOfShapes(part, depth+1) }
	return len(parts) > 0 && depth < maxTypeDepth && !slices.ContainsFunc(parts, isOther)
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

// pairsOf returns the marshalers through which r may store a t.
func (r rule) pairsOf(t reflect.Type) []*marshaler {
	if r == raw || r == byKind && isSingle(t) {
		return nil
	}
	m := methodsOf(t)
	if r == byKind && !m.opaque {
		return nil
	}
	return m.pairs
}

// isSingle reports whether t is a number or a string.
func isSingle(t reflect.Type) bool { return isNumber(t) || t.Kind() == reflect.String }

// marshalerFor returns the marshaler through which r stores a t in a column, or nil.
// A counter has none, since Add would bypass it.
func (r rule) marshalerFor(t reflect.Type, column keycodec.Type) *marshaler {
	k := column.Kind()
	if column == keycodec.Counter || k.IsNested() {
		return nil
	}
	for _, m := range r.pairsOf(t) {
		if m.output == nil || slices.Contains(kindsForOutput[m.output], k) {
			return m
		}
	}
	return nil
}

// leaves yields each type within t, which fits a column, that is not stored as a collection or a
// vector, with the type that it is stored as.
func leaves(t reflect.Type, column keycodec.Type) iter.Seq2[reflect.Type, keycodec.Type] {
	return func(yield func(reflect.Type, keycodec.Type) bool) {
		if column.Elem() == "" {
			yield(valueType(t), column)
			return
		}
		columns := columnElementTypes(column)
		for i, part := range goElementTypes(valueType(t)) {
			for leaf, leafColumn := range leaves(part, columns[i]) {
				if !yield(leaf, leafColumn) {
					return
				}
			}
		}
	}
}

// usesMethods reports whether any leaf of a t goes through its methods to reach a column.
func (r rule) usesMethods(t reflect.Type, column keycodec.Type) bool {
	for leaf, leafColumn := range leaves(t, column) {
		if r.marshalerFor(leaf, leafColumn) != nil {
			return true
		}
	}
	return false
}

// needsMark reports whether any leaf of a t goes through its methods only if its column is marked.
func needsMark(t reflect.Type, column keycodec.Type) bool {
	for leaf, leafColumn := range leaves(t, column) {
		if byMethods.marshalerFor(leaf, leafColumn) != byKind.marshalerFor(leaf, leafColumn) {
			return true
		}
	}
	return false
}

// checkPairs refuses a field with a type that could write what it cannot read. To call
// the lone method would change the value for good, and to ignore it might store a secret.
func (src *source) checkPairs(column keycodec.Type) error {
	unpaired := methodsOf(valueType(src.typ)).unpaired
	for leaf := range leaves(src.typ, column) {
		unpaired = cmp.Or(unpaired, methodsOf(leaf).unpaired)
	}
	if unpaired == nil {
		return nil
	}
	return src.refuse(fmt.Errorf("%w; add that method, or tag the field raw to store the value as it is", unpaired))
}
