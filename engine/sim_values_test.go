package engine_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file converts values between the model and the engine. A nested value crosses part by part, so
// that each side sorts and encodes it in its own way.

func simType(t *model.Type) keycodec.Type { return keycodec.Type(t.String()) }

// simValue converts a value of the model to the engine's. simValueOf converts it back.
func simValue(t *model.Type, v model.Value) keycodec.Value {
	kind := keycodec.Kind(t.Kind)
	switch {
	case !v.Valid:
		return keycodec.Value{}
	case kind.IsWord():
		return keycodec.FromWord(kind, uint64(v.Int))
	case !t.IsNested():
		return keycodec.FromBytes(kind, []byte(v.Text))
	}
	value, err := simNestedValue(t, v.Parts())
	if err != nil {
		panic(simFailure(fmt.Sprintf("making the %v %v: %v", t, v, err)))
	}
	return value
}

func simNestedValue(t *model.Type, parts []model.Value) (keycodec.Value, error) {
	if t.Kind == model.KindDuration {
		d := keycodec.CalendarDuration{Months: int32(parts[0].Int), Days: int32(parts[1].Int), Nanoseconds: parts[2].Int}
		return keycodec.Duration.ValueOf(d)
	}
	values := make([]keycodec.Value, len(parts))
	for i, part := range parts {
		values[i] = simValue(t.Part(i), part)
	}
	if t.Kind == model.KindSet {
		slices.Reverse(values) // for the engine to sort
	}
	return simType(t).Collect(values)
}

func simValueOf(v keycodec.Value) model.Value {
	switch kind := v.Kind(); {
	case v.IsNull():
		return model.Value{}
	case kind == keycodec.KindFloat:
		return model.Float(math.Float32frombits(uint32(v.Word())))
	case kind == keycodec.KindDuration:
		d := v.Duration()
		return simDuration([3]int64{int64(d.Months), int64(d.Days), d.Nanoseconds})
	case kind.IsNested():
		return model.Nested(simMap(simValueOf, simParts(v)...)...)
	}
	return model.Value{Valid: true, Int: v.Int64(), Text: string(v.Bytes())}
}

// simParts takes a nested value of the engine's apart, as model.Value.Parts does.
func simParts(v keycodec.Value) (parts []keycodec.Value) {
	for _, field := range v.Fields() {
		parts = append(parts, field)
	}
	for element, value := range v.Elements() {
		parts = append(parts, element)
		if v.Kind() == keycodec.KindMap {
			parts = append(parts, value)
		}
	}
	// An invalid value has no parts, and must not pass for an empty one.
	if len(parts) == 0 && v.Check() != nil {
		panic(simFailure(fmt.Sprintf("the engine gave the %v %x: %v", v.Kind(), v.Bytes(), v.Check())))
	}
	return parts
}
