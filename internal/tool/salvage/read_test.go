package salvage_test

import (
	"errors"
	"log/slog"
	"maps"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/tool/dump"
)

// rows are the rows and static rows that no range tombstone hides, as text with every stamp, and the
// range tombstones. They are by table, stream and key.
type rows map[place]string

type place struct {
	table  string
	stream int
	key    string
}

// read opens a database as the engine does, and merges all that it has.
func read(t testing.TB, fs env.FS, dir string) (rows, error) {
	clock := func() time.Time { return time.Date(2024, time.May, 1, 12, 0, 0, 0, time.UTC) }
	c := store.Config{Env: env.New(fs, clock), Dir: dir, ReadOnly: true, Memory: 16 << 20, Logger: slog.New(slog.DiscardHandler)}
	c.Tune()
	s, err := store.Open(c)
	if err != nil {
		return nil, err
	}
	all := rows{}
	m, err := s.Current.Pin()
	check(t, err)
	for _, table := range m.Tables {
		var sources version.Sources
		m.Sources(table.Schema.ID, &sources)
		for stream := range 3 {
			err = errors.Join(err, all.add(t, &sources, stream))
		}
	}
	m.Unpin()
	return all, errors.Join(err, s.Close())
}

func (all rows) add(t testing.TB, sources *version.Sources, stream int) error {
	text := dump.Text{Table: sources.Schema, Times: dump.Times{Raw: true}}
	section := row.Section(stream % 2)
	var merger version.Merger
	merger.Open(sources, &row.Scan{Range: row.Everything, Section: section, Layout: sources.Schema.Layouts[section]}, row.MaxRows)
	defer merger.Close()
	if stream == 2 {
		return merger.RangeTombstones.Each(row.Everything, func(tombstone row.RangeTombstone) bool {
			all[place{sources.Schema.Name, stream, string(tombstone.Lo)}] = text.RangeTombstone(tombstone)
			return true
		})
	}
	for {
		s, err := merger.Next(t.Context())
		if err != nil || s.From == s.To {
			return err
		}
		for i := s.From; i < s.To; i++ {
			w := s.Batch.Row(i)
			w.Filter(func(c *row.Cell) bool { return c.Time > s.Cover })
			if !w.Empty() {
				all[place{sources.Schema.Name, stream, string(s.Batch.Key(i))}] = text.Row(w)
			}
		}
	}
}

func (f folder) rows(t testing.TB) rows {
	all, err := read(t, f.disk(t), "db")
	check(t, err)
	return all
}

// less returns the entries that lost refuses.
func (all rows) less(lost func(place, string) bool) rows {
	all = maps.Clone(all)
	maps.DeleteFunc(all, lost)
	return all
}

func same(t testing.TB, what string, got, want rows) {
	t.Helper()
	for at, text := range want {
		if got[at] != text {
			t.Fatalf("%s: stream %d at %x has %.200q, want %.200q", what, at.stream, at.key, got[at], text)
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: %d entries, want %d", what, len(got), len(want))
	}
}
