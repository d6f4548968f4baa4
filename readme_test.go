// Package ringstone_test checks what holds for the repository as a whole.
package ringstone_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	// The tests build engine in another process. This keeps go test from using a cached
	// result after engine has changed.
	_ "github.com/ringstone/ringstone/engine"
)

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v", cmd, err)
	}
	return string(out)
}

func TestREADMEProgram(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	match := regexp.MustCompile("(?s)```go\\s+(package main.*?// prints ([^\r\n]*).*?)```").FindSubmatch(readme)
	if match == nil {
		t.Fatal("README.md has no Go program that says what it prints")
	}
	dir := t.TempDir()
	source := filepath.Join(dir, "main.go")
	program := filepath.Join(dir, "readme.exe")
	if err := os.WriteFile(source, match[1], 0o644); err != nil {
		t.Fatal(err)
	}
	output(t, exec.Command("go", "build", "-o", program, source))
	for range 2 { // the second run finds the first one's database
		cmd := exec.Command(program)
		cmd.Dir = dir
		if got, want := output(t, cmd), string(match[2])+"\n"; got != want {
			t.Errorf("it prints %q, and README.md says %q", got, want)
		}
	}
}

func TestREADMECommands(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil || testing.Short() {
		t.Skip("this needs a shell, and time to build the commands")
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	match := regexp.MustCompile("(?s)## The commands.*?```sh(.*?)```").FindSubmatch(readme)
	if match == nil {
		t.Fatal("README.md has no commands")
	}
	dir := t.TempDir()
	output(t, exec.Command("go", "build", "-o", dir, "./cmd/..."))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	script := exec.Command("sh", "-ec", string(match[1]))
	script.Dir = dir
	if got := output(t, script); !regexp.MustCompile(`Oslo +\| 2024-01-31 +\| +-3\.5`).MatchString(got) {
		t.Errorf("the commands do not print the newest row:\n%s", got)
	}
}
