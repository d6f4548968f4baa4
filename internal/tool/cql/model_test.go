package cql_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var seed = flag.Uint64("seed", 1, "the seed of the random queries")

// point is a row: its partition key and three clustering values.
type point [4]int

var pointColumns = []string{"k", "a", "b", "c"}

// restriction is a part of a WHERE clause, and what it means.
type restriction struct {
	text  string
	holds func(point) bool
}

func spell(values []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ")
}

func randomValues(random *rand.Rand, n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = random.IntN(4)
	}
	return values
}

// randomChoice and randomBound are on the columns from first up to end.
func randomChoice(random *rand.Rand, first, end int) restriction {
	var choices [][]int
	var texts []string
	for range 1 + random.IntN(4) {
		choice := randomValues(random, end-first)
		choices = append(choices, choice)
		texts = append(texts, "("+spell(choice)+")")
	}
	text := fmt.Sprintf("(%s) IN (%s)", strings.Join(pointColumns[first:end], ", "), strings.Join(texts, ", "))
	if first == 0 {
		text = "k IN (" + spell(slices.Concat(choices...)) + ")"
	}
	return restriction{text, func(p point) bool {
		return slices.ContainsFunc(choices, func(c []int) bool { return slices.Equal(c, p[first:end]) })
	}}
}

func randomBound(random *rand.Rand, first, end int, operator string) restriction {
	values := randomValues(random, end-first)
	operator += []string{"", "="}[random.IntN(2)]
	text := fmt.Sprintf("(%s) %s (%s)", strings.Join(pointColumns[first:end], ", "), operator, spell(values))
	return restriction{text, func(p point) bool {
		return strings.Contains(operator, []string{"<", "=", ">"}[slices.Compare(p[first:end], values)+1])
	}}
}

// randomWhere returns a clause that needs no filtering, unless it is told to filter.
func randomWhere(random *rand.Rand, filter bool) restriction {
	parts := []restriction{randomChoice(random, 0, 1)}
	depth := 1
	for depth < 4 && random.IntN(3) == 0 {
		end := depth + 1 + random.IntN(4-depth)
		parts = append(parts, randomChoice(random, depth, end))
		depth = end
	}
	for _, operator := range []string{"<", ">"} {
		if depth < 4 && random.IntN(4) > 0 {
			parts = append(parts, randomBound(random, depth, depth+1+random.IntN(4-depth), operator))
		}
	}
	first := 1 + random.IntN(3)
	if filter {
		parts = append(parts, randomBound(random, first, 4, ">"))
	}
	random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	var texts []string
	for _, part := range parts {
		texts = append(texts, part.text)
	}
	return restriction{strings.Join(texts, " AND "), func(p point) bool {
		return !slices.ContainsFunc(parts, func(r restriction) bool { return !r.holds(p) })
	}}
}

// TestSlicesAgainstModel compares random reads and range deletes, in every mix of
// directions, with testing and sorting each row.
func TestSlicesAgainstModel(t *testing.T) {
	t.Log("seed", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	r := newRig(t)
	for directions := range 8 {
		order := func(reverse bool) (clause string, signs point) {
			for i := 1; i < 4; i++ {
				descending := directions>>(i-1)&1 == 1 != reverse
				clause += ", " + pointColumns[i] + map[bool]string{false: " ASC", true: " DESC"}[descending]
				signs[i] = map[bool]int{false: 1, true: -1}[descending]
			}
			return clause[2:], signs
		}
		stored, _ := order(false)
		r.run("DROP TABLE IF EXISTS t")
		r.run("CREATE TABLE t (k int, a int, b int, c int, v int, PRIMARY KEY (k, a, b, c)) WITH CLUSTERING ORDER BY (%s)", stored)
		var rows []point
		for round := range 150 {
			if round%30 == 0 {
				rows = nil
				r.run("UPDATE t SET v = 0 WHERE k IN (0, 1, 2) AND a IN (0, 1, 2, 3) AND b IN (0, 1, 2, 3) AND c IN (0, 1, 2, 3)")
				for i := range 3 * 64 {
					rows = append(rows, point{i / 64, i / 16 % 4, i / 4 % 4, i % 4})
				}
			}
			if round%10 == 9 {
				where := randomWhere(random, false)
				r.run("DELETE FROM t WHERE %s", where.text)
				rows = slices.DeleteFunc(rows, where.holds)
			}
			filter := random.IntN(4) == 0
			ordered := random.IntN(3)
			perPartition := 1 + random.IntN(40)
			limit := 1 + random.IntN(60)
			where := randomWhere(random, filter)
			orderBy, signs := order(ordered == 2)
			query := fmt.Sprintf("SELECT k, a, b, c FROM t WHERE %s%s PER PARTITION LIMIT %d LIMIT %d%s", where.text,
				map[bool]string{true: " ORDER BY " + orderBy}[ordered > 0], perPartition, limit, map[bool]string{true: " ALLOW FILTERING"}[filter])
			want := expectedRows(rows, where, signs, ordered > 0, perPartition, limit)
			if got := r.run("%s", query).lines(); !slices.Equal(got, want) {
				t.Fatalf("stored as %s: %s\ngot  %q\nwant %q", stored, query, got, want)
			}
		}
	}
}

func expectedRows(rows []point, where restriction, signs point, merged bool, perPartition, limit int) (lines []string) {
	rank := func(p point) []int {
		clustering := []int{p[1] * signs[1], p[2] * signs[2], p[3] * signs[3]}
		if merged {
			return append(clustering, p[0])
		}
		return append([]int{p[0]}, clustering...)
	}
	taken := map[int]int{}
	for _, p := range slices.SortedFunc(slices.Values(rows), func(p, q point) int { return slices.Compare(rank(p), rank(q)) }) {
		if where.holds(p) && taken[p[0]] < perPartition && len(lines) < limit {
			taken[p[0]]++
			lines = append(lines, strings.ReplaceAll(spell(p[:]), ",", " |"))
		}
	}
	return lines
}
