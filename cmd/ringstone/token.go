package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/keycodec"
)

const tokenHelp = `Print the token of a key, which says where on the ring its rows lie. It is the same as
Cassandra's for a table keyed by the routing columns. The row need not exist.

Give one VALUE for each routing column, or for each partition column, in the table's
order and without CQL's quotes. A value may begin with a minus.`

const tokenExamples = `  ringstone token data readings dev-1
  ringstone token data messages 42 2026-01-31`

func tokenCommand() *cobra.Command {
	o := opener{readOnly: true}
	cmd := &cobra.Command{
		Use:     "token DIR TABLE VALUE...",
		Short:   "Print the token of a key",
		Long:    tokenHelp,
		Example: tokenExamples,
		Args:    cli.RequireArgs(3, 0, "a database's folder, a table, and the values of a key"),
		RunE: o.runE(func(cmd *cobra.Command, db *engine.DB, args []string) error {
			schema, err := db.Schema(cql.TableName(db, args[0]))
			if err != nil {
				return err
			}
			token, err := tokenOfKey(schema, args[1:])
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), int64(token))
			}
			return err
		}),
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func tokenOfKey(s engine.Schema, texts []string) (keycodec.Token, error) {
	partition, routing := keyColumns(s)
	columns := routing
	if len(texts) == len(partition) {
		columns = partition
	}
	values, err := parseKey(s, columns, texts)
	if err != nil {
		return 0, err
	}
	var hashed []keycodec.Value
	for i, c := range columns {
		if slices.Contains(routing, c) {
			hashed = append(hashed, values[i])
		}
	}
	return keycodec.TokenOf(hashed...)
}
