package engine_test

// A read may take any of several paths: straight into values, a head start, brief batches, an overlay, a
// total of packed numbers, or the full merge. Which it takes depends on long stretches of plain rows, which
// the simulator's small tables lack. This test builds such tables, disturbs them here and there, and holds
// every way of reading them equal to a map.

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/keycodec"
)

// The columns of the table, by index.
const (
	pathsP = iota
	pathsC
	pathsStatic
	pathsCount
	pathsTemp
	pathsRatio
	pathsSerial
	pathsText
)

var pathsColumns = []string{"p", "c", "static", "count", "temp", "ratio", "serial", "text"}

type pathsKey struct{ p, c int }

// pathsRow is the model of a stored row.
type pathsRow struct {
	values  engine.Row
	expires time.Time
}

// paths is a table and its model.
type paths struct {
	*rig
	random           *rand.Rand
	table            *engine.Table[engine.Row]
	clustering       keycodec.Type // empty if each row is a partition
	descending       bool
	partitions, size int
	ttl              time.Duration
	nulls, rawFloats bool

	rows    map[pathsKey]pathsRow
	statics map[string]keycodec.Value
}

func TestEveryReadPathAgrees(t *testing.T) {
	for seed := range uint64(sized(48, 12)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newPaths(t, seed)
			p.load(0, p.size/2)
			p.flush()
			p.load(p.size/2-1, p.size)
			for range 4 {
				p.settle()
				p.checkReads()
				p.disturb()
			}
		})
	}
}

func newPaths(t *testing.T, seed uint64) *paths {
	random := rand.New(rand.NewPCG(seed, 0))
	blockSize := []int{700, 4096}[random.IntN(2)]
	p := &paths{
		rig:        newRig(t, func(c *store.Config) { c.Files.BlockSize = blockSize }),
		random:     random,
		clustering: []keycodec.Type{keycodec.Bigint, keycodec.Timestamp, keycodec.Bigint, keycodec.Instant, keycodec.Text, ""}[seed%6],
		descending: random.IntN(2) == 0,
		partitions: 2 + random.IntN(3),
		size:       60 + random.IntN(500),
		ttl:        time.Duration(random.IntN(3)/2) * time.Hour,
		nulls:      random.IntN(3) == 0,
		rawFloats:  random.IntN(4) == 0,
		rows:       map[pathsKey]pathsRow{},
		statics:    map[string]keycodec.Value{},
	}
	columns := []engine.Column{
		{Name: "p", Type: keycodec.Text, Role: engine.PartitionKey},
		{Name: "c", Type: p.clustering, Role: engine.ClusteringKey, Descending: p.descending},
		{Name: "static", Type: keycodec.Int, Role: engine.Static},
		{Name: "count", Type: keycodec.Int},
		{Name: "temp", Type: keycodec.Double},
		{Name: "ratio", Type: keycodec.Float},
		{Name: "serial", Type: keycodec.Uint64},
		{Name: "text", Type: keycodec.Text},
	}
	if p.clustering == "" {
		columns[pathsC] = engine.Column{Name: "c", Type: keycodec.Bigint}
		columns[pathsStatic].Role = engine.Regular
	}
	p.ok(p.db.CreateTable(ctx, engine.Schema{Name: "paths", Columns: columns}))
	p.table = try(p.db.Table("paths", pathsColumns...)).in(p)
	return p
}

func (p *paths) value(t keycodec.Type, v any) keycodec.Value { return try(t.ValueOf(v)).in(p) }

// key returns the values of a row's partition key and of its column c. Only even rows are loaded.
func (p *paths) key(k pathsKey) (partition, c keycodec.Value) {
	n := int64(k.c-100)*1000 + int64(k.c*k.c%7)
	switch p.clustering {
	case "":
		return p.value(keycodec.Text, fmt.Sprint(k.p, []string{"/", "\x01"}[k.c%3/2], k.c)), p.value(keycodec.Bigint, n)
	case keycodec.Text:
		c = p.value(p.clustering, fmt.Sprintf("row %05d", k.c))
	case keycodec.Bigint:
		c = p.value(p.clustering, n)
	default:
		c = p.value(p.clustering, time.UnixMilli(n))
	}
	return p.value(keycodec.Text, fmt.Sprint("partition ", k.p)), c
}

func (p *paths) keyArgs(k pathsKey) []any {
	partition, c := p.key(k)
	if p.clustering == "" {
		return []any{partition}
	}
	return []any{partition, c}
}

func (p *paths) randomKey() pathsKey {
	return pathsKey{p: p.random.IntN(p.partitions), c: p.random.IntN(2 * p.size)}
}

func (p *paths) put(table *engine.Table[engine.Row], k pathsKey, ttl time.Duration) {
	random := p.random
	values := make(engine.Row, len(pathsColumns))
	values[pathsP], values[pathsC] = p.key(k)
	temp := float64(random.IntN(400)-100) / 10
	if p.rawFloats {
		temp = random.NormFloat64()
	}
	values[pathsCount] = p.value(keycodec.Int, random.IntN(200)-50)
	values[pathsTemp] = p.value(keycodec.Double, temp)
	values[pathsRatio] = p.value(keycodec.Float, float32(random.IntN(100))/10)
	values[pathsSerial] = p.value(keycodec.Uint64, uint64(math.MaxInt64-10)+random.Uint64N(20))
	values[pathsText] = p.value(keycodec.Text, fmt.Sprint("the text of number ", random.IntN(1+p.size%2*1000+3)))
	if p.nulls && random.IntN(10) == 0 {
		values[pathsCount+random.IntN(5)] = keycodec.Value{}
	}
	p.ok(table.Put(ctx, values, engine.TTL(ttl)))
	stored := pathsRow{values: values}
	if ttl > 0 {
		stored.expires = p.clock().Add(ttl)
	}
	p.rows[k] = stored
}

// load puts rows [from, to) of every partition.
func (p *paths) load(from, to int) {
	b := p.db.NewBatch()
	for c := from; c < to; c++ {
		for partition := range p.partitions {
			p.put(p.table.In(b), pathsKey{p: partition, c: 2 * c}, p.ttl)
		}
	}
	p.ok(b.Commit(ctx))
}

// disturb changes up to a fifth of the rows, in one or two ways.
func (p *paths) disturb() {
	ways := []int{p.random.IntN(7), p.random.IntN(3)}
	for range 1 + p.random.IntN(p.partitions*p.size/5) {
		k := p.randomKey()
		stored, exists := p.rows[k]
		switch ways[p.random.IntN(2)] {
		case 0, 1:
			p.put(p.table, k, p.ttl)
		case 2:
			p.ok(p.table.Row(p.keyArgs(k)...).Delete(ctx))
			delete(p.rows, k)
		case 3:
			p.put(p.table, k, time.Duration(1+p.random.IntN(2))*time.Minute)
		case 4:
			if exists && stored.expires.IsZero() {
				stored.values[pathsCount] = p.value(keycodec.Int, 1000)
				p.ok(p.table.Row(p.keyArgs(k)...).Set(ctx, engine.Columns{"count": 1000}))
			}
		case 5:
			p.changePartition(k)
		case 6: // a delete that is older than every row, and so hides nothing
			p.ok(p.table.Row(p.keyArgs(k)...).Delete(ctx, stamp(1)))
		}
	}
	p.pass(time.Duration(p.random.IntN(2)) * 70 * time.Second)
	maps.DeleteFunc(p.rows, func(_ pathsKey, r pathsRow) bool { return !r.expires.IsZero() && !r.expires.After(p.clock()) })
}

// changePartition sets a static value or, seldom, deletes a range of rows.
func (p *paths) changePartition(k pathsKey) {
	if p.clustering == "" {
		return
	}
	partition, from := p.key(k)
	if p.random.IntN(20) > 0 {
		p.statics[partition.String()] = p.value(keycodec.Int, k.c)
		p.ok(p.table.Partition(partition).SetStatics(ctx, engine.Columns{"static": k.c}))
		return
	}
	_, to := p.key(pathsKey{p: k.p, c: k.c + 40})
	p.ok(p.table.Partition(partition).GE(from).LT(to).DeleteRange(ctx))
	for c := range 40 {
		delete(p.rows, pathsKey{p: k.p, c: k.c + c})
	}
}

// settle mostly moves the latest writes to files.
func (p *paths) settle() {
	switch p.random.IntN(6) {
	case 0:
	case 1:
		p.compact()
	default:
		p.flush()
	}
}

// visible returns the model's rows in storage order, with their static values.
func (p *paths) visible() []pathsRow {
	type sorted struct {
		pathsRow
		token keycodec.Token
	}
	var all []sorted
	for r := range maps.Values(p.rows) {
		r.values = slices.Clone(r.values)
		r.values[pathsStatic] = p.statics[r.values[pathsP].String()]
		all = append(all, sorted{r, try(keycodec.TokenOf(r.values[pathsP])).in(p)})
	}
	slices.SortFunc(all, func(a, b sorted) int {
		order := keycodec.Compare(a.values[pathsC], b.values[pathsC])
		if p.descending {
			order = -order
		}
		return cmp.Or(cmp.Compare(a.token, b.token), order)
	})
	rows := make([]pathsRow, len(all))
	for i := range all {
		rows[i] = all[i].pathsRow
	}
	return rows
}

func keepRows(rows []pathsRow, keep func(engine.Row) bool) []pathsRow {
	return slices.DeleteFunc(slices.Clone(rows), func(r pathsRow) bool { return !keep(r.values) })
}

// drawQuery returns a random query and its rows. anyOrder is set if nothing in it depends on their order.
func (p *paths) drawQuery(all []pathsRow) (q engine.Query[engine.Row], want []pathsRow, anyOrder bool) {
	q, want = p.table.Scan(), all
	partition, bound := p.key(p.randomKey())
	if extent := p.random.IntN(4); extent < 2 {
		q = p.table.Partition(partition).Query
		want = keepRows(want, func(r engine.Row) bool { return r[pathsP] == partition })
		if extent == 0 && p.clustering != "" {
			q = p.table.Partition(partition).LE(bound).Query
			want = keepRows(want, func(r engine.Row) bool { return keycodec.Compare(r[pathsC], bound) <= 0 })
		}
	}
	for range p.random.IntN(5) - 2 {
		column := p.random.IntN(len(pathsColumns))
		value := all[p.random.IntN(len(all))].values[column]
		operator := p.random.IntN(6)
		accepted := [][]int{{0}, {-1, 1}, {-1}, {-1, 0}, {1}, {0, 1}}[operator]
		if !value.IsNull() {
			q = q.Where(pathsColumns[column], []string{"=", "!=", "<", "<=", ">", ">="}[operator], value)
			want = keepRows(want, func(r engine.Row) bool {
				return !r[column].IsNull() && slices.Contains(accepted, keycodec.Compare(r[column], value))
			})
		}
	}
	if p.random.IntN(2) == 0 {
		return q, want, true
	}
	if p.random.IntN(2) == 0 {
		q = q.Reverse()
		want = slices.Clone(want)
		slices.Reverse(want)
	}
	if p.random.IntN(4) == 0 {
		taken := map[keycodec.Value]int{}
		q = q.LimitPerPartition(70)
		want = keepRows(want, func(r engine.Row) bool { taken[r[pathsP]]++; return taken[r[pathsP]] <= 70 })
	}
	limit := []int{1, 20, 150, math.MaxInt}[p.random.IntN(4)]
	return q.Limit(limit), want[:min(limit, len(want))], false
}

func (p *paths) checkReads() {
	all := p.visible()
	for range 10 {
		q, want, anyOrder := p.drawQuery(all)
		p.sameRows("All", try(q.All(ctx)).in(p), want)
		p.checkCursor(q, want)
		p.checkPages(q, want)
		p.checkBatches(q, want)
		p.checkAggregates(q, want)
		if anyOrder {
			p.checkAggregates(q.Parallel(2), want)
			p.checkParallelEach(q, want)
		}
		p.checkReader(all)
	}
	p.checkGets()
}

func (p *paths) sameRows(what string, got []engine.Row, want []pathsRow) {
	p.Helper()
	for i := range min(len(got), len(want)) {
		if !slices.Equal(got[i], want[i].values) {
			p.Fatalf("%s: row %d is %v, want %v", what, i, got[i], want[i].values)
		}
	}
	if len(got) != len(want) {
		p.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

func (p *paths) checkCursor(q engine.Query[engine.Row], want []pathsRow) {
	var got []engine.Row
	c := q.Cursor(ctx)
	for c.Next() {
		// Asking only now and then leaves some batches brief to their end.
		if i := len(got); i%37 == 5 && i < len(want) {
			info, ok := c.Info(pathsTemp)
			if ok == c.Row()[pathsTemp].IsNull() || ok && !info.Expires.Equal(want[i].expires) {
				p.Fatalf("row %v has %v, %v; want the expiry %v", c.Row(), info, ok, want[i].expires)
			}
		}
		got = append(got, c.Row().Clone())
	}
	p.ok(c.Err())
	p.sameRows("Cursor", got, want)
}

func (p *paths) checkPages(q engine.Query[engine.Row], want []pathsRow) {
	var got []engine.Row
	for token, first := "", true; first || token != ""; first = false {
		rows, next, err := q.Page(ctx, 90, token)
		p.ok(err)
		got = append(got, rows...)
		token = next
	}
	p.sameRows("Page", got, want)
}

func (p *paths) checkBatches(q engine.Query[engine.Row], want []pathsRow) {
	other := []int{pathsP, pathsC, pathsStatic, pathsSerial, pathsRatio}[p.random.IntN(5)]
	seen := 0
	p.ok(q.Select("text", "temp", "count", pathsColumns[other]).EachBatch(ctx, func(b *engine.ColumnBatch) error {
		texts, temps := b.Bytes(0), b.Float64s(1)
		counts, nulls := b.Int64s(2), b.Nulls(2)
		for i, value := range b.Values(3) {
			r := want[seen+i].values
			sameNumbers := temps[i] == r[pathsTemp].Float64() && counts[i] == r[pathsCount].Int64() && nulls[i] == r[pathsCount].IsNull()
			if !sameNumbers || string(texts[i]) != string(r[pathsText].Bytes()) || value != r[other] {
				return fmt.Errorf("row %d of a batch is not %v", i, r)
			}
		}
		seen += b.Len()
		return nil
	}))
	same(p, seen, len(want))
}

func (p *paths) checkAggregates(q engine.Query[engine.Row], want []pathsRow) {
	same(p, try(q.Count(ctx)).in(p), int64(len(want)))
	for _, column := range []int{pathsCount, pathsTemp, p.random.IntN(len(pathsColumns))} {
		var values []keycodec.Value
		var sum float64
		for _, r := range want {
			if v := r.values[column]; !v.IsNull() {
				values = append(values, v)
				sum += v.Float64() + float64(v.Int64())
			}
		}
		slices.SortFunc(values, keycodec.Compare)
		if len(values) == 0 {
			values = []keycodec.Value{{}}
		}
		name := pathsColumns[column]
		same(p, try(q.Min(ctx, name)).in(p), values[0])
		same(p, try(q.Max(ctx, name)).in(p), values[len(values)-1])
		if column >= pathsStatic && column <= pathsRatio {
			got := try(q.Sum(ctx, name)).in(p)
			if math.Abs(got.Float64()+float64(got.Int64())-sum) > 1e-8 {
				p.Fatalf("the sum of %s is %v, want %v", name, got, sum)
			}
		}
	}
}

func (p *paths) checkParallelEach(q engine.Query[engine.Row], want []pathsRow) {
	var mu sync.Mutex
	partitions := map[keycodec.Value][]engine.Row{}
	n := 0
	p.ok(q.Parallel(3).Each(ctx, func(r engine.Row) error {
		mu.Lock()
		defer mu.Unlock()
		partitions[r[pathsP]] = append(partitions[r[pathsP]], r)
		n++
		return nil
	}))
	var got []engine.Row
	for _, r := range want {
		got = append(got, partitions[r.values[pathsP]]...)
		delete(partitions, r.values[pathsP])
	}
	same(p, n, len(want))
	p.sameRows("parallel Each", got, want)
}

func (p *paths) checkReader(all []pathsRow) {
	partition, _ := p.key(p.randomKey())
	want := keepRows(all, func(r engine.Row) bool { return r[pathsP] == partition })
	limit := []int{20, 200, math.MaxInt}[p.random.IntN(3)]
	reader := p.table.Reader().Limit(limit)
	if p.random.IntN(2) == 0 {
		reader = reader.Reverse()
		slices.Reverse(want)
	}
	var lent, copied []engine.Row
	p.ok(reader.LendEach(ctx, func(r engine.Row) error { lent = append(lent, r.Clone()); return nil }, partition))
	p.ok(reader.Each(ctx, func(r engine.Row) error { copied = append(copied, r); return nil }, partition))
	p.sameRows("LendEach", lent, want[:min(limit, len(want))])
	p.sameRows("Reader.Each", copied, want[:min(limit, len(want))])
}

func (p *paths) checkGets() {
	reader := p.table.Reader()
	var keys [][]any
	var want []pathsRow
	var singly, many []engine.Row
	for range 150 {
		k := p.randomKey()
		keys = append(keys, p.keyArgs(k))
		got, err := reader.Get(ctx, p.keyArgs(k)...)
		stored, exists := p.rows[k]
		if !exists {
			p.is(err, engine.ErrNotFound)
			continue
		}
		p.ok(err)
		stored.values = slices.Clone(stored.values)
		stored.values[pathsStatic] = p.statics[stored.values[pathsP].String()]
		want = append(want, stored)
		singly = append(singly, got)
	}
	p.ok(p.table.GetMany(ctx, keys, func(i int, r engine.Row) error {
		same(p, any(r[pathsP]), keys[i][0])
		many = append(many, r)
		return nil
	}))
	p.sameRows("Get", singly, want)
	p.sameRows("GetMany", many, want)
}
