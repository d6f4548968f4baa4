package schema_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
)

func sample() schema.Definition {
	return schema.Definition{ID: 3, Name: "naïve", LastColumn: 10, CreatedSeq: 1 << 40, TTL: 5e6, Grace: schema.AutomaticGrace, UserTimestamps: true}.With(
		schema.Column{Name: "at", Type: "timestamp", Role: schema.Clustering, Descending: true},
		schema.Column{Name: "b", Type: "int", Role: schema.Partition},
		schema.Column{Name: "a", Type: "text", Role: schema.Partition, Routing: true},
		schema.Column{Name: "label", Type: "text", Role: schema.Static, Marshaled: true},
		schema.Column{Name: "temp", Type: "double"},
	)
}

func TestEncodingRoundTrips(t *testing.T) {
	d := sample()
	b := d.Append(nil)
	in := wire.NewReader(b)
	got := schema.Read(&in)
	if !in.Done() || !reflect.DeepEqual(got.Definition, d) {
		t.Fatalf("got %+v, want %+v", got, d)
	}
	if !reflect.DeepEqual(got.Key, []schema.Column{d.Columns[1], d.Columns[2], d.Columns[0]}) || len(got.Routing) != 1 ||
		!reflect.DeepEqual(got.Layouts[row.Rows].Columns, []row.Column{{ID: 15, Form: row.Double}}) || !got.HasStatics() {
		t.Errorf("key %v, routing %v, layout %v", got.Key, got.Routing, got.Layouts[row.Rows])
	}
	for n := range b {
		if in := wire.NewReader(b[:n]); schema.Read(&in) != nil || !in.Failed() {
			t.Errorf("the first %d bytes pass for a table", n)
		}
	}
}

func TestBadDefinitionsAreRefusedByName(t *testing.T) {
	for _, test := range []struct {
		kind error
		text string
		edit func(*schema.Definition)
	}{
		{errs.ErrSchema, "no partition column", func(d *schema.Definition) { d.Columns = d.Columns[:1] }},
		{errs.ErrSchema, "needs a clustering column", func(d *schema.Definition) { d.Columns = d.Columns[1:] }},
		{errs.ErrSchema, "twice", func(d *schema.Definition) { d.Columns[4].Name = "a" }},
		{errs.ErrSchema, "unknown type", func(d *schema.Definition) { d.Columns[4].Type = "real" }},
		{errs.ErrSchema, "unknown role", func(d *schema.Definition) { d.Columns[4].Role = 9 }},
		{errs.ErrSchema, "routing", func(d *schema.Definition) { d.Columns[0].Routing = true }},
		{errs.ErrSchema, "descending", func(d *schema.Definition) { d.Columns[1].Descending = true }},
		{errs.ErrSchema, "marshaled", func(d *schema.Definition) { d.Columns[3].Type = "counter" }},
		{errs.ErrSchema, "UTF-8", func(d *schema.Definition) { d.Name = "\xff" }},
		{errs.ErrLimit, "65535", func(d *schema.Definition) { d.Name = strings.Repeat("n", schema.MaxName+1) }},
		{errs.ErrLimit, "TTL", func(d *schema.Definition) { d.TTL = 999_999 }},
		{errs.ErrLimit, "grace", func(d *schema.Definition) { d.Grace = -2 }},
		{errs.ErrLimit, fmt.Sprint(schema.MaxColumns), func(d *schema.Definition) { d.Columns = make([]schema.Column, schema.MaxColumns+1) }},
	} {
		d := sample()
		test.edit(&d)
		if _, err := schema.New(d); !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.text) {
			t.Errorf("got %v, want %v with %q", err, test.kind, test.text)
		}
	}
}

func TestOnlyAMarshaledColumnNeedsAFeature(t *testing.T) {
	d := sample()
	if got := d.Features(); got != 4 {
		t.Errorf("with a marshaled column the features are %b, want 100", got)
	}
	d.Columns[3].Marshaled = false
	if got := d.Features(); got != 0 {
		t.Errorf("with no marshaled column the features are %b, want 0", got)
	}
}
