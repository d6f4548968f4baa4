//go:build unix

package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

func TestDotDotResolvesAsTheSystemDoes(t *testing.T) {
	top := t.TempDir()
	db, err := engine.Open(filepath.Join(top, "real", "db"), nil)
	if err != nil {
		t.Fatal(err)
	}
	work := filepath.Join(top, "real", "work")
	link := filepath.Join(top, "link")
	if err := errors.Join(db.Close(), os.Mkdir(work, 0o755), os.Symlink(work, link)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(link)
	for _, test := range []struct {
		args   []string
		status int
	}{
		{[]string{"verify", "../db"}, 0},
		{[]string{"verify", link + "/../db"}, 0},
		{[]string{"salvage", "../db", "../db/inside"}, 2},
		{[]string{"salvage", "--schemas", link + "/../db", link + "/../db", link + "/../new"}, 0},
		{[]string{"verify", "../new"}, 0},
	} {
		var out bytes.Buffer
		if status := run(t.Context(), test.args, &out, &out); status != test.status {
			t.Errorf("%q: status %d, want %d: %s", test.args, status, test.status, &out)
		}
	}
}
