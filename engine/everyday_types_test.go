package engine_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// These have the shapes of the types of the uuid and decimal packages.
type (
	UUID     [16]byte
	NullUUID struct {
		UUID  UUID
		Valid bool
	}
	Decimal     struct{ digits *string }
	NullDecimal struct {
		Decimal Decimal
		Valid   bool
	}
)

var errNotCalled = errors.New("this method should not be called")

func (UUID) Value() (driver.Value, error)        { return nil, errNotCalled }
func (*UUID) Scan(any) error                     { return errNotCalled }
func (NullUUID) Value() (driver.Value, error)    { return nil, errNotCalled }
func (*NullUUID) Scan(any) error                 { return errNotCalled }
func (NullDecimal) Value() (driver.Value, error) { return nil, errNotCalled }
func (*NullDecimal) Scan(any) error              { return errNotCalled }

func (d Decimal) Value() (driver.Value, error) {
	if d.digits == nil {
		return "0", nil
	}
	return *d.digits, nil
}

func (d *Decimal) Scan(src any) error {
	d.digits = new(src.(string))
	return nil
}

type (
	// attributes is stored as JSON by its own methods.
	attributes map[string]any
	// optionalCount shows what Value returns only after a Scan.
	optionalCount struct{ n *int64 }
	// stampedAt only embeds a time.
	stampedAt struct{ time.Time }
	// annotatedTime has MarshalText from its time, which would leave the note out.
	annotatedTime struct {
		time.Time
		Note string
	}
	nullableName struct{ sql.NullString }
	geoPoint     struct{ X, Y int32 }
)

func (a attributes) Value() (driver.Value, error) { return json.Marshal(a) }
func (a *attributes) Scan(src any) error          { return json.Unmarshal(src.([]byte), a) }

func (o optionalCount) Value() (driver.Value, error) {
	if o.n == nil {
		return nil, nil
	}
	return *o.n, nil
}

func (o *optionalCount) Scan(src any) error {
	o.n = new(src.(int64))
	return nil
}

// everyday has a field of each type that a new user might try, tagged with the column that it should get.
type everyday struct {
	ID          int                       `ringstone:",partition"`
	NullString  sql.NullString            `is:"text" holds:""`
	NullBool    sql.NullBool              `is:"boolean" holds:"false"`
	NullByte    sql.NullByte              `is:"smallint" holds:"255"`
	NullInt16   sql.NullInt16             `is:"smallint" holds:"-16"`
	NullInt32   sql.NullInt32             `is:"int" holds:"0"`
	NullInt64   sql.NullInt64             `is:"bigint" holds:"64"`
	NullFloat   sql.NullFloat64           `is:"double" holds:"0.5"`
	NullTime    sql.NullTime              `is:"instant" holds:"2030-01-01T00:00:00Z"`
	NullDay     sql.NullTime              `is:"date" holds:"2030-01-01" ringstone:",type=date"`
	NullUint    sql.Null[uint64]          `is:"uint64" holds:"18446744073709551615"`
	NullBytes   sql.Null[[]byte]          `is:"blob" holds:"0x"`
	NullPoint   sql.Null[geoPoint]        `is:"frozen<struct geo_point<x int, y int>>" holds:"{x: 1, y: 2}"`
	NullPointer *sql.NullString           `is:"text" holds:"p"`
	NullName    nullableName              `is:"text" holds:"n"`
	Hash        [4]byte                   `is:"blob" holds:"0x01020304"`
	ULID        [16]byte                  `is:"blob" holds:"0x01000000000000000000000000000000" ringstone:",type=blob"`
	Raw         json.RawMessage           `is:"blob" holds:"0x5b205d"`
	Elapsed     time.Duration             `is:"bigint" holds:"1000000000"`
	Timeout     time.Duration             `is:"duration" holds:"-1h" ringstone:",type=duration"`
	Term        keycodec.CalendarDuration `is:"duration" holds:"1mo2d3ns"`
	Month       time.Month                `is:"bigint" holds:"5"`
	Stamp       stampedAt                 `is:"instant" holds:"2030-01-01T00:00:00Z"`
	Annotated   annotatedTime             `is:"frozen<struct annotated_time<time instant, note text>>" holds:"{time: '2030-01-01T00:00:00Z', note: 'n'}"`
	Addr        netip.Addr                `is:"inet" holds:"10.0.0.1"`
	Prefix      netip.Prefix              `is:"text" holds:"10.0.0.0/8"`
	AddrPort    netip.AddrPort            `is:"text" holds:"[::1]:80"`
	IP          net.IP                    `is:"blob" holds:"0x0a000001"`
	URL         *url.URL                  `is:"text" holds:"https://example.com/a" ringstone:",type=text"`
	Link        url.URL                   `is:"blob" holds:"0x2f61"`
	Int         big.Int                   `is:"varint" holds:"-5"`
	IntPointer  *big.Int                  `is:"varint" holds:"7"`
	Rat         *big.Rat                  `is:"text" holds:"1/3"`
	Float       *big.Float                `is:"decimal" holds:"0.1000000000000000055511151231257827021181583404541015625"`
	UUID        UUID                      `is:"uuid" holds:"01000000-0000-0000-0000-000000000000"`
	NullUUID    NullUUID                  `is:"uuid" holds:"00000000-0000-0000-0000-000000000000"`
	Decimal     Decimal                   `is:"decimal" holds:"19.99"`
	NullDecimal NullDecimal               `is:"decimal" holds:"-0.10"`
	Attributes  attributes                `is:"blob" holds:"0x7b2261223a317d"`
	Optional    optionalCount             `is:"bigint" holds:"3"`
	Meta        map[string]any            `is:"text" holds:"{\"a\":[1.5,\"<b>\",null]}" ringstone:",json"`
	Anything    any                       `is:"text" holds:"\"text\"" ringstone:",json"`
	Document    *geoPoint                 `is:"text" holds:"{\"X\":1,\"Y\":2}" ringstone:",json"`
	Pair        [2]float64                `is:"list<double>" holds:"[1.0, 2.0]"`
	Embedding   [2]float32                `is:"vector<float, 2>" holds:"[1.0, -0.5]"`
	Weights     []float32                 `is:"vector<float, 1>" holds:"[3.0]" ringstone:",type=vector<float,1>"`
	Point       geoPoint                  `is:"frozen<struct geo_point<x int, y int>>" holds:"{x: 0, y: -1}"`
	Corner      *geoPoint                 `is:"frozen<tuple<int, int>>" holds:"(3, 4)" ringstone:",type=tuple"`
	Wide        geoPoint                  `is:"frozen<tuple<bigint, varint>>" holds:"(5, 6)" ringstone:",type=tuple<bigint,varint>"`
	Path        []*geoPoint               `is:"list<frozen<struct geo_point<x int, y int>>>" holds:"[{x: 1, y: 2}]"`
	Places      map[string]geoPoint       `is:"map<text, frozen<struct geo_point<x int, y int>>>" holds:"{'a': {x: 1, y: 2}}"`
	Visited     map[geoPoint]struct{}     `is:"set<frozen<struct geo_point<x int, y int>>>" holds:"{{x: 1, y: 2}}"`
	Prices      map[UUID]Decimal          `is:"map<uuid, decimal>" holds:"{01000000-0000-0000-0000-000000000000: 2.5}"`
	Routes      map[netip.Prefix][2]byte  `is:"map<text, blob>" holds:"{'::/0': 0x0102}"`
}

func everydaySample() everyday {
	return everyday{
		ID:          1,
		NullString:  sql.NullString{Valid: true},
		NullBool:    sql.NullBool{Valid: true},
		NullByte:    sql.NullByte{Byte: 255, Valid: true},
		NullInt16:   sql.NullInt16{Int16: -16, Valid: true},
		NullInt32:   sql.NullInt32{Valid: true},
		NullInt64:   sql.NullInt64{Int64: 64, Valid: true},
		NullFloat:   sql.NullFloat64{Float64: 0.5, Valid: true},
		NullTime:    sql.NullTime{Time: epoch, Valid: true},
		NullDay:     sql.NullTime{Time: epoch, Valid: true},
		NullUint:    sql.Null[uint64]{V: 1<<64 - 1, Valid: true},
		NullBytes:   sql.Null[[]byte]{V: []byte{}, Valid: true},
		NullPoint:   sql.Null[geoPoint]{V: geoPoint{1, 2}, Valid: true},
		NullPointer: &sql.NullString{String: "p", Valid: true},
		NullName:    nullableName{sql.NullString{String: "n", Valid: true}},
		Hash:        [4]byte{1, 2, 3, 4},
		ULID:        [16]byte{1},
		Raw:         json.RawMessage("[ ]"),
		Elapsed:     time.Second,
		Timeout:     -time.Hour,
		Term:        keycodec.CalendarDuration{Months: 1, Days: 2, Nanoseconds: 3},
		Month:       time.May,
		Stamp:       stampedAt{epoch},
		Annotated:   annotatedTime{epoch, "n"},
		Addr:        netip.MustParseAddr("10.0.0.1"),
		Prefix:      netip.MustParsePrefix("10.0.0.0/8"),
		AddrPort:    netip.MustParseAddrPort("[::1]:80"),
		IP:          net.IP{10, 0, 0, 1},
		URL:         &url.URL{Scheme: "https", Host: "example.com", Path: "/a"},
		Link:        url.URL{Path: "/a"},
		Int:         *big.NewInt(-5),
		IntPointer:  big.NewInt(7),
		Rat:         big.NewRat(1, 3),
		Float:       new(big.Float).SetRat(new(big.Rat).SetFloat64(0.1)),
		UUID:        UUID{1},
		NullUUID:    NullUUID{Valid: true},
		Decimal:     Decimal{new("19.99")},
		NullDecimal: NullDecimal{Decimal{new("-0.10")}, true},
		Attributes:  attributes{"a": 1.0},
		Optional:    optionalCount{new(int64(3))},
		Meta:        map[string]any{"a": []any{1.5, "<b>", nil}},
		Anything:    "text",
		Document:    &geoPoint{1, 2},
		Pair:        [2]float64{1, 2},
		Embedding:   [2]float32{1, -0.5},
		Weights:     []float32{3},
		Point:       geoPoint{0, -1},
		Corner:      &geoPoint{3, 4},
		Wide:        geoPoint{5, 6},
		Path:        []*geoPoint{{1, 2}},
		Places:      map[string]geoPoint{"a": {1, 2}},
		Visited:     map[geoPoint]struct{}{{1, 2}: {}},
		Prices:      map[UUID]Decimal{{1}: {new("2.5")}},
		Routes:      map[netip.Prefix][2]byte{netip.MustParsePrefix("::/0"): {1, 2}},
	}
}

func TestEverydayTypes(t *testing.T) {
	r := newRig(t)
	table := try(engine.OpenTable[everyday](r.db, "t", nil)).in(r)
	untyped := try(r.db.Table("t")).in(r)
	sample := everydaySample()
	r.ok(table.Put(ctx, sample))
	got := try(table.Get(ctx, 1)).in(r)
	scanned := try(table.Scan().All(ctx)).in(r)[0]
	stored := try(untyped.Get(ctx, 1)).in(r)
	for f, value := range reflect.ValueOf(sample).Fields() {
		i := f.Index[0]
		if i == 0 {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			given := value.Interface()
			column := table.Columns()[i]
			same(t, column, engine.Column{Name: column.Name, Type: keycodec.Type(f.Tag.Get("is"))})
			same(t, column.Type.Format(stored[i]), f.Tag.Get("holds"))
			same(t, reflect.ValueOf(got).Field(i).Interface(), given)
			same(t, reflect.ValueOf(scanned).Field(i).Interface(), given)

			succeeds(t, table.Row(2).Set(ctx, engine.Columns{column.Name: given}))
			same(t, try(untyped.Get(ctx, 2)).in(t)[i], stored[i])
			if !strings.Contains(f.Tag.Get("ringstone"), "json") {
				succeeds(t, untyped.Row(3).Set(ctx, engine.Columns{column.Name: given}))
				same(t, try(untyped.Get(ctx, 3)).in(t)[i], stored[i])
			}
			if !column.Type.Kind().IsCollection() && column.Type != keycodec.Duration {
				same(t, count(t, table.Partition(1).Where(column.Name, "=", given)), 1)
				same(t, count(t, table.Partition(1).Where(column.Name, "!=", given)), 0)
			}
		})
	}
	r.throughout(func() {
		same(r, try(try(engine.OpenTable[everyday](r.db, "t", nil)).in(r).Get(ctx, 1)).in(r), sample)
	})
}

func TestEverydayTypesAndNull(t *testing.T) {
	r := newRig(t)
	table := try(engine.OpenTable[everyday](r.db, "t", nil)).in(r)
	untyped := try(r.db.Table("t")).in(r)
	nulls := make(engine.Row, len(untyped.Columns()))
	nulls[0] = try(keycodec.Bigint.ValueOf(2)).in(r)
	r.ok(untyped.Put(ctx, nulls))
	r.ok(table.Put(ctx, everydaySample()))
	try(table.Get(ctx, 1)).in(r) // which must leave nothing behind
	same(r, fmt.Sprint(try(table.Get(ctx, 2)).in(r)), fmt.Sprint(everyday{ID: 2}))

	r.ok(table.Put(ctx, everyday{ID: 3}))
	r.ok(table.Row(1).Set(ctx, engine.Columns{"null_int32": sql.NullInt32{}, "meta": map[string]any(nil)}))
	for i, c := range untyped.Columns() {
		if strings.HasPrefix(c.Name, "null_") || c.Name == "meta" {
			same(r, c.Name+" "+try(untyped.Get(ctx, 3)).in(r)[i].String(), c.Name+" null")
		}
		if c.Name == "null_int32" || c.Name == "meta" {
			same(r, try(untyped.Get(ctx, 1)).in(r)[i].IsNull(), true)
		}
	}
}

func TestEverydayTypesInKeys(t *testing.T) {
	type row struct {
		Network netip.Prefix        `ringstone:",partition"`
		Hash    [2]byte             `ringstone:",partition"`
		Owner   NullUUID            `ringstone:",partition"`
		Tags    map[string]struct{} `ringstone:",partition"`
		Price   Decimal             `ringstone:",clustering"`
		At      geoPoint            `ringstone:",clustering,desc"`
		Path    []string            `ringstone:",clustering"`
		Note    string
	}
	r := newRig(t)
	table := try(engine.OpenTable[row](r.db, "t", nil)).in(r)
	network := netip.MustParsePrefix("10.0.0.0/8")
	owner := NullUUID{UUID{1}, true}
	rowOf := func(price string, x int32, path ...string) row {
		return row{network, [2]byte{1, 2}, owner, map[string]struct{}{"a": {}}, Decimal{&price}, geoPoint{X: x}, append([]string{}, path...), ""}
	}
	want := []row{rowOf("9.5", 1), rowOf("9.5", 1, "a"), rowOf("9.5", -1), rowOf("10", 0)}
	for _, i := range []int{3, 1, 0, 2} {
		r.ok(table.Put(ctx, want[i]))
	}
	p := table.Partition(network, [2]byte{1, 2}, owner, map[string]struct{}{"a": {}})
	same(r, try(p.All(ctx)).in(r), want)
	same(r, try(p.GT(Decimal{new("9.75")}).All(ctx)).in(r), want[3:])
	same(r, try(p.Prefix(&want[0].Price).LT(geoPoint{}).All(ctx)).in(r), want[2:3])
	// The stored forms name the same row.
	same(r, try(table.Get(ctx, "10.0.0.0/8", []byte{1, 2}, UUID{1}, []string{"a"}, "9.50", []any{1, 0}, []string(nil))).in(r), want[0])

	untyped := try(r.db.Table("t")).in(r)
	key := []any{&network, [2]byte{1, 2}, owner, []string{"a"}, want[1].Price, want[1].At, want[1].Path}
	r.ok(untyped.Row(key...).Set(ctx, engine.Columns{"note": "set"}))
	same(r, try(table.Get(ctx, key...)).in(r).Note, "set")

	key[6] = try(keycodec.Type("frozen<list<int>>").ValueOf([]int{1})).in(r)
	r.is(errOf(untyped.Get(ctx, key...)), engine.ErrBadKey, `"path"`)
	key[2] = NullUUID{}
	r.is(errOf(table.Get(ctx, append(key[:6], []string{})...)), engine.ErrBadKey, "null")
	r.is(table.Put(ctx, row{}), engine.ErrBadKey, "null")
}
