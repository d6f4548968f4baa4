package data

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// sequential is partitions written one after another, each in order, with text of a fixed length.
func sequential(partitions, rows, length, batch int) *Set {
	names := numbered("log-", partitions)
	text := corpus()
	s := &Set{Shape: Lines, Partitions: partitions, Rows: partitions * rows, Batch: batch, NameLen: len(names[0]), Appends: true}
	s.arrival = s.byPartition
	s.fill = func(r *Row, p, i int) {
		r.Name = names[p]
		r.Clustering = int64(i)
		r.Text = text.cut(hash(p, i), length, length)
	}
	return s
}

// blobs is values of 100 KiB. Version 0 arrives in key order, and the others in random order.
func blobs(partitions, version int) *Set {
	const rows, length = 8, 100 << 10
	s := sequential(partitions, rows, length, 10)
	s.Overwrites = 3
	s.version = func(version int) *Set { return blobs(partitions, version) }
	if version == 0 {
		return s
	}
	text := corpus()
	fillOriginal := s.fill
	s.fill = func(r *Row, p, i int) {
		fillOriginal(r, p, i)
		r.Text = text.cut(hash(p, version*rows+i), length, length)
	}
	s.Appends = false
	order := rand.New(rand.NewPCG(seed, uint64(version))).Perm(s.Rows)
	s.arrival = func(yield func(int, int) bool) {
		for _, n := range order {
			if !yield(s.Locate(n)) {
				return
			}
		}
	}
	return s
}

// wide is a few large partitions whose clustering keys are random even numbers.
func wide(partitions, rows int) *Set {
	names := numbered("set-", partitions)
	text := corpus()
	s := &Set{Shape: Lines, Partitions: partitions, Rows: partitions * rows, Batch: 100, NameLen: len(names[0])}
	s.arrival = s.acrossPartitions
	s.fill = func(r *Row, p, i int) {
		r.Name = names[p]
		r.Clustering = int64(hash(p, 2*i) &^ 1)
		r.Text = text.cut(hash(p, 2*i+1), 20, 60)
	}
	return s
}

// source is real text: a share of the installed Go source tree, a file a partition and a line a row.
func source(share float64) (*Set, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find the Go source tree: %w", err)
	}
	tree := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	s := &Set{Shape: Lines, Batch: 100, Appends: true, starts: []int32{0}}
	var names, lines []string
	owed := 1.0 // grows by share for each file; a file is taken whenever it reaches 1
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(path, ".go"):
			return nil
		}
		owed += share
		if owed < 1 {
			return nil
		}
		owed--
		content, err := fs.ReadFile(tree, path)
		if err != nil || !utf8.Valid(content) {
			return err
		}
		names = append(names, path)
		lines = append(lines, strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")...)
		s.starts = append(s.starts, int32(len(lines)))
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the Go source tree: %w", err)
	}
	s.Partitions = len(names)
	s.Rows = len(lines)
	s.arrival = s.byPartition
	s.fill = func(r *Row, p, i int) {
		r.Name = names[p]
		r.Clustering = int64(i + 1)
		r.Text = lines[int(s.starts[p])+i]
	}
	return s, nil
}
