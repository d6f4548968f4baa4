package engine_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// checkParcel exports a range of the table "letters", and checks that the parcel has its
// rows and lacks the secret.
func (v *leakRig) checkParcel(tokens keycodec.TokenRange) *residue {
	v.Helper()
	stream := v.export(engine.Range{Tables: []string{"letters"}, Tokens: tokens, WholeRing: tokens.From == tokens.To})
	found := parcelResidue(v.T, stream)
	if found.has(secretWord) {
		v.Errorf("the parcel holds %q", secretWord)
	}
	if foreign := found.foreignSymbols(); len(foreign) > 0 {
		v.Errorf("the parcel has symbols of other text: %.200q", fmt.Sprint(foreign))
	}
	target := newLeakRig(v.T, v.TempDir(), engine.S2, 0)
	target.passed.Store(v.passed.Load())
	target.take(stream)
	want := try(v.table("letters").Tokens(tokens).All(v.Context())).in(v)
	same(v, try(target.table("letters").Scan().All(v.Context())).in(v), want)
	return found
}

func TestAParcelHoldsNothingDead(t *testing.T) {
	for _, d := range removals {
		t.Run(d.name, func(t *testing.T) {
			eachCompression(t, func(v *leakRig) {
				tenant, token := v.firstTenant()
				rows := d.stage(v, tenant)
				if !parcelResidue(v.T, v.export(engine.Range{WholeRing: true})).has(secretWord) {
					v.Fatal("the search does not find the secret while it is there")
				}
				d.remove(v, v.table("letters"), rows)
				for range 2 {
					v.checkParcel(keycodec.TokenRange{})
					found := v.checkParcel(keycodec.TokenRange{From: token - 1, To: 0})
					// Each block has a cell of the dropped column.
					if found.blocks == 0 && d.name != "dropped column" {
						v.Error("no block went as it lay")
					}
					v.ok(v.db.Flush(v.Context()))
				}
			})
		})
	}
}

func TestAParcelHoldsNothingFromOutsideItsRange(t *testing.T) {
	eachCompression(t, func(v *leakRig) {
		tenant, token := v.firstTenant()
		removal{write: inKeysToo}.stage(v, tenant)
		for _, tokens := range []keycodec.TokenRange{{From: token, To: 0}, {From: token, To: token - 1}} {
			if found := v.checkParcel(tokens); found.blocks == 0 || len(found.symbols) == 0 {
				v.Error("no coded block went as it lay")
			}
		}
		others := v.export(engine.Range{Tables: []string{"others"}, WholeRing: true})
		if parcelResidue(v.T, others).has(secretWord) {
			v.Error("the parcel of another table holds the secret")
		}
	})
}

// Each value has a serial number, so the values in a parcel can be listed. They must be
// those that a scan shows, whatever the order of their timestamps among the runs.
func TestAParcelHoldsTheValuesThatAScanShows(t *testing.T) {
	for seed := range uint64(sized(12, 4)) {
		v := newLeakRig(t, t.TempDir(), engine.S2, seed)
		table := v.table("letters")
		serial := 0
		value := func() string {
			serial++
			return v.text(20, fmt.Sprintf("<%d>", serial))
		}
		var written []letter
		for round := range 5 {
			stamp := func() engine.WriteOption {
				back := time.Duration(v.random.IntN(1000)) * time.Second
				return engine.Timestamp(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(-back))
			}
			rows := v.crowd(8, []int{1, 150, 150}[v.random.IntN(3)])
			for i := range rows {
				rows[i].Subject = fmt.Sprint(round, rows[i].Subject)
				rows[i].Body = value()
				rows[i].Margin = fmt.Sprintf("<m%d>", serial)
			}
			v.put(table, rows, stamp())
			written = append(written, rows...)
			for range 15 {
				l := written[v.random.IntN(len(written))]
				ref := table.Row(l.Tenant, l.Box, l.Subject)
				switch v.random.IntN(12) {
				case 0:
					v.ok(table.Partition(l.Tenant, l.Box).DeleteAll(v.Context(), stamp()))
				case 1, 2, 3:
					v.ok(ref.Delete(v.Context(), stamp()))
				case 4, 5, 6:
					v.ok(ref.Set(v.Context(), engine.Columns{"body": value()}, stamp(), engine.TTL(time.Second)))
				default:
					v.ok(ref.Set(v.Context(), engine.Columns{"body": value()}, stamp()))
				}
			}
			if round < 4 {
				v.ok(v.db.Flush(v.Context()))
			}
		}
		v.pass(2 * time.Second)
		tokens := keycodec.TokenRange{From: keycodec.Token(v.random.Uint64()), To: keycodec.Token(v.random.Uint64())}
		var visible strings.Builder
		for _, l := range try(table.Tokens(tokens).All(v.Context())).in(t) {
			visible.WriteString(l.Body + l.Margin)
		}
		same(t, serialsIn(string(v.checkParcel(tokens).decoded)), serialsIn(visible.String()))
	}
}

func serialsIn(text string) []string {
	serials := serialPattern.FindAllString(text, -1)
	slices.Sort(serials)
	return slices.Compact(serials)
}

var serialPattern = regexp.MustCompile(`<m?[0-9]+>`)

// Rows that are encoded anew, because a neighbour in their block is dead, must not swell the
// files of an import.
func TestAnImportCompressesTheRowsBetweenBlocks(t *testing.T) {
	source := newLeakRig(t, t.TempDir(), engine.Uncompressed, 1)
	table := source.table("letters")
	rows := source.crowd(10, 200)
	source.put(table, rows)
	source.ok(source.db.Flush(t.Context()))
	size := func() (n int64) {
		target := newLeakRig(t, t.TempDir(), engine.Uncompressed, 1)
		target.take(source.export(engine.Range{WholeRing: true}))
		for _, name := range target.dataFiles() {
			n += try(os.Stat(name)).in(t).Size()
		}
		return n
	}
	whole := size()
	for i := 20; i < len(rows); i += 47 {
		source.ok(table.Row(rows[i].Tenant, rows[i].Box, rows[i].Subject).Delete(t.Context()))
	}
	atMost(t, "bytes imported after a few deletes, over those before", float64(size())/float64(whole), 1.15)
}
