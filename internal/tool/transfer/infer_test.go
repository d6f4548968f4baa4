package transfer

import (
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/keycodec"
)

var idKey = []engine.Column{{Name: "id", Role: engine.PartitionKey}}

func TestListsAndVersionsStayText(t *testing.T) {
	for _, c := range []struct {
		file string
		mark parse.Convention
		want keycodec.Type
	}{
		{"id,v\n1,\"3,1\"\n2,\"1,2\"\n3,5\n", 0, "text"},
		{"id,v\n1,\"0,1\"\n2,\"1,2\"\n", 0, "text"},
		{"id,v\n1,\"9,12\"\n", 0, "text"},
		{"id\tv\n1\t1,2\n", 0, "text"},
		{"id\tv\n1\t1,2\n2\t1,250\n", 0, "text"},
		{"id\tv\n1\t1.234,5\n", 0, "text"},
		{"id\tv\n1\t1,2\n", parse.DecimalComma, "double"},
		{"id;v\n1;1,2\n2;\"3,4\"\n", 0, "double"},
		{"id;v\n1;101,102\n", 0, "double"},

		{"id,v\n1,\"101,102,103\"\n2,104\n", 0, "text"},
		{"id,v\n1,\"101,102\"\n", 0, "text"},
		{"id,v\n1,\"10,20,300\"\n", 0, "text"},
		{"id;v\n1;101,102,103\n", 0, "text"},
		{"id,v\n1,\"101,102,103\"\n2,\"1,102,103\"\n", 0, "bigint"},
		{"id,v\n1,\"101,102,103\"\n2,\"101,000,000\"\n", 0, "bigint"},
		{"id,v\n1,\"101,102,103\"\n2,\"101,102.5\"\n", 0, "double"},

		{"id,v\n1,1.100.200\n2,2.101.300\n", 0, "text"},
		{"id,v\n1,1.100.200\n2,2.101.300\n", parse.DecimalComma, "bigint"},
		{"id;v\n1;1.100.200\n2;2.101.300\n", 0, "bigint"},
	} {
		columns, err := Infer(t.Context(), idKey, files(c.file), Options{Values: parse.Options{Conventions: c.mark}})
		must(t, err)
		if got := columns[1].Type; got != c.want {
			t.Errorf("%q is taken for %s, want %s", c.file, got, c.want)
		}
	}
}

func TestInferReportsTheProblemOfAFileWithNoGoodRow(t *testing.T) {
	_, err := Infer(t.Context(), idKey, files("{\"id\":1,\"v\":\"\xe9cole\"}\n"), Options{})
	wantError(t, err, "f: line 1: ")
	wantError(t, err, "--encoding")
}
