package transfer

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// item is a DynamoDB item that is being written as JSON. Each value ends in a comma, which
// [literal.CloseJSON] takes back at the end of an object or array.
type item struct {
	text []byte
	size int // as DynamoDB counts it
}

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
func (it *item) attribute(name string, v keycodec.Value) error {
	if name == "" {
		return errors.New("a key of DynamoDB's maps cannot be empty")
	}
	it.text = append(literal.AppendJSONString(it.text, name), ':')
	it.size += len(name)
	return it.typed(v)
}

// typed appends {type:value} and a comma.
func (it *item) typed(v keycodec.Value) (err error) {
	switch k := v.Kind(); {
	case k == keycodec.KindMap:
		it.text = append(it.text, `{"M":{`...)
		it.size += 3
		for key, value := range v.Elements() {
			it.size++
			if err := it.attribute(key.String(), value); err != nil {
				return err
			}
		}
		it.text = literal.CloseJSON(it.text, '}')
	case k.IsCollection():
		err = it.sequence(v)
	default:
		it.text = append(it.text, `{"`+tagOf(k)+`":`...)
		err = it.scalar(v)
	}
	it.text = append(literal.CloseJSON(it.text, '}'), ',')
	return err
}

// sequence appends a list or a set, after a brace. DynamoDB's sets are never empty, and
// hold only strings, numbers or bytes, so any other is a list there.
func (it *item) sequence(v keycodec.Value) error {
	tag, add := "L", it.typed
	for first := range v.Elements() { // the first has the kind of all
		if k := first.Kind(); v.Kind() == keycodec.KindSet && !k.IsCollection() && k != keycodec.KindBoolean {
			tag = tagOf(k) + "S"
			add = it.scalar
		}
		break
	}
	it.text = append(it.text, `{"`+tag+`":[`...)
	if tag == "L" {
		it.size += 3
	}
	for element := range v.Elements() {
		if tag == "L" {
			it.size++
		}
		if err := add(element); err != nil {
			return err
		}
	}
	it.text = literal.CloseJSON(it.text, ']')
	return nil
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
		digits, err := checkNumber(v)
		if err != nil {
			return err
		}
		it.text = literal.AppendJSONString(it.text, v.String())
		it.size += (digits+1)/2 + 1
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
