package store

import (
	"errors"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
)

// outcome is what a flush or a compaction has made of one table.
type outcome struct {
	schema *schema.Table
	edit   version.Edit
}

func (o outcome) purges() bool { return len(o.edit.Purged) > 0 }

// errOvertaken means that a job purged a tombstone which a write made since needs, or
// merged rows that have since been dropped.
var errOvertaken = errors.New("a flush or compaction was overtaken")

// conclude installs the outcomes of a flush or compaction that began at the given
// moment. It passes over those for tables that have been truncated or dropped.
func (s *Store) conclude(began version.ReadPoint, outcomes []outcome, c change) error {
	// Only a caller's timestamp can be below a tombstone's, and none must arrive
	// between the check and the manifest.
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.purges() && o.schema.UserTimestamps }) {
		s.commitMu.Lock()
		defer s.commitMu.Unlock()
	}
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	now, err := s.Pin()
	if err != nil {
		return err
	}
	defer now.Unpin()

	known := map[*version.File]bool{}
	for f := range began.Files {
		known[f] = true
	}
	var edited []*version.Table
	var void []*version.File
	for _, o := range outcomes {
		made := slices.DeleteFunc(slices.Clone(o.edit.Files), func(f *version.File) bool { return known[f] })
		t := now.Table(o.schema.ID)
		if t == nil || t.Schema.Since != o.schema.Since {
			void = append(void, made...)
			continue
		}
		if !t.Keeps(began.Table(o.schema.ID), o.edit) || o.purges() && overtaken(now, o, known, c.flushed) {
			err = errOvertaken
		}
		edited = append(edited, t.Edited(o.edit))
		c.added = append(c.added, made...)
	}
	s.discard(void, false)
	if err != nil {
		s.discard(c.added, false)
		return err
	}
	c.tables = now.With(edited...)
	return s.install(c)
}

// overtaken checks the purge rule again, against all that has been written since a
// job began: to memtables, and for a compaction also to files that are not known.
func overtaken(now version.ReadPoint, o outcome, known map[*version.File]bool, flush bool) bool {
	newest := o.edit.Purged.Newest()
	var sources version.Sources
	now.Sources(o.schema.ID, &sources)
	if sources.Schema.GracePeriod() > o.schema.GracePeriod() || sources.Schema.UserTimestamps != o.schema.UserTimestamps {
		return true
	}
	if flush && sources.Schema != o.schema {
		return true // an import, whose files cannot be told from a compaction's
	} else if flush {
		sources.Memory = sources.Memory[:len(sources.Memory)-1] // the one being flushed
	} else {
		for p := range now.Table(o.schema.ID).SSTs {
			if !known[p.File] && p.Stats.MinLive <= newest {
				return true
			}
		}
	}
	return compaction.OldestInMemory(&sources) <= newest
}
