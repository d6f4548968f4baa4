package inspect_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
)

// How Verify reports corruption is tested in package salvage.

var disk = env.New(env.OS(), nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type item struct {
	P    int32 `ringstone:"p,partition"`
	C    int32 `ringstone:"c,clustering"`
	N    int64
	Blob []byte
}

func open(t *testing.T) (string, *engine.DB, *engine.Table[item]) {
	dir := t.TempDir()
	db, err := engine.Open(dir, &engine.Options{Durability: engine.Written, Memory: 16 << 20})
	check(t, err)
	items, err := engine.OpenTable[item](db, "items", nil)
	check(t, err)
	return dir, db, items
}

// numberIn returns the number that pattern captures, in bytes if KiB follows it.
func numberIn(t *testing.T, text, pattern string) float64 {
	t.Helper()
	match := regexp.MustCompile(`(?m)` + strings.Replace(pattern, "N", `([\d.,]+)( KiB)?`, 1)).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %q in\n%s", pattern, text)
	}
	n, err := strconv.ParseFloat(match[1], 64)
	check(t, err)
	if match[2] != "" {
		n *= 1024
	}
	return n
}

// Random bytes take their own length whatever the encoding, so the sizes are known.
func TestSizesAndOffsets(t *testing.T) {
	dir, db, items := open(t)
	r := rand.NewChaCha8([32]byte{1})
	blob := make([]byte, 100_000)
	_, _ = r.Read(blob) // it cannot fail
	for i := range int32(5000) {
		check(t, items.Put(t.Context(), item{P: max(0, i-2999), C: i, N: int64(r.Uint64())}, engine.Buffered))
	}
	check(t, errors.Join(items.Put(t.Context(), item{P: -1, Blob: blob}), db.Close()))
	path := filepath.Join(dir, "000002.sst")
	fileCache, err := dump.NewFileCache(disk)
	check(t, err)
	defer fileCache.Close()

	var out strings.Builder
	damage, err := inspect.Meta(&out, fileCache, path, nil, dump.Times{})
	check(t, errors.Join(append(damage, err)...))
	for pattern, want := range map[string][2]float64{
		`^  n .* 5001 +N`:          {39_900, 40_300},
		`^  blob .* 1 +N  large 1`: {99_900, 101_000},
		`^  \(-1\) +1 +N`:          {99_900, 101_000},
		`^  \(0\) +3000 +N`:        {24_000, 40_000},
		`^  under 64 B +#{40} N`:   {2000, 2000},
		`^  under 64 KiB +# N$`:    {1, 1},
		`^  under 256 KiB +# N$`:   {1, 1},
		`^  filter +N`:             {2900, 3100},
		`\), N% false positives,`:  {0.2, 0.8},
	} {
		if got := numberIn(t, out.String(), pattern); got < want[0] || got > want[1] {
			t.Errorf("%s: %v, want %v, in\n%s", pattern, got, want, &out)
		}
	}

	out.Reset()
	pageMap, err := fileCache.MapPages(path)
	check(t, err)
	damage, err = inspect.Layout(&out, pageMap, nil)
	check(t, errors.Join(append(damage, err)...))
	b, err := os.ReadFile(path)
	check(t, err)
	end := 0
	kinds := map[string]byte{"rows": 0, "index": 3, "large": 4, "filter": 5, "directory": 7, "identity": 9}
	for _, page := range regexp.MustCompile(`(?m)^  (\d+) +(\d+) +([a-z]+)`).FindAllStringSubmatch(out.String(), -1) {
		if page[1] != strconv.Itoa(end) || page[3] != "footer" && b[end]>>4 != kinds[page[3]] {
			t.Fatalf("%q follows the page that ends at %d, where the tag is %#x", page[0], end, b[end])
		}
		end += int(numberIn(t, page[2], "N"))
	}
	if end != len(b) {
		t.Errorf("the pages end at %d of %d bytes", end, len(b))
	}
}

func TestVerifyWhileAWriterRuns(t *testing.T) {
	dir, db, items := open(t)
	done := make(chan error, 1)
	go func() {
		var err error
		for i := int32(0); i < 600 && err == nil; i++ {
			err = items.Put(t.Context(), item{P: i % 7, C: i})
			if i%20 == 0 {
				err = errors.Join(err, db.Flush(t.Context()))
			} else if i%50 == 0 {
				err = errors.Join(err, db.Compact(t.Context()))
			}
		}
		done <- errors.Join(err, db.Close())
	}()
	for writing := true; writing; {
		select {
		case err := <-done:
			check(t, err)
			writing = false
		default:
		}
		var done, total int64
		v, err := inspect.Verify(disk, dir, func(d, all int64) {
			if d < done || d > all {
				t.Errorf("progress goes from %d to %d, of %d", done, d, all)
			}
			done, total = d, all
		})
		if err != nil || len(v.Problems)+len(v.Errors) > 0 || done != total {
			t.Errorf("verify gives %+v, %v, after %d of %d bytes", v, err, done, total)
		}
	}
}

func TestManifestThatContradictsItsFiles(t *testing.T) {
	dir, db, items := open(t)
	for range 2 {
		for i := range int32(10) {
			check(t, items.Put(t.Context(), item{P: i, C: rand.Int32()}))
		}
		check(t, db.Flush(t.Context()))
	}
	check(t, db.Close())
	sound, err := os.ReadFile(filepath.Join(dir, manifest.Name))
	check(t, err)
	for cause, lie := range map[string]func(*manifest.Manifest, []manifest.SortedRun){
		"overlaps":           func(_ *manifest.Manifest, r []manifest.SortedRun) { r[0].Files = append(r[0].Files, r[1].Files...) },
		"lists one of":       func(_ *manifest.Manifest, r []manifest.SortedRun) { r[0].Files[0].Size++ },
		"does not have":      func(_ *manifest.Manifest, r []manifest.SortedRun) { r[0].Files[0].Bounds.Hi = []byte{0} },
		"later than":         func(m *manifest.Manifest, _ []manifest.SortedRun) { m.Time -= 1e9 },
		"not the manifest's": func(m *manifest.Manifest, _ []manifest.SortedRun) { m.Tables[0].Schema.Columns[2].Type = "double" },
	} {
		m, err := manifest.Decode("", sound)
		check(t, err)
		lie(m, m.Tables[0].Runs)
		check(t, os.WriteFile(filepath.Join(dir, manifest.Name), m.Encode(), 0o644))
		if v, err := inspect.Verify(disk, dir, nil); err != nil || len(v.Problems) == 0 || !strings.Contains(v.Problems[0].Cause, cause) {
			t.Errorf("verify gives %+v, %v; want %q", v, err, cause)
		}
	}
}
