package humanize_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ringstone/ringstone/internal/tool/humanize"
)

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0 B", 1023: "1023 B", 1024: "1.0 KiB", 1<<20 - 60: "1023.9 KiB", 1<<20 - 1: "1.0 MiB", 3 << 29: "1.5 GiB", math.MaxInt64: "8.0 EiB",
	} {
		if got := humanize.Size(bytes); got != want {
			t.Errorf("%d bytes: got %q, want %q", bytes, got, want)
		}
	}
}

func TestName(t *testing.T) {
	for text, want := range map[string]string{
		"São Paulo": "São Paulo", "": `""`, "a, b": `"a, b"`, "\x1b[2J": `"\x1b[2J"`, "a\u202eb": `"a\u202eb"`, "\xff": `"\xff"`,
	} {
		if got := humanize.Name(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func ExamplePrintable() {
	fmt.Println(humanize.Printable("é\t\x1b[2J\r\x7f\u009b\u202e\xff'"))
	// Output: é\t\x1b[2J\r\x7f\u009b\u202e\xff'
}
