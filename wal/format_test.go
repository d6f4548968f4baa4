package wal

import (
	"bytes"
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestWorkedExample(t *testing.T) {
	doc, err := os.ReadFile("../docs/format/log.md")
	ok(t, err)
	var want []byte
	for _, line := range regexp.MustCompile(`(?m)^ *\d+  ((?:[0-9a-f]{2} )+) `).FindAllSubmatch(doc, -1) {
		b, err := hex.DecodeString(strings.ReplaceAll(string(line[1]), " ", ""))
		ok(t, err)
		want = append(want, b...)
	}
	m := newModelOn(t, crashfs.New(), 7, 0)
	ok(t, errorOf(m.w.Append(nil, []byte("ring"))), errorOf(m.w.Append(nil, []byte("stone"))), m.close())
	if got := m.readSegment(7)[:m.end()]; !bytes.Equal(got, want) {
		t.Errorf("the Writer wrote\n% x\nand the example shows\n% x", got, want)
	}
}

func TestNewerVersionIsNotDamage(t *testing.T) {
	m := newModel(t, 0)
	data := m.readSegment(1)
	le.PutUint32(data[8:], formatVersion+1)
	le.PutUint32(data[28:], wire.Checksum(0, data[:28]))
	_, err := readAll(m.with(1, data), 1)
	wantError(t, err, errs.ErrVersion)
}
