package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/keycodec"
)

var update = flag.Bool("update", false, "rewrite the scenarios' expected output, and that in docs/sstdump.md")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sstdump": main}) }

// TestScenarios runs testdata/*.txtar, which have these commands of their own:
//
//	status N ARG...     run sstdump, want that exit status, and show positions as 0
//	like FILE           make stdout FILE's text if the two differ only in what blur hides
//	manual SECTION      check the commands and output in a section of docs/sstdump.md
//	flip FILE OFFSET    invert a byte
//	damage FILE KIND N  invert a byte of an SSTable's Nth page of a kind, from 0
//	spoil FILE TEXT     invert the byte where TEXT first begins
//	clip DIR TOKEN      clip the first file in the manifest to the tokens from TOKEN on
//	copy DIR DEST       copy a folder, as a crash would leave it
//	db ...              see fixture.do
func TestScenarios(t *testing.T) {
	docs, err := filepath.Abs("../../docs/sstdump.md")
	if err != nil {
		t.Fatal(err)
	}
	// On more cores a flush writes its tables in parallel, so the files' numbers vary.
	cores := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(cores) })
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update,
		Setup: func(e *testscript.Env) error {
			f := new(fixture)
			f.clock.Store(time.Date(2024, time.May, 1, 12, 0, 0, 0, time.UTC).UnixMicro())
			e.Values[fixtureKey{}] = f
			e.Defer(func() {
				if f.db != nil {
					_ = f.db.Close() // the scenario may have closed it
				}
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "like": like, "damage": damage, "clip": clip,
			"manual": func(ts *testscript.TestScript, _ bool, args []string) { manual(ts, docs, args[0]) },
			"flip":   func(ts *testscript.TestScript, _ bool, args []string) { flip(ts, args[0], number(ts, args[1])) },
			"spoil": func(ts *testscript.TestScript, _ bool, args []string) {
				flip(ts, args[0], strings.Index(ts.ReadFile(args[0]), args[1]))
			},
			"copy": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
			},
			"db": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Value(fixtureKey{}).(*fixture).do(ts, args[0], args[1:]))
			},
		},
	})
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func sstdump(ts *testscript.TestScript, args []string) (status int, stdout, stderr string) {
	var exit *exec.ExitError
	if err := ts.Exec("sstdump", args...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	stdout = ts.ReadFile("stdout")
	stderr = ts.ReadFile("stderr")
	if os.PathSeparator == '\\' {
		separator := regexp.MustCompile(`\\+(0\d{5}\.|MANIFEST)`)
		stdout = separator.ReplaceAllString(stdout, "/$1")
		stderr = separator.ReplaceAllString(stderr, "/$1")
	}
	return status, stdout, stderr
}

// Positions change with the encoding of blocks. Package dump's tests check them.
var position = regexp.MustCompile(`"position": \d+`)

func status(ts *testscript.TestScript, _ bool, args []string) {
	got, stdout, stderr := sstdump(ts, args[1:])
	if got != number(ts, args[0]) {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
	fmt.Fprint(ts.Stdout(), position.ReplaceAllString(stdout, `"position": 0`))
	fmt.Fprint(ts.Stderr(), stderr)
}

// encoded matches what follows from the encoding of blocks: offsets, sizes, the names of
// encodings and codecs, the histogram of sizes, and the spaces that align them. Package
// inspect's tests check those against the files.
var encoded = regexp.MustCompile(`(?m)("position": |\.sst@|\.log@|offset |index at |block at )\d+(, \d+)*|[\d.]+ (B|KiB|MiB)\b|` +
	`^  \d+ +\d+  \b|^ +(top|0x[\da-f.]*|schema|statistics|indexes|filter|symbols) +\d+( |$)|^  under .*\n|, (s2|zstd)\b|` +
	`\b(packed|scaled|plain|dictionary|symbols|fixed) \d+|has \d+ bytes, and the manifest lists one of \d+| +`)

func blur(s string) string { return encoded.ReplaceAllString(s, "") }

func like(ts *testscript.TestScript, _ bool, args []string) {
	got := ts.ReadFile("stdout")
	if want := ts.ReadFile(args[0]); !*update && blur(got) == blur(want) {
		got = want
	}
	fmt.Fprint(ts.Stdout(), got)
}

var example = regexp.MustCompile(`(?m)^\$ sstdump (.*)\n((?:[^$\x60\n].*\n|\n)*)`)

func manual(ts *testscript.TestScript, path, title string) {
	before, section, found := strings.Cut(ts.ReadFile(path), "\n## "+title+"\n")
	section, after, more := strings.Cut(section, "\n## ")
	if !found || !example.MatchString(section) {
		ts.Fatalf("%s has no example under %q", path, title)
	}
	section = example.ReplaceAllStringFunc(section, func(text string) string {
		part := example.FindStringSubmatch(text)
		_, stdout, stderr := sstdump(ts, strings.Fields(part[1]))
		if !*update && blur(stdout+stderr) != blur(part[2]) {
			ts.Fatalf("sstdump %s prints\n%s\nand not as in %s, which -update mends:\n%s", part[1], stdout+stderr, path, part[2])
		}
		return "$ sstdump " + part[1] + "\n" + stdout + stderr
	})
	if more {
		section += "\n## " + after
	}
	if *update {
		ts.Check(os.WriteFile(path, []byte(before+"\n## "+title+"\n"+section), 0o644))
	}
}

func flip(ts *testscript.TestScript, path string, offset int) {
	b := []byte(ts.ReadFile(path))
	b[offset] ^= 0xFF
	ts.Check(os.WriteFile(ts.MkAbs(path), b, 0o644))
}

func damage(ts *testscript.TestScript, _ bool, args []string) {
	fileCache, err := dump.NewFileCache(env.New(env.OS(), nil))
	ts.Check(err)
	defer fileCache.Close()
	pageMap, err := fileCache.MapPages(ts.MkAbs(args[0]))
	ts.Check(err)
	n := number(ts, args[2])
	for _, p := range pageMap.Pages {
		if p.Kind() != args[1] {
			continue
		}
		n--
		if n < 0 {
			flip(ts, args[0], int(p.Offset+p.Size/2))
			return
		}
	}
	ts.Fatalf("%s has too few pages of %s", args[0], args[1])
}

// clip does by hand what a merge or a drop does only until the background work catches up.
func clip(ts *testscript.TestScript, _ bool, args []string) {
	w := manifest.Writer{FS: env.OS(), Dir: ts.MkAbs(args[0])}
	m, err := manifest.Read(w.FS, w.Dir)
	ts.Check(err)
	token, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	m.Tables[0].Runs[0].Files[0].Bounds = row.Range{Lo: row.AppendToken(nil, keycodec.Token(token)), Hi: row.Everything.Hi}
	ts.Check(w.Write(m, 0))
}
