package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unique"
)

// Value is null, an integer, a float, a string of bytes, or a nested value: a list of other values,
// which Type.Of makes. The zero Value is null. Values of one type are the same if they are ==.
type Value struct {
	Valid   bool
	isFloat bool
	// Int is an integer, or the bits of a float.
	Int   int64
	Text  string
	parts list
}

// list is a linked list of values. Unlike a slice it can be compared with ==, and be in a map's key.
// The zero list is empty.
type list = unique.Handle[link]

type link struct {
	first Value
	rest  unique.Handle[link]
}

// Int returns an integer.
func Int(n int64) Value { return Value{Valid: true, Int: n} }

// Float returns a float.
func Float(f float32) Value {
	return Value{Valid: true, isFloat: true, Int: int64(math.Float32bits(f))}
}

// Text returns a string of bytes.
func Text(s string) Value { return Value{Valid: true, Text: s} }

// Nested returns the value that has exactly the given parts.
func Nested(parts ...Value) Value {
	v := Value{Valid: true}
	for _, part := range slices.Backward(parts) {
		v.parts = unique.Make(link{first: part, rest: v.parts})
	}
	return v
}

// Float returns the number that was given to Float.
func (v Value) Float() float32 { return math.Float32frombits(uint32(v.Int)) }

// Parts returns the elements or fields of a nested value. A map's keys and values alternate.
func (v Value) Parts() (parts []Value) {
	for rest := v.parts; rest != (list{}); rest = rest.Value().rest {
		parts = append(parts, rest.Value().first)
	}
	return parts
}

// Compare orders two values of one type, from low to high. Null is lowest. Nested values compare
// part by part, and a prefix comes first.
func (v Value) Compare(w Value) int {
	switch {
	case v == w:
		return 0
	case !v.Valid:
		return -1
	case !w.Valid:
		return +1
	case v.isFloat:
		return compareFloats(float64(v.Float()), float64(w.Float()))
	case v.parts != w.parts:
		return compareLists(v.parts, w.parts)
	}
	return cmp.Or(cmp.Compare(v.Int, w.Int), strings.Compare(v.Text, w.Text))
}

func compareLists(a, b list) int {
	switch {
	case a == b:
		return 0
	case a == list{}:
		return -1
	case b == list{}:
		return +1
	case a.Value().first != b.Value().first:
		return a.Value().first.Compare(b.Value().first)
	}
	return compareLists(a.Value().rest, b.Value().rest)
}

// compareFloats puts -0 before 0, and NaN after all else.
func compareFloats(a, b float64) int {
	switch {
	case math.IsNaN(a) || math.IsNaN(b):
		return -cmp.Compare(a, b) // package cmp puts NaN first
	case a == b:
		return cmp.Compare(math.Copysign(1, a), math.Copysign(1, b))
	}
	return cmp.Compare(a, b)
}

// String shows a number, the start of a string, or a list of parts. Zero and what is empty look alike.
func (v Value) String() string {
	switch {
	case !v.Valid:
		return "null"
	case v.isFloat:
		return fmt.Sprint(v.Float())
	case v.parts != list{}:
		return fmt.Sprint(v.Parts())
	case v.Text == "":
		return fmt.Sprint(v.Int)
	case len(v.Text) > 16:
		return fmt.Sprintf("%q+%d", v.Text[:8], len(v.Text)-8)
	}
	return fmt.Sprintf("%q", v.Text)
}
