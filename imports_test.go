package ringstone_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ringstone/ringstone"

// layers lists the packages from the top down. Each imports only from its own layer and
// those below. A folder stands for the packages under it too.
var layers = [][]string{
	{"cmd", "examples", "internal/testing"},
	{"internal/tool"},
	{"engine"},
	{"internal/db/store"},
	{"internal/db/move"},
	{"internal/db/ingest"},
	{"internal/db/catalog"},
	{"internal/db/background"},
	{"internal/db/txn"},
	{"internal/db/commit"},
	{"internal/db/throttle", "internal/db/watch"},
	{"internal/db/read"},
	{"internal/db/backup"},
	{"internal/db/readonly"},
	{"compaction"},
	{"internal/db/version"},
	{"internal/db/clock", "internal/db/lifecycle", "internal/db/metrics"},
	{"wal", "memtable", "sstable"},
	{"internal/format"},
	{"internal/base"},
	{"keycodec"},
	{"internal/base/keyframe"},
}

// only narrows that for some packages, to all that they may import of this module.
var only = map[string][]string{
	"examples":               {"engine", "keycodec"},
	"internal/tool/cql":      {"engine", "keycodec", "internal/tool/cql", "internal/tool/literal", "internal/base/usertype"},
	"internal/tool/transfer": {"engine", "keycodec", "internal/tool/transfer", "internal/tool/literal", "internal/tool/humanize"},
	"internal/base/usertype": {"keycodec", "internal/base/errs"}, // so that CQL reaches a database only through engine
	"internal/testing/model": {"internal/testing/model"},         // it judges the engine, so it shares no code with it
}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

// layerOf returns the place of the lowest layer that has pkg, or -1.
func layerOf(pkg string) int {
	for i, layer := range slices.Backward(layers) {
		if within(pkg, layer...) {
			return i
		}
	}
	return -1
}

// sourceFiles returns the module's Go files for every system, less its tests.
func sourceFiles(t *testing.T) (files []string) {
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			if _, err := os.Stat(path.Join(name, "go.mod")); err == nil || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files = append(files, name)
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func TestImportOrder(t *testing.T) {
	for _, name := range sourceFiles(t) {
		pkg := path.Dir(name)
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/")
			if ours && layerOf(imported) < layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
			for folder, allowed := range only {
				if ours && within(pkg, folder) && !within(imported, allowed...) {
					t.Errorf("%s imports %s, and may import only %v", name, imported, allowed)
				}
			}
		}
	}
}

func TestEngineLinksFewModules(t *testing.T) {
	allowed := []string{
		module,
		"github.com/bits-and-blooms/bitset",
		"github.com/bits-and-blooms/bloom/v3",
		"github.com/google/btree",
		"github.com/klauspost/compress",
		"github.com/spaolacci/murmur3",
		"golang.org/x/sys",
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		cmd := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./engine")
		cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH=amd64")
		linked := slices.Compact(slices.Sorted(strings.FieldsSeq(output(t, cmd))))
		if !slices.Contains(linked, module) {
			t.Errorf("on %s go list gives %v, which lacks engine's own module", system, linked)
		}
		for _, m := range linked {
			if !slices.Contains(allowed, m) {
				t.Errorf("on %s engine links %s", system, m)
			}
		}
	}
}
