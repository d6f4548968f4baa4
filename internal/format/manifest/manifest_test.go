package manifest_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/testing/spectest"
)

func example() *manifest.Manifest {
	table, _ := schema.New(schema.Definition{ID: 1, Name: "t", Grace: schema.AutomaticGrace}.With(
		schema.Column{Name: "k", Type: "int", Role: schema.Partition},
		schema.Column{Name: "at", Type: "time", Role: schema.Clustering, Descending: true},
	))
	return &manifest.Manifest{
		Counters: manifest.Counters{ID: 0xD1CE, Time: 1002, Clock: 1000, Seq: 7, Log: 3, LastLog: 3, LastFile: 5, LastTable: 1, Changes: 1},
		Tables: []manifest.Table{{Schema: table, Runs: []manifest.SortedRun{
			{ID: 3, Into: 1, Files: []manifest.File{{Number: 4, Size: 1500, Bounds: row.Range{Lo: []byte{0x80}, Hi: []byte{0xC0}}}}},
			{ID: 1, Files: []manifest.File{{Number: 5, Size: 2000}}},
		}}},
	}
}

func TestDocumentedManifest(t *testing.T) {
	spectest.Match(t, "../../../docs/format/manifest.md", example().Encode())
}

func TestRoundTrip(t *testing.T) {
	m := example()
	m.Times = manifest.Times{
		Steps: []manifest.Step{{From: -5, To: 9, Size: 8, Until: 1 << 60}}, Rollbacks: []row.Rollback{{From: 1, To: 2, Written: 3, Peak: 4}},
		SharedLag: 7, Ahead: []manifest.TableTimes{{Table: 1, Last: 30, Leads: []manifest.Lead{{Since: 1, First: 20, Last: 30}}}},
	}
	m.Tables[0].Purged = purged.Record{Map: purged.Map{{First: 3, Last: 1<<32 - 1, Time: -4}}, Imported: true, ImportedUpTo: 6}
	m.Tables[0].ValueFiles = []manifest.ValueFile{{Number: 2, Size: 9000, ID: [16]byte{1, 15: 2}}}
	m.MarkBackup()
	got, err := manifest.Decode("m", m.Encode())
	if err == nil && !reflect.DeepEqual(got.Tables[0].ValueFiles, m.Tables[0].ValueFiles) {
		t.Errorf("got the value files %+v", got.Tables[0].ValueFiles)
	}
	if err != nil || !reflect.DeepEqual(got.Counters, m.Counters) || !reflect.DeepEqual(got.Tables[0].Purged, m.Tables[0].Purged) || !bytes.Equal(got.Encode(), m.Encode()) {
		t.Errorf("got %+v, %v; want %+v", got, err, m)
	}
}

func TestLaterFormatsAreRefusedByName(t *testing.T) {
	for at, want := range map[int]string{8: "db/M: manifest format 2", 12: "db/M: database requires unknown features 0x2"} {
		b := example().Encode()
		b[at], b = 2, b[:len(b)-4]
		_, err := manifest.Decode("db/M", binary.LittleEndian.AppendUint32(b, wire.Checksum(0, b)))
		if !errors.Is(err, errs.ErrVersion) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrVersion with %q", err, want)
		}
	}
}

// Each of these would let later work overwrite a live file, lose a run or never end.
func TestContradictionsAreCorruption(t *testing.T) {
	type runs = []manifest.SortedRun
	for name, edit := range map[string]func(*manifest.Manifest, runs){
		"table twice":           func(m *manifest.Manifest, _ runs) { m.Tables = append(m.Tables, m.Tables[0]) },
		"table beyond the last": func(m *manifest.Manifest, _ runs) { m.LastTable = 0 },
		"file beyond the last":  func(m *manifest.Manifest, _ runs) { m.LastFile = 4 },
		"value file beyond the last": func(m *manifest.Manifest, _ runs) {
			m.Tables[0].ValueFiles = []manifest.ValueFile{{Number: 6}}
		},
		"last file would wrap": func(m *manifest.Manifest, _ runs) { m.LastFile = math.MaxUint64 },
		"run beyond the last":  func(_ *manifest.Manifest, r runs) { r[0].ID = 6 },
		"run zero":             func(_ *manifest.Manifest, r runs) { r[0].ID = 0 },
		"run twice":            func(_ *manifest.Manifest, r runs) { r[0].ID, r[0].Into = 1, 0 },
		"run into itself":      func(_ *manifest.Manifest, r runs) { r[0].Into = 3 },
		"runs into each other": func(_ *manifest.Manifest, r runs) { r[1].Into = 3 },
		"run into a cycle":     func(_ *manifest.Manifest, r runs) { r[1].Into = 1 },
		"run without a file":   func(_ *manifest.Manifest, r runs) { r[0].Files = nil },
	} {
		m := example()
		edit(m, m.Tables[0].Runs)
		if _, err := manifest.Decode("db/M", m.Encode()); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), "db/M") {
			t.Errorf("%s: got %v, want ErrCorrupt with the file", name, err)
		}
	}
}

func TestMergesWithoutACycleAreValid(t *testing.T) {
	// Of runs 1 to 4: a chain each way, a fan, and two into a run that has gone.
	for _, into := range [][]uint64{{2, 3, 4, 0}, {0, 1, 2, 3}, {3, 3, 0, 3}, {5, 5, 1, 0}} {
		m := example()
		files := m.Tables[0].Runs[1].Files
		m.Tables[0].Runs = nil
		for i := range into {
			m.Tables[0].Runs = append(m.Tables[0].Runs, manifest.SortedRun{ID: uint64(i + 1), Into: into[i], Files: files})
		}
		if _, err := manifest.Decode("m", m.Encode()); err != nil {
			t.Errorf("%v: %v", into, err)
		}
	}
}

// troubledFS is full for as long as the reserve exists, or cannot sync its folder.
type troubledFS struct {
	env.FS
	full    bool
	syncErr error
}

func (fs *troubledFS) Create(name string) (env.File, error) {
	if fs.full {
		return nil, errs.ErrNoSpace
	}
	return fs.FS.Create(name)
}

func (fs *troubledFS) Rename(name, to string) error {
	err := fs.FS.Rename(name, to)
	fs.full = fs.full && (err != nil || !strings.HasSuffix(name, manifest.ReserveName))
	return err
}

func (fs *troubledFS) SyncDir(string) error { return fs.syncErr }

func TestFailedWriteSaysWhichManifestIsInForce(t *testing.T) {
	broken := errors.New("broken")
	for name, test := range map[string]struct {
		fs       troubledFS
		need     manifest.WriteFlags
		err      error
		replaced bool
	}{
		"full disk":                {troubledFS{full: true}, 0, errs.ErrNoSpace, false},
		"full disk, freeing space": {troubledFS{full: true}, manifest.FreesSpace, nil, true},
		"new files not durable":    {troubledFS{syncErr: broken}, manifest.NewFiles, broken, false},
		"rename not durable":       {troubledFS{syncErr: broken}, 0, broken, true},
	} {
		fs := env.Memory()
		m := example()
		w := manifest.Writer{FS: fs, Dir: "db"}
		if err := errors.Join(fs.MkdirAll("db"), w.Write(m, 0)); err != nil {
			t.Fatal(err)
		}
		m.Seq++
		test.fs.FS, w.FS = fs, &test.fs
		err := w.Write(m, test.need)
		if !errors.Is(err, test.err) || errors.Is(err, manifest.ErrUncertain) != (test.replaced && test.err != nil) {
			t.Errorf("%s: got %v, want %v", name, err, test.err)
		}
		if got, err := manifest.Read(fs, "db"); err != nil || (got.Seq == m.Seq) != test.replaced {
			t.Errorf("%s: then read %+v, %v", name, got, err)
		}
		if names, _ := fs.List("db"); fmt.Sprint(names) != "[MANIFEST RESERVE]" {
			t.Errorf("%s: the folder holds %v", name, names)
		}
	}
}
