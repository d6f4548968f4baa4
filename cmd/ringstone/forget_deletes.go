package main

import (
	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
)

const forgetDeletesHelp = `Let tables take the old writes and parcels that they refuse because those might bring back
a deleted row, whose tombstone has been purged. Such a row may then come back. Deletes that
are purged later are remembered as before.`

func forgetDeletesCommand() *cobra.Command {
	var o opener
	cmd := &cobra.Command{
		Use:     "forget-deletes DIR TABLE...",
		Short:   "Allow writes that are older than purged deletes",
		Long:    forgetDeletesHelp,
		Example: "  ringstone forget-deletes data readings",
		Args:    cli.RequireArgs(2, 0, "a database's folder, and then the tables"),
	}
	o.addMemoryFlag(cmd)
	cmd.RunE = o.runE(func(cmd *cobra.Command, db *engine.DB, tables []string) error {
		return db.ForgetDeletes(cmd.Context(), tableNames(db, tables)...)
	})
	return cmd
}
