package schema_test

import (
	"errors"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// withColumn returns a table whose second column has the given type and role.
func withColumn(t keycodec.Type, role schema.Role) schema.Definition {
	return schema.Definition{Name: "t"}.With(
		schema.Column{Name: "p", Type: keycodec.Int, Role: schema.Partition},
		schema.Column{Name: "c", Type: t, Role: role})
}

func TestOnlyTypesThatFormat1LacksNeedTheirFeature(t *testing.T) {
	for _, test := range []struct {
		typ  keycodec.Type
		role schema.Role
		want uint32
	}{
		{keycodec.Instant, schema.Clustering, 0},
		{"map<text, frozen<set<int>>>", schema.Regular, 0},
		{"frozen<list<int>>", schema.Regular, 0},
		{"frozen<list<int>>", schema.Clustering, schema.FeatureNestedTypes},
		{keycodec.Duration, schema.Regular, schema.FeatureNestedTypes},
		{"list<vector<float, 2>>", schema.Regular, schema.FeatureNestedTypes},
		{"map<frozen<tuple<int>>, int>", schema.Regular, schema.FeatureNestedTypes},
	} {
		d := withColumn(test.typ, test.role)
		if got := d.Features(); got != test.want {
			t.Errorf("%s with the role %d needs %#x, want %#x", test.typ, test.role, got, test.want)
		}
	}
}

func TestATypeChangesOnlyToOneThatHoldsItsValues(t *testing.T) {
	d := withColumn("list<frozen<tuple<frozen<struct p<a int, b text>>>>>", schema.Regular)
	for typ, allowed := range map[keycodec.Type]bool{
		"list<frozen<tuple<frozen<struct q<x int, y text, z int>>>>>":  true,
		"list<frozen<tuple<frozen<struct p<a int>>>>>":                 false,
		"list<frozen<tuple<frozen<struct p<b text, a int>>>>>":         false,
		"list<frozen<tuple<frozen<struct p<a int, b text>>, int>>>":    false,
		"set<frozen<tuple<frozen<struct p<a int, b text>>>>>":          false,
		"frozen<list<frozen<tuple<frozen<struct p<a int, b text>>>>>>": false,
	} {
		changed, err := d.WithType(2, typ)
		if allowed && (err != nil || changed.Columns[1].Type != typ) || !allowed && !errors.Is(err, errs.ErrSchema) {
			t.Errorf("%s: got %v", typ, err)
		}
	}
}

func TestATableTakesRowsWhoseStructsHaveFewerFields(t *testing.T) {
	for _, role := range []schema.Role{schema.Regular, schema.Clustering} {
		older, olderErr := schema.New(withColumn("frozen<struct p<a int>>", role))
		newer, newerErr := schema.New(withColumn("frozen<struct p<a int, b int>>", role))
		if err := errors.Join(olderErr, newerErr); err != nil {
			t.Fatal(err)
		}
		if err := newer.CheckCompatible(older, "parcel"); err != nil {
			t.Error(err)
		}
		if err := older.CheckCompatible(newer, "parcel"); !errors.Is(err, errs.ErrSchema) {
			t.Errorf("the older table gives %v, want ErrSchema", err)
		}
	}
}
