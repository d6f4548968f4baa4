// Package spectest reads the worked examples in docs/format/*.md, so that tests can hold
// the code to them. Only tests import it.
package spectest

import (
	"bytes"
	"encoding/hex"
	"os"
	"strconv"
	"strings"
	"testing"
)

// Example returns the bytes of the first hex block of the page at path. There "#" begins
// a comment, and "00*9" stands for nine zeros.
func Example(t testing.TB, path string) []byte {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return FirstBlock(t, path, string(page))
}

// FirstBlock is Example for text that is a part of the page at path.
func FirstBlock(t testing.TB, path, text string) (b []byte) {
	t.Helper()
	_, example, _ := strings.Cut(text, "```hex")
	example, _, _ = strings.Cut(example, "```")
	for line := range strings.Lines(example) {
		line, _, _ = strings.Cut(line, "#")
		for field := range strings.FieldsSeq(line) {
			digits, times, _ := strings.Cut(field, "*")
			n, _ := strconv.Atoi(times)
			value, err := hex.DecodeString(digits)
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			b = append(b, bytes.Repeat(value, max(n, 1))...)
		}
	}
	return b
}

// Match fails the test unless encoded is the Example of the page at path.
func Match(t testing.TB, path string, encoded []byte) {
	t.Helper()
	if want := Example(t, path); !bytes.Equal(encoded, want) {
		t.Errorf("%s:\nencoded    % x\ndocumented % x", path, encoded, want)
	}
}
