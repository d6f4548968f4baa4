package model

import (
	"cmp"
	"fmt"
	"math"
	"testing"
)

var (
	null  Value
	point = StructOf("point", "x", IntType).WithField("label", TextType)
)

func TestNestedValuesSortAsInCassandra(t *testing.T) {
	vector := func(f float64) Value { return VectorOf(1).Of(Float(float32(f))) }
	lists := ListOf(point)
	for _, ascending := range [][]Value{
		{null, point.Of(), point.Of(null, Text("")), point.Of(Int(-1), Text("z")), point.Of(Int(0)), point.Of(Int(0), Text(""))},
		{lists.Of(), lists.Of(point.Of()), lists.Of(point.Of(), point.Of(Int(9))), lists.Of(point.Of(Int(-1))), lists.Of(point.Of(Int(1)))},
		{vector(math.Inf(-1)), vector(-1), vector(math.Copysign(0, -1)), vector(0), vector(math.Inf(1)), vector(math.NaN())},
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				if got := a.Compare(b); got != cmp.Compare(i, j) {
					t.Errorf("%v against %v gives %d", a, b, got)
				}
			}
		}
	}
}

func TestEqualNestedValuesAreOne(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want Value
	}{
		{"a set", SetOf(IntType).Of(Int(1), Int(-1), Int(1)), Nested(Int(-1), Int(1))},
		{"a map", MapOf(IntType, IntType).Of(Int(2), Int(7), Int(1), Int(8), Int(2), Int(6)), Nested(Int(1), Int(8), Int(2), Int(6))},
		{"a list", ListOf(IntType).Of(Int(1), Int(-1), Int(1)), Nested(Int(1), Int(-1), Int(1))},
		{"an added field", point.WithField("z", IntType).Of(Int(0), null, null), point.Of(Int(0))},
		{"an empty frozen list", ListOf(IntType).Of(), Nested()},
		{"an empty list", ListOf(IntType).Thawed().Of(), null},
		{"a struct of nulls", point.Thawed().Of(null, null), null},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, c.got, c.want)
		}
	}
}

func TestOnlyStructsExtend(t *testing.T) {
	longer := point.WithField("z", IntType)
	for _, c := range []struct {
		later, old *Type
		want       bool
	}{
		{MapOf(IntType, TupleOf(longer)), MapOf(IntType, TupleOf(point)), true},
		{point, longer, false},
		{point.Thawed(), point, false},
		{StructOf("point", "y", IntType), StructOf("point", "x", IntType), false},
		{TupleOf(IntType, IntType), TupleOf(IntType), false},
		{VectorOf(3), VectorOf(2), false},
	} {
		if got := c.later.Extends(c.old); got != c.want {
			t.Errorf("%v extends %v: got %v", c.later, c.old, got)
		}
	}
}

func TestStoredBytes(t *testing.T) {
	points := MapOf(IntType, point)
	got := fmt.Sprintf("% x", points.Stored(points.Of(Int(-2), point.Of(null, Text("a")))))
	if want := "07 19 ff ff ff fe 04 00 02 01 61"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
