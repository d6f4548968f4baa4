package manifest_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/ringstone/ringstone/internal/format/manifest"
)

// restoreOf returns what a writer makes of a backup as it begins a log.
func restoreOf(t *testing.T, backup *manifest.Manifest) *manifest.Manifest {
	t.Helper()
	m, err := manifest.Decode(manifest.Name, backup.Encode())
	if err != nil {
		t.Fatal(err)
	}
	m.Log = 1
	m.BranchIfRestored()
	return m
}

func TestOnlyARestoreThatIsWrittenNeedsTheLineageFeature(t *testing.T) {
	features := func(m *manifest.Manifest) uint32 {
		m.BranchIfRestored()
		return binary.LittleEndian.Uint32(m.Encode()[12:])
	}
	m := &manifest.Manifest{Counters: manifest.Counters{ID: 1, Seq: 7, Log: 3}}
	if got := features(m); got != 0 {
		t.Errorf("a database needs the features %#x", got)
	}
	m.MarkBackup()
	if got := features(m); got != 0 {
		t.Errorf("its backup needs the features %#x", got)
	}
	restored := restoreOf(t, m)
	first := restored.Encode()
	if got := features(restored); got != 0x10 {
		t.Errorf("a restore needs the features %#x", got)
	}
	if !bytes.Equal(restored.Encode(), first) {
		t.Error("the second manifest of a restore has another branch")
	}
}

// The first write to a restore can fail after its log was begun.
func TestRestoresOfABackupWithAnEmptyBranchAreToldApart(t *testing.T) {
	backup := &manifest.Manifest{Counters: manifest.Counters{ID: 1, Seq: 7}}
	backup.MarkBackup()
	backup = restoreOf(t, backup)
	backup.MarkBackup()

	left := restoreOf(t, backup)
	right := restoreOf(t, backup)
	left.Seq++
	right.Seq++
	if left.Includes(&right.Counters) || !left.Includes(&backup.Counters) {
		t.Error("a restore must include its backup, and not another restore of it")
	}
}
