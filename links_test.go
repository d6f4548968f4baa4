package ringstone_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestSstdumpLinksNoParquet(t *testing.T) {
	packages := output(t, exec.Command("go", "list", "-deps", "./cmd/sstdump"))
	if strings.Contains(packages, "parquet") {
		t.Errorf("sstdump links Parquet:\n%s", packages)
	}
}
