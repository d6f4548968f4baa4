package cql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// valueKinds lists the kinds of value that each kind of term can stand for.
var valueKinds = map[syntax.Kind][]keycodec.Kind{
	syntax.String: {
		keycodec.KindText, keycodec.KindASCII, keycodec.KindInet, keycodec.KindDuration,
		keycodec.KindTimestamp, keycodec.KindInstant, keycodec.KindDate, keycodec.KindTime,
	},
	syntax.Integer: append([]keycodec.Kind{
		keycodec.KindDecimal, keycodec.KindFloat, keycodec.KindDouble,
		keycodec.KindTimestamp, keycodec.KindInstant, keycodec.KindDate, keycodec.KindTime,
	}, literal.IntegerKinds...),
	syntax.Float:    {keycodec.KindDouble, keycodec.KindFloat, keycodec.KindDecimal},
	syntax.Boolean:  {keycodec.KindBoolean},
	syntax.UUID:     {keycodec.KindUUID, keycodec.KindTimeUUID},
	syntax.Blob:     {keycodec.KindBlob},
	syntax.Duration: {keycodec.KindDuration},
	syntax.List:     {keycodec.KindList, keycodec.KindVector},
	syntax.Tuple:    {keycodec.KindTuple},
	syntax.Set:      {keycodec.KindSet},
	syntax.Map:      {keycodec.KindMap, keycodec.KindStruct},
}

// value returns what a term stands for where a value of the given type is wanted.
func (s *Session) value(t syntax.Term, typ keycodec.Type) (v keycodec.Value, err error) {
	kind := typ.Kind()
	t.Kind = literalKind(t, kind)
	switch {
	case t.Kind == syntax.Null:
	case t.Kind == syntax.Call:
		v, err = s.valueOfCall(t, typ)
	case !slices.Contains(valueKinds[t.Kind], kind):
		err = fmt.Errorf("expected a value of type %s, found %s%s", errorType(typ), describeTerm(t), hint(t, typ))
	case kind == keycodec.KindStruct:
		v, err = s.structValue(t.Items, typ)
	case kind == keycodec.KindTuple:
		v, err = s.tupleValue(t, typ)
	case kind.IsNested():
		v, err = s.collection(t.Items, typ)
	case kind == keycodec.KindTimestamp, kind == keycodec.KindInstant, kind == keycodec.KindDate, kind == keycodec.KindTime:
		v, err = parseTime(t.Text, typ)
	default:
		v, err = typ.Parse(t.Text)
	}
	return v, t.At.Wrap(err)
}

// literalKind returns the kind of t where a value of the given kind is wanted. The parser cannot
// tell an empty map from a set, or the duration P1D from a name.
func literalKind(t syntax.Term, wanted keycodec.Kind) syntax.Kind {
	switch {
	case t.Kind == syntax.Set && t.Items.Len() == 0 && slices.Contains(valueKinds[syntax.Map], wanted):
		return syntax.Map
	case t.Kind == syntax.Column && wanted == keycodec.KindDuration && syntax.IsISODuration(t.Text):
		return syntax.Duration
	}
	return t.Kind
}

// nonNullValue is like value, but refuses null. The error names the value by its role.
func (s *Session) nonNullValue(t syntax.Term, typ keycodec.Type, role string) (keycodec.Value, error) {
	v, err := s.value(t, typ)
	if err == nil && v.IsNull() {
		err = t.At.Errorf("%s cannot be null", role)
	}
	return v, err
}

func (s *Session) collection(items syntax.Items, typ keycodec.Type) (_ keycodec.Value, err error) {
	elements := make([]keycodec.Value, items.Len())
	keyType := typ.Key()
	elementType := typ.Elem()
	for i, item := range items.All {
		wanted := elementType
		if keyType != "" && i%2 == 0 {
			wanted = keyType
		}
		if elements[i], err = s.nonNullValue(item, wanted, "an element"); err != nil {
			return keycodec.Value{}, err
		}
	}
	return typ.Collect(elements)
}

// tupleValue takes fields that are left off the end as null.
func (s *Session) tupleValue(t syntax.Term, typ keycodec.Type) (_ keycodec.Value, err error) {
	fields := literal.ShapeOf(typ).Fields
	if n := t.Items.Len(); n == 0 || n > len(fields) {
		return keycodec.Value{}, fmt.Errorf("expected a value of type %s, found a tuple of %d values", errorType(typ), n)
	}
	values := make([]keycodec.Value, t.Items.Len())
	for i, item := range t.Items.All {
		if values[i], err = s.value(item, fields[i].Type); err != nil {
			return keycodec.Value{}, err
		}
	}
	return typ.Collect(values)
}

// structValue reads fields' names, each followed by its value. Those that are left out are null.
func (s *Session) structValue(items syntax.Items, typ keycodec.Type) (_ keycodec.Value, err error) {
	shape := literal.ShapeOf(typ)
	var values []keycodec.Value
	given := make([]bool, len(shape.Fields))
	field := 0
	for i, item := range items.All {
		if i%2 == 0 {
			field, err = newField(item, shape, given)
		} else {
			values = literal.Padded(values, field+1)
			values[field], err = s.value(item, shape.Fields[field].Type)
		}
		if err != nil {
			return keycodec.Value{}, err
		}
	}
	return typ.Collect(values)
}

// newField returns the position of the field that a struct's literal names, and marks it as given.
func newField(name syntax.Term, shape *literal.Shape, given []bool) (int, error) {
	if name.Kind != syntax.Column {
		return 0, name.At.Errorf("expected a field's name, as in {%s: ...}, found %s", errorName(shape.Fields[0].Name), describeTerm(name))
	}
	i := shape.FieldNamed(name.Text)
	if i < 0 {
		return 0, noField(shape.Type, name.Text, name.At)
	}
	if given[i] {
		return 0, name.At.Errorf("field %s is given twice", errorName(name.Text))
	}
	given[i] = true
	return i, nil
}

func (s *Session) valueOfCall(t syntax.Term, typ keycodec.Type) (keycodec.Value, error) {
	e, err := (&compiler{Session: s}).compile(t)
	if err != nil {
		return keycodec.Value{}, err
	}
	v, err := e.evaluate(nil)
	switch from, to := v.Kind(), typ.Kind(); {
	case err != nil || v.IsNull() || from == to:
		return v, err
	case from == keycodec.KindTimeUUID && to == keycodec.KindUUID,
		from == keycodec.KindTimestamp && to == keycodec.KindInstant,
		from == keycodec.KindBigint && literal.IsInteger(to):
		return typ.ValueOf(v.Any())
	case from == keycodec.KindBigint && (to == keycodec.KindTimestamp || to == keycodec.KindInstant):
		return typ.ValueOf(time.UnixMilli(v.Int64()))
	case from == keycodec.KindTimestamp && to == keycodec.KindBigint:
		return bigint(v.Int64()), nil
	}
	return v, fmt.Errorf("expected a value of type %s, and %s gives a %s", errorType(typ), describeTerm(t), e.typ)
}

// parseTime reads a timestamp, instant, date or time. A whole number is milliseconds since
// 1970, days with 2^31 for 1970, or nanoseconds since midnight.
func parseTime(text string, typ keycodec.Type) (keycodec.Value, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return literal.Parse(typ, text)
	}
	if typ == keycodec.Instant {
		return typ.ValueOf(time.UnixMilli(n))
	}
	v := keycodec.FromWord(typ.Kind(), uint64(n))
	return v, v.Check()
}

var termNames = map[syntax.Kind]string{
	syntax.Null: "null", syntax.List: "a list", syntax.Set: "a set", syntax.Map: "a map", syntax.Tuple: "a tuple",
	syntax.Element: "an element of a column", syntax.Field: "a field of a column", syntax.Star: "*",
}

// describeTerm names a term in an error.
func describeTerm(t syntax.Term) string {
	switch t.Kind {
	case syntax.String:
		return "the string " + strconv.Quote(shorten(t.Text))
	case syntax.Column:
		return "the name " + errorName(t.Text)
	case syntax.Call:
		return shorten(t.Text) + "()"
	}
	if name, ok := termNames[t.Kind]; ok {
		return name
	}
	return shorten(t.Text)
}

// hint returns advice for the commonest mistake: missing or needless quotes.
func hint(t syntax.Term, typ keycodec.Type) string {
	quoted := slices.Contains(valueKinds[syntax.String], typ.Kind())
	if quoted && t.Kind == syntax.Column && typ != keycodec.Duration {
		return " (a string stands in single quotes)"
	}
	if quoted || t.Kind != syntax.String {
		return ""
	}
	if _, err := typ.Parse(strings.TrimSpace(t.Text)); err == nil {
		return " (write it without quotes)"
	}
	return ""
}
