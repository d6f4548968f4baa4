package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// rangeFlags holds the flags that name a part of the ring.
type rangeFlags struct {
	tokens    keycodec.TokenRange
	route     *string
	wholeRing bool
	cmd       *cobra.Command
}

// rangeUsage is those flags in a line of usage.
const rangeUsage = "(--from=TOKEN --to=TOKEN | --route=KEY | --whole-ring)"

// add gives cmd the flags. It needs one of them, or of the others that are named.
func (f *rangeFlags) add(cmd *cobra.Command, others ...string) {
	f.cmd = cmd
	cli.TokenFlags(cmd, &f.tokens)
	cmd.Flags().FuncP("route", "r", "only the partitions of the routing `KEY`", func(key string) error {
		if f.route != nil {
			return errors.New("a range is one route; the values of its key are joined by colons")
		}
		f.route = &key
		return nil
	})
	cmd.Flags().BoolVar(&f.wholeRing, "whole-ring", false, "every token")
	cmd.MarkFlagsRequiredTogether("from", "to")
	cmd.MarkFlagsMutuallyExclusive("from", "route", "whole-ring")
	cmd.MarkFlagsOneRequired(append([]string{"from", "route", "whole-ring"}, others...)...)
}

func (f *rangeFlags) given() bool {
	return f.cmd.Flags().Changed("from") || f.route != nil || f.wholeRing
}

// resolve returns the range that the flags name in some tables, or in all.
func (f *rangeFlags) resolve(db *engine.DB, tables []string) (what engine.Range, err error) {
	what = engine.Range{Tables: tables, Tokens: f.tokens, WholeRing: f.wholeRing}
	if f.cmd.Flags().Changed("from") && f.tokens.From == f.tokens.To {
		return what, cli.UsageErrorf("--from and --to are equal, which is the whole ring; if that is meant, give --whole-ring")
	}
	if f.route == nil {
		return what, nil
	}
	// The engine checks that the other tables take the same values.
	schemas, err := db.Schemas()
	i := slices.IndexFunc(schemas, func(s engine.Schema) bool { return len(tables) == 0 || s.Name == tables[0] })
	if i < 0 {
		what.Route = []any{nil} // for the engine to say that there is no such table
		return what, err
	}
	_, routing := keyColumns(schemas[i])
	values, err := parseKey(schemas[i], routing, literal.SplitKey(*f.route, routing))
	for _, v := range values {
		what.Route = append(what.Route, v)
	}
	return what, err
}

// tableNames returns the stored names of the tables that a command line names.
func tableNames(db *engine.DB, typed []string) (stored []string) {
	for _, name := range typed {
		stored = append(stored, cql.TableName(db, name))
	}
	return stored
}

// sameRange compares two ranges whose routes are of type keycodec.Value.
func sameRange(a, b engine.Range) bool {
	return a.WholeRing == b.WholeRing && a.Tokens == b.Tokens && slices.EqualFunc(a.Route, b.Route, func(x, y any) bool {
		v, _ := x.(keycodec.Value)
		w, _ := y.(keycodec.Value)
		return keycodec.Compare(v, w) == 0
	})
}

// asFlags returns the flags that name a range. Routing has the columns of its route, if it has one.
func asFlags(r engine.Range, routing ...literal.Column) string {
	if r.WholeRing {
		return "--whole-ring"
	}
	if len(r.Route) == 0 {
		return fmt.Sprintf("--from=%d --to=%d", r.Tokens.From, r.Tokens.To)
	}
	values := make([]string, len(r.Route))
	for i, v := range r.Route {
		values[i] = fmt.Sprint(v)
		if value, ok := v.(keycodec.Value); ok && i < len(routing) {
			values[i] = routing[i].Type.Format(value)
		}
	}
	return "--route=" + literal.JoinKey(values)
}
