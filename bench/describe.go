package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
)

// describe returns results with no samples yet, which say where and how they are to be taken.
func describe(o *options) (*result.Results, error) {
	r := result.New(result.Conditions{Hardware: hardware(), Go: runtime.Version(), Scale: o.scale})
	command := "go run ."
	isMissing := func(name string) bool { return !slices.Contains(engineNames(), name) }
	if tags := slices.DeleteFunc([]string{driver.RocksDB, driver.SQLite}, isMissing); len(tags) > 0 {
		command = "go run -tags " + strings.Join(tags, ",") + " ."
	}
	r.Commands = []string{strings.Join(append([]string{command}, o.args...), " ")}
	for _, e := range o.engines {
		version, err := e.Version()
		if err != nil {
			return nil, fmt.Errorf("version of %s: %w", e.Name, err)
		}
		r.Engines[e.Name] = result.Engine{Version: version, Settings: e.Settings}
	}
	return r, nil
}

// hardware leaves out what the system does not tell.
func hardware() string {
	parts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if model := find("/proc/cpuinfo", `model name\s*: (.+)`); model != "" {
		parts[0] += " of " + model
	}
	if kib, err := strconv.ParseFloat(find("/proc/meminfo", `MemTotal:\s*(\d+)`), 64); err == nil {
		parts = append(parts, fmt.Sprintf("%.0f GiB of memory", kib/(1<<20)))
	}
	return strings.Join(append(parts, runtime.GOOS+"/"+runtime.GOARCH), ", ")
}

// find returns the pattern's first group in a file, or "" if the file or the pattern is missing.
func find(path, pattern string) string {
	text, err := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); err == nil && match != nil {
		return string(match[1])
	}
	return ""
}
