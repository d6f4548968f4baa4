package ringstone_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	codeBlock  = regexp.MustCompile("(?s)```.*?```")
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug  = regexp.MustCompile(`[^a-z0-9 _-]`)
	sourcePath = regexp.MustCompile("`((?:cmd|compaction|engine|internal|keycodec|memtable|sstable|wal)/[a-z0-9_/.]+)`")
)

// prose returns a page without its code blocks.
func prose(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

func hasHeading(text, slug string) bool {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == slug {
			return true
		}
	}
	return false
}

func TestDocsNameWhatExists(t *testing.T) {
	pages := []string{"README.md", "CONTRIBUTING.md", "CHANGELOG.md", "bench/README.md"}
	for _, pattern := range []string{"docs/*.md", "docs/format/*.md"} {
		found, err := filepath.Glob(pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("found %d pages for %s: %v", len(found), pattern, err)
		}
		pages = append(pages, found...)
	}
	for _, page := range pages {
		text := prose(t, page)
		for _, l := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s has a broken link: %v", page, err)
				continue
			}
			if l[2] != "" && !hasHeading(prose(t, target), l[2]) {
				t.Errorf("%s links to #%s, which %s lacks", page, l[2], target)
			}
		}
		if filepath.Dir(page) == "bench" {
			continue // its paths are those of its own module
		}
		for _, p := range sourcePath.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(p[1]); err != nil {
				t.Errorf("%s names a missing file: %v", page, err)
			}
		}
	}
}
