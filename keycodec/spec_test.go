package keycodec

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func readSpec() string { return string(must(os.ReadFile("../docs/format/keys.md"))) }

func TestSpecWorkedExample(t *testing.T) {
	c := must(NewCodec(
		[]Column{{Kind: KindText, Routing: true}, {Kind: KindSmallint}},
		[]Column{{Kind: KindTimestamp, Descending: true}, {Kind: KindBlob}}))
	key := must(c.AppendPartition(nil, []Value{parsed(KindText, "añb"), parsed(KindSmallint, "-2")}))
	key = must(c.AppendClustering(key, 0, []Value{parsed(KindTimestamp, "1970-01-01T00:00:01Z"), blob("\x00\xff")}))

	_, example, _ := strings.Cut(readSpec(), "## Worked example")
	lines := regexp.MustCompile(`(?m)^[0-9a-f]{2}( [0-9a-f]{2})*\b`).FindAllString(example, -1)
	if got, want := fmt.Sprintf("% x", key), strings.Join(lines, " "); got != want {
		t.Errorf("the key is %s, but the page shows %s", got, want)
	}
	if token := fmt.Sprint(keyToken(key)); !strings.Contains(example, token) {
		t.Errorf("the page does not show the token %s", token)
	}
}

func TestSpecComponentExamples(t *testing.T) {
	shown := map[Kind]bool{}
	row := regexp.MustCompile("(?m)^\\| (\\w+) \\|.*\\| `(.+)` \\| `([0-9a-f ]+)` \\|$")
	for _, m := range row.FindAllStringSubmatch(readSpec(), -1) {
		k := Type(m[1]).Kind()
		shown[k] = true
		if got := fmt.Sprintf("% x", appendComponent(nil, parsed(k, m[2]))); got != m[3] {
			t.Errorf("the %v %s is %s, but the page shows %s", k, m[2], got, m[3])
		}
	}
	for _, k := range allKinds() {
		if !shown[k] {
			t.Errorf("the page has no example of %v", k)
		}
	}
}
