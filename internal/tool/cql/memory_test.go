package cql_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// repeated returns n items, each of which has its number in place of #.
func repeated(n int, item, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(1_000_000+i))
	}
	return strings.Join(items, separator)
}

// A value takes 32 bytes once it is read, and each here has eight or more of text.
func TestLongListsTakeMemoryInProportionToTheirText(t *testing.T) {
	const n = 100_000
	numbers := repeated(n, "#", ",")
	for _, c := range []struct {
		name, statement string
		times           int // its length may be allocated
		refusal         string
	}{
		{"filter", "SELECT k FROM t WHERE v IN (" + numbers + ") ALLOW FILTERING", 5, ""},
		{"condition", "UPDATE t SET v = 1 WHERE k = 1 AND a = 1 AND b = 1 IF v IN (" + numbers + ")", 5, ""},
		{"tuples", "SELECT k FROM t WHERE (a, b) IN (" + repeated(n, "(#,#)", ",") + ") ALLOW FILTERING", 5, ""},
		{"partitions", "SELECT k FROM t WHERE k IN (" + numbers + ") AND a IN ()", 11, ""},
		{"slices", "SELECT k FROM t WHERE k IN () AND a IN (" + numbers + ")", 20, ""},
		{"too many keys", "DELETE FROM t WHERE k IN (" + repeated(11*n, "#", ",") + ")", 5, "combinations"},
		{"collection", "SELECT k FROM t WHERE l = [" + numbers + "] ALLOW FILTERING", 6, ""},
		{"arguments", "SELECT max(" + numbers + ") FROM t", 1, "one argument"},
		{"values", "INSERT INTO t (k) VALUES (" + numbers + ")", 1, "number of values"},
		{"selectors", "SELECT " + repeated(20*n, "k", ",") + " FROM t", 6, "at most 65536"},
		{"relations", "SELECT k FROM t WHERE " + repeated(10*n, "v=1", " AND ") + " ALLOW FILTERING", 6, "at most 65536"},
	} {
		r := newRig(t)
		r.run("CREATE TABLE t (k int, a int, b int, v int, l frozen<list<int>>, PRIMARY KEY (k, a, b))")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := r.try(t.Context(), c.statement)
		runtime.ReadMemStats(&after)
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v", c.name, err)
		}
		times := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(c.statement))
		t.Logf("%s: %.1f times its text", c.name, times)
		if times > float64(c.times) {
			t.Errorf("%s: that is over %d", c.name, c.times)
		}
	}
}

// A write is planned before it runs, so what its plan holds is in memory all at once.
func TestWritesTakeLittleMemoryForEachKey(t *testing.T) {
	const n = 20_000
	numbers := repeated(n, "#", ",")
	for name, c := range map[string]struct {
		statement string
		most      uint64
	}{
		"delete": {"DELETE FROM t WHERE k = 1 AND c IN (" + numbers + ")", 600},
		"update": {"UPDATE t SET v = 1 WHERE k = 1 AND c IN (" + numbers + ")", 900},
		"batch":  {"BEGIN BATCH " + repeated(n, "INSERT INTO t (k, c, v) VALUES (1, #, 1)", ";") + " APPLY BATCH", 3850},
	} {
		r := newRig(t)
		r.run("CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c))")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(r.try(t.Context(), c.statement))(t)
		runtime.ReadMemStats(&after)
		each := (after.TotalAlloc - before.TotalAlloc) / n
		t.Logf("%s: %d bytes for each key", name, each)
		if each > c.most {
			t.Errorf("%s: that is over %d", name, c.most)
		}
	}
}
