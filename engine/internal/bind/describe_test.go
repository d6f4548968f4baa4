package bind

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// structOf returns a struct type whose one field, F, has type t and the given tag.
func structOf(t reflect.Type, tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "F", Type: t, Tag: reflect.StructTag(`ringstone:"` + tag + `"`)}})
}

type origin struct {
	Tenant string `ringstone:",routing"`
}

func TestDescribe(t *testing.T) {
	type reading struct {
		origin
		DeviceID string    `ringstone:"device,partition,type=ASCII"`
		At       time.Time `json:"t" ringstone:",clustering,desc"`
		Shard    int32     `ringstone:"partition,clustering"`
		Firmware *string   `ringstone:",static"`
		Static   bool      `ringstone:"static"`
		Path     string    `ringstone:"routing,"`
		MaxTemp  float64
		Skipped  chan int `ringstone:"-"`
		_        func()
		time.Duration
	}
	want := []Field{
		{Name: "tenant", Type: keycodec.Text, Role: Partition, Routing: true},
		{Name: "device", Type: keycodec.ASCII, Explicit: true, Role: Partition},
		{Name: "at", Type: keycodec.Instant, Role: Clustering, Descending: true},
		{Name: "partition", Type: keycodec.Int, Role: Clustering},
		{Name: "firmware", Type: keycodec.Text, Role: Static},
		{Name: "static", Type: keycodec.Boolean},
		{Name: "routing", Type: keycodec.Text},
		{Name: "max_temp", Type: keycodec.Double},
		{Name: "duration", Type: keycodec.Bigint},
	}
	s, err := Describe(reflect.TypeFor[reading]())
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(s.Fields, want) {
		t.Errorf("got  %+v\nwant %+v", s.Fields, want)
	}
}

func TestDefaultNamesArePermanent(t *testing.T) {
	for field, want := range map[string]string{
		"X": "x", "ID": "id", "UserID": "user_id", "HTTPServer": "http_server", "UserIDs": "user_ids",
		"IDsSeen": "ids_seen", "IPv4Addr": "ipv4_addr", "Top10List": "top10_list", "Max_Temp": "max_temp",
		"DBUser": "db_user", "ÜberÄnderung": "über_änderung",
	} {
		if got := snakeCase(field); got != want {
			t.Errorf("%s is named %s, want %s", field, got, want)
		}
	}
}

func checkRefused(t *testing.T, typ reflect.Type, want string) {
	t.Helper()
	if _, err := Describe(typ); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), want) {
		t.Errorf("%v: got %v, want an ErrSchema with %q", typ, err, want)
	}
}

func TestTagsRefused(t *testing.T) {
	for tag, want := range map[string]string{
		",primary":              `field struct.F: unknown tag option "primary"`,
		"f, partition":          "unknown tag option",
		"f,partition,":          "unknown tag option",
		"clustering":            "begins with the column's name",
		"clustering,type=int":   "begins with the column's name",
		"clustering,desc":       "begins with the column's name",
		"routing,partition":     "begins with the column's name",
		"type=int":              "begins with the column's name",
		" f":                    "cannot be a column's name",
		"-,partition":           "cannot be a column's name",
		",desc":                 "desc needs clustering",
		",partition,desc":       "desc needs clustering",
		",partition,clustering": "only one of",
		",routing,static":       "only one of",
		",raw,marshaled":        "only one of",
		",marshaled":            "no pair of methods",
		",type=int,type=int":    "twice",
		",type=integer":         "unknown type",
		",type=double":          "cannot be stored as double",
	} {
		checkRefused(t, structOf(reflect.TypeFor[int](), tag), want)
	}
}

func TestStructsRefused(t *testing.T) {
	one := func(f reflect.StructField) reflect.Type {
		f.Type = reflect.TypeFor[int]()
		return reflect.StructOf([]reflect.StructField{f})
	}
	checkRefused(t, nil, "not a struct")
	checkRefused(t, reflect.TypeFor[*origin](), "not a struct")
	checkRefused(t, reflect.TypeFor[struct{}](), "no exported field")
	checkRefused(t, one(reflect.StructField{Name: "F", Tag: `ringstone:f,partition`}), "malformed tag")
	checkRefused(t, one(reflect.StructField{Name: "f", PkgPath: "p", Tag: `ringstone:"f"`}), "not exported")
	checkRefused(t, reflect.TypeFor[struct{ *origin }](), "not a pointer")
	checkRefused(t, reflect.TypeFor[struct {
		origin `ringstone:",partition"`
	}](), "takes no tag")
	checkRefused(t, reflect.TypeFor[struct {
		origin
		Tenant int
	}](), "also field struct.origin.Tenant")
	checkRefused(t, structOf(reflect.TypeFor[*int](), ",partition"), "cannot be a pointer")
	checkRefused(t, structOf(reflect.TypeFor[*int](), ",clustering"), "cannot be a pointer")
	for _, v := range []any{uintptr(0), 1i, new(new(0)), new(any), func() {}} {
		checkRefused(t, structOf(reflect.TypeOf(v), ""), "no column type holds")
	}
}
