package cql_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestDescribeRecreatesStructsThatGoMade(t *testing.T) {
	r := newRig(t)
	structOf := func(name, field string, typ keycodec.Type) keycodec.Type {
		return must(keycodec.StructOf(name, keycodec.Field{Name: field, Type: typ}))(t)
	}
	columns := []engine.Column{{Name: "k", Type: keycodec.Int, Role: engine.PartitionKey}}
	deep := keycodec.Int
	for range 32 {
		deep = structOf("", "select", deep)
	}
	types := []keycodec.Type{deep}
	for _, name := range []string{"a", "int", "struct", "set", "ks.a", "ks.list", "other.a", "a.b.c", ".a", "A \"b\"\n"} {
		named := structOf(name, "x\x1b", keycodec.Int)
		if err := r.db.CreateType(t.Context(), named); err != nil {
			t.Fatal(err)
		}
		namesake := structOf(name, "From", named)
		types = append(types, named, namesake, "list<"+namesake+">", structOf(name+"2", "from", named))
	}
	for i, typ := range types {
		columns = append(columns, engine.Column{Name: fmt.Sprint("c", i), Type: typ})
	}
	for _, table := range []string{"t", "ks.t"} {
		if err := r.db.CreateTable(t.Context(), engine.Schema{Name: table, Columns: columns}); err != nil {
			t.Fatal(err)
		}
	}

	copied := newRig(t)
	for _, row := range r.run("DESCRIBE SCHEMA").rows {
		copied.run("%s", row[1])
	}
	if got, want := must(copied.db.Schemas())(t), must(r.db.Schemas())(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got the tables %v, want %v", got, want)
	}
	if got, want := must(copied.db.Types())(t), must(r.db.Types())(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got the types %v, want %v", got, want)
	}
}

func TestTypesPastTheirLimitsAreRefused(t *testing.T) {
	r := newRig(t)
	r.run("CREATE TYPE large (%s int)", strings.Repeat("a", 200<<10))
	r.run("CREATE TABLE t (k int PRIMARY KEY, v large)")
	for statement, want := range map[string]string{
		"CREATE TYPE two (a frozen<large>, b frozen<large>)":                      "over 256 KiB",
		"ALTER TYPE large ADD " + strings.Repeat("b", 100<<10) + " int":           "over 256 KiB",
		"ALTER TABLE t ADD w tuple<" + strings.Repeat("large, ", 60_000) + "int>": "at most 16 MiB",
		"ALTER TABLE t ADD w " + strings.Repeat("frozen<", 100_000):               "nest at most 32 deep",
		"SELECT v" + strings.Repeat(".a", 100_000) + " FROM t":                    "nest at most 32 deep",
	} {
		if _, err := r.try(t.Context(), statement); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %.300v, want %q", statement, err, want)
		}
	}
}

// allocatedBy returns how many bytes a statement allocates.
func (r *rig) allocatedBy(statement string) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.run("%s", statement)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeTypesTakeLittleWork(t *testing.T) {
	r := newRig(t)
	fields := make([]string, 2000)
	for i := range fields {
		fields[i] = fmt.Sprintf("field_%d int", i)
	}
	r.run("CREATE TYPE t0 (%s)", strings.Join(fields, ", "))
	for i := 1; i < 30; i++ {
		r.run("CREATE TYPE t%d (a frozen<t%d>)", i, i-1)
	}
	r.run("CREATE TABLE t (k int PRIMARY KEY, deep t29, wide list<frozen<t0>>)")
	for _, statement := range []string{
		"INSERT INTO t (k, wide) VALUES (1, [" + strings.Repeat("{field_1: 1}, ", 5000) + "{}])",
		"DESCRIBE SCHEMA",
		"ALTER TYPE t0 ADD last int",
	} {
		if mebibytes := r.allocatedBy(statement) >> 20; mebibytes > 400 {
			t.Errorf("%.30s allocated %d MiB", statement, mebibytes)
		}
	}
}
