package main

import (
	"errors"
	"io"
	"os"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/tool/transfer"
)

// writeOutput sends what write gives to where --out says.
func writeOutput(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	switch stdout := cmd.OutOrStdout(); {
	case path == "":
		return cli.UsageErrorf("--out needs the name of a file")
	case !isStandardOutput(cmd, path):
		return transfer.WriteFile(path, write)
	case cli.IsTerminal(stdout):
		terminal := transform.NewWriter(stdout, runes.Map(harmlessRune))
		return errors.Join(write(terminal), terminal.Close())
	default:
		return write(stdout)
	}
}

// isStandardOutput reports whether path is - or another name of where standard output
// goes, such as /dev/stdout.
func isStandardOutput(cmd *cobra.Command, path string) bool {
	if path == transfer.StandardStream {
		return true
	}
	stdout, ok := cmd.OutOrStdout().(*os.File)
	if !ok {
		return false
	}
	opened, err := stdout.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

// harmlessRune replaces a control character with its symbol from Unicode's Control Pictures.
func harmlessRune(r rune) rune {
	switch {
	case r == '\n' || r == '\t' || !unicode.IsControl(r):
		return r
	case r < ' ':
		return '␀' + r
	}
	return unicode.ReplacementChar
}
