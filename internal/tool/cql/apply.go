package cql

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// applyEdits returns the value of a cell after edits, which all have one timestamp.
// The old value is null if one of them writes the whole column.
func applyEdits(old keycodec.Value, edits []*edit) (keycodec.Value, error) {
	if len(edits) == 1 && edits[0].isWhole() {
		return edits[0].value, nil
	}
	switch typ := edits[0].column.Type; typ.Kind() {
	case keycodec.KindBigint:
		return applyToCounter(old, edits)
	case keycodec.KindList:
		elements, err := applyToList(old, edits)
		if err != nil {
			return old, err
		}
		return typ.Collect(elements)
	case keycodec.KindStruct:
		return typ.Collect(applyToStruct(old, edits))
	default:
		return typ.Collect(applyToSorted(old, edits))
	}
}

func applyToCounter(old keycodec.Value, edits []*edit) (keycodec.Value, error) {
	sum := big.NewInt(old.Int64())
	for _, e := range edits {
		delta := big.NewInt(e.value.Int64())
		switch e.action {
		case syntax.Add:
			sum.Add(sum, delta)
		case syntax.Subtract:
			sum.Sub(sum, delta)
		default:
			return old, e.at.Errorf("the batch gives counter %s a value, and changes it again", e.column)
		}
	}
	if !sum.IsInt64() {
		return old, edits[0].at.Errorf("the sum %d overflows a counter", sum)
	}
	return bigint(sum.Int64()), nil
}

// compareTiedValues orders two values of one element by which wins a tie: null, which removes
// it, and otherwise the greater in bytes.
func compareTiedValues(a, b keycodec.Value) int {
	if a.IsNull() || b.IsNull() {
		return keycodec.Compare(b, a)
	}
	return cmp.Or(cmp.Compare(a.Word(), b.Word()), bytes.Compare(a.Bytes(), b.Bytes()))
}

func appendElements(elements []keycodec.Value, list keycodec.Value) []keycodec.Value {
	for element := range list.Elements() {
		elements = append(elements, element)
	}
	return elements
}

// applyToStruct returns the fields of a struct after edits. A whole value that is not null writes every field.
func applyToStruct(old keycodec.Value, edits []*edit) []keycodec.Value {
	count := len(edits[0].column.Type.Fields())
	fields := fieldsOf(old, count)
	written := make([]bool, count)
	write := func(i int, value keycodec.Value) {
		if !written[i] || compareTiedValues(value, fields[i]) > 0 {
			fields[i] = value
			written[i] = true
		}
	}
	for _, e := range edits {
		if !e.isWhole() {
			write(int(e.subscript.Int64()), e.value)
		} else if !e.value.IsNull() {
			for i, value := range fieldsOf(e.value, count)[:count] {
				write(i, value)
			}
		}
	}
	return fields
}

// fieldsOf returns the fields of a struct, and then nulls to make at least count.
func fieldsOf(v keycodec.Value, count int) (fields []keycodec.Value) {
	for _, field := range v.Fields() {
		fields = append(fields, field)
	}
	return literal.Padded(fields, count)
}

// applyToSorted is for a set or a map. It returns elements as [keycodec.Type.Collect] takes them.
func applyToSorted(old keycodec.Value, edits []*edit) (elements []keycodec.Value) {
	// An entry with a null value is a removal. An element of a set is its own value.
	type entry struct {
		key, value keycodec.Value
		age        int // 1 for what is stored, and 0 for an edit, which wins
	}
	var entries []entry
	isMap := edits[0].column.Type.Kind() == keycodec.KindMap
	add := func(collection keycodec.Value, removal bool, age int) {
		for key, value := range collection.Elements() {
			if !isMap && !removal {
				value = key
			}
			entries = append(entries, entry{key: key, value: value, age: age})
		}
	}
	add(old, false, 1)
	for _, e := range edits {
		if e.subscript.IsNull() {
			add(e.value, e.action == syntax.Subtract, 0)
		} else {
			entries = append(entries, entry{key: e.subscript, value: e.value})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(keycodec.Compare(a.key, b.key), a.age-b.age, compareTiedValues(b.value, a.value))
	})
	winners := slices.CompactFunc(entries, func(a, b entry) bool { return keycodec.Compare(a.key, b.key) == 0 })
	for _, winner := range winners {
		if winner.value.IsNull() {
			continue
		}
		elements = append(elements, winner.key)
		if isMap {
			elements = append(elements, winner.value)
		}
	}
	return elements
}
