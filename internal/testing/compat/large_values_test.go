package compat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

const (
	// largeValues lies beside fixtures, and has sums of its own.
	largeValues          = "../large-values/"
	sumOfLargeValuesSums = "c66180535d28a6432d274884837583994025f10b00d9c7fb01e9443c96432008"
)

func TestLargeValues(t *testing.T) {
	type document struct {
		K    int32  `ringstone:"k,partition"`
		Body string `ringstone:"body"`
	}
	unchanged(t, largeValues, sumOfLargeValuesSums)
	dir := copyOf(t, largeValues+"db")
	verify(t, dir)
	if n := len(manifestOf(t, dir).Tables[0].ValueFiles); n != 4 {
		t.Errorf("the manifest lists %d value files", n)
	}
	db := open(t, dir, at(soon))
	table, err := engine.OpenTable[document](db, "t", nil)
	must(t, err)
	check := func() {
		for k := range 10 {
			got, err := table.Get(ctx, k)
			must(t, err)
			if got.Body != strings.Repeat(fmt.Sprint("value ", k, " "), 2500) {
				t.Errorf("row %d has %.40q", k, got.Body)
			}
		}
	}
	check()
	must(t, db.Compact(ctx))
	check()
}
