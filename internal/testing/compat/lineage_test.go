package compat_test

import (
	"errors"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

const (
	// lineage lies beside fixtures, and has sums of its own.
	lineage          = "../lineage/"
	sumOfLineageSums = "a3615876fe7f0d11860907421402d7e30b13d1bd0f1253a3cbfd03f565b83406"
)

func TestLineage(t *testing.T) {
	unchanged(t, lineage, sumOfLineageSums)
	dir := copyOf(t, lineage+"restored")
	verify(t, dir)
	restored := open(t, dir, readOnly(at(soon)))
	rows, err := tableOf(t, restored, "t").Scan().All(ctx)
	must(t, err)
	if len(rows) != 3 {
		t.Errorf("the table has the rows %v", rows)
	}
	for name, want := range map[string]error{"first": nil, "second": engine.ErrNewerBackup, "restored": nil} {
		if _, err := restored.Backup(ctx, copyOf(t, lineage+name)); !errors.Is(err, want) {
			t.Errorf("replacing %s gives %v, want %v", name, err, want)
		}
	}
}
