package engine_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/wal"
)

const (
	damageLargestInput = 32 << 10
	damageMaxBytes     = 128 << 20
	damageMaxRows      = 1 << 20
	damageMaxSteps     = 100
)

func damageAllocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// damageExercise does all that can be done with a database whose checksums hold but
// whose bytes may mean anything. Each call must end, within a bound on memory, and may
// fail only by naming damage. It reports whether none failed.
func damageExercise(t testing.TB, fs env.FS) bool {
	ctx := context.Background()
	before := damageAllocated()
	sound := true
	check := func(err error) {
		t.Helper()
		sound = sound && err == nil
		if err != nil && !errors.Is(err, engine.ErrCorrupt) && !errors.Is(err, engine.ErrVersion) {
			t.Fatalf("an error of the wrong kind: %v", err)
		}
	}
	db, err := damageOpen(fs, engine.Options{})
	check(err)
	if err != nil {
		return false
	}
	read := func() {
		schemas, err := db.Schemas()
		damageMust(t, err)
		for _, s := range schemas {
			table, err := db.Table(s.Name)
			damageMust(t, err)
			for _, q := range []engine.Query[engine.Row]{table.Scan().StaticRows(), table.Scan().LimitPerPartition(2).Reverse()} {
				c := q.Cursor(ctx)
				for n := 0; c.Next(); n++ {
					c.Info(len(c.Row()) - 1)
					if n > damageMaxRows {
						t.Fatal("a scan does not end")
					}
				}
				check(c.Err())
			}
		}
		// A changed manifest may hold a table that the struct does not fit.
		if table, err := engine.OpenTable[damageRow](db, "t", nil); err == nil {
			for _, a := range damageRead(table) {
				check(a.err)
			}
		}
	}
	read()
	if _, err := json.Marshal(db.Stats()); err != nil {
		t.Fatalf("the statistics do not marshal: %v", err)
	}
	for steps, worked := 0, true; worked; steps++ {
		worked, err = db.Store().Compactor.Step(ctx)
		if steps > damageMaxSteps {
			t.Fatal("compaction does not end")
		}
		check(err)
	}
	check(db.Compact(ctx))
	read()
	check(db.Close())
	if n := damageAllocated() - before; n > damageMaxBytes {
		t.Fatalf("allocated %d bytes", n)
	}
	return sound
}

// damageFuzz fuzzes the database that mount makes of an input. The seeds must pass as
// sound, which shows that inputs get past the checksums.
func damageFuzz(f *testing.F, seeds [][]byte, mount func(testing.TB, []byte) env.FS) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) > damageLargestInput {
			return
		}
		isSeed := slices.ContainsFunc(seeds, func(seed []byte) bool { return bytes.Equal(seed, input) })
		if !damageExercise(t, mount(t, append([]byte{}, input...))) && isSeed {
			t.Fatal("a seed was taken for damage")
		}
	})
}

func damageEditManifest(t testing.TB, image damageImage, edit func(*manifest.Manifest)) damageImage {
	m, err := manifest.Decode(manifest.Name, image[manifest.Name])
	damageMust(t, err)
	edit(m)
	return image.with(manifest.Name, m.Encode())
}

// damageRepairChecksums repairs the checksums of an SSTable's footer and of its pages, as far
// as their lengths lead.
func damageRepairChecksums(b []byte) []byte {
	const footerSize, footerChecked = 36, 24
	footer := len(b) - footerSize
	if footer < 0 {
		return b
	}
	binary.LittleEndian.PutUint32(b[footer+footerChecked:], wire.Checksum(0, b[footer:][:footerChecked]))
	for at := 0; at < footer; {
		in := wire.NewReader(b[at:footer])
		in.Byte()  // the kind
		in.Bytes() // the payload
		sum := in.Take(4)
		if in.Failed() {
			break
		}
		end := footer - in.Len()
		binary.LittleEndian.PutUint32(sum, wire.Checksum(uint32(at), b[at:end-4]))
		at = end
	}
	return b
}

// damageReplacer returns a mount that puts its input, with repaired checksums, in place of the image's
// newest SSTable.
func damageReplacer(image damageImage) func(testing.TB, []byte) env.FS {
	name := slices.Max(image.names(".sst"))
	return func(t testing.TB, input []byte) env.FS {
		return damageEditManifest(t, image.with(name, damageRepairChecksums(input)), func(m *manifest.Manifest) {
			m.Tables[0].Runs[0].Files[0].Size = int64(len(input)) // the newest run comes first
		}).mount(t)
	}
}

// damageTextFile returns an SSTable of many partitions, with enough text for a symbol table.
func damageTextFile(t testing.TB) []byte {
	fs := env.Memory()
	db, err := engine.OpenWith(damageDir, nil, func(c *store.Config) { c.Env = env.New(fs, func() time.Time { return damageNow }) })
	damageMust(t, err)
	table, err := engine.OpenTable[damageRow](db, "t", nil)
	damageMust(t, err)
	for i := range 80 {
		note := fmt.Sprint(i, strings.Repeat(" the reading was as expected", 10+i%7))
		damageMust(t, table.Put(context.Background(), damageRow{Tenant: damageTenants[i%3], Device: int32(i % 20), At: int64(i), Note: note}))
	}
	damageMust(t, db.Close())
	image := damageCapture(t, fs)
	b := image[image.names(".sst")[0]]
	if b[0]>>4 != 6 {
		t.Fatal("the file does not begin with a symbol table")
	}
	return b
}

func FuzzSSTable(f *testing.F) {
	image := damageFiles(f, engine.Options{})
	seeds := [][]byte{damageTextFile(f)}
	for _, image := range []damageImage{image, damageFiles(f, engine.Options{Compression: engine.Zstd})} {
		for _, name := range image.names(".sst") {
			seeds = append(seeds, image[name])
		}
	}
	damageFuzz(f, seeds, damageReplacer(image))
}

// A fuzzer finds few of a file's fields in a short run. This reaches each of them.
func TestFlipsUnderRepairedChecksums(t *testing.T) {
	image := damageFiles(t, engine.Options{})
	content := image[slices.Max(image.names(".sst"))]
	mount := damageReplacer(image)
	passed := 0
	for at := range content {
		// The sketch is a long sequence of zeros that all mean the same.
		if bytes.HasSuffix(content[:at], make([]byte, 16)) && content[at] == 0 {
			continue
		}
		if damageExercise(t, mount(t, damageFlip(content, at))) {
			passed++
		}
	}
	if passed == 0 {
		t.Error("no flip got past the checksums")
	}
}

func FuzzManifest(f *testing.F) {
	image := damageFiles(f, engine.Options{})
	merging := damageEditManifest(f, image, func(m *manifest.Manifest) {
		runs := m.Tables[0].Runs
		runs[0].Into, runs[0].Files[0].Bounds.Hi = runs[1].ID, []byte{0xFF}
	})
	var seeds [][]byte
	for _, b := range [][]byte{image[manifest.Name], merging[manifest.Name]} {
		seeds = append(seeds, b[:len(b)-4])
	}
	damageFuzz(f, seeds, func(t testing.TB, input []byte) env.FS {
		return image.with(manifest.Name, binary.LittleEndian.AppendUint32(input, wire.Checksum(0, input))).mount(t)
	})
}

// FuzzBatch replays one commit record over a database of two files.
func FuzzBatch(f *testing.F) {
	fs, db, table := damageCreate(f, engine.Options{})
	for _, commit := range damageCommits(db, table, 2) {
		damageMust(f, commit())
	}
	m, err := manifest.Read(fs, damageDir)
	damageMust(f, err)
	var seeds [][]byte
	var joined []byte
	var checker batch.Checker
	schemaOf := func(uint32) *schema.Table { return m.Tables[0].Schema }
	_, err = wal.Replay(env.New(fs, nil), damageDir, m.Log, func(r wal.Record) error {
		seeds = append(seeds, bytes.Clone(r.Data))
		h, ops, _ := checker.Next(r.Data, schemaOf)
		if joined == nil {
			h.Packed = false
			joined = h.Append(nil)
		}
		joined = append(joined, ops...)
		return nil
	})
	damageMust(f, err)

	const segment = 100
	image := damageEditManifest(f, damageFiles(f, engine.Options{}), func(m *manifest.Manifest) { m.Log, m.LastLog = segment, segment })
	damageFuzz(f, append(seeds, joined), func(t testing.TB, input []byte) env.FS {
		fs := image.mount(t)
		log, err := wal.Create(env.New(fs, nil), damageDir, segment)
		damageMust(t, err)
		_, err = log.Append(input, nil)
		damageMust(t, errors.Join(err, log.Close()))
		return fs
	})
}
