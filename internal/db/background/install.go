package background

import (
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
)

// output is what a flush or a compaction has made of one table.
type output struct {
	schema *schema.Table // as the job saw it
	edit   version.Edit
}

func (o output) purges() bool { return len(o.edit.Purged) > 0 }

// purgesAmongUserTimestamps reports whether a write that arrives at any time may be older than
// a tombstone that the job has purged.
func (o output) purgesAmongUserTimestamps() bool { return o.purges() && o.schema.UserTimestamps }

// errStaleJob means that a job purged a tombstone which a write made since needs, or merged
// rows that have since been dropped.
var errStaleJob = errors.New("the inputs of a flush or compaction have changed")

// validateAndInstall installs the outputs of a job that began at a version, all or none, as
// part of a change. It takes over their files.
func (c *Config) validateAndInstall(began *version.Version, outputs []output, change version.Change) error {
	install := func(*commit.Appender) error {
		return c.Versions.Apply(func(*version.Version) (version.Change, error) { return c.validate(began, outputs, change) })
	}
	if slices.ContainsFunc(outputs, output.purgesAmongUserTimestamps) {
		// No back-dated write may arrive between the check and the manifest.
		return c.Pipeline.Exclusive(context.Background(), install)
	}
	return install(nil)
}

// validate adds the outputs to change, unless the job is stale. It passes over the outputs for
// tables that have been truncated or dropped, and discards the files that will not be installed.
func (c *Config) validate(began *version.Version, outputs []output, change version.Change) (version.Change, error) {
	latest, err := c.Current.Pin()
	if err != nil {
		return change, err
	}
	defer latest.Unpin()

	known := map[*version.File]bool{}
	for f := range began.Files {
		known[f] = true
	}
	var edited []*version.Table
	stale := false
	for _, o := range outputs {
		// A trivial move lists a file that is live already.
		written := slices.DeleteFunc(slices.Clone(o.edit.Files), func(f *version.File) bool { return known[f] })
		table := latest.Table(o.schema.ID)
		if table == nil || table.Schema.CreatedSeq != o.schema.CreatedSeq {
			c.Versions.Folder.Discard(written)
			continue
		}
		inputsChanged := !table.InputsUnchanged(began.Table(o.schema.ID), o.edit)
		purgeUnsafe := o.purges() && purgeConflicts(latest, o, known, change.Flushed != nil)
		if inputsChanged || purgeUnsafe {
			stale = true
		}
		edited = append(edited, table.Edited(o.edit))
		change.Added = append(change.Added, written...)
	}
	if stale {
		c.Versions.Folder.Discard(change.Added)
		return change, errStaleJob
	}
	change.Tables = latest.With(edited...)
	return change, nil
}

// purgeConflicts reports whether a tombstone that a job purged may hide something written since
// the job began. That is in a memtable or, if the job is a compaction, may have been flushed to a
// file that is not among those known at its start.
func purgeConflicts(latest version.ReadPoint, o output, known map[*version.File]bool, isFlush bool) bool {
	var sources version.Sources
	latest.Sources(o.schema.ID, &sources)
	graceGrew := sources.Schema.GracePeriod() > o.schema.GracePeriod()
	if graceGrew || sources.Schema.UserTimestamps != o.schema.UserTimestamps {
		return true
	}
	// The job has checked the grace period. What is left is the data written since.
	horizon := compaction.Horizon{GraceOver: row.Forever, OldestElsewhere: row.Forever}
	if isFlush {
		if sources.Schema != o.schema {
			return true // there may have been an import, whose files look like a compaction's
		}
		sources.Memtables = sources.Memtables[:len(sources.Memtables)-1] // less the one being flushed
	} else {
		for sst := range latest.Table(o.schema.ID).SSTs {
			if !known[sst.File] {
				horizon = horizon.Including(sst.Stats.MinValueTime)
			}
		}
	}
	horizon = horizon.Including(compaction.OldestInMemory(&sources))
	return horizon.MayHide(o.edit.Purged.Newest())
}
