package engine_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func numberedTable(i int) string { return fmt.Sprintf("table_%04d", i) }

func TestCreatingTablesTakesLinearWork(t *testing.T) {
	const tenth = 400
	withMaintenanceRig(t, func(r *maintenanceRig) {
		var written, allocated [10]float64
		for i := range written {
			before := r.fs.Bytes(crashfs.Write)
			allocated[i] = bytesAllocated(func() {
				for j := range tenth {
					r.ok(r.openTable(numberedTable(i*tenth+j)).Put(r.ctx, tenantRow{}))
				}
			})
			written[i] = float64(r.fs.Bytes(crashfs.Write) - before)
		}
		r.within("bytes written, last tenth over second", written[9]/written[1], 0, 1.5)
		r.within("allocations, last tenth over second", allocated[9]/allocated[1], 0, 1.5)
	}, manualMaintenance, noAutomaticFlush)
}

// journaled creates tables until the manifest is in a journal, and returns their names.
func (r *maintenanceRig) journaled() (names []string) {
	for !r.hasJournal() {
		names = append(names, numberedTable(len(names)))
		r.openTable(names[len(names)-1])
		if len(names) > 1000 {
			r.Fatal("no journal is begun")
		}
	}
	return names
}

func (r *maintenanceRig) hasJournal() bool { return len(r.files(manifest.JournalName)) > 0 }

// crash loses power, and opens what is left.
func (r *maintenanceRig) crash(seed uint64) {
	left := r.fs.Crash(seed)
	_ = r.db.Close() // its disk has gone
	r.fs = left
	r.open()
}

func (r *maintenanceRig) wantTables(names []string) {
	r.Helper()
	for _, name := range names {
		_, err := r.db.Schema(name)
		r.ok(err)
	}
}

func TestCreatedTablesSurviveAFaultAtAnyCall(t *testing.T) {
	faults := map[string]func(int, ...crashfs.Kind) crashfs.Hook{"once": crashfs.FailOnce, "from then on": crashfs.FailFrom}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			withMaintenanceRig(t, func(r *maintenanceRig) {
				created := r.journaled()
				definition, err := r.db.Schema("rows")
				r.ok(err)
				for call := 1; call <= 60; call++ {
					r.fs.SetHook(fault(call))
					// After an Open these write a whole manifest, begin a journal and add to it.
					for i := range 4 {
						definition.Name = fmt.Sprint("after_", call, "_", i)
						if r.db.CreateTable(r.ctx, definition) == nil {
							created = append(created, definition.Name)
						}
					}
					r.crash(uint64(call))
					r.wantTables(created)
				}
			}, manualMaintenance)
		})
	}
}

func TestJournalLastsOnlyWhileTablesAreCreated(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		names := r.journaled()
		r.ok(r.db.DropTable(r.ctx, names[0]))
		if r.hasJournal() {
			t.Error("a drop leaves the journal")
		}
		r.openTable("last")
		r.reopen()
		if r.hasJournal() {
			t.Error("Close leaves the journal")
		}
		r.wantTables(append(names[1:], "last"))
	}, manualMaintenance)
}

func TestReaderFollowsAJournalThatIsReplaced(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		names := r.journaled()
		r.fs.SetHook(func(op crashfs.Op) error {
			if op.Kind == crashfs.Open && filepath.Base(op.Name) == manifest.JournalName {
				r.fs.SetHook(nil)
				r.ok(r.db.DropTable(r.ctx, names[0]))
				r.openTable("table_last")
			}
			return nil
		})
		m, err := manifest.Read(r.fs, rigDir)
		r.ok(err)
		if last := m.Tables[len(m.Tables)-1].Schema.Name; last != "table_last" {
			t.Errorf("the last table is %s", last)
		}
	}, manualMaintenance)
}

func TestDamagedJournalIsNamedAndItsSchemasAreSpared(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.journaled()
		r.openTable("last")
		path := filepath.Join(rigDir, manifest.JournalName)
		sound, err := r.fs.ReadFile(path)
		r.ok(err)
		flipped := slices.Clone(sound)
		flipped[len(flipped)-20] ^= 1
		for _, damaged := range [][]byte{flipped, sound[:len(sound)-1], nil} {
			r.ok(r.fs.WriteFile(path, damaged))
			if damaged == nil {
				r.ok(r.fs.Remove(path))
			}
			_, err := manifest.Read(r.fs, rigDir)
			if !errors.Is(err, engine.ErrCorrupt) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, want ErrCorrupt with the file", err)
			}
		}
		spare := manifest.SpareSchemas(r.fs, rigDir)
		if len(spare) != len(r.db.Stats().Tables) || spare[len(spare)-1].Name != "last" {
			t.Errorf("the reserve has %d schemas", len(spare))
		}
	}, manualMaintenance)
}

func TestJournalKeepsTimestampsThatAreAhead(t *testing.T) {
	withMaintenanceRig(t, func(r *maintenanceRig) {
		r.journaled()
		for i := 1; i <= 3; i++ {
			ahead := time.Now().Add(time.Duration(i) * time.Second)
			r.ok(r.table.Put(r.ctx, tenantRow{Body: []byte("earlier")}, engine.Timestamp(ahead)))
			r.openTable(fmt.Sprint("more_", i))
		}
		r.openTable("last")
		r.crash(1)
		r.ok(r.table.Put(r.ctx, tenantRow{Body: []byte("later")}))
		got, err := r.table.Get(r.ctx, 0, 0, 0)
		r.ok(err)
		if string(got.Body) != "later" {
			t.Errorf("got %q", got.Body)
		}
	}, manualMaintenance)
}
