package engine_test

import (
	"reflect"
	"strings"

	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file has the Go structs through which some tables are read and written, and converts their
// fields to and from the model's values. Each struct costs compile time, so they are few.

// simPlainRow has only plain columns, which the engine reads and writes in place.
type simPlainRow struct {
	P0 []byte `ringstone:"p0,partition"`
	C0 int32  `ringstone:"c0,clustering"`
	V0 string
	V1 *int64
	V2 int32
	V3 *string `ringstone:"v3,static"`
}

// simNestedRow has collections, and a struct in each kind of column.
type simNestedRow[Place any] struct {
	P0 int64 `ringstone:"p0,partition"`
	C0 Place `ringstone:"c0,clustering,desc"`
	V0 []Place
	V1 map[string]Place
	V2 *Place `ringstone:"v2,static"`
	V3 Place
	V4 map[int32]struct{} `ringstone:"v4,type=frozen<set<int>>"`
}

type simPlace struct {
	Zip  *int32
	City string
}

// simLaterPlace is simPlace in a later release of a program. Its new field is not its last.
type simLaterPlace struct {
	Zip    *int32
	Floors []int64
	City   string
}

// simPlaceType returns the type that OpenTable gives a simPlace or, if later, a simLaterPlace.
func simPlaceType(later bool) *model.Type {
	if later {
		t := model.StructOf("sim_later_place", "zip", model.IntType)
		return t.WithField("floors", model.ListOf(model.BigintType)).WithField("city", model.TextType)
	}
	return model.StructOf("sim_place", "zip", model.IntType).WithField("city", model.TextType)
}

func simNestedColumns(place *model.Type) []model.Column {
	return []model.Column{
		{Name: "p0", Type: model.BigintType, Role: model.PartitionKey, Routing: true},
		{Name: "c0", Type: place, Role: model.ClusteringKey, Descending: true},
		{Name: "v0", Type: model.ListOf(place).Thawed()},
		{Name: "v1", Type: model.MapOf(model.TextType, place).Thawed()},
		{Name: "v2", Type: place, Role: model.Static},
		{Name: "v3", Type: place},
		{Name: "v4", Type: model.SetOf(model.IntType)},
	}
}

// simStructs lists the structs, with the columns that OpenTable must give each. Only the first is plain.
var simStructs = []simStruct{
	{open: simOpenTable[simPlainRow], columns: []model.Column{
		{Name: "p0", Type: model.BlobType, Role: model.PartitionKey, Routing: true},
		{Name: "c0", Type: model.IntType, Role: model.ClusteringKey},
		{Name: "v0", Type: model.TextType},
		{Name: "v1", Type: model.BigintType},
		{Name: "v2", Type: model.IntType},
		{Name: "v3", Type: model.TextType, Role: model.Static},
	}},
	{open: simOpenTable[simNestedRow[simPlace]], columns: simNestedColumns(simPlaceType(false))},
	{open: simOpenTable[simNestedRow[simLaterPlace]], columns: simNestedColumns(simPlaceType(true))},
}

// simField returns the field of a Go struct that has the name of a column or a stored field, if there is one.
func simField(goStruct reflect.Value, name string) reflect.Value {
	return goStruct.FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
}

// simSetGo sets a Go value to what a read of v must give. Null is its zero value, and fields that it lacks are passed over.
func simSetGo(dst reflect.Value, t *model.Type, v model.Value) {
	dst.SetZero()
	if !v.Valid {
		return
	}
	parts := v.Parts()
	switch kind := dst.Kind(); {
	case kind == reflect.Pointer:
		dst.Set(reflect.New(dst.Type().Elem()))
		simSetGo(dst.Elem(), t, v)
	case dst.CanInt():
		dst.SetInt(v.Int)
	case simIsString(t):
		dst.Set(reflect.ValueOf(v.Text).Convert(dst.Type()))
	case kind == reflect.Struct:
		for i, part := range parts {
			if field := simField(dst, t.Fields[i]); field.IsValid() {
				simSetGo(field, t.Part(i), part)
			}
		}
	case kind == reflect.Slice:
		dst.Set(reflect.MakeSlice(dst.Type(), len(parts), len(parts)))
		for i, part := range parts {
			simSetGo(dst.Index(i), t.Part(i), part)
		}
	default:
		dst.Set(reflect.MakeMap(dst.Type()))
		for i := 0; i < len(parts); i += len(t.Parts) {
			key := reflect.New(dst.Type().Key()).Elem()
			element := reflect.New(dst.Type().Elem()).Elem()
			simSetGo(key, t.Part(0), parts[i])
			if t.Kind == model.KindMap {
				simSetGo(element, t.Part(1), parts[i+1])
			}
			dst.SetMapIndex(key, element)
		}
	}
}

// simFromGo returns what a write of a Go value must store. Nil is null, and so are the fields that it lacks.
func simFromGo(src reflect.Value, t *model.Type) model.Value {
	var parts []model.Value
	switch kind := src.Kind(); {
	case !src.IsValid(), (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && src.IsNil():
		return model.Value{}
	case kind == reflect.Pointer:
		return simFromGo(src.Elem(), t)
	case src.CanInt():
		return model.Int(src.Int())
	case simIsString(t):
		return model.Text(src.Convert(reflect.TypeFor[string]()).String())
	case kind == reflect.Struct:
		for i, name := range t.Fields {
			parts = append(parts, simFromGo(simField(src, name), t.Part(i)))
		}
	case kind == reflect.Slice:
		for i := range src.Len() {
			parts = append(parts, simFromGo(src.Index(i), t.Part(i)))
		}
	default:
		for key, element := range src.Seq2() {
			parts = append(parts, simFromGo(key, t.Part(0)))
			if t.Kind == model.KindMap {
				parts = append(parts, simFromGo(element, t.Part(1)))
			}
		}
	}
	return t.Of(parts...)
}
