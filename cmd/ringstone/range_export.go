package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

const rangeExportHelp = `Write a range of the named tables, or of all, to a parcel, as one snapshot. A writer may
have DIR open, and is not held up.

FILE appears only once it is whole and synced. One that exists is kept unless --force is
given, since it may be the only copy of a range that has been dropped.

A parcel holds the range's live values and its tombstones, and nothing else.

` + cli.KeyHelp

const rangeExportExamples = `  ringstone range export data readings --from=-100 --to=4611686018427387904 --out part.parcel
  ringstone range export data orders invoices --route=acme --out acme.parcel
  ringstone range export data --whole-ring --out - | ringstone range import copy -`

func rangeExportCommand() *cobra.Command {
	o := opener{readOnly: true}
	var flags rangeFlags
	var out string
	var force bool
	cmd := &cobra.Command{
		Use:     "export DIR [TABLE...] " + rangeUsage + " --out FILE",
		Short:   "Write a range to a parcel",
		Long:    rangeExportHelp,
		Example: rangeExportExamples,
		Args:    cli.RequireArgs(1, 0, "a database's folder"),
		RunE: o.runE(func(cmd *cobra.Command, db *engine.DB, tables []string) error {
			what, err := flags.resolve(db, tableNames(db, tables))
			if err != nil {
				return err
			}
			return exportParcel(cmd, db, what, out, force)
		}),
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write, or - for standard output")
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	_ = cmd.MarkFlagRequired("out") // it fails only for a flag that is not there
	o.addMemoryFlag(cmd)
	return cli.Interruptible(cmd)
}

func exportParcel(cmd *cobra.Command, db *engine.DB, what engine.Range, path string, force bool) error {
	report := cmd.OutOrStdout()
	if isStandardOutput(cmd, path) {
		if cli.IsTerminal(report) {
			return cli.UsageErrorf("a parcel is not text; send it to a file or a pipe")
		}
		report = cmd.ErrOrStderr()
	} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !force {
		return fmt.Errorf("%s exists; --force replaces it", humanize.Name(path))
	}
	snapshot, err := db.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	var receipt engine.Receipt
	err = writeOutput(cmd, path, func(w io.Writer) (err error) {
		receipt, err = snapshot.ExportRange(cmd.Context(), w, what)
		return err
	})
	if err != nil {
		return err
	}
	return reportParcel(report, "Exported", receipt)
}
