package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/keycodec"
)

type fixtureKey struct{}

// fixture is a scenario's database, and the table that it made last.
type fixture struct {
	db    *engine.DB
	table *engine.Table[engine.Row]
	clock atomic.Int64
}

// do runs one command. Each write takes a second, and may end in ttl=DURATION and
// at=TIME, its timestamp. Values are for the table's columns in order.
//
//	open DIR, flush, close, wait DURATION
//	use TABLE, truncate TABLE, drop TABLE
//	create TABLE NAME:TYPE[:ROLE]...
//	create-type TYPE, add-field TYPE_NAME NAME TYPE, rename-field TYPE_NAME OLD NEW
//	put VALUE..., add KEY... COLUMN DELTA
//	fill N VALUE...    put N rows at once; in a value % counts them, and ? is a large number
//	set KEY... COLUMN VALUE, static PARTITION... COLUMN VALUE
//	delete-row KEY..., delete-partition PARTITION..., delete-route ROUTE...
//	delete-range PARTITION... PREFIX... [>|>=|<|<=|begins VALUE]...
func (f *fixture) do(ts *testscript.TestScript, verb string, args []string) (err error) {
	switch verb {
	case "open":
		f.db, err = engine.Open(ts.MkAbs(args[0]), &engine.Options{Clock: func() time.Time { return time.UnixMicro(f.clock.Load()) }})
		return err
	case "flush":
		return f.db.Flush(context.Background())
	case "use":
		f.table, err = f.db.Table(args[0])
		return err
	case "truncate":
		return f.db.Truncate(context.Background(), args[0])
	case "drop":
		return f.db.DropTable(context.Background(), args[0])
	case "create-type":
		return f.db.CreateType(context.Background(), keycodec.Type(args[0]))
	case "add-field":
		return f.db.AddFields(context.Background(), args[0], keycodec.Field{Name: args[1], Type: keycodec.Type(args[2])})
	case "rename-field":
		return f.db.RenameFields(context.Background(), args[0], map[string]string{args[1]: args[2]})
	case "fill":
		return f.fill(ts, args[0], args[1:])
	case "close":
		return f.db.Close()
	case "wait":
		d, err := time.ParseDuration(args[0])
		// The database must see the time pass, or it takes it for a step.
		for ; d > 0; d -= time.Minute / 2 {
			f.clock.Add(min(d, time.Minute/2).Microseconds())
			f.db.Stats()
		}
		return err
	case "create":
		return f.create(args[0], args[1:])
	}
	f.clock.Add(time.Second.Microseconds())
	return f.write(ts, verb, args)
}

func (f *fixture) fill(ts *testscript.TestScript, count string, pattern []string) error {
	n, err := strconv.Atoi(count)
	ts.Check(err)
	f.clock.Add(time.Second.Microseconds())
	table := f.table
	defer func() { f.table = table }()
	batch := f.db.NewBatch()
	f.table = table.In(batch)
	for i := range n {
		var values []string
		for _, text := range pattern {
			text = strings.ReplaceAll(text, "?", strconv.FormatUint(row.Mix(uint64(i+1))>>1, 10))
			values = append(values, strings.ReplaceAll(text, "%", strconv.Itoa(i)))
		}
		ts.Check(f.write(ts, "put", values))
	}
	return batch.Commit(context.Background())
}

func (f *fixture) create(name string, columns []string) (err error) {
	roles := map[string]engine.Role{
		"partition": engine.PartitionKey, "routing": engine.PartitionKey,
		"asc": engine.ClusteringKey, "desc": engine.ClusteringKey, "static": engine.Static,
	}
	grace := 240 * time.Hour
	s := engine.Schema{Name: name, Options: engine.TableOptions{Grace: &grace}}
	for _, column := range columns {
		part := strings.Split(column+":", ":")
		s.Columns = append(s.Columns, engine.Column{
			Name: part[0], Type: keycodec.Type(part[1]), Role: roles[part[2]],
			Routing: part[2] == "routing", Descending: part[2] == "desc",
		})
	}
	if err = f.db.CreateTable(context.Background(), s); err == nil {
		f.table, err = f.db.Table(name)
	}
	return err
}

func (f *fixture) write(ts *testscript.TestScript, verb string, all []string) error {
	ctx := context.Background()
	columns := f.table.Columns()
	args, opts := splitOptions(ts, all)
	parse := func(c engine.Column, text string) (v keycodec.Value) {
		if unquoted, err := strconv.Unquote(text); err == nil {
			text = unquoted
		}
		if text != "null" {
			var err error
			v, err = c.Type.Parse(text)
			ts.Check(err)
		}
		return v
	}
	values := func(n int) (key []any) {
		for i, text := range args[:n] {
			key = append(key, parse(columns[i], text))
		}
		return key
	}
	n := len(args)
	partition := 0
	set := engine.Columns{}
	for _, c := range columns {
		if c.Role == engine.PartitionKey {
			partition++
		} else if n > 1 && c.Name == args[n-2] {
			set[c.Name] = parse(c, args[n-1])
		}
	}
	switch verb {
	case "put":
		r := make(engine.Row, len(columns))
		for i, text := range args {
			r[i] = parse(columns[i], text)
		}
		return f.table.Put(ctx, r, opts...)
	case "set":
		return f.table.Row(values(n-2)...).Set(ctx, set, append(opts, engine.ExpireApart())...)
	case "add":
		_, err := f.table.Row(values(n-2)...).Add(ctx, args[n-2], set[args[n-2]].(keycodec.Value).Int64(), opts...)
		return err
	case "static":
		return f.table.Partition(values(n-2)...).SetStatics(ctx, set, opts...)
	case "delete-row":
		return f.table.Row(values(n)...).Delete(ctx, opts...)
	case "delete-partition":
		return f.table.Partition(values(n)...).DeleteAll(ctx, opts...)
	case "delete-route":
		return f.table.Route(values(n)...).DeleteAll(ctx, opts...)
	case "delete-range":
		type slice = engine.Slice[engine.Row]
		tests := map[string]func(slice, any) slice{
			">": slice.GT, ">=": slice.GE, "<": slice.LT, "<=": slice.LE,
			"begins": func(s slice, v any) slice { return s.BeginsWith(fmt.Sprint(v)) },
		}
		for n > 1 && tests[args[n-2]] != nil {
			n -= 2
		}
		key := values(n)
		s := f.table.Partition(key[:partition]...).Prefix(key[partition:]...)
		for i := n; i < len(args); i += 2 {
			s = tests[args[i]](s, parse(columns[n], args[i+1]))
		}
		return s.DeleteRange(ctx, opts...)
	}
	return fmt.Errorf("unknown command %q", verb)
}

func splitOptions(ts *testscript.TestScript, all []string) (args []string, opts []engine.WriteOption) {
	for _, arg := range all {
		switch name, text, _ := strings.Cut(arg, "="); name {
		case "ttl":
			d, err := time.ParseDuration(text)
			ts.Check(err)
			opts = append(opts, engine.TTL(d))
		case "at":
			at, err := time.Parse(time.RFC3339, text)
			ts.Check(err)
			opts = append(opts, engine.Timestamp(at))
		default:
			args = append(args, arg)
		}
	}
	return args, opts
}
