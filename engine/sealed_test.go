package engine_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// sealRow is a row with every part that a write can touch.
type sealRow struct {
	A string `ringstone:",routing"`
	B int    `ringstone:",partition"`
	C int    `ringstone:",clustering,desc"`
	V *int
	W string
	S int `ringstone:",static"`
}

// sealPeer is a database with a table of entries, and a clock that tests set.
type sealPeer struct {
	testing.TB
	db      *engine.DB
	entries *engine.Table[sealRow]
}

// newSealPeer opens one whose clock stands at the epoch, with a default TTL.
func newSealPeer(t testing.TB) sealPeer {
	db := sealOpen(t, 0)
	return sealPeer{t, db, try(engine.OpenTable[sealRow](db, "entries", &engine.TableOptions{TTL: 3 * day})).in(t)}
}

func sealOpen(t testing.TB, skew time.Duration) *engine.DB {
	db := try(engine.Open("", &engine.Options{InMemory: true, Memory: 4 << 20, Clock: func() time.Time { return epoch.Add(skew) }})).in(t)
	t.Cleanup(func() { _ = db.Close() }) // the test may have closed it
	return db
}

// newSealStranger opens one with no default TTL, in which the table and its columns
// have other ids, in another order.
func newSealStranger(t testing.TB, skew time.Duration) sealPeer {
	type reordered struct {
		Extra int
		S     int `ringstone:",static"`
		W     string
		C     int `ringstone:",clustering,desc"`
		V     int
		A     string `ringstone:",routing"`
		B     int    `ringstone:",partition"`
	}
	db := sealOpen(t, skew)
	try(engine.OpenTable[item](db, "first", nil)).in(t)
	try(engine.OpenTable[reordered](db, "entries", nil)).in(t)
	return sealPeer{t, db, try(engine.OpenTable[sealRow](db, "entries", nil)).in(t)}
}

func applySealed(db *engine.DB, sealed ...[]byte) error {
	b := db.NewBatch()
	for _, s := range sealed {
		_ = b.AddSealed(s) // Commit reports it
	}
	return b.Commit(ctx)
}

// sealCells returns a line for each row, with every value's timestamp and expiry.
func sealCells[T any](t testing.TB, table *engine.Table[T]) string {
	var out strings.Builder
	cursor := table.Scan().StaticRows().Cursor(ctx)
	for cursor.Next() {
		for i, v := range cursor.Row() {
			fmt.Fprint(&out, v, " ")
			if !v.IsNull() {
				info, _ := cursor.Info(i)
				fmt.Fprintf(&out, "(%d %d) ", max(info.Written.UnixMicro(), 0)%1e11, max(info.Expires.Unix(), 0)%1e7)
			}
		}
		out.WriteByte('\n')
	}
	succeeds(t, cursor.Err())
	return out.String()
}

// scribble makes a few blind writes of every kind to a few rows.
func (r sealPeer) scribble(seed uint64) *engine.Batch {
	dice := rand.New(rand.NewPCG(seed, 0))
	b := r.db.NewBatch()
	in := r.entries.In(b)
	for range 1 + dice.IntN(10) {
		p := dice.IntN(2)
		c := dice.IntN(2)
		v := dice.IntN(3)
		w := fmt.Sprint("w", dice.IntN(3))
		var opts []engine.WriteOption
		if dice.IntN(6) == 0 {
			opts = append(opts, engine.Timestamp(epoch.Add(time.Duration(dice.IntN(int(seed%1000)+3))*time.Microsecond)))
		}
		kind := dice.IntN(12)
		if kind < 8 && dice.IntN(3) == 0 {
			opts = append(opts, engine.TTL(time.Duration(dice.IntN(3))*day))
		}
		value := []*int{&v, &v, nil}[dice.IntN(3)]
		switch kind {
		case 0, 1, 2:
			succeeds(r, in.Put(ctx, sealRow{A: "a", B: p, C: c, V: value, W: w}, opts...))
		case 3, 4:
			succeeds(r, in.Row("a", p, c).Set(ctx, engine.Columns{"v": value}, append(opts, engine.ExpireApart())...))
		case 5:
			succeeds(r, in.Row("a", p, c).Set(ctx, engine.Columns{"w": nil}, opts...))
		case 6, 7:
			opts = append([]engine.WriteOption{engine.TTL(3 * day)}, opts...)
			succeeds(r, in.Partition("a", p).SetStatics(ctx, engine.Columns{"s": value}, opts...))
		case 8, 9:
			succeeds(r, in.Row("a", p, c).Delete(ctx, opts...))
		case 10:
			succeeds(r, in.Partition("a", p).GE(c).DeleteRange(ctx, opts...))
		default:
			deleteAll := in.Partition("a", p).DeleteAll
			if c == 0 {
				deleteAll = in.Route("a").DeleteAll
			}
			succeeds(r, deleteAll(ctx, opts...))
		}
	}
	return b
}

func TestSealedBatchesGiveWhatCommitsGive(t *testing.T) {
	for history := range uint64(sized(60, 10)) {
		committer := newSealPeer(t)
		sealer := newSealPeer(t)
		behind := newSealStranger(t, -5*time.Hour)
		ahead := newSealStranger(t, 5*time.Hour)
		var log [][]byte
		for seed := 1000 * history; seed < 1000*history+20; seed++ {
			var opts []engine.WriteOption
			if seed%4 == 3 {
				opts = append(opts, engine.Tied())
			}
			succeeds(t, committer.scribble(seed).Commit(ctx, opts...))
			log = append(log, try(sealer.scribble(seed).Seal(opts...)).in(t))
			succeeds(t, applySealed(behind.db, log[len(log)-1]))
			if got, want := sealCells(t, behind.entries), sealCells(t, committer.entries); got != want {
				t.Fatalf("seed %d: sealed gives\n%sand committed\n%s", seed, got, want)
			}
		}
		same(t, sealCells(t, sealer.entries), "")

		// Out of order and twice, with files in between.
		for _, i := range rand.New(rand.NewPCG(history, 0)).Perm(2 * len(log)) {
			succeeds(t, applySealed(ahead.db, log[i/2]))
			if i%16 == 0 {
				succeeds(t, ahead.db.Compact(ctx))
			}
		}
		if got, want := sealCells(t, ahead.entries), sealCells(t, committer.entries); got != want {
			t.Fatalf("history %d: shuffled gives\n%sand committed\n%s", history, got, want)
		}
		for _, r := range []sealPeer{committer, sealer, behind, ahead} {
			succeeds(t, r.db.Close())
		}
	}
}

// sealPut returns a sealed put to partition p of table a.
func (r *rig) sealPut(c, v int, opts ...engine.WriteOption) []byte {
	r.Helper()
	b := r.db.NewBatch()
	r.put(r.a.In(b), "p", c, v, opts...)
	return try(b.Seal()).in(r)
}

func TestSealedExpiryRunsFromTheSealing(t *testing.T) {
	leader := newRig(t)
	follower := newRig(t)
	leader.ok(leader.db.SetTableOptions(ctx, "a", engine.TableOptions{TTL: time.Hour}))
	follower.ok(follower.db.SetTableOptions(ctx, "a", engine.TableOptions{TTL: time.Second}))
	follower.pass(time.Hour - time.Microsecond)
	follower.ok(applySealed(follower.db, leader.sealPut(1, 1), leader.sealPut(2, 2, engine.TTL(0))))
	follower.throughout(func() {
		same(t, try(follower.a.Row("p", 1).Info(ctx)).in(t), engine.Info{Written: epoch, Expires: epoch.Add(time.Hour)})
	})
	follower.pass(time.Microsecond)
	follower.throughout(func() { follower.holds(follower.a, "p2=2") })
}

func TestLeaderWithASlowClockStillWins(t *testing.T) {
	fast := newRig(t)
	slow := newRig(t)
	fast.pass(9 * time.Hour)
	slow.put(slow.b, "p", 1, 1, engine.TTL(time.Minute))
	log := [][]byte{fast.sealPut(1, 9)}
	slow.ok(applySealed(slow.db, log[0]))
	for i, restart := range []func(){slow.crash, func() {}, slow.reopen} {
		restart()
		log = append(log, slow.sealPut(1, 8-2*i), slow.sealPut(1, 7-2*i))
		for _, r := range []*rig{fast, slow} {
			r.ok(applySealed(r.db, log...))
			r.holds(r.a, fmt.Sprint("p1=", 7-2*i))
		}
	}
	slow.holds(slow.b, "p1=1") // the other's clock has expired nothing here
}

func TestSealedBatchAndItsIndexAreOneCommit(t *testing.T) {
	leader := newRig(t)
	r := newRig(t)
	b := r.db.NewBatch()
	r.put(r.b.In(b), "applied", 0, 7)
	sealed := leader.sealPut(1, 1)
	r.ok(b.AddSealed(sealed))
	clear(sealed)
	r.crashesIn(func() { r.ok(b.Commit(ctx)) }, func(r *rig) { same(t, count(t, r.a.Scan()), count(t, r.b.Scan())) })
	r.holds(r.a, "p1=1")
	r.holds(r.b, "applied0=7")
}

func TestSealedBatchStartsTheGracePeriod(t *testing.T) {
	leader := newRig(t)
	r := newRig(t)
	put := leader.sealPut(1, 1)
	b := leader.db.NewBatch()
	r.ok(leader.a.In(b).Partition("p").DeleteAll(ctx))
	r.ok(applySealed(r.db, try(b.Seal()).in(t)))
	r.pass(9 * day)
	r.compact()
	r.ok(applySealed(r.db, put))
	r.throughout(func() { r.holds(r.a, "") })
}

func TestSealedBatchCanBeSealedAgain(t *testing.T) {
	first := newRig(t)
	relay := newRig(t)
	last := newRig(t)
	relay.pass(time.Minute)
	b := relay.db.NewBatch()
	relay.put(relay.a.In(b), "p", 2, 1)
	relay.ok(errors.Join(b.AddSealed(first.sealPut(1, 1, engine.TTL(day))), b.AddSealed(first.sealPut(2, 2))))
	last.ok(applySealed(last.db, try(b.Seal()).in(t)))
	last.holds(last.a, "p1=1 p2=1")
	same(t, try(last.a.Row("p", 1).Info(ctx)).in(t), engine.Info{Written: epoch, Expires: epoch.Add(day)})
}

func TestSealedBatchKeepsAwkwardKeys(t *testing.T) {
	for typ, values := range map[keycodec.Type][]any{
		keycodec.Double:  {math.NaN(), math.Copysign(0, -1), math.Inf(1)},
		keycodec.Decimal: {"1.500", "-1e30", "0.00"},
		keycodec.Varint:  {0, new(big.Int).Lsh(big.NewInt(-1), 2000)},
		keycodec.Blob:    {[]byte{0, 0xff}, make([]byte, 65535)},
		keycodec.Text:    {"\x00", "é\U0010ffff"},
		keycodec.Instant: {time.Time{}, epoch},
	} {
		from := sealOpen(t, 0)
		to := sealOpen(t, 0)
		s := engine.Schema{Name: "t", Columns: []engine.Column{
			{Name: "p", Type: typ, Role: engine.PartitionKey}, {Name: "c", Type: typ, Role: engine.ClusteringKey, Descending: true}, {Name: "v", Type: typ},
		}}
		succeeds(t, errors.Join(from.CreateTable(ctx, s), to.CreateTable(ctx, s)))
		b := from.NewBatch()
		table := try(to.Table("t")).in(t)
		in := try(from.Table("t")).in(t).In(b)
		for _, v := range values {
			succeeds(t, in.Partition(v).GT(v).DeleteRange(ctx))
			if typ == keycodec.Text || typ == keycodec.Blob {
				succeeds(t, in.Partition(v).BeginsWith(fmt.Sprintf("%s", v)).DeleteRange(ctx))
			}
			succeeds(t, in.Row(v, v).Set(ctx, engine.Columns{"v": v}))
		}
		succeeds(t, applySealed(to, try(b.Seal()).in(t)))
		for _, v := range values {
			same(t, try(table.Get(ctx, v, v)).in(t)[2].String(), try(typ.ValueOf(v)).in(t).String())
		}
	}
}

func TestSealedBatchCarriesCollectionsAndNoEdit(t *testing.T) {
	type post struct {
		ID     int `ringstone:",partition"`
		Tags   map[string]struct{}
		Scores map[string][]int
		Views  int64 `ringstone:",type=counter"`
	}
	from := sealOpen(t, 0)
	to := sealOpen(t, 0)
	b := from.NewBatch()
	copies := try(engine.OpenTable[post](to, "posts", nil)).in(t)
	in := try(engine.OpenTable[post](from, "posts", nil)).in(t).In(b)
	want := post{1, map[string]struct{}{"b": {}, "a": {}}, map[string][]int{"x": {2, 1}}, 7}
	succeeds(t, errors.Join(in.Put(ctx, want), in.Row(1).Set(ctx, engine.Columns{"views": 7}), in.Put(ctx, post{ID: 2, Tags: map[string]struct{}{}})))
	succeeds(t, applySealed(to, try(b.Seal()).in(t)))
	same(t, try(copies.Get(ctx, 1)).in(t), want)
	same(t, try(copies.Get(ctx, 2)).in(t), post{ID: 2})

	_, _ = in.Row(1).Add(ctx, "views", 1) // Seal reports it
	fails(t, errOf(b.Seal()), engine.ErrInvalid)
}

func TestSealedBatchNeedsATableThatFits(t *testing.T) {
	from := newSealPeer(t)
	b := from.db.NewBatch()
	succeeds(t, from.entries.In(b).Row("a", 1, 2).Set(ctx, engine.Columns{"v": 3}))
	sealed := try(b.Seal()).in(t)
	type columns = []engine.Column
	for name, c := range map[string]struct {
		change func(columns) columns
		cause  string
	}{
		"unwritten columns lacking": {func(c columns) columns { return c[:4] }, ""},
		"written column lacking":    {func(c columns) columns { return c[:3] }, `"v" bigint, which must be added`},
		"type":                      {func(c columns) columns { c[3].Type = keycodec.Int; return c }, `"v" bigint in the sealed batch, and "v" int here`},
		"static":                    {func(c columns) columns { c[3].Role = engine.Static; return c }, `"v" bigint static here`},
		"longer key":                {func(c columns) columns { c[4].Role = engine.ClusteringKey; return c }, "primary key"},
		"key's name":                {func(c columns) columns { c[2].Name = "d"; return c }, "primary key"},
		"key's type":                {func(c columns) columns { c[2].Type = keycodec.Timestamp; return c }, "primary key"},
		"key's order":               {func(c columns) columns { c[0], c[1] = c[1], c[0]; return c }, "primary key"},
		"direction":                 {func(c columns) columns { c[2].Descending = false; return c }, "primary key"},
		"routing":                   {func(c columns) columns { c[0].Routing = false; return c }, "primary key"},
	} {
		t.Run(name, func(t *testing.T) {
			db := sealOpen(t, 0)
			fails(t, applySealed(db, sealed), engine.ErrNoTable, "entries")
			succeeds(t, db.CreateTable(ctx, engine.Schema{Name: "entries", Columns: c.change(from.entries.Columns())}))
			err := applySealed(db, sealed)
			if c.cause == "" {
				succeeds(t, err)
			} else {
				fails(t, err, engine.ErrSchema, "entries", c.cause)
			}
		})
	}
}

func TestSealFailsAsCommitDoes(t *testing.T) {
	r := newRig(t)
	b := r.db.NewBatch()
	r.ok(applySealed(r.db, try(b.Seal()).in(t)))
	r.put(r.a.In(b), "p", 1, 1)
	r.is(errOf(b.Seal(engine.Synced)), engine.ErrInvalid, "Tied")
	r.is(b.AddSealed([]byte("junk")), engine.ErrCorrupt)
	r.is(b.Commit(ctx), engine.ErrCorrupt)
	r.is(errOf(b.Seal()), engine.ErrCorrupt)
	r.holds(r.a, "")

	b.Reset()
	r.put(r.b.In(b), "p", 1, 1)
	r.ok(r.db.DropColumns(ctx, "b", "v"))
	sealed := try(b.Seal()).in(t)
	same(t, b.Size(), 0)
	other := newRig(t)
	other.ok(applySealed(other.db, sealed))
	other.holds(other.b, "p1=0")

	r.ok(b.AddSealed(sealed))
	r.ok(r.db.DropTable(ctx, "b"))
	r.is(errOf(b.Seal()), engine.ErrNoTable, `"b"`)
	r.ok(r.db.Close())
	r.is(errOf(r.db.NewBatch().Seal()), engine.ErrClosed)
	r.is(r.db.NewBatch().AddSealed(sealed), engine.ErrClosed)
	other.visit(other.fs.Kill(), func(r *rig) { r.is(errOf(r.db.NewBatch().Seal()), engine.ErrReadOnly) }, readOnly)
	for _, b := range []*engine.Batch{nil, {}} {
		r.is(errOf(b.Seal()), engine.ErrInvalid)
		r.is(b.AddSealed(sealed), engine.ErrInvalid)
	}
}

func TestConcurrentSealsHaveDistinctTimestamps(t *testing.T) {
	const sealers, each = 4, 100
	r := newRig(t, inBackground)
	var running sync.WaitGroup
	for p := range sealers {
		running.Go(func() {
			for c := range each {
				b := r.db.NewBatch()
				_ = r.a.In(b).Put(ctx, item{P: fmt.Sprint(p), C: c}) // Seal reports it
				sealed, err := b.Seal()
				if err := errors.Join(err, applySealed(r.db, sealed)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	stamps := map[time.Time]bool{}
	for _, i := range try(r.a.Scan().All(ctx)).in(t) {
		stamps[try(r.a.Row(i.P, i.C).Info(ctx)).in(t).Written] = true
	}
	same(t, len(stamps), sealers*each)
}

// FuzzSealed gives any bytes a good checksum. Whatever is then accepted must read like
// any other write: by key as in a scan, from files as from memory, and under later writes.
func FuzzSealed(f *testing.F) {
	sealer := newSealPeer(f)
	for seed := range uint64(12) {
		sealed := try(sealer.scribble(seed).Seal()).in(f)
		f.Add(sealed[:len(sealed)-4])
	}
	judge := newSealStranger(f, 0)
	f.Fuzz(func(t *testing.T, content []byte) {
		sealed := binary.LittleEndian.AppendUint32(slices.Clone(content), wire.Checksum(0, content))
		if err := judge.db.NewBatch().AddSealed(sealed); err != nil {
			kinds := []error{engine.ErrCorrupt, engine.ErrVersion, engine.ErrSchema, engine.ErrNoTable, engine.ErrLimit}
			if !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
				t.Fatalf("error of no known kind: %v", err)
			}
			return
		}
		r := newSealStranger(t, 0)
		succeeds(t, applySealed(r.db, sealed))
		want := sealCells(t, r.entries)
		succeeds(t, r.db.Compact(ctx))
		same(t, sealCells(t, r.entries), want)
		for _, l := range try(r.entries.Scan().All(ctx)).in(t) {
			same(t, try(r.entries.Get(ctx, l.A, l.B, l.C)).in(t), l)
			succeeds(t, r.entries.Row(l.A, l.B, l.C).Delete(ctx))
		}
		same(t, count(t, r.entries.Scan()), 0)
	})
}

// BenchmarkSealed compares sealing a batch, and committing that, with a plain commit.
func BenchmarkSealed(b *testing.B) {
	for _, rows := range []int{1, 100} {
		for _, mode := range []string{"commit", "seal", "apply"} {
			b.Run(fmt.Sprint(mode, "/", rows), func(b *testing.B) {
				db := try(engine.Open(b.TempDir(), &engine.Options{Durability: engine.Buffered})).in(b)
				defer db.Close()
				batch := db.NewBatch()
				next := 0
				in := try(engine.OpenTable[note](db, "notes", nil)).in(b).In(batch)
				fill := func() *engine.Batch {
					for range rows {
						next++
						succeeds(b, in.Put(ctx, note{"general", next, "a message of thirty-two letters."}))
					}
					return batch
				}
				var log [][]byte
				for i := 0; mode == "apply" && i < b.N; i++ {
					log = append(log, try(fill().Seal()).in(b))
				}
				b.ResetTimer()
				for i := range b.N {
					switch mode {
					case "commit":
						succeeds(b, fill().Commit(ctx))
					case "seal":
						b.ReportMetric(float64(len(try(fill().Seal()).in(b))), "bytes")
					default:
						succeeds(b, errors.Join(batch.AddSealed(log[i]), batch.Commit(ctx)))
					}
				}
				b.StopTimer()
			})
		}
	}
}
