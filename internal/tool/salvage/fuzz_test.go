package salvage_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/sstable"
)

// The ways in which a fuzzer's input changes a file.
const (
	resealed = 1 << iota // the checksums are made good, so that the decoders are reached
	cutShort
	noManifest
)

// fuzzDamage calls try with the small database, one file of which has patch XORed into it.
// sealed is set if the file then lies under good checksums.
func fuzzDamage(f *testing.F, try func(t *testing.T, damaged folder, changed, sealed bool)) {
	sound := small()
	names := slices.Sorted(maps.Keys(sound))
	pages := map[string][]*sstable.Page{}
	for i, name := range names {
		offsets := []int64{33, 62, 70, 78} // in the WAL, the last is of a token
		if filepath.Ext(name) == ".sst" {
			pages[name] = sound.pages(f, name)
			offsets = nil
			for _, p := range pages[name] {
				offsets = append(offsets, p.Offset+4, p.Offset+min(p.Size/2, 70))
			}
		}
		for j, offset := range offsets {
			f.Add(uint8(i), uint16(offset), []byte{1}, uint8(resealed))
			f.Add(uint8(i), uint16(offset), []byte{0x80, 3}, uint8(j))
		}
	}
	f.Fuzz(func(t *testing.T, file uint8, offset uint16, patch []byte, how uint8) {
		name := names[int(file)%len(names)]
		damaged := sound.with(name, func(b []byte) []byte {
			at := int(offset) % len(b)
			for i := range min(len(patch), len(b)-at) {
				b[at+i] ^= patch[i]
			}
			if how&resealed != 0 {
				resealAll(sound, name, b, pages[name])
			}
			if how&cutShort != 0 {
				return b[:min(len(b), at+len(patch))]
			}
			return b
		})
		changed := !bytes.Equal(damaged[name], sound[name]) && name != sound.log() && name != "RESERVE"
		if how&noManifest != 0 {
			damaged = damaged.with("MANIFEST", remove)
			changed = true
		}
		try(t, damaged, changed, how&resealed != 0)
	})
}

func resealAll(sound folder, name string, b []byte, pages []*sstable.Page) {
	le := binary.LittleEndian
	switch filepath.Ext(name) {
	case ".sst":
		for _, p := range pages[:len(pages)-1] {
			reseal(b, p)
		}
		footer := b[len(b)-36:]
		le.PutUint32(footer[24:], wire.Checksum(0, footer[:24]))
	case ".log":
		frames := sound.frames()
		for i, at := range frames[:len(frames)-1] {
			salt := wire.Checksum(0, le.AppendUint64(slices.Concat(b[20:28], b[12:20]), uint64(at)))
			le.PutUint32(b[at+18:], wire.Checksum(salt, b[at+26:frames[i+1]]))
			le.PutUint32(b[at+22:], wire.Checksum(salt, b[at:at+22]))
		}
	default:
		if name == "RESERVE" {
			b = b[4:][:le.Uint32(sound[name])]
		}
		le.PutUint32(b[len(b)-4:], wire.Checksum(0, b[:len(b)-4]))
	}
}

// Verify finds whatever fails a checksum, and passes nothing that the engine cannot read.
// The commands that describe files survive the same bytes.
func FuzzVerify(f *testing.F) {
	fuzzDamage(f, func(t *testing.T, damaged folder, changed, sealed bool) {
		fs := damaged.disk(t)
		e := env.New(fs, nil)
		v, err := inspect.Verify(e, "db", nil)
		if err == nil {
			err = errors.Join(append(v.Errors, v.Print(io.Discard))...)
		}
		if errors.Is(err, errs.ErrVersion) && sealed {
			return
		}
		check(t, err)
		if _, err := read(t, fs, "db"); len(v.Problems) == 0 && (err != nil || changed && !sealed) {
			t.Fatalf("verify finds nothing, and reading gives %v", err)
		}
		describe(t, e, damaged)
	})
}

func describe(t *testing.T, e env.Env, damaged folder) {
	folder, err := dump.Pin(e, "db")
	check(t, err)
	defer folder.Close()
	_, err = dump.PrintLog(io.Discard, folder, dump.Times{})
	check(t, err)
	fileCache, err := dump.NewFileCache(e)
	check(t, err)
	defer fileCache.Close()
	for _, n := range folder.Files {
		if filepath.Base(folder.Path(n)) == first == bytes.Equal(damaged[first], small()[first]) {
			continue // it is the other that may have changed
		}
		s, err := fileCache.MapPages(folder.Path(n))
		check(t, err)
		_, err = inspect.Layout(io.Discard, s, nil)
		check(t, err)
		_, err = inspect.Meta(io.Discard, fileCache, s.Path, nil, dump.Times{})
		check(t, err)
	}
	source, err := dump.Open(e, "db")
	if err != nil {
		return
	}
	defer source.Close()
	// Errors are right here, and only a panic or a hang is not.
	for _, p := range source.SSTs {
		_ = dump.NewPrinter(io.Discard, dump.Options{Rows: true}).Add(p, dump.Everything)
		_ = dump.NewPrinter(io.Discard, dump.Options{Keys: true}).Add(p, dump.Everything)
	}
	for _, table := range source.Tables() {
		check(t, inspect.Ring(io.Discard, table, inspect.Levels(4<<20), 16))
		if point, err := inspect.PointOf(table.Schema, []string{"1", "1"}); err == nil {
			_ = inspect.Explain(io.Discard, source, table, point, dump.Times{})
		}
	}
}

// Salvage always builds a sound database. From damage that fails a checksum it invents
// nothing, and loses nothing without a word.
func FuzzSalvage(f *testing.F) {
	all := small().rows(f)
	_, uncovered := rescue(f, small().with(second, remove).disk(f), salvage.Options{})
	fuzzDamage(f, func(t *testing.T, damaged folder, _, sealed bool) {
		fs := damaged.disk(t)
		if _, err := salvage.Run(t.Context(), env.New(fs.Kill(), nil), "db", "new", salvage.Options{}); sealed && errors.Is(err, errs.ErrVersion) {
			return
		}
		report, got := rescue(t, fs, salvage.Options{})
		check(t, report.Print(io.Discard))
		if sealed {
			return
		}
		for at, text := range got {
			if text != all[at] && text != uncovered[at] && len(all[at]) < 4000 {
				t.Fatalf("stream %d at %x has %q, which was never written", at.stream, at.key, text)
			}
			if text != all[at] && text == uncovered[at] && len(report.Revived) == 0 {
				t.Fatalf("%q has come back, and the report is %+v", text, report)
			}
		}
		for at, text := range all {
			// A log that is cut short, or damaged at its end, passes for one that was never synced.
			if got[at] != text && len(report.Lost) == 0 && bytes.Equal(damaged[small().log()], small()[small().log()]) {
				t.Fatalf("%.100q is lost, and the report is %+v", text, report)
			}
		}
	})
}
