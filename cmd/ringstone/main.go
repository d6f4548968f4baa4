// Command ringstone creates, queries, loads and looks after Ringstone databases. Run it
// with --help for its commands.
//
// It holds flags and printing only: packages cql and transfer do the work, through the
// engine's public API. Each command is in the file of its name. Start with database.go.
package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
)

const help = `Work with a Ringstone database, which is a folder, without writing a program.

The exit status is 0 on success, 1 for an error, and 2 for wrong usage.`

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return cli.Run(ctx, rootCommand(), args, stdin, stdout, stderr)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{Use: "ringstone", Long: help}
	root.AddCommand(
		execCommand(), shellCommand(), importCommand(), exportCommand(), backupCommand(),
		statsCommand(), rangeCommand(), tokenCommand(), forgetDeletesCommand(),
	)
	return root
}
