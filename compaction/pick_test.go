package compaction

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

var policy = Policy{FileSize: 1000, LevelBase: 400, Slack: 1500}

// TestPick runs the scenarios in testdata. A line is a comment, an answer ("> ...") to
// the line before it, or one of these:
//
//	table [grace=N] [dropped]     start again; dropped takes a column from the schema
//	run ID [into=ID]
//	file LO-HI SIZE [bounds=LO-HI] [time=N [since=N]] [keys=NAME] [shadowed=BYTES] [dead=SIXTEENTHS at=N [purged=N] [ttl]]
//	     [own=BYTES [deferred=BYTES]] [refers=FILE:BYTES,...]
//	values SIZE [deferred=BYTES]  a value file that is in no run; files are numbered from 1
//	pick [now=N] [memory=OLDEST] [idle] [hurried]
//	due now=N
//	excess
//	debt
//
// Files with the same keys=NAME hold versions of the same rows.
func TestPick(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var s scenario
		var out strings.Builder
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, ">") {
				out.WriteString(line + s.do(t, strings.Fields(line)))
			}
		}
		if *update {
			err = os.WriteFile(path, []byte(out.String()), 0o644)
		} else if out.String() != string(text) {
			t.Errorf("%s differs; -update rewrites it as:\n%s", path, &out)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

type scenario struct {
	schema *schema.Table
	runs   []*version.SortedRun
	files  uint64
	byID   map[sstable.FileID]*version.File
}

type arguments map[string]string

func (a arguments) number(name string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(a[name], 10, 64); err == nil {
		return n
	}
	return otherwise
}

func keyRange(s string) row.Range {
	lo, hi, _ := strings.Cut(s, "-")
	return row.Range{Lo: []byte(lo), Hi: []byte(hi)}
}

var writtenWith = schema.Definition{Columns: []schema.Column{{ID: 1}, {ID: 2}}, LastColumn: 2}

func (s *scenario) do(t *testing.T, words []string) string {
	if len(words) == 0 || words[0] == "#" {
		return ""
	}
	args := arguments{}
	for i, word := range words {
		name, value, _ := strings.Cut(word, "=")
		args[name], args[strconv.Itoa(i)] = value, word
	}
	switch words[0] {
	case "table":
		*s = scenario{schema: &schema.Table{Definition: writtenWith}, byID: map[sstable.FileID]*version.File{}}
		s.schema.Grace = args.number("grace", 0)
		if _, dropped := args["dropped"]; dropped {
			s.schema.Columns = s.schema.Columns[:1]
		}
	case "run":
		id, _ := strconv.ParseUint(words[1], 10, 64)
		s.runs = append(s.runs, &version.SortedRun{ID: id, Into: uint64(args.number("into", 0))})
	case "file":
		r := s.runs[len(s.runs)-1]
		*r = *version.NewSortedRun(r.ID, r.Into, append(r.SSTs, s.sst(args)))
	case "values":
		args["2"], args["own"], args["1"] = words[1], words[1], "a-z"
		s.sst(args)
	case "pick":
		c := Conditions{Now: args.number("now", 100), OldestInMemtables: args.number("memory", row.Forever)}
		_, c.Idle = args["idle"]
		_, c.Hurried = args["hurried"]
		return describe(policy.Pick(s.table(), c))
	case "due":
		if due := NextDue(s.table(), args.number("now", 0)); due != row.Forever {
			return fmt.Sprintln(">", due)
		}
		return "> never\n"
	case "excess":
		return fmt.Sprintln(">", policy.ExcessRuns(s.table()))
	case "debt":
		return fmt.Sprintln(">", policy.Debt(s.table()))
	default:
		t.Fatalf("unknown command %q", words)
	}
	return ""
}

func (s *scenario) table() *version.Table {
	return version.NewTable(s.schema, append([]*version.SortedRun(nil), s.runs...))
}

func (s *scenario) sst(args arguments) version.VirtualSST {
	s.files++
	time := args.number("time", int64(s.files))
	since := args.number("since", time)
	_, expiring := args["ttl"]
	r := &sstable.Reader{Size: args.number("2", 0), Table: &schema.Table{Definition: writtenWith}}
	r.Stats = sstable.Stats{
		Keys: keyRange(args["1"]), MinTime: since, MinValueTime: since, MaxTime: time, Expiring: expiring,
		ShadowedBytes: args.number("shadowed", 0), PurgedAt: args.number("purged", 0),
	}
	for i := range r.Stats.ExpiryQuantiles {
		r.Stats.ExpiryQuantiles[i] = row.Forever
		if int64(i) < args.number("dead", 0) {
			r.Stats.ExpiryQuantiles[i] = args.number("at", 0)
		}
	}
	r.Stats.AllDeadAt = r.Stats.ExpiryQuantiles[len(r.Stats.ExpiryQuantiles)-1]

	// Each set of keys has 32 of the sketch's registers to itself.
	const rows = 32
	first := rows * s.files
	if args["keys"] != "" {
		first = uint64(len(r.Stats.Sketch)) - rows*uint64(1+args["keys"][0]-'A')
	}
	for i := range uint64(rows) {
		r.Stats.Sketch[first+i] = 1
	}
	r.Stats.Entries[sstable.RowStream] = rows
	sst := (&version.File{Reader: r, Number: s.files}).Whole()
	s.addLargeValues(sst.File, args)
	if args["bounds"] != "" {
		sst.Range = keyRange(args["bounds"])
	}
	return sst
}

func (s *scenario) addLargeValues(f *version.File, args arguments) {
	if args["own"] == "" && args["refers"] == "" {
		return
	}
	values := &f.LargeValues
	values.ID = sstable.FileID{byte(f.Number)}
	values.Own = args.number("own", 0)
	values.Deferred = args.number("deferred", 0)
	for _, text := range strings.FieldsFunc(args["refers"], func(r rune) bool { return r == ',' }) {
		var link sstable.Link
		_, _ = fmt.Sscanf(text, "%d:%d", &link.ID[0], &link.Bytes) // a mistake shows in the answers
		values.Links = append(values.Links, link)
		values.Linked += link.Bytes
	}
	s.byID[values.ID] = f
	f.SetValueFiles(func(id sstable.FileID) *version.File { return s.byID[id] })
}

func describe(p Plan, found bool) string {
	if !found {
		return "> nothing\n"
	}
	text := fmt.Sprintf("> %s %s-%s", []string{"rewrite", "move", "drop"}[p.Action], p.Keys.Lo, p.Keys.Hi)
	if p.mustPass != nil {
		text += fmt.Sprintf(", at least past %s,", p.mustPass)
	}
	if len(p.From) > 0 {
		text += fmt.Sprintf(" from %v", p.From)
	}
	if len(p.Evict) > 0 {
		text += fmt.Sprintf(" evicting %v", slices.Sorted(maps.Keys(p.Evict)))
	}
	return fmt.Sprintf("%s in %d: %s\n", text, p.Into, p.Reason)
}
