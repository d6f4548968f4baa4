package keycodec

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"
)

// A tokenVector is a partition key with what Cassandra's Python driver makes of it.
type tokenVector struct {
	Types      []Type
	Values     []string
	Serialized string
	Token      Token `json:",string"`
}

func tokenVectors(t *testing.T) (vectors []tokenVector) {
	for line := range bytes.Lines(must(os.ReadFile("testdata/tokens.jsonl"))) {
		var v tokenVector
		if err := json.Unmarshal(line, &v); err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, v)
	}
	if len(vectors) == 0 {
		t.Fatal("no vectors")
	}
	return vectors
}

func (v tokenVector) key() (columns []Column, values []Value) {
	for i, typ := range v.Types {
		columns = append(columns, Column{Kind: typ.Kind(), Routing: true})
		values = append(values, parsed(typ.Kind(), v.Values[i]))
	}
	return columns, values
}

func TestTokenVectors(t *testing.T) {
	for _, v := range tokenVectors(t) {
		columns, values := v.key()
		c := must(NewCodec(columns, nil))
		if got := hex.EncodeToString(appendRoutingKey(nil, values, c.route.order)); got != v.Serialized {
			t.Errorf("%v %q is serialized as %s, want %s", v.Types, v.Values, got, v.Serialized)
		}
		routed := must(NewCodec(append([]Column{{Kind: KindBlob}}, columns...), nil))
		for name, got := range map[string]Token{
			"TokenOf":      must(TokenOf(values...)),
			"a key":        keyToken(must(c.AppendPartition(nil, values))),
			"a routed key": keyToken(must(routed.AppendPartition(nil, append([]Value{blob("unhashed")}, values...)))),
		} {
			if got != v.Token {
				t.Errorf("%v %q: %s gives token %d, want %d", v.Types, v.Values, name, got, v.Token)
			}
		}
	}
}

func TestKeysThatShareATokenStayApartInTypeOrder(t *testing.T) {
	c := must(NewCodec([]Column{{Kind: KindBlob}}, nil))
	first, pairs := map[Token]Value{}, 0
	for _, v := range tokenVectors(t) {
		if len(v.Types) != 1 || v.Types[0] != Blob {
			continue
		}
		b := parsed(KindBlob, v.Values[0])
		a, seen := first[v.Token]
		if !seen || identical(a, b) {
			first[v.Token] = b
			continue
		}
		pairs++
		x := must(c.AppendPartition(nil, []Value{a}))
		y := must(c.AppendPartition(nil, []Value{b}))
		if keyToken(x) != keyToken(y) || bytes.Compare(x, y) != bytes.Compare(a.Bytes(), b.Bytes()) {
			t.Errorf("%v and %v have the keys %x and %x", a, b, x, y)
		}
		if got, _, _, err := c.DecodePartition(nil, nil, y); err != nil || !equalValues(got, []Value{b}) {
			t.Errorf("the key of %v decodes as %v, %v", b, got, err)
		}
	}
	if pairs != 2 {
		t.Errorf("found %d colliding pairs, want 2", pairs)
	}
}

func TestOrderVectors(t *testing.T) {
	var vectors map[Type][][]string // groups of equal values, ascending
	if err := json.Unmarshal(must(os.ReadFile("testdata/order.json")), &vectors); err != nil {
		t.Fatal(err)
	}
	type entry struct {
		rank                int
		value               Value
		up, down, partition []byte
	}
	for _, k := range allKinds() {
		groups := vectors[Type(k.String())]
		if cassandraHasIt := k != KindUint64 && k != KindInstant; cassandraHasIt && len(groups) == 0 {
			t.Errorf("no vectors for %v", k)
		}
		up := clusteredBy(Column{Kind: k})
		down := clusteredBy(Column{Kind: k, Descending: true})
		pair := must(NewCodec([]Column{{Kind: k}, {Kind: k}}, nil))
		var entries []entry
		for rank, group := range groups {
			for _, text := range group {
				v := parsed(k, text)
				entries = append(entries, entry{rank, v, clusteringKey(up, v), clusteringKey(down, v), must(pair.AppendPartition(nil, []Value{v, v}))})
				checkValue(t, v)
				checkComponent(t, v)
			}
		}
		for _, a := range entries {
			for _, b := range entries {
				want := cmp.Compare(a.rank, b.rank)
				got := [...]int{Compare(a.value, b.value), bytes.Compare(a.up, b.up), bytes.Compare(b.down, a.down)}
				if got != [...]int{want, want, want} || bytes.Equal(a.partition, b.partition) != (want == 0) {
					t.Errorf("%v %.40q and %.40q: values, ascending and descending keys compare %v, want %d", k, a.value, b.value, got, want)
				}
			}
		}
	}
}
