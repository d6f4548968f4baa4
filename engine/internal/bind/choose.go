package bind

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// A chooser picks the types of new columns.
type chooser struct {
	rule   rule
	inKey  bool
	within []reflect.Type // the nested structs that are being described, from the outermost
}

// chooseType checks or completes the Type of field i, and sets Marshaled.
func (s *Struct) chooseType(i int, c chooser) error {
	field := &s.Fields[i]
	src := &s.sources[i]
	c.inKey = c.inKey || field.Role.isKey()
	c.rule = byMethods
	if src.use == neverMarshaled {
		c.rule = raw
	}
	if src.json {
		return src.chooseJSON(field, c)
	}
	if err := src.checkKey(field.Role); err != nil {
		return err
	}
	preferred, err := src.preferredType(c)
	switch {
	case err != nil:
		return src.withAdvice(err, c)
	case src.openKind != keycodec.KindNull:
		field.Type, err = src.asOpenKind(c)
	case !field.Explicit:
		field.Type = preferred
	case !c.rule.fits(src.typ, field.Type):
		err = fmt.Errorf("a %v cannot be stored as %s", src.typ, field.Type)
	default:
		err = checkMembers(src.typ, field.Type, (*Struct).Fits)
	}
	if err != nil {
		return err
	}
	if c.inKey || s.nested {
		field.Type = frozen(field.Type)
	}
	// The fields of a stored struct have no mark: they always go through methods that suit them.
	field.Marshaled = c.rule == byMethods && !s.nested && needsMark(src.typ, field.Type)
	if src.use == alwaysMarshaled && !byMethods.usesMethods(src.typ, field.Type) {
		return fmt.Errorf("it is tagged marshaled, but a %v has no pair of methods that gives %s", src.typ, field.Type)
	}
	return nil
}

func (src *source) chooseJSON(field *Field, c chooser) error {
	switch {
	case c.inKey:
		return errors.New("a key cannot be JSON, in which equal values can have different texts")
	case !field.Explicit:
		field.Type = keycodec.Text
	case !isText(field.Type.Kind()):
		return errors.New("JSON can be stored only as text, ascii or blob")
	}
	return checkJSONType(src.typ)
}

// checkKey refuses a type that cannot play a role in the primary key.
func (src *source) checkKey(role Role) error {
	switch {
	case role.isKey() && src.typ.Kind() == reflect.Pointer && !isIndirect(src.typ):
		return errors.New("a key is never null, so it cannot be a pointer")
	case role == Clustering && valueType(src.typ) == reflect.TypeFor[big.Rat]() && src.use != alwaysMarshaled:
		return errors.New("a big.Rat would sort as text, and not as a number; tag the field marshaled to accept that")
	}
	return nil
}

// withAdvice adds what the user can do about a type that has no column.
func (src *source) withAdvice(err error, c chooser) error {
	isFromMember := errors.Is(err, errs.ErrSchema) // which has advice of its own
	switch {
	case isFromMember && (c.inKey || !implements[json.Unmarshaler](valueType(src.typ))):
		return err
	case c.inKey || checkJSONType(src.typ) != nil:
		return fmt.Errorf("%w; %s", err, skipAdvice)
	}
	return fmt.Errorf("%w; tag it `ringstone:\",json\"` to store it as JSON, or `ringstone:\"-\"` to skip it", err)
}

// asOpenKind returns the set that has the elements of src, or the tuple that has its fields.
func (src *source) asOpenKind(c chooser) (keycodec.Type, error) {
	t := valueType(src.typ)
	isSequence := t.Kind() == reflect.Slice && !isBytes(t)
	switch {
	case src.openKind == keycodec.KindSet && (isSequence || isSet(t)):
		element, err := c.typeOf(goElementTypes(t)[0], src.use, 1)
		if err != nil {
			return "", err
		}
		return nestedType(keycodec.KindSet, element)
	case src.openKind == keycodec.KindTuple && hasMembers(t):
		named, err := c.structType(t)
		if err != nil {
			return "", err
		}
		return nestedType(keycodec.KindTuple, fieldTypes(named.Fields())...)
	}
	return "", fmt.Errorf("a %v cannot be stored as %v", src.typ, src.openKind)
}

func fieldTypes(fields []keycodec.Field) []keycodec.Type {
	types := make([]keycodec.Type, len(fields))
	for i, field := range fields {
		types[i] = field.Type
	}
	return types
}

// nestedType returns the list, set, map or tuple of the given parts.
func nestedType(k keycodec.Kind, parts ...keycodec.Type) (keycodec.Type, error) {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = string(frozen(part))
	}
	return keycodec.ParseType(fmt.Sprintf("%v<%s>", k, strings.Join(names, ", ")))
}

// frozen returns t as it must be within a key or another type.
func frozen(t keycodec.Type) keycodec.Type {
	if k := t.Kind(); t.Frozen() || !k.IsCollection() && !k.HasFields() {
		return t
	}
	return "frozen<" + t + ">"
}

// maxTypeDepth ends the search of a collection that holds itself. It is over keycodec's
// limit, so that types which are merely too deep get its error.
const maxTypeDepth = 64

var errNoColumnType = errors.New("no column type holds")

// preferredType returns the column type of src if it had no type=.
func (src *source) preferredType(c chooser) (keycodec.Type, error) {
	t, err := c.typeOf(src.typ, src.use, 0)
	if err == errNoColumnType { //nolint:errorlint // one that is wrapped already names its type
		err = fmt.Errorf("%w a %v", err, src.typ)
	}
	return t, err
}

// typeOf returns the preferred type of t, which lies within depth collections.
func (c chooser) typeOf(t reflect.Type, use methodUse, depth int) (keycodec.Type, error) {
	t = valueType(t)
	if marshaled := c.marshaledType(t, use); marshaled != "" {
		return marshaled, nil
	}
	if s := shapeOf(t); s != nil {
		return s.preferred, nil
	}
	kind := keycodec.KindList
	switch {
	case t.Kind() == reflect.Struct:
		return c.structType(t)
	case depth > maxTypeDepth || goElementTypes(t) == nil || t.Size() == 0:
		return "", errNoColumnType
	case isByteArray(t):
		return keycodec.Blob, nil
	case t.Kind() == reflect.Array && t.Elem() == reflect.TypeFor[float32]():
		return keycodec.ParseType(fmt.Sprintf("vector<float, %d>", t.Len()))
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.Pointer: // such keys never match
		return "", errNoColumnType
	case isSet(t):
		kind = keycodec.KindSet
	case t.Kind() == reflect.Map:
		kind = keycodec.KindMap
	}
	var parts []keycodec.Type
	for _, element := range goElementTypes(t) {
		part, err := c.typeOf(element, use, depth+1)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return nestedType(kind, parts...)
}

// marshaledType returns the type that suits what the methods of t give, or "" if t is not to go through them.
func (c chooser) marshaledType(t reflect.Type, use methodUse) keycodec.Type {
	pairs := c.rule.pairsOf(t)
	if len(pairs) == 0 {
		return ""
	}
	output := pairs[0].output
	switch {
	case output == nil && shapeOf(t) != nil:
		return ""
	case output == nil: // the Value of a collection or a struct usually gives text or bytes
		return keycodec.Blob
	case output == reflect.TypeFor[string]() && isDecimal(t, pairs[0]):
		return keycodec.Decimal
	}
	preferred := shapeOf(output).preferred
	// In a key a number stays one if its methods give text, which would sort in another order.
	if c.inKey && use == followColumn && isNumber(t) && isText(preferred.Kind()) {
		return ""
	}
	return preferred
}

// isDecimal recognizes the numbers of the decimal packages without linking them: a struct that
// is named Decimal, or only embeds one, and whose zero value marshals to a number.
func isDecimal(t reflect.Type, m *marshaler) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	embedsDecimal := t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).Name == "Decimal"
	if t.Name() != "Decimal" && !embedsDecimal {
		return false
	}
	zero, err := m.encode(reflect.Zero(t), keycodec.KindDecimal)
	return err == nil && !zero.IsNull()
}

// structType returns the user-defined type that has the fields of t, and its name in snake_case.
func (c chooser) structType(t reflect.Type) (keycodec.Type, error) {
	members, err := c.membersOf(t)
	if err != nil {
		return "", err
	}
	fields := make([]keycodec.Field, len(members.Fields))
	for i, member := range members.Fields {
		fields[i] = keycodec.Field{Name: member.Name, Type: member.Type}
	}
	name, _, _ := strings.Cut(t.Name(), "[") // a generic type's arguments
	return keycodec.StructOf(snakeCase(name), fields...)
}
