package transfer

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// item is a DynamoDB item that is being written as JSON. Each value ends in a comma, which
// [literal.CloseJSON] takes back at the end of an object or array.
type item struct {
	text []byte
	size int // as DynamoDB counts it
}

// What DynamoDB counts for an M or an L, and for each of its parts, besides their contents.
const documentOverhead, partOverhead = 3, 1

var errEmptyName = errors.New("a key of DynamoDB's maps cannot be empty")

// tagOf returns DynamoDB's type for single values of kind k.
func tagOf(k keycodec.Kind) string {
	switch {
	case literal.IsNumber(k):
		return "N"
	case k == keycodec.KindBlob:
		return "B"
	case k == keycodec.KindBoolean:
		return "BOOL"
	}
	return "S"
}

// attribute appends "name":{type:value} and a comma.
func (it *item) attribute(name string, s *literal.Shape, v keycodec.Value) error {
	if name == "" {
		return errEmptyName
	}
	it.text = append(literal.AppendJSONString(it.text, name), ':')
	it.size += len(name)
	return it.typed(s, v)
}

// typed appends {type:value} and a comma. The shape matters only if v is nested.
func (it *item) typed(s *literal.Shape, v keycodec.Value) (err error) {
	switch k := v.Kind(); {
	case v.IsNull():
		it.text = append(it.text, `{"NULL":true`...)
		it.size++
	case !k.IsNested():
		it.text = append(it.text, `{"`+tagOf(k)+`":`...)
		err = it.scalar(v)
	case isAnyValue(s):
		return it.anyValue(v)
	case k == keycodec.KindMap, k == keycodec.KindStruct:
		it.text = append(it.text, `{"M":{`...)
		it.size += documentOverhead
		err = it.members(s, v)
		it.text = literal.CloseJSON(it.text, '}')
	case isDynamoDBSet(v):
		it.text = append(it.text, `{"`+tagOf(s.Elem.Kind)+`S":[`...)
		err = it.setElements(v)
		it.text = literal.CloseJSON(it.text, ']')
	default:
		it.text = append(it.text, `{"L":[`...)
		it.size += documentOverhead
		err = it.listElements(s, v)
		it.text = literal.CloseJSON(it.text, ']')
	}
	it.text = append(literal.CloseJSON(it.text, '}'), ',')
	return err
}

// members appends the entries of a map, or the fields of a struct that are not null.
func (it *item) members(s *literal.Shape, v keycodec.Value) error {
	for key, value := range v.Elements() {
		it.size += partOverhead
		if err := it.attribute(s.Key.Type.Format(key), s.Elem, value); err != nil {
			return err
		}
	}
	for i, value := range v.Fields() {
		if value.IsNull() {
			continue
		}
		it.size += partOverhead
		if err := it.attribute(s.Fields[i].Name, s.Fields[i].Shape, value); err != nil {
			return inNestedField(s, i, err)
		}
	}
	return nil
}

// listElements appends the elements of a list, set or vector, or the fields of a tuple.
func (it *item) listElements(s *literal.Shape, v keycodec.Value) error {
	for element := range v.Elements() {
		it.size += partOverhead
		if err := it.typed(s.Elem, element); err != nil {
			return err
		}
	}
	for i, value := range s.FieldValues(v) {
		it.size += partOverhead
		if err := it.typed(s.Fields[i].Shape, value); err != nil {
			return inNestedField(s, i, err)
		}
	}
	return nil
}

// isDynamoDBSet reports whether v can be a set there, which is never empty, and holds only
// strings, numbers or bytes.
func isDynamoDBSet(v keycodec.Value) bool {
	for first := range v.Elements() { // the first has the kind of all
		return v.Kind() == keycodec.KindSet && !first.Kind().IsNested() && first.Kind() != keycodec.KindBoolean
	}
	return false
}

func (it *item) setElements(v keycodec.Value) error {
	for element := range v.Elements() {
		if err := it.scalar(element); err != nil {
			return err
		}
	}
	return nil
}

// anyValue is typed for a value of anyValueType, whose JSON a user may have written.
func (it *item) anyValue(v keycodec.Value) error {
	var text []byte
	for _, field := range v.Fields() {
		text = field.Bytes()
	}
	a, err := record.ParseAttribute(text)
	if err == nil {
		err = it.count(a)
	}
	if err != nil {
		return fmt.Errorf(`field "json": %w`, err)
	}
	it.text = append(a.AppendTyped(it.text), ',')
	return nil
}

// count adds the size of a valid attribute, and fails if DynamoDB cannot hold it.
func (it *item) count(a record.Attribute) error {
	switch a.Tag {
	case "S":
		it.size += len(a.Text())
	case "B":
		it.size += base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(a.Text(), "=")))
	case "N":
		number, err := keycodec.Decimal.Parse(a.Text())
		if err != nil {
			return err
		}
		return it.countNumber(number)
	case "BOOL", "NULL":
		it.size++
	case "M", "L":
		it.size += documentOverhead + partOverhead*len(a.Parts)
	}
	for _, part := range a.Parts {
		name := part.Name()
		if a.Tag == "M" && name == "" {
			return errEmptyName
		}
		it.size += len(name)
		if err := it.count(part); err != nil {
			return err
		}
	}
	return nil
}

func (it *item) countNumber(v keycodec.Value) error {
	digits, err := checkNumber(v)
	it.size += (digits+1)/2 + 1
	return err
}

// scalar appends a single value, without its type, and a comma.
func (it *item) scalar(v keycodec.Value) error {
	switch tagOf(v.Kind()) {
	case "BOOL":
		it.text = literal.Append(it.text, v)
		it.size++
	case "B":
		it.text = base64.StdEncoding.AppendEncode(append(it.text, '"'), v.Bytes())
		it.text = append(it.text, '"')
		it.size += len(v.Bytes())
	case "N":
		if err := it.countNumber(v); err != nil {
			return err
		}
		it.text = literal.AppendJSONString(it.text, v.String())
	default:
		text := v.String()
		it.text = literal.AppendJSONString(it.text, text)
		it.size += len(text)
	}
	it.text = append(it.text, ',')
	return nil
}

// checkNumber returns how many significant digits a number has, if DynamoDB can hold it.
func checkNumber(v keycodec.Value) (digits int, err error) {
	if !literal.IsFinite(v) {
		return 0, errors.New("DynamoDB has no NaN or infinity")
	}
	text, negative := strings.CutPrefix(v.String(), "-")
	mantissa, exponent, _ := strings.Cut(text, "E")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	significant := strings.TrimLeft(whole+fraction, "0")
	power, _ := strconv.ParseInt(exponent, 10, 64)
	power += int64(len(significant) - len(fraction) - 1)
	digits = len(strings.TrimRight(significant, "0"))
	switch {
	case digits == 0 && negative:
		return 0, errors.New("DynamoDB has no negative zero")
	case digits > 38:
		return 0, errors.New("DynamoDB's numbers have at most 38 digits")
	case digits > 0 && (power < -130 || power > 125):
		return 0, errors.New("DynamoDB's numbers are from 1E-130 to below 1E+126 in size")
	}
	return digits, nil
}
