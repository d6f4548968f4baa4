package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/salvage"
)

func (s *session) salvageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "salvage DIR DEST", Short: "Build a working database from a damaged one",
		Args: cli.RequireArgs(2, 2, "the damaged database's folder, and a new one to build"),
		Long: `Build a database in DEST from every block and commit that can be read in DIR, even if its
manifest is lost. DIR is only read. DEST must be new or empty, and does not open until it
is whole; after an interruption, run the same command again.

The report says what is lost, and where deleted or overwritten data may have come back.
The exit status is 0 if DEST was built, whatever was lost.`,
		Example: "  sstdump salvage data data.new\n  sstdump salvage --schemas backups/monday data data.new",
	}
	var o salvage.Options
	cmd.Flags().BoolVar(&o.Prefix, "prefix", false, "end the log at its first lost commit, so that those kept have no gap")
	cmd.Flags().BoolVar(&o.IgnoreManifest, "ignore-manifest", false, "take the manifest for lost, and use every file that is there")
	cmd.Flags().StringVar(&o.Schemas, "schemas", "", "if the manifest is lost, take tables that nothing else describes from the backup in `DIR`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if within(args[0], args[1]) {
			return cli.UsageErrorf("%s lies in %s, which is to stay as it is", args[1], args[0])
		}
		bar := cli.NewBar(s.stderr, "salvaging")
		o.Schemas = resolvePath(o.Schemas)
		o.Progress = bar.Set
		report, err := salvage.Run(cmd.Context(), s.env, args[0], args[1], o)
		bar.Clear()
		if err != nil {
			return err
		}
		return report.Print(s.stdout)
	}
	return cli.Interruptible(cmd)
}

// within reports whether path, which need not exist, is dir or lies under it.
func within(dir, path string) bool {
	outer, err := os.Stat(dir)
	if err != nil {
		return false // opening it will say why
	}
	path, _ = env.Abs(path)
	for {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if inner, err := os.Stat(path); err == nil && os.SameFile(outer, inner) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
}
