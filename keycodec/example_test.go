package keycodec_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

func ExampleType_ValueOf() {
	fmt.Println(keycodec.Date.ValueOf(time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)))

	_, err := keycodec.Tinyint.ValueOf(300)
	fmt.Println(errors.Is(err, keycodec.ErrBadValue), err)
	// Output:
	// 2024-02-29 <nil>
	// true bad value for tinyint: out of range
}

func ExampleType_Parse() {
	v, err := keycodec.Timestamp.Parse("2013-12-30 18:00:00-05:00")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v, v.Int64())
	// Output: 2013-12-30T23:00:00.000Z 1388444400000
}

func ExampleCompare() {
	a, _ := keycodec.Decimal.Parse("1.0")
	b, _ := keycodec.Decimal.Parse("1.00")
	fmt.Println(a, b, keycodec.Compare(a, b))
	// Output: 1.0 1.00 0
}

func ExampleValue_Any() {
	v, err := keycodec.Smallint.Parse("-12")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v is a %v, and in Go an %T\n", v, v.Kind(), v.Any())
	// Output: -12 is a smallint, and in Go an int16
}

func ExampleFromBytes() {
	line := []byte("north")
	shared := keycodec.FromBytes(keycodec.KindText, line)
	kept := shared.Clone()
	copy(line, "south")
	fmt.Println(shared, kept)
	fmt.Println(keycodec.FromBytes(keycodec.KindText, []byte{0xFF}).Check())
	// Output:
	// south north
	// bad value for text: invalid UTF-8
}

func ExampleTokenOf() {
	key, err := keycodec.Text.ValueOf("a")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(keycodec.TokenOf(key))
	// Output: -8839064797231613815 <nil>
}

func ExampleSplitRing() {
	for _, r := range keycodec.SplitRing(2) {
		fmt.Println(r, r.Contains(42))
	}
	// Output:
	// {9223372036854775807 -1} false
	// {-1 9223372036854775807} true
}

func ExampleCodec() {
	codec, err := keycodec.NewCodec(
		[]keycodec.Column{{Name: "channel", Kind: keycodec.KindText}},
		[]keycodec.Column{{Name: "seq", Kind: keycodec.KindInt, Descending: true}})
	if err != nil {
		log.Fatal(err)
	}
	channel, _ := keycodec.Text.ValueOf("a")
	seq, _ := keycodec.Int.ValueOf(7)
	key, err := codec.Encode(channel, seq)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("token %x, then %x\n", key[:8], key[8:])
	fmt.Println(codec.Decode(key))
	// Output:
	// token 05555565f6597889, then 6100407ffffff8
	// [a 7] <nil>
}

func ExampleCodec_Route() {
	codec, err := keycodec.NewCodec([]keycodec.Column{
		{Name: "tenant", Kind: keycodec.KindText, Routing: true},
		{Name: "order", Kind: keycodec.KindInt},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	tenant, _ := keycodec.Text.ValueOf("acme")
	order, _ := keycodec.Int.ValueOf(1001)
	route, _ := codec.Route().Encode(tenant)
	key, _ := codec.Encode(tenant, order)
	fmt.Println(bytes.HasPrefix(key, route))
	// Output: true
}
