package cql

import (
	"fmt"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// Definition returns the CREATE TABLE statement that makes s, with its semicolon and no
// last newline. It has no other control character, whatever the names are. Structs are spelled out.
func Definition(s engine.Schema) string { return tableDefinition(s, nil) }

// typeDefinition returns the CREATE TYPE statement that makes t, as Definition does.
func typeDefinition(t keycodec.Type, types usertype.Set) string {
	fields := scopeOf(types, t.Name()).spellFields(t)
	return fmt.Sprintf("CREATE TYPE %s (\n    %s\n);", quoteType(t.Name()), strings.Join(fields, ",\n    "))
}

// tableDefinition is Definition, but gives the named types by name.
func tableDefinition(s engine.Schema, types usertype.Set) string {
	scope := scopeOf(types, s.Name)
	var text strings.Builder
	var partition, clustering, order, options []string
	descending := false
	fmt.Fprintf(&text, "CREATE TABLE %s (\n", quoteTable(s.Name))
	for _, c := range s.Columns {
		name := syntax.Quote(c.Name)
		static := ""
		switch {
		case c.Role == engine.Static:
			static = " STATIC"
		case c.Role == engine.PartitionKey && c.Routing:
			partition = append(partition, "["+name+"]")
		case c.Role == engine.PartitionKey:
			partition = append(partition, name)
		case c.Role == engine.ClusteringKey && c.Descending:
			clustering = append(clustering, name)
			order = append(order, name+" DESC")
			descending = true
		case c.Role == engine.ClusteringKey:
			clustering = append(clustering, name)
			order = append(order, name+" ASC")
		}
		fmt.Fprintf(&text, "    %s %s%s,\n", name, scope.spell(c.Type), static)
	}
	key := append([]string{"(" + joinPartition(partition) + ")"}, clustering...)
	fmt.Fprintf(&text, "    PRIMARY KEY (%s)\n)", strings.Join(key, ", "))

	if descending {
		options = append(options, "CLUSTERING ORDER BY ("+strings.Join(order, ", ")+")")
	}
	if s.Options.TTL != 0 {
		options = append(options, ttlOption+" = "+formatSeconds(s.Options.TTL))
	}
	if s.Options.Grace != nil {
		options = append(options, graceOption+" = "+formatSeconds(*s.Options.Grace))
	}
	if options != nil {
		text.WriteString(" WITH " + strings.Join(options, "\n    AND "))
	}
	return text.String() + ";"
}

// joinPartition lists the partition columns, with neighbouring routing columns in one
// pair of brackets.
func joinPartition(columns []string) string {
	for i := 1; i < len(columns); i++ {
		if strings.HasSuffix(columns[i-1], "]") && strings.HasPrefix(columns[i], "[") {
			columns[i-1] = strings.TrimSuffix(columns[i-1], "]")
			columns[i] = strings.TrimPrefix(columns[i], "[")
		}
	}
	return strings.Join(columns, ", ")
}

// formatSeconds gives a fraction only where a Go program has set one.
func formatSeconds(d time.Duration) string {
	text := fmt.Sprintf("%d.%09d", d/time.Second, d%time.Second)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
