package cql

import (
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

// TableName returns the stored name of the table that a command line names. That is the
// text itself if db has such a table, or if it is no name in CQL. Otherwise it is read as
// a statement would read it: Shop.Orders is "shop.orders", and "Orders" keeps its case.
func TableName(db *engine.DB, typed string) string {
	name, err := syntax.ParseTableName(typed)
	if err != nil {
		return typed
	}
	if _, err := db.Schema(typed); err == nil {
		return typed
	}
	return storedName(name, "")
}

// storedName returns the engine's name for a table. A keyspace is nothing but a prefix of its tables' names.
func storedName(name syntax.TableName, inUse string) string {
	if !name.Qualified {
		name.Keyspace = inUse
	}
	if name.Keyspace == "" {
		return name.Name
	}
	return name.Keyspace + "." + name.Name
}

// splitName is the reverse of storedName.
func splitName(stored string) (keyspace, name string) {
	keyspace, name, _ = strings.Cut(stored, ".")
	if keyspace == "" || name == "" {
		return "", stored
	}
	return keyspace, name
}

// quoteTable returns a stored name as a statement spells it.
func quoteTable(stored string) string {
	keyspace, name := splitName(stored)
	if keyspace == "" {
		return syntax.Quote(name)
	}
	return syntax.Quote(keyspace) + "." + syntax.Quote(name)
}

// errorName, errorTableName and errorColumnList quote and shorten names for an error message.
func errorName(name string) string { return syntax.Quote(shorten(name)) }

func errorTableName(stored string) string { return quoteTable(shorten(stored)) }

func errorColumnList(columns []*column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.String()
	}
	return strings.Join(names, ", ")
}

func shorten(text string) string {
	if len(text) <= 100 {
		return text
	}
	return strings.ToValidUTF8(text[:100], "") + "..."
}
