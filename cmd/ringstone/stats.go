package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/humanize"
)

const statsHelp = `Show the size and shape of each table in DIR. A writer may have DIR open. Its memory,
cache and rates are known only to itself, through DB.Stats.

The figures are of the tables' files. Commits that are still only in the log are summed
up apart.

  ~rows    an estimate of the live rows
  entries  rows, static rows and tombstones, live or not
  ~dead    an estimate of what a full compaction would free
  runs     how many sources a scan merges; expect up to three on each level

A level is a size of run, which follows from the memory budget: give the writer's as --memory.`

const statsExamples = `  ringstone stats data
  ringstone stats data --format json | jq '.tables[] | {name, bytes}'`

func statsCommand() *cobra.Command {
	o := opener{readOnly: true}
	write := folderStats.writeTables
	cmd := &cobra.Command{
		Use:     "stats DIR",
		Short:   "Show the size and shape of a database's tables",
		Long:    statsHelp,
		Example: statsExamples,
		Args:    needFolder,
		RunE: o.runE(func(cmd *cobra.Command, db *engine.DB, _ []string) error {
			return write(folderStatsOf(db.Stats()), cmd.OutOrStdout())
		}),
	}
	cli.MemoryFlag(cmd, &o.memory, "the writer's memory budget")
	formats := map[string]func(folderStats, io.Writer) error{"table": write, "json": folderStats.writeJSON}
	cli.ChoiceFlag(cmd, &write, "format", formats, "the `FORMAT` to print")
	cmd.Flags().Lookup("format").DefValue = "table"
	return cmd
}

// folderStats is the part of engine.Stats that is true of the folder, and not only of the
// process that asks.
type folderStats struct {
	Files    int          `json:"files"`
	Bytes    int64        `json:"bytes"`
	LogBytes int64        `json:"log_bytes"`
	Tables   []tableStats `json:"tables"`
}

type tableStats struct {
	Name      string `json:"name"`
	Rows      int64  `json:"rows"`
	DeadBytes int64  `json:"dead_bytes"`
	fileStats
	Levels  []levelStats     `json:"levels"`
	Largest []partitionStats `json:"largest_partitions"`
}

type fileStats struct {
	Runs    int   `json:"runs"`
	Files   int   `json:"files"`
	Bytes   int64 `json:"bytes"`
	Entries int64 `json:"entries"`
}

type levelStats struct {
	Level int `json:"level"`
	fileStats
}

type partitionStats struct {
	Key   []string `json:"key"`
	Rows  int64    `json:"rows"`
	Bytes int64    `json:"bytes"`
}

// folderStatsOf leaves no list nil, so that none is null in JSON.
func folderStatsOf(s engine.Stats) folderStats {
	folder := folderStats{LogBytes: s.Logged, Tables: []tableStats{}}
	for _, t := range s.Tables {
		table := tableStats{
			Name:      t.Name,
			Rows:      t.Rows,
			DeadBytes: t.DeadBytes,
			fileStats: fileStats(t.FileStats),
			Levels:    []levelStats{},
			Largest:   []partitionStats{},
		}
		for _, l := range t.Levels {
			table.Levels = append(table.Levels, levelStats{Level: l.Level, fileStats: fileStats(l.FileStats)})
		}
		for _, p := range t.LargestPartitions {
			table.Largest = append(table.Largest, partitionStats(p))
		}
		folder.Files += t.Files
		folder.Bytes += t.Bytes
		folder.Tables = append(folder.Tables, table)
	}
	return folder
}

func (s folderStats) writeJSON(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(s)
}

func (s folderStats) writeTables(w io.Writer) error {
	text := fmt.Sprintf("%s, %s, %s\n", humanize.Count(len(s.Tables), "table"), humanize.Count(s.Files, "file"), humanize.Size(s.Bytes))
	if s.LogBytes > 0 {
		text += fmt.Sprintf("A further %s of commits are only in the log, and are not counted here.\n", humanize.Size(s.LogBytes))
	}
	tables := statsGrid{{"table", "~rows", "~dead", "entries", "size", "files", "runs"}}
	largest := statsGrid{{"largest partitions", "rows", "size"}}
	for _, t := range s.Tables {
		tables = append(tables, t.after(humanize.Name(t.Name), fmt.Sprint(t.Rows), humanize.Size(t.DeadBytes)))
		for _, l := range t.Levels {
			if len(t.Levels) > 1 {
				tables = append(tables, l.after(fmt.Sprint("  level ", l.Level), "", ""))
			}
		}
		for _, p := range t.Largest {
			key := make([]string, len(p.Key))
			for i, value := range p.Key {
				key[i] = humanize.Name(value)
			}
			name := fmt.Sprintf("%s (%s)", humanize.Name(t.Name), runewidth.Truncate(strings.Join(key, ", "), 60, "..."))
			largest = append(largest, []string{name, fmt.Sprint(p.Rows), humanize.Size(p.Bytes)})
		}
	}
	_, err := io.WriteString(w, text+tables.String()+largest.String())
	return err
}

// after returns a line of the given cells and then f's own.
func (f fileStats) after(cells ...string) []string {
	return append(cells, fmt.Sprint(f.Entries), humanize.Size(f.Bytes), fmt.Sprint(f.Files), fmt.Sprint(f.Runs))
}

// statsGrid is a heading and lines, each a name and then figures.
type statsGrid [][]string

// String returns a blank line and the grid, or nothing if it has only its heading.
func (g statsGrid) String() string {
	if len(g) == 1 {
		return ""
	}
	widths := make([]int, len(g[0]))
	for _, line := range g {
		for i, cell := range line {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	var b strings.Builder
	for _, line := range g {
		b.WriteString("\n" + runewidth.FillRight(line[0], widths[0]))
		for i, cell := range line[1:] {
			b.WriteString(runewidth.FillLeft(cell, 2+widths[i+1]))
		}
	}
	return b.String() + "\n"
}
