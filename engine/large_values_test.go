package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/keycodec"
)

// photo is a row with a large value.
type photo struct {
	Album int `ringstone:",partition"`
	N     int `ringstone:",clustering"`
	Likes int
	Image []byte
}

const (
	imageSize      = 16 << 10
	photosPerFlush = 16
	photosPerAlbum = 4
)

// smallValueFiles makes a flush of photosPerFlush fill one file.
func smallValueFiles(c *store.Config) {
	c.Files.FileSize = photosPerFlush * imageSize
	c.Files.LargeValues.MinFileBytes = c.Files.FileSize / 8
	c.Policy.FileSize = c.Files.FileSize
	c.Policy.LevelBase = c.Files.FileSize / 32
	c.Policy.Slack = 2 * c.Files.FileSize
}

// photoRig is a rig with a table of photos, and a record of what that should hold.
type photoRig struct {
	*rig
	want   map[int][]byte // by the photo's number
	random *rand.ChaCha8
}

func newPhotoRig(t *testing.T, settings ...setting) *photoRig {
	r := newRig(t, append([]setting{smallValueFiles}, settings...)...)
	return &photoRig{rig: r, want: map[int][]byte{}, random: rand.NewChaCha8([32]byte{})}
}

func photosOf(t testing.TB, db *engine.DB) *engine.Table[photo] {
	return try(engine.OpenTable[photo](db, "photos", nil)).in(t)
}

func (r *photoRig) photos() *engine.Table[photo] { return photosOf(r, r.db) }

func (r *photoRig) newImage() []byte {
	image := make([]byte, imageSize)
	_, _ = r.random.Read(image) // it never fails
	return image
}

func (r *photoRig) putImage(n int, image []byte, opts ...engine.WriteOption) {
	r.Helper()
	r.want[n] = image
	r.ok(r.photos().Put(ctx, photo{Album: n / photosPerAlbum, N: n, Image: image}, opts...))
}

// settle flushes, and does the compaction that a busy database would.
func (r *photoRig) settle() {
	r.Helper()
	r.flush()
	for n := 0; try(r.db.Store().Compactor.Step(ctx)).in(r); n++ {
		if n > 1000 {
			r.Fatal("compaction does not end")
		}
	}
}

func (r *photoRig) idle() {
	r.Helper()
	r.flush()
	r.steps(func() {})
}

// load puts the photos from 0 to n-1.
func (r *photoRig) load(n int) {
	r.Helper()
	for i := range n {
		r.putImage(i, r.newImage())
		if (i+1)%photosPerFlush == 0 {
			r.settle()
		}
	}
}

// matches checks a database by a scan, and by a get of each photo.
func (r *photoRig) matches(db *engine.DB) {
	r.Helper()
	table := photosOf(r, db)
	all := try(table.Scan().All(ctx)).in(r)
	same(r, len(all), len(r.want))
	for _, p := range all {
		got := try(table.Get(ctx, p.Album, p.N)).in(r)
		if !bytes.Equal(p.Image, r.want[p.N]) || !bytes.Equal(got.Image, r.want[p.N]) {
			r.Fatalf("photo %d has the wrong image", p.N)
		}
	}
}

// amplification returns the size of the data files over that of the images, and checks Stats against the files.
func (r *photoRig) amplification() float64 {
	r.Helper()
	var size int64
	for _, name := range r.files(".sst") {
		size += int64(len(try(r.fs.ReadFile(name)).in(r)))
	}
	stats := r.stats("photos")
	same(r, stats.Bytes, size)
	same(r, stats.Files, len(r.files(".sst")))
	return float64(size) / float64(len(r.want)*imageSize)
}

// valueFiles returns the paths of the files that are kept only for their large values.
func (r *photoRig) valueFiles() (paths []string) {
	r.Helper()
	for _, f := range r.db.Store().Current.Peek().Named("photos").ValueFiles {
		if f.Retired {
			paths = append(paths, f.Path)
		}
	}
	if len(paths) == 0 {
		r.Fatal("there is no value file")
	}
	return paths
}

func TestMergesNeitherReadNorWriteLargeValues(t *testing.T) {
	r := newPhotoRig(t)
	r.load(32 * photosPerFlush)
	stats := r.stats("photos")
	atMost(t, "runs", stats.Runs, 6)
	atMost(t, "compacted over flushed", float64(stats.Compacted)/float64(stats.Flushed), 0.03)
	atMost(t, "read over flushed", float64(r.db.Stats().Read)/float64(stats.Flushed), 0.06)
	atMost(t, "space amplification", r.amplification(), 1.02)

	before := r.db.Stats().Read
	same(t, try(r.photos().Scan().Count(ctx)).in(t), 32*photosPerFlush)
	atMost(t, "read by a count, over flushed", float64(r.db.Stats().Read-before)/float64(stats.Flushed), 0.01)
	r.throughout(func() { r.matches(r.db) })
}

func TestOverwrittenLargeValuesComeBack(t *testing.T) {
	const photos = 24 * photosPerFlush
	r := newPhotoRig(t)
	r.load(photos)
	random := rand.New(r.random)
	worst := 0.0
	for range 4 * photos / photosPerFlush {
		for range photosPerFlush {
			r.putImage(random.IntN(photos), r.newImage())
		}
		r.settle()
		worst = max(worst, r.amplification())
		same(t, r.db.Store().Compactor.Throttle.Debt(), 0)
	}
	stats := r.stats("photos")
	atMost(t, "space amplification while busy", worst, 1.8)
	atMost(t, "compacted over flushed", float64(stats.Compacted)/float64(stats.Flushed), 1.0)
	r.idle()
	atMost(t, "space amplification when idle", r.amplification(), 1.2)
	r.matches(r.db)
}

func TestDeadLargeValuesComeBack(t *testing.T) {
	const photos = 16 * photosPerFlush
	doomed := func(n int) bool { return n/photosPerAlbum%4 == 0 }
	for name, remove := range map[string]func(r *photoRig, n int){
		"rows":   func(r *photoRig, n int) { r.ok(r.photos().Row(n/photosPerAlbum, n).Delete(ctx)) },
		"ranges": func(r *photoRig, n int) { r.ok(r.photos().Partition(n / photosPerAlbum).GE(0).DeleteRange(ctx)) },
		"routes": func(r *photoRig, n int) {
			r.ok(r.db.DropRange(ctx, engine.Range{Tables: []string{"photos"}, Route: []any{n / photosPerAlbum}}))
		},
		"expiry": func(r *photoRig, _ int) { r.pass(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newPhotoRig(t)
			for n := range photos {
				var opts []engine.WriteOption
				if name == "expiry" && doomed(n) {
					opts = append(opts, engine.TTL(time.Second))
				}
				r.putImage(n, r.newImage(), opts...)
				if (n+1)%photosPerFlush == 0 {
					r.settle()
				}
			}
			r.valueFiles()
			for n := range photos {
				if doomed(n) {
					remove(r, n)
					delete(r.want, n)
				}
			}
			r.idle()
			atMost(t, "space amplification", r.amplification(), 1.08)
			r.matches(r.db)
			r.ok(r.db.Truncate(ctx, "photos"))
			same(t, r.files(".sst"), nil)
		})
	}
}

func TestARangeDropFreesValueFilesOnAFullDisk(t *testing.T) {
	r := newPhotoRig(t)
	r.load(16 * photosPerFlush)
	before := r.fs.Used()
	r.fs.SetCapacity(before + 4*photosPerFlush*imageSize)
	r.db.Store().Versions.Manifest.NoteFull()
	half := keycodec.TokenRange{From: 0, To: keycodec.MaxToken}
	r.ok(r.db.DropRange(ctx, engine.Range{Tables: []string{"photos"}, Tokens: half}))
	atMost(t, "share of the disk still used", float64(r.fs.Used())/float64(before), 0.7)
}

func TestCompactNeedsRoomForOnlyAFewValueFiles(t *testing.T) {
	r := newPhotoRig(t)
	r.load(32 * photosPerFlush)
	r.fs.SetCapacity(r.fs.Used() + 6*photosPerFlush*imageSize)
	r.compact()
	r.matches(r.db)
}

func TestTheGreaterLargeValueWinsATie(t *testing.T) {
	r := newPhotoRig(t)
	greatest := map[int][]byte{}
	for round := range 4 {
		for n := range photosPerFlush {
			image := r.newImage()
			if n == round {
				image = image[:10] // a value in its block ties with references too
			}
			r.putImage(n, image, stamp(1))
			if bytes.Compare(image, greatest[n]) > 0 {
				greatest[n] = image
			}
		}
		r.flush()
	}
	r.want = greatest
	r.throughout(func() { r.matches(r.db) })
}

func TestLargeValuesOfAHurriedFlushAreCompressedLater(t *testing.T) {
	r := newPhotoRig(t, func(c *store.Config) { c.Hurried = func() bool { return true } })
	for n := range 6 * photosPerFlush {
		r.putImage(n, bytes.Repeat(r.newImage()[:imageSize/4], 4))
		if (n+1)%photosPerFlush == 0 {
			r.settle()
		}
	}
	if got := r.amplification(); got < 0.9 {
		t.Errorf("while hurried the files take %.2f of the images", got)
	}
	r.idle()
	atMost(t, "space amplification when idle", r.amplification(), 0.3)
	atMost(t, "compacted over the images", float64(r.stats("photos").Compacted)/float64(len(r.want)*imageSize), 0.35)
	r.matches(r.db)
}

func TestValueFilesOutliveTheWriterForItsReaders(t *testing.T) {
	r := newPhotoRig(t)
	r.load(8 * photosPerFlush)
	r.valueFiles()
	snapshot := try(r.db.Snapshot()).in(t)
	r.visit(r.fs, func(reader *rig) {
		r.ok(r.db.Truncate(ctx, "photos"))
		same(t, count(t, r.photos().In(snapshot).Scan()), len(r.want))
		atMost(t, "images over the pinned disk", float64(len(r.want)*imageSize)/float64(r.db.Stats().PinnedDisk), 1)
		snapshot.Close()
		same(t, r.files(".sst"), nil)
		r.matches(reader.db)
	}, readOnly)
}

func (r *photoRig) openCopy(dir string) *engine.DB {
	r.Helper()
	options := &engine.Options{ReadOnly: true}
	db := try(engine.OpenWith(dir, options, func(c *store.Config) { c.Env = env.New(r.fs, r.clock) })).in(r)
	r.Cleanup(func() { r.ok(db.Close()) })
	return db
}

func TestBackupsHaveValueFiles(t *testing.T) {
	r := newPhotoRig(t)
	r.load(4 * photosPerFlush)
	// The backup numbers the memtable's file, so later files of the database must be given other numbers.
	r.putImage(1000, r.newImage())
	try(r.db.Backup(ctx, "backup")).in(t)
	for n := range 4 * photosPerFlush {
		r.putImage(100+n, r.newImage())
		if (n+1)%photosPerFlush == 0 {
			r.settle()
		}
	}
	stats := try(r.db.Backup(ctx, "backup")).in(t)
	same(t, stats.Files, len(r.files(".sst")))
	atMost(t, "share copied again", float64(stats.NewBytes)/float64(stats.Bytes), 0.55)
	try(r.openCopy("backup").Backup(ctx, "restored")).in(t)
	r.matches(r.openCopy("restored"))
}

func TestAnExportHasTheLargeValues(t *testing.T) {
	r := newPhotoRig(t)
	r.load(8 * photosPerFlush)
	snapshot := try(r.db.Snapshot()).in(t)
	defer snapshot.Close()
	var parcel bytes.Buffer
	try(snapshot.ExportRange(ctx, &parcel, engine.Range{WholeRing: true})).in(t)
	target := newRig(t, smallValueFiles)
	try(target.db.ImportRange(ctx, &parcel)).in(t)
	r.matches(target.db)
}

func TestSplitWeighsLargeValues(t *testing.T) {
	r := newPhotoRig(t)
	r.load(16 * photosPerFlush)
	before := r.db.Stats().Read
	for _, tokens := range try(r.photos().Split(ctx, 4)).in(t) {
		rows := try(r.photos().Tokens(tokens).Count(ctx)).in(t)
		atMost(t, "share of one range", float64(rows)/float64(len(r.want)), 0.3)
	}
	atMost(t, "bytes read", r.db.Stats().Read-before, 8*imageSize)
}

// problems returns what verify finds in a file or a folder.
func (r *photoRig) problems(fs *crashfs.FS, name string) string {
	verdict := try(inspect.Verify(env.New(fs, nil), name, nil)).in(r)
	same(r, verdict.Errors, nil)
	var text strings.Builder
	for _, p := range verdict.Problems {
		fmt.Fprintf(&text, "%s: %s: %s\n", p.File, p.Cause, p.Effect)
	}
	return text.String()
}

// salvaged returns the photos that a salvage finds. Each must have the right image, or none.
func (r *photoRig) salvaged(fs *crashfs.FS) (report *salvage.Report, rows, images int) {
	r.Helper()
	report = try(salvage.Run(ctx, env.New(fs, r.clock), rigDir, "salvaged", salvage.Options{})).in(r)
	same(r, r.problems(fs, "salvaged"), "")
	db := try(engine.OpenWith("salvaged", nil, func(c *store.Config) { c.Env = env.New(fs, r.clock) })).in(r)
	defer db.Close()
	for _, p := range try(photosOf(r, db).Scan().All(ctx)).in(r) {
		rows++
		if len(p.Image) > 0 {
			images++
			same(r, p.Image, r.want[p.N])
		}
	}
	return report, rows, images
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not say %q", text, part)
		}
	}
}

func TestDamagedValueFiles(t *testing.T) {
	const photos = 4 * photosPerFlush
	r := newPhotoRig(t)
	r.load(photos)
	valueFiles := r.valueFiles()
	victim := valueFiles[0]
	r.ok(r.db.Close())
	sound := try(r.fs.ReadFile(victim)).in(t)
	flipped := func(offset int) *crashfs.FS {
		b := bytes.Clone(sound)
		b[offset]++
		fs := r.fs.Kill()
		r.ok(fs.WriteFile(victim, b))
		return fs
	}
	same(t, r.problems(r.fs, rigDir), "")

	t.Run("a value", func(t *testing.T) {
		fs := flipped(100)
		r.visit(fs.Kill(), func(damaged *rig) {
			table := photosOf(t, damaged.db)
			fails(t, errOf(table.Scan().All(ctx)), engine.ErrCorrupt, path.Base(victim))
			fails(t, damaged.db.Compact(ctx), engine.ErrCorrupt, path.Base(victim))
			fails(t, errOf(damaged.db.Backup(ctx, "backup")), engine.ErrCorrupt, path.Base(victim))
		})
		contains(t, r.problems(fs, rigDir), "of "+path.Base(victim)+": page fails its checksum: loses large values in rows of photos at (")
		report, rows, images := r.salvaged(fs)
		same(t, []int{len(report.Lost), rows, images}, []int{1, photos, photos - 1})
	})
	t.Run("its directory", func(t *testing.T) {
		for _, hasManifest := range []bool{true, false} {
			fs := flipped(len(sound) - 100)
			fails(t, r.twin(fs.Kill()).open(), engine.ErrCorrupt, path.Base(victim))
			contains(t, r.problems(fs, rigDir), victim+": directory: page fails its checksum: affects a value file")
			if !hasManifest {
				r.ok(fs.Remove(path.Join(rigDir, "MANIFEST")))
			}
			report, rows, images := r.salvaged(fs)
			same(t, []int{len(report.Lost), rows, images}, []int{0, photos, photos})
		}
	})
	for name, lose := range map[string]func(*crashfs.FS) error{
		"missing": func(fs *crashfs.FS) error { return fs.Remove(victim) },
		"another": func(fs *crashfs.FS) error { return fs.WriteFile(victim, try(fs.ReadFile(valueFiles[1])).in(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			fs := r.fs.Kill()
			r.ok(lose(fs))
			fails(t, r.twin(fs.Kill()).open(), engine.ErrCorrupt, path.Base(victim))
			contains(t, r.problems(fs, rigDir), victim+": ", "is missing: loses large values in rows of photos")
			_, rows, images := r.salvaged(fs)
			same(t, []int{rows, images}, []int{photos, photos - photosPerFlush})
		})
	}
}

func TestSalvageTakesNoRowFromAValueFile(t *testing.T) {
	r := newPhotoRig(t)
	r.load(8 * photosPerFlush)
	for n := range 5 { // enough for a merge, and too few for an eviction
		r.ok(r.photos().Row(n/photosPerAlbum, n).Delete(ctx))
		delete(r.want, n)
	}
	r.idle()
	same(t, r.stats("photos").Entries, int64(len(r.want))) // the tombstones are purged
	same(t, len(r.valueFiles()), 8)
	r.ok(r.db.Close())
	r.ok(r.fs.Remove(path.Join(rigDir, "MANIFEST")))
	_, rows, images := r.salvaged(r.fs)
	same(t, []int{rows, images}, []int{len(r.want), len(r.want)})
}

func TestAFileGivenByNameFindsItsValueFiles(t *testing.T) {
	r := newPhotoRig(t)
	r.load(4 * photosPerFlush)
	victim := r.valueFiles()[0]
	merged := r.db.Store().Current.Peek().Named("photos").Runs[0].SSTs[0].Path
	r.ok(r.db.Close())
	dumpAll := func() (string, error) {
		source := try(dump.Open(env.New(r.fs, nil), merged)).in(t)
		defer source.Close()
		var out strings.Builder
		printer := dump.NewPrinter(&out, dump.Options{Rows: true})
		err := printer.Add(source.SSTs[0], dump.Everything)
		r.ok(printer.Close())
		return out.String(), err
	}
	r.ok(r.fs.Remove(path.Join(rigDir, "MANIFEST")))
	r.ok(r.fs.Rename(victim, path.Join(rigDir, "000999.sst")))
	contains(t, try(dumpAll()).in(t), fmt.Sprintf("%x", r.want[0][:16]))
	same(t, r.problems(r.fs, merged), "")

	r.ok(r.fs.Remove(path.Join(rigDir, "000999.sst")))
	r.is(errOf(dumpAll()), engine.ErrCorrupt, "the value file with the ID", "is missing")
	contains(t, r.problems(r.fs, merged), "is missing: loses large values")
}

// BenchmarkLargeValues loads 100 KiB values on the real disk, and overwrites as many at random, with
// the values kept apart and not.
func BenchmarkLargeValues(b *testing.B) {
	const photos, size = 10_000, 100 << 10
	incompressible := noise(1, 1<<20)
	var text []byte
	for _, word := range incompressible[:200_000] {
		text = fmt.Appendf(text, "word%d ", word)
	}
	for _, c := range []struct {
		name    string
		source  []byte
		minSize int
	}{
		{"noise in rows", incompressible, 0}, {"noise apart", incompressible, 16 << 10},
		{"text in rows", text, 0}, {"text apart", text, 16 << 10},
	} {
		source, minSize := c.source, c.minSize
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				options := &engine.Options{Durability: engine.Buffered}
				db := try(engine.OpenWith(b.TempDir(), options, func(c *store.Config) { c.Files.LargeValues.MinSize = minSize })).in(b)
				table := photosOf(b, db)
				random := rand.New(rand.NewPCG(1, 1))
				for _, phase := range []string{"load", "overwrite"} {
					start, before := time.Now(), db.Stats().Tables[0].Compacted
					for n := range photos {
						if phase == "overwrite" {
							n = random.IntN(photos)
						}
						succeeds(b, table.Put(ctx, photo{Album: n, Image: source[random.IntN(len(source)-size):][:size]}))
					}
					b.ReportMetric(photos*size/1e6/time.Since(start).Seconds(), phase+"-MB/s")
					b.ReportMetric(float64(db.Stats().Tables[0].Compacted-before)/(photos*size), phase+"-compacted")
				}
				b.ReportMetric(float64(db.Stats().Tables[0].Bytes)/(photos*size), "disk")
				succeeds(b, db.Close())
			}
		})
	}
}
