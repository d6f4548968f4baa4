package keycodec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// A Ring says which node owns each token. As in Cassandra, every node has one
// or more tokens, and owns the range that ends at each: from the token before
// it, whoever has that. A Ring is immutable, and safe for concurrent use. A
// nil or zero Ring has no nodes.
type Ring struct {
	// arcs are in order of token. Neighbours have different nodes, and so have
	// the last and the first unless there is only one.
	arcs []arc
}

// An arc gives a node the tokens after the previous arc's end, up to its own.
type arc struct {
	end  Token
	node string
}

// NewRing returns the ring of the named nodes, each with its tokens in any
// order. It fails with [ErrBadValue] if there is no node, a node has no name
// or no token, or two nodes have the same token.
func NewRing(nodes map[string][]Token) (*Ring, error) {
	var arcs []arc
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		if node == "" || len(nodes[node]) == 0 {
			return nil, fmt.Errorf("%w: node %.100q: a node needs a name and a token", ErrBadValue, node)
		}
		for _, t := range nodes[node] {
			arcs = append(arcs, arc{end: t, node: node})
		}
	}
	if len(arcs) == 0 {
		return nil, fmt.Errorf("%w: a ring needs a node", ErrBadValue)
	}
	slices.SortStableFunc(arcs, func(a, b arc) int { return cmp.Compare(a.end, b.end) })
	// Merge neighbouring arcs of one node, by keeping only the last.
	r := new(Ring)
	for i, a := range arcs {
		next := arcs[(i+1)%len(arcs)]
		if next.node == a.node {
			continue
		}
		if next.end == a.end {
			return nil, fmt.Errorf("%w: nodes %.100q and %.100q both have the token %d", ErrBadValue, a.node, next.node, a.end)
		}
		r.arcs = append(r.arcs, a)
	}
	if len(r.arcs) == 0 {
		r.arcs = []arc{{node: arcs[0].node}}
	}
	return r, nil
}

// NodeTokens returns n tokens that depend on a node's name alone, in every
// release, so that programs which know the same names make the same ring. The
// node's share of the ring then differs from its fair one by about 1/√n of it.
// An n below 1 or above 2^20 is taken as that bound.
func NodeTokens(node string, n int) []Token {
	tokens := make([]Token, min(max(n, 1), 1<<20))
	key := []byte(node)
	for i := range tokens {
		key = binary.BigEndian.AppendUint32(key[:len(node)], uint32(i))
		tokens[i] = hash(key)
	}
	return tokens
}

func (r *Ring) all() []arc {
	if r == nil {
		return nil
	}
	return r.arcs
}

// Owner returns the node that owns t, or "" if r has no nodes. [TokenOf] gives
// the token of a key.
func (r *Ring) Owner(t Token) string {
	arcs := r.all()
	if len(arcs) == 0 {
		return ""
	}
	i, _ := slices.BinarySearchFunc(arcs, t, func(a arc, t Token) int { return cmp.Compare(a.end, t) })
	return arcs[i%len(arcs)].node
}

// Ranges returns the ranges that a node owns, in order of To, or none if r
// lacks the node. Ranges that touch are joined, so a node that is alone has
// one: the zero TokenRange, which is the whole ring.
func (r *Ring) Ranges(node string) []TokenRange {
	var ranges []TokenRange
	arcs := r.all()
	for i, a := range arcs {
		if a.node == node {
			previous := arcs[(i+len(arcs)-1)%len(arcs)]
			ranges = append(ranges, TokenRange{From: previous.end, To: a.end})
		}
	}
	return ranges
}

// A Move is a token range whose owner changes.
type Move struct {
	Range          TokenRange // the tokens that move
	Source, Target string     // their owners before and after
}

// Moves returns the ranges whose owners differ between r and next, in order of
// To. Ranges that touch are joined if they have the same two owners. When
// nodes join, they are the only targets; when nodes leave, the only sources.
func (r *Ring) Moves(next *Ring) []Move {
	var ends []Token
	for _, a := range slices.Concat(r.all(), next.all()) {
		ends = append(ends, a.end)
	}
	slices.Sort(ends)
	// Between two ends neither ring changes its owner. A lone node's arc has an
	// end at which nothing changes.
	ends = slices.DeleteFunc(slices.Compact(ends), func(t Token) bool {
		return r.Owner(t) == r.Owner(t+1) && next.Owner(t) == next.Owner(t+1)
	})
	if len(ends) == 0 {
		ends = []Token{0}
	}
	var moves []Move
	for i, end := range ends {
		if source, target := r.Owner(end), next.Owner(end); source != target {
			from := ends[(i+len(ends)-1)%len(ends)]
			moves = append(moves, Move{Range: TokenRange{From: from, To: end}, Source: source, Target: target})
		}
	}
	return moves
}
