package transfer

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestALargeImportEndsAsABulkLoad(t *testing.T) {
	const (
		rows   = 20_000
		memory = 1 << 20 // which makes batches of 4 KiB
	)
	var file strings.Builder
	file.WriteString("k,c,s,v\n")
	for version := range 2 {
		for i := range rows / 2 {
			fmt.Fprintf(&file, "%d,%d,s%d,v%d\n", i/10, i, version, version)
		}
	}
	fmt.Fprintf(&file, "0,0,long,%s\n", strings.Repeat("v", 5000))
	if !testing.Short() {
		fmt.Fprintf(&file, "1,10,over,%s\n", strings.Repeat("v", 64<<20))
	}
	file.WriteString("1,bad,,\n2,20,after,after\n")

	db := newTable(t, "k int partition", "c int clustering", "s text static", "v text")
	im := Import{Memory: memory, Skip: func(e *RowError) error {
		if len(e.Raw) < 100 {
			return e
		}
		return nil
	}}
	s, err := im.Run(t.Context(), db, "t", files(file.String()))
	if _, ok := errors.AsType[*RowError](err); !ok || s.Committed != rows+1 {
		t.Fatalf("got %+v, %v", s, err)
	}
	if logged := db.Stats().Logged; logged > 2*batchesBeforeBulk*memory/256 {
		t.Errorf("%d bytes were logged", logged)
	}
	stored := contents(t, db)
	latest := 0
	for _, row := range stored {
		if strings.HasSuffix(row, `|"s1"|"v1"`) {
			latest++
		}
	}
	if len(stored) != rows/2 || latest != rows/2-10 { // all but the partition whose static is "long"
		t.Errorf("%d rows, of which %d are the latest version", len(stored), latest)
	}
}
