package parcel_test

import (
	"bytes"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/spectest"
	"github.com/ringstone/ringstone/keycodec"
)

func documented(t testing.TB) []byte { return spectest.Example(t, "../../../docs/format/parcel.md") }

func TestDocumentedParcel(t *testing.T) {
	db := open(t)
	must(0, db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
		{Name: "k", Type: keycodec.Int, Role: engine.PartitionKey}, {Name: "v", Type: keycodec.Int},
	}}))
	must(0, must(db.Table("t")).Put(ctx, engine.Row{keycodec.FromWord(keycodec.KindInt, 1), keycodec.FromWord(keycodec.KindInt, 7)}))
	var b bytes.Buffer
	exportTo(db, &b, engine.Range{Tokens: keycodec.TokenRange{From: 5, To: -3}})
	if want := documented(t); !bytes.Equal(b.Bytes(), want) {
		t.Errorf("\nexported   % x\ndocumented % x", b.Bytes(), want)
	}
}

// exportTo writes a range of the database as it is now.
func exportTo(db *engine.DB, b *bytes.Buffer, what engine.Range) {
	snapshot := must(db.Snapshot())
	defer snapshot.Close()
	must(snapshot.ExportRange(ctx, b, what))
}
