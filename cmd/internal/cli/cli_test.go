package cli

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/internal/format/manifest"
)

func TestVersionOf(t *testing.T) {
	const commit = "e5a464b0123456789abcdef0123456789abcdef0"
	checkout := func(version, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: commit}, {Key: "vcs.modified", Value: modified}}}
	}
	for _, c := range []struct {
		build *debug.BuildInfo
		want  string
	}{
		{&debug.BuildInfo{Main: debug.Module{Version: "v1.2.0"}}, "v1.2.0"},
		{&debug.BuildInfo{Main: debug.Module{Version: "v0.0.0-20240501120000-e5a464b01234"}}, "v0.0.0-20240501120000-e5a464b01234"},
		{checkout("v0.0.0-20240501120000-e5a464b01234", "false"), "(commit e5a464b01234)"},
		{checkout("(devel)", "false"), "(commit e5a464b01234)"},
		{checkout("v1.2.0", "false"), "v1.2.0 (commit e5a464b01234)"},
		{checkout("v1.2.0+dirty", "true"), "(commit e5a464b01234, modified)"},
		{&debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}, "(version unknown)"},
		{&debug.BuildInfo{Main: debug.Module{Version: "v1.2.0", Replace: &debug.Module{Path: "../clone"}}}, "(version unknown)"},
		{nil, "(version unknown)"},
	} {
		if got := versionOf(c.build); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestFormatIsTheOneWritten(t *testing.T) {
	const afterMagic = 8
	if written := binary.LittleEndian.Uint32(new(manifest.Manifest).Encode()[afterMagic:]); written != Format {
		t.Errorf("a manifest has format %d, and --version says %d", written, Format)
	}
}

func TestErrorsCannotSteerATerminal(t *testing.T) {
	root := &cobra.Command{Use: "tool", RunE: func(*cobra.Command, []string) error { return errors.New("a\x1b[2J\nb") }}
	var stderr strings.Builder
	if status := Run(t.Context(), root, []string{}, nil, io.Discard, &stderr); status != Failed || stderr.String() != "tool: a\\x1b[2J\nb\n" {
		t.Errorf("status %d and %q", status, &stderr)
	}
}

func TestBar(t *testing.T) {
	var screen strings.Builder
	hidden := NewBar(&screen, "working")
	hidden.Set(1, 2)
	hidden.Clear()
	if screen.Len() > 0 {
		t.Errorf("what is no terminal got %q", &screen)
	}
	for total, want := range map[int64]string{4000: "50%", -1: "2.0 KiB"} {
		screen.Reset()
		(&Bar{w: &screen, label: "working"}).Set(2000, total)
		if got := screen.String(); !strings.Contains(got, "working") || !strings.Contains(got, want) {
			t.Errorf("of %d: %q lacks its label or %q", total, got, want)
		}
	}
}
