package engine_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file draws nested types and their values, and adds fields to structs.

// simNested is what a history knows of its nested types.
type simNested struct {
	// nests is set in about half of the histories. The others keep to the plain types, which have the most shortcuts.
	nests bool

	// How many fields have been added outside keys and in them, and how many Edits have changed a part of a value.
	fieldsAdded, keyFieldsAdded, partsEdited int
}

func (s *sim) drawPlainType() *model.Type {
	return simPick(s, model.IntType, model.BigintType, model.TextType, model.BlobType)
}

// drawType returns a type for a column with the given role.
func (s *sim) drawType(role model.Role) *model.Type {
	inKey := role == model.PartitionKey || role == model.ClusteringKey
	if !s.nests || s.oneIn(2) && (inKey || !s.dwellsOnTypes) {
		return s.drawPlainType()
	}
	t := s.drawNestedType(simPick(s, 1, 2, 2, 3), inKey)
	if !inKey && (t.IsCollection() || t.Kind == model.KindStruct) && !s.oneIn(3) {
		return t.Thawed()
	}
	return t
}

// drawNestedType returns a frozen type of at most the given depth. If it must be ordered, it has no duration.
func (s *sim) drawNestedType(depth int, ordered bool) *model.Type {
	part := func(ordered bool) *model.Type {
		if depth > 1 && s.oneIn(2) {
			return s.drawNestedType(depth-1, ordered)
		}
		return s.drawPlainType()
	}
	switch n := s.rand.IntN(12); {
	case n < 2:
		return model.ListOf(part(ordered))
	case n < 4:
		return model.SetOf(part(true))
	case n < 6:
		return model.MapOf(part(true), part(ordered))
	case n == 6:
		return model.TupleOf(part(ordered), part(ordered))
	case n == 7:
		return model.VectorOf(simPick(s, 1, 3))
	case n == 8 && !ordered:
		return model.DurationType
	}
	if named := s.state().Types; depth > 1 && len(named) > 0 && s.oneIn(2) {
		t := simPick(s, named...)
		if !ordered || !strings.Contains(t.String(), "duration") {
			return simPick(s, t, model.ListOf(t))
		}
	}
	t := model.StructOf(fmt.Sprint("t", s.rand.IntN(100)), "f0", part(ordered))
	for range s.rand.IntN(3) {
		t = t.WithField(fmt.Sprint("f", len(t.Parts)), part(ordered))
	}
	return t
}

// simEdgeCases has eight values of each plain type, and of durations.
var simEdgeCases = map[model.Kind][]model.Value{
	model.KindInt:    simMap(model.Int, 1, -1, 0, 255, math.MaxInt32, math.MinInt32, 256, 2),
	model.KindBigint: simMap(model.Int, 1, -1, 0, math.MaxInt64, math.MinInt64, 255, 1<<40, 2),
	model.KindText:   simMap(model.Text, "a", "", "a\x00", "ab", "\x00", "é", "a long shared prefix, 1", "a long shared prefix, 2"),
	model.KindBlob:   simMap(model.Text, "\xff", "", "\x00", "\xff\xff", "\x00\xff", "\xff\x00", "\x00\x00", "\x40"),
	// The bits are those of -0, NaN and -Infinity.
	model.KindFloat: simMap(model.Float, 0, math.Float32frombits(1<<31), -1.5, math.Float32frombits(0x7fc00000),
		math.Float32frombits(0xff800000), -2, 1, math.MaxFloat32),
	model.KindDuration: simMap(simDuration, [3]int64{}, [3]int64{1, 0, 0}, [3]int64{0, -1, -1}, [3]int64{0, 30, 0}, [3]int64{14, 3, 1e9},
		[3]int64{0, 0, 1}, [3]int64{math.MaxInt32, math.MaxInt32, math.MaxInt64}, [3]int64{math.MinInt32, math.MinInt32, math.MinInt64}),
}

func simDuration(parts [3]int64) model.Value { return model.Nested(simMap(model.Int, parts[:]...)...) }

func simMap[From, To any](convert func(From) To, from ...From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(from[i])
	}
	return to
}

// simSample returns the value of type t that a number stands for. Its parts are a few edge cases, so samples often
// begin alike. Each part follows from its own place alone: once a field is added, a number stands for the same
// value as before, or for that with the new field set.
func simSample(t *model.Type, number uint64) model.Value {
	random := rand.NewPCG(number, 0)
	if cases := simEdgeCases[t.Kind]; cases != nil {
		return cases[min(random.Uint64()%8, random.Uint64()%8)]
	}
	count := len(t.Parts)
	if t.IsCollection() {
		count *= int(random.Uint64() % 4)
	}
	parts := make([]model.Value, count)
	for i := range parts {
		partNumber := random.Uint64()
		if !t.HasFields() || partNumber%3 != 0 {
			parts[i] = simSample(t.Part(i), partNumber)
		}
	}
	return t.Of(parts...)
}

// drawNested returns a value of a nested type, whose parts are drawn as whole values are.
func (s *sim) drawNested(t *model.Type) model.Value {
	count := len(t.Parts)
	if t.IsCollection() {
		count *= s.rand.IntN(4)
	}
	parts := make([]model.Value, count)
	for i := range parts {
		parts[i] = s.drawPart(t, i)
	}
	return t.Of(parts...)
}

// drawPart returns a value for part i of a nested value. Only a field can be null.
func (s *sim) drawPart(t *model.Type, i int) model.Value {
	for {
		if v := s.drawValue(t.Part(i)); v.Valid || t.HasFields() {
			return v
		}
	}
}

// simStructsIn returns the structs that have a name in a type, itself included.
func simStructsIn(t *model.Type) (structs []*model.Type) {
	if t.Name != "" {
		structs = append(structs, t)
	}
	for _, part := range t.Parts {
		structs = append(structs, simStructsIn(part)...)
	}
	return structs
}

// addField adds a field to a struct at any depth of any column, keys included, and so to all its uses. First it
// makes that struct a named type, if none has its name.
func (s *sim) addField() {
	c := simPick(s, s.anyTable().Columns...)
	for range 5 {
		if simStructsIn(c.Type) == nil {
			c = simPick(s, s.anyTable().Columns...)
		}
	}
	if simStructsIn(c.Type) == nil {
		return
	}
	chosen := simPick(s, simStructsIn(c.Type)...)
	if s.state().NamedType(chosen.Name) == nil {
		s.changeManifest(fmt.Sprint("create type ", chosen), s.state().WithNamedType(*chosen), func(ctx context.Context) error {
			return s.db.CreateType(ctx, simType(chosen))
		})
	}
	named := s.state().NamedType(chosen.Name)
	if named == nil {
		return // an error was injected
	}
	name := fmt.Sprint("f", len(named.Parts))
	of := s.drawNestedType(1, true) // ordered, since any use may be in a key
	if s.oneIn(2) || len(simStructsIn(of)) > 0 {
		of = s.drawPlainType()
	}
	next := s.state().WithField(named.Name, name, of)
	s.changeManifest(fmt.Sprintf("add %s %v to %v", name, of, named), next, func(ctx context.Context) error {
		return s.db.AddFields(ctx, named.Name, keycodec.Field{Name: name, Type: simType(of)})
	})
	if c.Role == model.PartitionKey || c.Role == model.ClusteringKey {
		s.keyFieldsAdded++
	} else {
		s.fieldsAdded++
	}
}
