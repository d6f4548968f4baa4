package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

const backupHelp = `Copy the database in DIR to the folder DEST, as one snapshot. A writer may have DIR open,
and is not held up.

DEST must be missing or empty, or hold an earlier backup of this database that has not
been written to. Then only the files that it lacks are copied, and it is replaced in one
step: if the command is stopped, the earlier backup is still whole. Every byte is read
and checked, in both folders, so damage to DIR is an error and damage to the data files
of DEST is mended.

A backup is an ordinary database. To restore one, back it up to a new folder. If DEST has
commits that DIR lacks, as when DIR was restored from an older backup, it is replaced only
with --discard-newer.`

const backupExamples = `  ringstone backup data /mnt/backups/data
  ringstone backup /mnt/backups/data restored`

func backupCommand() *cobra.Command {
	o := opener{readOnly: true}
	var options engine.BackupOptions
	cmd := &cobra.Command{
		Use:     "backup DIR DEST",
		Short:   "Copy a database, or bring its copy up to date",
		Long:    backupHelp,
		Example: backupExamples,
		Args:    cli.RequireArgs(2, 2, "the database's folder, and one for its backup"),
		RunE: o.runE(func(cmd *cobra.Command, db *engine.DB, args []string) error {
			s, err := db.BackupWith(cmd.Context(), args[0], options)
			if errors.Is(err, engine.ErrNewerBackup) {
				return fmt.Errorf("%w; use another folder, or give --discard-newer to lose them", err)
			}
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied %d of %s, %s of %s.\n",
					s.NewFiles, humanize.Count(s.Files, "file"), humanize.Size(s.NewBytes), humanize.Size(s.Bytes))
			}
			return err
		}),
	}
	o.addMemoryFlag(cmd)
	cmd.Flags().BoolVar(&options.DiscardNewer, "discard-newer", false, "replace a backup even if it has commits that DIR lacks")
	return cmd
}
