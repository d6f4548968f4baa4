package cql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

// keyWord matches a name, quoted or not, or a direction.
var keyWord = regexp.MustCompile(`"[^"]*"|\w+`)

// ParseKey reads what stands within CQL's PRIMARY KEY (...), in which a clustering
// column may also have ASC or DESC after it. The columns have no types.
func ParseKey(given string) ([]engine.Column, error) {
	// CQL allows no ASC or DESC here, so note each one and blank it out before parsing.
	text := "CREATE TABLE t (PRIMARY KEY (" + given + "))"
	descendingAt := map[syntax.Pos]bool{} // by where the column's name begins
	name := 0
	for _, at := range keyWord.FindAllStringIndex(text, -1) {
		if word := strings.ToLower(text[at[0]:at[1]]); word == "asc" || word == "desc" {
			descendingAt[syntax.Pos(name)] = word == "desc"
			text = text[:at[0]] + strings.Repeat(" ", len(word)) + text[at[1]:]
		} else if text[at[0]-min(at[0], 1)] != '"' { // not the rest of a name with a quote in it
			name = at[0]
		}
	}
	statement, err := syntax.Parse(text)
	create, ok := statement.(*syntax.CreateTable)
	if err != nil || !ok || len(create.Columns)+len(create.Options)+len(create.Order) > 0 {
		return nil, fmt.Errorf(`%q is not a key such as 'id' or '(a, b), c DESC'; a name that CQL would quote needs "quotes" here too`, given)
	}
	var key []engine.Column
	for i, name := range slices.Concat(create.Key.Partition, create.Key.Clustering) {
		c := engine.Column{Name: name.Text, Role: engine.PartitionKey, Routing: slices.Contains(create.Key.Routing, name)}
		if i >= len(create.Key.Partition) {
			c.Role = engine.ClusteringKey
			c.Descending = descendingAt[name.At]
			delete(descendingAt, name.At)
		}
		if slices.ContainsFunc(key, func(other engine.Column) bool { return other.Name == c.Name }) {
			return nil, fmt.Errorf("it has the column %q twice", c.Name)
		}
		key = append(key, c)
	}
	if len(descendingAt) > 0 {
		return nil, errors.New("only a clustering column can have ASC or DESC after it")
	}
	return key, nil
}

// HasKey reports whether key, whose types do not count, is that of s.
func HasKey(s engine.Schema, key []engine.Column) bool {
	return slices.Equal(keyColumns(s.Columns), keyColumns(key))
}

// keyColumns returns the key's columns in order, without types, and with Routing marked
// only if some partition column lacks it.
func keyColumns(columns []engine.Column) (key []engine.Column) {
	routed := slices.ContainsFunc(columns, func(c engine.Column) bool { return c.Role == engine.PartitionKey && !c.Routing })
	for _, role := range []engine.Role{engine.PartitionKey, engine.ClusteringKey} {
		for _, c := range columns {
			if c.Role == role {
				c.Type = ""
				c.Routing = c.Routing && routed
				key = append(key, c)
			}
		}
	}
	return key
}
