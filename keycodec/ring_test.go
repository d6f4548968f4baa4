package keycodec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// crowded has few tokens, so that rings share them, and the ones at which a range wraps.
var crowded = []Token{MinToken, MinToken + 1, -7, -1, 0, 1, 2, 1 << 40, MaxToken - 1, MaxToken}

var nodeNames = []string{"a", "b", "c", "d"}

func drawNodes(t *rapid.T) map[string][]Token {
	nodes := map[string][]Token{}
	for _, token := range rapid.SliceOfNDistinct(rapid.SampledFrom(crowded), 1, -1, rapid.ID).Draw(t, "tokens") {
		name := rapid.SampledFrom(nodeNames).Draw(t, "node")
		nodes[name] = append(nodes[name], token)
	}
	return nodes
}

// nearestClockwise is the rule, with no sorting: the owner has the next token at or after t.
func nearestClockwise(nodes map[string][]Token, t Token) (owner string) {
	least := uint64(math.MaxUint64)
	for name, tokens := range nodes {
		for _, token := range tokens {
			if d := uint64(token - t); d <= least {
				owner, least = name, d
			}
		}
	}
	return owner
}

func probes(yield func(Token) bool) {
	for _, t := range crowded {
		if !yield(t-1) || !yield(t) || !yield(t+1) {
			return
		}
	}
}

func TestEachTokenIsInOneRangeOfItsOwner(t *testing.T) {
	check(t, func(t *rapid.T) {
		nodes := drawNodes(t)
		ring := must(NewRing(nodes))
		for token := range probes {
			var holders []string
			for _, name := range nodeNames {
				for _, r := range ring.Ranges(name) {
					if r.Contains(token) {
						holders = append(holders, name)
					}
					if len(nodes) > 1 && ring.Owner(r.To+1) == name {
						t.Fatalf("%s's range %v stops short", name, r)
					}
				}
			}
			if want := nearestClockwise(nodes, token); ring.Owner(token) != want || !slices.Equal(holders, []string{want}) {
				t.Fatalf("token %d: owner %q, in ranges of %q; want %q", token, ring.Owner(token), holders, want)
			}
		}
	})
}

func TestMovesAreJustWhatChangesOwner(t *testing.T) {
	check(t, func(t *rapid.T) {
		before := drawNodes(t)
		after := drawNodes(t)
		moves := must(NewRing(before)).Moves(must(NewRing(after)))
		for token := range probes {
			var got, want []string
			for _, m := range moves {
				if m.Range.Contains(token) {
					got = append(got, m.Source, m.Target)
				}
			}
			if source, target := nearestClockwise(before, token), nearestClockwise(after, token); source != target {
				want = []string{source, target}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("token %d moves %q, want %q; moves are %v", token, got, want, moves)
			}
		}
		for i, m := range moves {
			if n := moves[(i+1)%len(moves)]; n != m && n.Range.From == m.Range.To && n.Source == m.Source && n.Target == m.Target {
				t.Fatalf("%v and %v are not joined", m, n)
			}
		}
		if !slices.IsSortedFunc(moves, func(a, b Move) int { return cmp.Compare(a.Range.To, b.Range.To) }) {
			t.Fatalf("moves are out of order: %v", moves)
		}
	})
}

func TestNodeTokensAreFixedAndSpreadEvenly(t *testing.T) {
	want := []Token{must(TokenOf(blob("é\x00\x00\x00\x00"))), must(TokenOf(blob("é\x00\x00\x00\x01")))}
	if got := NodeTokens("é", 2); !slices.Equal(got, want) || !slices.Equal(NodeTokens("é", -1), want[:1]) {
		t.Errorf("got %v, want %v", got, want)
	}
	nodes := map[string][]Token{}
	for i := range 10 {
		name := fmt.Sprint("node", i)
		nodes[name] = NodeTokens(name, 256)
	}
	ring := must(NewRing(nodes))
	for name := range nodes {
		var share float64
		for _, r := range ring.Ranges(name) {
			share += float64(uint64(r.To-r.From)) / math.MaxUint64
		}
		if share < 0.08 || share > 0.12 {
			t.Errorf("%s owns %.3f of the ring, want about a tenth", name, share)
		}
	}
}

func TestBadRingIsRefused(t *testing.T) {
	for cause, nodes := range map[string]map[string][]Token{
		"needs a node":                       nil,
		`node "": a node needs a name`:       {"": {1}},
		`node "b": a node needs a name`:      {"a": {1}, "b": {}},
		`"a" and "c" both have the token -5`: {"a": {-5, -5, 1}, "b": {2}, "c": {3, -5}},
	} {
		if _, err := NewRing(nodes); !errors.Is(err, ErrBadValue) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want ErrBadValue: %s", err, cause)
		}
	}
}

func TestRingWithoutNodesOwnsNothing(t *testing.T) {
	alone := must(NewRing(map[string][]Token{"a": {5, 9}}))
	for _, none := range []*Ring{nil, {}} {
		if none.Owner(1) != "" || none.Ranges("") != nil || none.Moves(none) != nil || !slices.Equal(none.Moves(alone), []Move{{Target: "a"}}) {
			t.Errorf("%#v owns something", none)
		}
	}
}
