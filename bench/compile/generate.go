package main

import (
	"io"
	"text/template"
)

// writePackage writes a package that opens, writes and reads some tables. A new nonce keeps it out
// of the build cache.
func writePackage(w io.Writer, tables int, nonce string) error {
	return packageTemplate.Execute(w, struct {
		Tables int
		Nonce  string
	}{Tables: tables, Nonce: nonce})
}

// Each struct has a field of its own. Otherwise the compiler would share code among them.
var packageTemplate = template.Must(template.New("package").Parse(`package tables

import (
	"context"
	"time"

	"github.com/ringstone/ringstone/engine"
)

const Nonce = "{{.Nonce}}"

func Open(ctx context.Context, at time.Time) (*engine.DB, error) { return engine.Open("data", nil) }
{{range $i := .Tables}}
type Row{{$i}} struct {
	Owner string ` + "`ringstone:\",partition\"`" + `
	At time.Time ` + "`ringstone:\",clustering\"`" + `
	Text string
	Field{{$i}} int64
}

func Use{{$i}}(ctx context.Context, db *engine.DB, at time.Time) ([]Row{{$i}}, error) {
	table, err := engine.OpenTable[Row{{$i}}](db, "table{{$i}}", nil)
	if err != nil {
		return nil, err
	}
	row, err := table.Get(ctx, "ann", at)
	if err != nil {
		return nil, err
	}
	if err := table.Put(ctx, row); err != nil {
		return nil, err
	}
	return table.Partition("ann").GE(at).Limit(10).All(ctx)
}
{{end}}`))
