package dump_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/dump"
)

var disk = env.New(env.OS(), nil)

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

type item struct {
	A int32 `ringstone:"a,routing"`
	B int32 `ringstone:"b,partition"`
	C int32 `ringstone:"c,clustering,desc"`
	D int32 `ringstone:"d,clustering"`
	V int64
	S *int32 `ringstone:"s,static"`
}

func openItems(t tester, dir string) (*engine.DB, *engine.Table[item]) {
	t.Helper()
	db, err := engine.Open(dir, &engine.Options{Durability: engine.Buffered, Memory: 16 << 20})
	check(t, err)
	grace := time.Hour
	items, err := engine.OpenTable[item](db, "items", &engine.TableOptions{Grace: &grace})
	check(t, err)
	return db, items
}

// These types are the output, as a user's program would read it.
type (
	element struct {
		Partition, Route *head
		Rows             []entry
		Incomplete       bool
	}
	head struct {
		Key      []string
		Deletion *deletion `json:"deletion_info"`
	}
	deletion struct {
		Time time.Time `json:"marked_deleted"`
	}
	entry struct {
		Type       string
		Position   int64
		Clustering []int32
		Liveness   *struct{ Tstamp time.Time } `json:"liveness_info"`
		Deletion   *deletion                   `json:"deletion_info"`
		Start, End *bound
	}
	bound struct {
		Type       string
		Clustering []any
		Deletion   deletion `json:"deletion_info"`
	}
)

// dumpOf returns the dump of a path, which must be JSON whatever the error.
func dumpOf(t tester, path string) (elements []element, text []byte, err error) {
	t.Helper()
	source, err := dump.Open(disk, path)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	var out bytes.Buffer
	j := dump.NewPrinter(&out, dump.Options{})
	faults := source.Faults
	for _, p := range source.SSTs {
		faults = append(faults, j.Add(p, dump.Everything))
	}
	check(t, j.Close())
	check(t, json.Unmarshal(out.Bytes(), &elements))
	return elements, out.Bytes(), errors.Join(faults...)
}
