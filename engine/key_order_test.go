package engine_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestKeysThatShareATokenAreTwoPartitions(t *testing.T) {
	type row struct {
		Key []byte `ringstone:",partition"`
		C   int    `ringstone:",clustering"`
	}
	for token, keys := range map[keycodec.Token][2]string{
		-7946785942044036619: {"203a6576e3e025d885ff44f4c946ca18", "be2ef3ff21855c7f8058ad285570a695"},
		keycodec.MaxToken:    {"3592cef99277412b9b19dc2c110166c6", "e7a33cb29bbe5615933471fb98b9b08f"},
	} {
		for _, n := range []int{1, 300} {
			t.Run(fmt.Sprint(token, " rows ", n), func(t *testing.T) {
				r := newRig(t, tinyFiles)
				table := func() *engine.Table[row] { return try(engine.OpenTable[row](r.db, "t", nil)).in(r) }
				low := try(hex.DecodeString(keys[0])).in(r)
				high := try(hex.DecodeString(keys[1])).in(r)
				var want []row
				for i := range 2 * n {
					want = append(want, row{[][]byte{low, high}[i/n], i * i})
				}
				for _, v := range slices.Backward(want) {
					r.ok(table().Put(ctx, v, engine.Buffered))
				}
				r.throughout(func() {
					one := table().Tokens(keycodec.TokenRange{From: token - 1, To: token})
					same(r, try(one.All(ctx)).in(r), want)
					same(r, try(one.Reverse().Partitions().All(ctx)).in(r), []row{{Key: high}, {Key: low}})
					same(r, try(table().Partition(high).All(ctx)).in(r), want[n:])
					same(r, try(table().Get(ctx, low, 0)).in(r), want[0])
					r.is(errOf(table().Get(ctx, high, 0)), engine.ErrNotFound)
				})
				r.ok(table().Route(low).DeleteAll(ctx))
				r.throughout(func() { same(r, try(table().Scan().All(ctx)).in(r), want[n:]) })
			})
		}
	}
}

func TestEmptyZeroAndFFBytesKeepTheirOrder(t *testing.T) {
	sorted := []string{"", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "\x01", "@", "a", "a\x00", "a\x00\xff", "a\xff", "\xfe", "\xff", "\xff\x00", "\xff\xff", strings.Repeat("\xff", 12)}
	for _, desc := range []bool{false, true} {
		r := newRig(t, tinyFiles)
		r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
			{Name: "p", Type: keycodec.Blob, Role: engine.PartitionKey},
			{Name: "c", Type: keycodec.Blob, Role: engine.ClusteringKey, Descending: desc},
			{Name: "d", Type: keycodec.Blob, Role: engine.ClusteringKey},
		}}))
		blob := func(s string) keycodec.Value { return try(keycodec.Blob.ValueOf(s)).in(r) }
		partitions := []string{"\x00", "\x00\x00", "\xff"}
		for _, p := range partitions {
			for _, c := range sorted {
				r.ok(try(r.db.Table("t")).in(r).Put(ctx, engine.Row{blob(p), blob(c), blob(c)}))
			}
		}
		agrees := func(s engine.Slice[engine.Row], keep func(string) bool) {
			t.Helper()
			want := slices.DeleteFunc(slices.Clone(sorted), func(c string) bool { return !keep(c) })
			for i, q := range []engine.Query[engine.Row]{s.Query, s.Reverse()} {
				got := []string{}
				for _, row := range try(q.All(ctx)).in(r) {
					got = append(got, string(row[1].Bytes()))
				}
				if desc != (i == 1) {
					slices.Reverse(got)
				}
				same(r, got, want)
			}
		}
		r.throughout(func() {
			for _, key := range partitions {
				p := try(r.db.Table("t")).in(r).Partition(key)
				for _, x := range sorted {
					agrees(p.GE(x), func(c string) bool { return c >= x })
					agrees(p.GT(x), func(c string) bool { return c > x })
					agrees(p.LE(x), func(c string) bool { return c <= x })
					agrees(p.LT(x), func(c string) bool { return c < x })
					agrees(p.Prefix(x), func(c string) bool { return c == x })
					agrees(p.Prefix(x).GT(""), func(c string) bool { return c == x && c != "" })
					agrees(p.BeginsWith(x), func(c string) bool { return strings.HasPrefix(c, x) })
				}
			}
		})
	}
}
