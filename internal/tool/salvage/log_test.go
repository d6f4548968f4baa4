package salvage_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/wal"
)

func (f folder) log() string {
	for name := range f {
		if filepath.Ext(name) == ".log" {
			return name
		}
	}
	panic("the folder has no log")
}

// frames returns where each frame of the WAL begins, and where the last ends.
func (f folder) frames() (offsets []int64) {
	b := f[f.log()]
	at := 32
	for ; at < len(b) && b[at] == 0xF7; at += 26 + int(b[at+2]) {
		offsets = append(offsets, int64(at))
	}
	return append(offsets, int64(at))
}

func TestADamagedFrameCostsOnlyItself(t *testing.T) {
	f := small()
	all := f.rows(t)
	frames := f.frames()
	log := f.log()
	last := int64(bytes.Index(f[log], []byte("logged 3")))
	for offset, i := int64(0), -1; frames[i+1] <= last || offset < frames[i+1]; offset += 3 {
		if offset >= frames[i+1] {
			i++
		}
		var held []byte
		if i >= 0 {
			held = f[log][frames[i]:frames[i+1]]
		}
		lost := func(_ place, text string) bool {
			_, value, _ := strings.Cut(text, `text="`)
			return strings.HasPrefix(value, "logged") && bytes.Contains(held, []byte(value[:8]))
		}
		what := fmt.Sprint("byte ", offset)
		fs := f.with(log, flip(offset)).disk(t)
		_, openErr := read(t, fs, "db")
		if v := verify(t, fs, "db"); (len(v.Problems) > 0) != (openErr != nil) || len(v.Problems) > 1 {
			t.Fatalf("%s: verify finds %+v, and opening gives %v", what, v.Problems, openErr)
		}
		report, got := rescue(t, fs, salvage.Options{})
		want := all.less(lost)
		same(t, what, got, want)
		if openErr != nil && len(report.Lost) != len(all)-len(want) || len(report.Lost)+len(report.Notes) != 1 {
			t.Fatalf("%s: the report is %+v", what, report)
		}
	}
}

func TestPrefixEndsAtTheFirstLoss(t *testing.T) {
	f := small()
	fs := f.with(f.log(), flip(int64(bytes.Index(f[f.log()], []byte("logged 1"))))).disk(t)
	_, got := rescue(t, fs, salvage.Options{Prefix: true})
	same(t, "prefix", got, f.rows(t).less(func(_ place, text string) bool {
		return strings.Contains(text, "logged") && !strings.Contains(text, "logged 0")
	}))
}

func TestWipedSegmentHeader(t *testing.T) {
	f := small()
	report, got := rescue(t, f.with(f.log(), func(b []byte) []byte { clear(b[:32]); return b }).disk(t), salvage.Options{Prefix: true})
	same(t, "no header", got, f.rows(t))
	if len(report.Lost) > 0 {
		t.Errorf("the report is %+v", report)
	}
}

// The segments after one that is missing, or that has lost its end, are kept.
func TestLaterSegments(t *testing.T) {
	f := small()
	records := [][]byte(nil)
	number, _ := wal.ParseName(f.log())
	_, err := wal.Replay(env.New(f.disk(t), nil), "db", number, func(r wal.Record) error {
		records = append(records, bytes.Clone(r.Data))
		return nil
	})
	check(t, err)
	for what, spoil := range map[string]func(fs *crashfs.FS, path string) error{
		"missing": (*crashfs.FS).Remove,
		"wiped": func(fs *crashfs.FS, path string) error {
			b, err := fs.ReadFile(path)
			return errors.Join(err, fs.WriteFile(path, b[:32]))
		},
	} {
		fs := f.with(f.log(), remove).disk(t)
		writeSegments(t, fs, number, records)
		check(t, spoil(fs, filepath.Join("db", wal.Name(number+1))))
		if v := verify(t, fs, "db"); len(v.Problems) != 1 || !strings.HasSuffix(v.Problems[0].File, wal.Name(number+1)) {
			t.Errorf("%s: verify finds %+v", what, v.Problems)
		}
		report, got := rescue(t, fs, salvage.Options{})
		same(t, what, got, f.rows(t).less(func(_ place, text string) bool { return strings.Contains(text, "logged 1") }))
		if len(report.Lost) != 1 || !strings.HasPrefix(report.Lost[0], "commit 67,") {
			t.Errorf("%s: the report is %+v", what, report)
		}
	}
}

// writeSegments writes a log with each record in a segment of its own.
func writeSegments(t *testing.T, fs env.FS, first uint64, records [][]byte) {
	w, err := wal.Create(env.New(fs, nil), "db", first)
	check(t, err)
	for _, record := range records {
		at, err := w.Append(nil, record)
		check(t, errors.Join(err, w.Wait(at, wal.Synced), w.Rotate()))
	}
	check(t, w.Close())
}
