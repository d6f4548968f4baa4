package ringstone_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	goBlock       = regexp.MustCompile("(?s)```go\n(.*?)```")
	printsComment = regexp.MustCompile(`// prints (.*\n)`)
)

// TestGettingStartedRecipes pastes each recipe at the end of the first program's main, as the
// page tells its reader to, and compares the output with the "// prints" comments.
func TestGettingStartedRecipes(t *testing.T) {
	page, err := os.ReadFile("docs/getting-started.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := goBlock.FindAllStringSubmatch(string(page), -1)
	if len(blocks) < 2 {
		t.Fatalf("found %d blocks of Go, want a program and its recipes", len(blocks))
	}
	first := blocks[0][1]
	recipes := blocks[1:]

	// One program holds all the recipes, so that it is linked once. Its argument picks one.
	var cases strings.Builder
	for i, recipe := range recipes {
		fmt.Fprintf(&cases, "case \"%d\":\n%s", i, recipe[1])
	}
	const endOfMain = "}\n\nfunc check("
	if !strings.Contains(first, endOfMain) {
		t.Fatal("the first program has no func check after main")
	}
	text := strings.Replace(first, endOfMain, "switch os.Args[1] {\n"+cases.String()+"}\n"+endOfMain, 1)
	text = strings.Replace(text, "import (", `import ("errors"; "os"; "time"`, 1)

	dir := t.TempDir()
	source := filepath.Join(dir, "main.go")
	program := filepath.Join(dir, "recipes.exe")
	if err := os.WriteFile(source, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	output(t, exec.Command("go", "build", "-o", program, source))

	for i, recipe := range recipes {
		var want strings.Builder
		for _, comment := range printsComment.FindAllStringSubmatch(first+recipe[1], -1) {
			want.WriteString(comment[1])
		}
		cmd := exec.Command(program, fmt.Sprint(i))
		cmd.Dir = t.TempDir()
		if got := output(t, cmd); got != want.String() {
			t.Errorf("this recipe prints %q, and the page says %q:\n%s", got, &want, recipe[1])
		}
	}
}
