package main

import (
	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// keyColumns returns a table's partition columns, and those of them that are hashed.
func keyColumns(s engine.Schema) (partition, routing []literal.Column) {
	for _, c := range s.Columns {
		if c.Role == engine.PartitionKey {
			partition = append(partition, literal.Column{Name: c.Name, Type: c.Type})
		}
		if c.Routing {
			routing = append(routing, literal.Column{Name: c.Name, Type: c.Type})
		}
	}
	if routing == nil {
		routing = partition
	}
	return partition, routing
}

// routingOf returns the routing columns of the first of tables that db has, or nil.
func routingOf(db *engine.DB, tables []string) (routing []literal.Column) {
	for _, name := range tables {
		if s, err := db.Schema(name); err == nil {
			_, routing = keyColumns(s)
			break
		}
	}
	return routing
}

// parseKey reads a value for each of some columns of s.
func parseKey(s engine.Schema, columns []literal.Column, texts []string) ([]keycodec.Value, error) {
	values, err := literal.ParseKey(columns, texts)
	if err != nil {
		return nil, cli.UsageErrorf("table %.100q: %w", s.Name, err)
	}
	return values, nil
}
