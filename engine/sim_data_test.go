package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
	"github.com/ringstone/ringstone/keycodec"
)

// This file draws schemas, keys and values, and translates them from the model's terms
// to the engine's.

// simColliding is two pairs of blobs. The blobs of a pair share a token, which for the first
// pair is the greatest token.
var simColliding = []string{
	"\xe7\xa3\x3c\xb2\x9b\xbe\x56\x15\x93\x34\x71\xfb\x98\xb9\xb0\x8f",
	"\x35\x92\xce\xf9\x92\x77\x41\x2b\x9b\x19\xdc\x2c\x11\x01\x66\xc6",
	"\xbe\x2e\xf3\xff\x21\x85\x5c\x7f\x80\x58\xad\x28\x55\x70\xa6\x95",
	"\x20\x3a\x65\x76\xe3\xe0\x25\xd8\x85\xff\x44\xf4\xc9\x46\xca\x18",
}

// keyCount returns the number of distinct keys that a shape with many rows draws from.
func (s *sim) keyCount() int {
	if s.shape == simQueue {
		return 200
	}
	return 900
}

func (s *sim) drawTable(name string) model.Table {
	t := model.Table{Name: name}
	partition := simPick(s, 1, 1, 2, 2, 3)
	clustering := simPick(s, 0, 1, 1, 2, 2)
	if s.shape != simMixed {
		partition = simPick(s, 1, 1, 2)
		clustering = 1
	}
	routing := 1 + s.rand.IntN(1<<partition-1) // a bit for each partition column, of which at least one is set
	for i := range partition {
		c := model.Column{
			Name:    fmt.Sprint("p", i),
			Type:    s.drawType(model.PartitionKey),
			Role:    model.PartitionKey,
			Routing: routing>>i&1 == 1,
		}
		if !c.Type.IsNested() && s.oneIn(2) {
			c.Type = model.BlobType // whose values can share a token
		}
		t = t.WithColumn(c)
	}
	for i := range clustering {
		c := model.Column{Name: fmt.Sprint("c", i), Type: s.drawType(model.ClusteringKey), Role: model.ClusteringKey, Descending: s.oneIn(2)}
		t = t.WithColumn(c)
	}
	for i := range s.rand.IntN(5) {
		t = t.WithColumn(s.drawColumn(t, fmt.Sprint("v", i)))
	}
	t.TTL, t.Grace = s.drawOptions()
	return t
}

func (s *sim) drawColumn(t model.Table, name string) model.Column {
	c := model.Column{Name: name, Type: s.drawType(model.Regular)}
	if len(t.Having(model.ClusteringKey)) > 0 && s.oneIn(3) {
		c.Role = model.Static
	}
	return c
}

func (s *sim) drawOptions() (ttl, grace int64) {
	ttl = simPick(s, 0, 0, 0, 0, 3*simSecond)
	grace = simPick(s, model.AutomaticGrace, model.AutomaticGrace, 0, 2*simSecond, 3600*simSecond)
	return ttl, grace
}

func simIsString(t *model.Type) bool { return t == model.TextType || t == model.BlobType }

// simNth returns the nth of an ascending series of values of a type that can be in a key.
func simNth(t *model.Type, n int) model.Value {
	switch t.Kind {
	case model.KindInt, model.KindBigint:
		return model.Int(int64(n) - 20)
	case model.KindFloat:
		return model.Float(float32(n-20) / 2)
	case model.KindText:
		return model.Text(fmt.Sprintf("a prefix that many rows share %04d", n))
	case model.KindBlob:
		return model.Text(fmt.Sprintf("%04d", n))
	case model.KindStruct:
		return t.Of(simNth(t.Part(0), n)) // which stays the same when a field is added
	}
	return t.Of(simMap(func(part *model.Type) model.Value { return simNth(part, n) }, t.Parts...)...)
}

// drawAmong returns one of the first n values, of eight, that a type is tested with.
func (s *sim) drawAmong(t *model.Type, n int) model.Value {
	if cases := simEdgeCases[t.Kind]; cases != nil {
		return simPick(s, cases[:n]...)
	}
	return simSample(t, s.seed<<3+uint64(s.rand.IntN(n)))
}

func (s *sim) drawClustering(c model.Column) model.Value {
	if s.shape == simQueue || s.shape == simScattered {
		return simNth(c.Type, s.rand.IntN(s.keyCount()))
	}
	return s.drawAmong(c.Type, simPick(s, 3, 8))
}

// drawValue returns a null, an edge case, or a random value that is sometimes larger than a block.
func (s *sim) drawValue(t *model.Type) model.Value {
	switch {
	case s.oneIn(6):
		return model.Value{}
	case s.oneIn(2) && (s.shape <= simQueue || s.oneIn(8)), t == model.FloatType, t == model.DurationType:
		return s.drawAmong(t, 8)
	case t.IsNested():
		return s.drawNested(t)
	case !simIsString(t):
		return model.Int(int64(s.rand.Int32()))
	}
	if s.shape > simQueue && t == model.TextType {
		// Enough prose makes an SSTable train an FSST symbol table.
		text := ""
		for range 20 + s.rand.IntN(40) {
			text += simPick(s, "the ", "ring ", "stone ", "holds ", "every ", "row, ", "até ", "once. ")
		}
		return model.Text(text)
	}
	b := make([]byte, s.rand.IntN(40))
	if s.oneIn(20) && (s.shape == simMixed || s.oneIn(20)) {
		b = make([]byte, 4000+s.rand.IntN(3000))
	}
	letters := simPick[uint64](s, 2, 64)
	r := rand.NewPCG(s.rand.Uint64(), 0)
	for i := range b {
		b[i] = '0' + byte(r.Uint64()%letters)
	}
	return model.Text(string(b))
}

// simIsEmpty reports whether Cassandra serializes v as no bytes.
func simIsEmpty(t *model.Type, v model.Value) bool {
	return simIsString(t) && v == model.Text("") || t.HasFields() && v == model.Nested()
}

// drawKey returns a key with the given number of clustering values, or with all for -1.
func (s *sim) drawKey(t model.Table, depth int) (k model.Key) {
	partition := t.Having(model.PartitionKey)
	clustering := t.Having(model.ClusteringKey)
	among := 6 / len(partition)
	if s.shape != simMixed {
		among = simPick(s, 1, 1, 1, 1, 2)
	}
	var routing []keycodec.Value
	for i, c := range partition {
		v := s.drawAmong(c.Type, among)
		if c.Type == model.BlobType && c.Routing && (s.shape != simMixed || !s.oneIn(4)) {
			v = model.Text(simPick(s, simColliding[:min(among, 4)]...))
		} else if len(partition) == 1 && simIsEmpty(c.Type, v) {
			v = simNth(c.Type, 0) // a key of one column cannot be empty
		}
		if s.shape == simSpread && i == len(partition)-1 {
			v = simNth(c.Type, s.rand.IntN(s.keyCount()))
		}
		k.Partition[i] = v
		if c.Routing {
			routing = append(routing, simValue(c.Type, v))
		}
	}
	token, err := keycodec.TokenOf(routing...)
	s.must(err)
	k.Token = int64(token)
	for i, c := range clustering {
		if i < depth || depth < 0 {
			k.Clustering[i] = s.drawClustering(c)
		}
	}
	return k
}

// drawSlice returns a slice of a table that has clustering columns.
func (s *sim) drawSlice(t model.Table) model.Selection {
	clustering := t.Having(model.ClusteringKey)
	depth := s.rand.IntN(len(clustering))
	if s.oneIn(5) {
		return model.Selection{Extent: model.Slice, Key: s.drawKey(t, depth+1)}
	}
	sel := model.Selection{Extent: model.Slice, Key: s.drawKey(t, depth)}
	c := clustering[depth]
	lower := model.Bound{Op: simPick(s, ">", ">="), Value: s.drawClustering(c)}
	upper := model.Bound{Op: simPick(s, "<", "<="), Value: s.drawClustering(c)}
	if lower.Value.Compare(upper.Value) > 0 && !s.oneIn(5) {
		lower.Value, upper.Value = upper.Value, lower.Value
	}
	sel.Bounds = simPick(s, []model.Bound{lower}, []model.Bound{upper}, []model.Bound{lower, upper}, []model.Bound{lower, upper})
	text := lower.Value.Text
	if simIsString(c.Type) && s.oneIn(4) {
		sel.Bounds = []model.Bound{{Op: "begins", Value: model.Text(text[:s.rand.IntN(len(text)+1)])}}
	}
	return sel
}

func simArgs(t model.Table, role model.Role, values model.Values) (args []any) {
	columns := t.Having(role)
	for i, v := range values.List() {
		args = append(args, simValue(columns[i].Type, v))
	}
	return args
}

func simKeyArgs(t model.Table, k model.Key) []any {
	return slices.Concat(simArgs(t, model.PartitionKey, k.Partition), simArgs(t, model.ClusteringKey, k.Clustering))
}

func simPartition[T any](h *engine.Table[T], t model.Table, k model.Key) engine.Partition[T] {
	return h.Partition(simArgs(t, model.PartitionKey, k.Partition)...)
}

func simRoute[T any](h *engine.Table[T], t model.Table, k model.Key) engine.Route[T] {
	var args []any
	for i, c := range t.Having(model.PartitionKey) {
		if c.Routing {
			args = append(args, simValue(c.Type, k.Partition[i]))
		}
	}
	return h.Route(args...)
}

func simSlice[T any](h *engine.Table[T], t model.Table, sel model.Selection) engine.Slice[T] {
	prefix := simArgs(t, model.ClusteringKey, sel.Key.Clustering)
	slice := simPartition(h, t, sel.Key).Prefix(prefix...)
	for _, b := range sel.Bounds {
		v := simValue(t.Having(model.ClusteringKey)[len(prefix)].Type, b.Value)
		switch b.Op {
		case "<":
			slice = slice.LT(v)
		case "<=":
			slice = slice.LE(v)
		case ">":
			slice = slice.GT(v)
		case ">=":
			slice = slice.GE(v)
		default:
			slice = slice.BeginsWith(b.Value.Text)
		}
	}
	return slice
}

func simColumn(c model.Column) engine.Column {
	roles := [...]engine.Role{
		model.Regular: engine.Regular, model.PartitionKey: engine.PartitionKey,
		model.ClusteringKey: engine.ClusteringKey, model.Static: engine.Static,
	}
	return engine.Column{
		Name:       c.Name,
		Type:       simType(c.Type),
		Role:       roles[c.Role],
		Routing:    c.Routing,
		Descending: c.Descending,
	}
}

// simRouted reports whether a table's routing key is shorter than its partition key.
func simRouted(t model.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c model.Column) bool { return c.Role == model.PartitionKey && !c.Routing })
}

func simSchema(t model.Table) engine.Schema {
	schema := engine.Schema{Name: t.Name, Options: engine.TableOptions{TTL: time.Duration(t.TTL) * time.Microsecond}}
	if t.Grace != model.AutomaticGrace {
		schema.Options.Grace = new(time.Duration(t.Grace) * time.Microsecond)
	}
	routed := simRouted(t) // to mark every partition column is to mark none
	for _, c := range t.Columns {
		c.Routing = c.Routing && routed
		schema.Columns = append(schema.Columns, simColumn(c))
	}
	return schema
}

// simCells returns a row in the order of its table's columns, key columns first.
func simCells(t model.Table, r model.Row) []model.Cell {
	cells := make([]model.Cell, len(t.Columns))
	partition := len(r.Key.Partition.List())
	for i, c := range t.Columns {
		switch c.Role {
		case model.PartitionKey:
			cells[i].Value = r.Key.Partition[i]
		case model.ClusteringKey:
			cells[i].Value = r.Key.Clustering[i-partition]
		case model.Static:
			cells[i] = r.Statics[c.Name]
		default:
			cells[i] = r.Cells[c.Name]
		}
	}
	return cells
}
