package keycodec_test

import (
	"fmt"
	"log"

	"github.com/ringstone/ringstone/keycodec"
)

func ExampleParseType() {
	t, err := keycodec.ParseType("MAP<varchar,frozen<set<int>>>")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t)
	fmt.Println(t.Kind(), t.Key(), t.Elem(), t.Elem().Frozen())
	// Output:
	// map<text, frozen<set<int>>>
	// map text frozen<set<int>> true
}

func ExampleType_ValueOf_collection() {
	fmt.Println(keycodec.Type("set<text>").ValueOf([]string{"it's", "b", "b"}))
	fmt.Println(keycodec.Type("list<tinyint>").ValueOf([]int{1, 300}))
	// Output:
	// {'b', 'it''s'} <nil>
	// null element 2: bad value for tinyint: out of range
}

func ExampleType_Parse_collection() {
	v, err := keycodec.Type("map<text, int>").Parse("{'k': 1, 'j': 2}")
	if err != nil {
		log.Fatal(err)
	}
	for key, value := range v.Elements() {
		fmt.Println(key, value)
	}
	// Output:
	// j 2
	// k 1
}

func ExampleType_Collect() {
	const scores keycodec.Type = "set<int>"
	all, err := scores.Parse("{3, 40, 500}")
	if err != nil {
		log.Fatal(err)
	}
	var high []keycodec.Value
	for score := range all.Elements() {
		if score.Int64() > 10 {
			high = append(high, score)
		}
	}
	fmt.Println(scores.Collect(high))
	// Output: {40, 500} <nil>
}

func ExampleStructOf() {
	point, err := keycodec.StructOf("point", keycodec.Field{Name: "x", Type: keycodec.Int}, keycodec.Field{Name: "y", Type: keycodec.Int})
	if err != nil {
		log.Fatal(err)
	}
	v, err := point.ValueOf(map[string]int{"x": 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(point)
	fmt.Println(point.Format(v))
	for i, field := range v.Fields() {
		fmt.Println(point.Fields()[i].Name, field.Int64())
	}
	// Output:
	// frozen<struct point<x int, y int>>
	// {x: 3, y: null}
	// x 3
}

func ExampleType_Extends() {
	old := keycodec.Type("list<frozen<struct point<x int>>>")
	extended := keycodec.Type("list<frozen<struct point<x int, y int>>>")
	fmt.Println(extended.Extends(old), old.Extends(extended))
	// Output: true false
}

func ExampleValue_Duration() {
	v, err := keycodec.Duration.Parse("P1Y2DT90M")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %+v\n", v, v.Duration())
	// Output: 1y2d1h30m {Months:12 Days:2 Nanoseconds:5400000000000}
}
