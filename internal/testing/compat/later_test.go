package compat_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/sstable"
)

// These tests edit frozen bytes as a later release might write them, going by
// docs/format/versions.md and not by the code's own constants.

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

const footerSize = 36

// raise sets the byte at an offset to 2, and mends the checksum that ends b.
func raise(b []byte, offset int) {
	b[offset] = 2
	le.PutUint32(b[len(b)-4:], crc32.Checksum(b[:len(b)-4], castagnoli))
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(b), 0o600))
}

func refused(t *testing.T, call string, err error, words ...string) {
	t.Helper()
	lacks := func(word string) bool { return !strings.Contains(err.Error(), word) }
	if !errors.Is(err, engine.ErrVersion) || errors.Is(err, engine.ErrCorrupt) || slices.ContainsFunc(words, lacks) {
		t.Errorf("%s: got %v, want ErrVersion with %q", call, err, words)
	}
}

func TestLaterFilesAreRefused(t *testing.T) {
	manifest := func(b []byte) []byte { return b }
	footer := func(b []byte) []byte { return b[len(b)-footerSize:][:28] }
	header := func(b []byte) []byte { return b[:32] }
	const table = "000038.sst" // of table deep
	for _, c := range []struct {
		file    string
		checked func([]byte) []byte
		offset  int
		want    string
	}{
		{"MANIFEST", manifest, 8, "format 2"},
		{"MANIFEST", manifest, 12, "features 0x2"},
		{table, footer, 20, "format 2"},
		{table, footer, 16, "features 0x2"},
		{"000006.log", header, 9, "format 513"},
		{"000007.log", header, 9, "format 513"},
	} {
		t.Run(c.file+" "+c.want, func(t *testing.T) {
			dir := copyOf(t, "db")
			edit(t, filepath.Join(dir, c.file), func(b []byte) []byte { raise(c.checked(b), c.offset); return b })
			for _, leftover := range []string{"000001.log", "000999.sst", "MANIFEST.new"} { // an Open that goes on clears these
				must(t, os.WriteFile(filepath.Join(dir, leftover), []byte("left over"), 0o600))
			}
			before := sums(t, dir)
			e := env.New(env.OS(), nil)

			_, err := engine.Open(dir, at(soon))
			refused(t, "Open", err, c.file, c.want)
			_, err = engine.Open(dir, readOnly(at(soon)))
			refused(t, "Open read-only", err, c.file, c.want)
			v, err := inspect.Verify(e, dir, nil)
			if err == nil {
				err = errors.Join(v.Errors...)
			}
			refused(t, "verify", err, c.file, c.want)
			_, err = salvage.Run(ctx, e, dir, t.TempDir(), salvage.Options{})
			refused(t, "salvage", err, c.file, c.want)
			sameFiles(t, sums(t, dir), before)
		})
	}
}

func TestLaterBackupIsNotReplaced(t *testing.T) {
	db := open(t, copyOf(t, "backup"), readOnly(at(soon)))
	dir := copyOf(t, "backup")
	edit(t, filepath.Join(dir, "MANIFEST"), func(b []byte) []byte { raise(b, 8); return b })
	before := sums(t, dir)
	_, err := db.Backup(ctx, dir)
	refused(t, "Backup", err, "MANIFEST", "format 2")
	sameFiles(t, sums(t, dir), before)
}

func TestLaterMessagesAreRefused(t *testing.T) {
	dir := copyOf(t, "db")
	db := open(t, dir, at(soon))
	must(t, db.Compact(ctx))
	must(t, db.Close())
	db = open(t, dir, at(soon)) // with nothing left to do in the background
	before := sums(t, dir)

	parcel := fixture(t, "route.parcel")
	raise(parcel[:16], 8)
	_, err := db.ImportRange(ctx, bytes.NewReader(parcel))
	refused(t, "ImportRange", err, "parcel", "format 2")
	_, err = engine.ReadReceipt(ctx, bytes.NewReader(parcel))
	refused(t, "ReadReceipt", err, "parcel", "format 2")

	sealed := fixture(t, "batch.sealed")
	b := db.NewBatch()
	raise(sealed, 4)
	refused(t, "AddSealed", b.AddSealed(sealed), "sealed batch", "format 2")
	refused(t, "Commit", b.Commit(ctx), "sealed batch", "format 2")

	token, err := base64.RawURLEncoding.DecodeString(strings.Fields(string(fixture(t, "pages.txt")))[2])
	must(t, err)
	raise(token, 0)
	_, _, err = tableOf(t, db, "readings").Partition("roof").Page(ctx, 1, base64.RawURLEncoding.EncodeToString(token))
	refused(t, "Page", err, "page token", "format 2")

	sameFiles(t, sums(t, dir), before)
}

// withSection returns an SSTable whose directory begins with one more section.
func withSection(file, section []byte) []byte {
	footer := bytes.Clone(file[len(file)-footerSize:])
	offset := le.Uint64(footer)
	size, n := binary.Uvarint(file[offset+1:])
	sections := slices.Concat(section, file[offset+1:][n:][:size])
	page := append(binary.AppendUvarint([]byte{file[offset]}, uint64(len(sections))), sections...)
	page = le.AppendUint32(page, crc32.Update(uint32(offset), castagnoli, page))
	le.PutUint64(footer[8:], uint64(len(page)))
	le.PutUint32(footer[24:], crc32.Checksum(footer[:24], castagnoli))
	return slices.Concat(file[:offset], page, footer)
}

func TestOptionalAdditionsArePassedOver(t *testing.T) {
	_, _, m := frozenManifest(t)
	dir := copyOf(t, "db")
	grown := map[uint64]bool{}
	section := []byte{0xC8, 0x01, 4, 'h', 'i', 'n', 't'} // tag 200
	for _, table := range m.Tables {
		for _, run := range table.Runs {
			for i := range run.Files {
				f := &run.Files[i]
				edit(t, filepath.Join(dir, sstable.Name(f.Number)), func(b []byte) []byte {
					if !grown[f.Number] { // an excised file is listed twice
						b = withSection(b, section)
					}
					grown[f.Number], f.Size = true, int64(len(b))
					return b
				})
			}
		}
	}
	edit(t, filepath.Join(dir, "MANIFEST"), func([]byte) []byte { return m.Encode() })
	unknown := filepath.Join(dir, "000001.hints")
	must(t, os.WriteFile(unknown, nil, 0o600))

	verify(t, dir)
	want := expected(t, "db.txt")
	db := open(t, dir, readOnly(at(soon)))
	want.check(t, db)
	_, err := db.Backup(ctx, t.TempDir())
	must(t, errors.Join(err, db.Close()))

	db = open(t, dir, at(soon))
	must(t, db.Compact(ctx))
	want.check(t, db)
	_, err = os.Stat(unknown)
	must(t, err)
}
