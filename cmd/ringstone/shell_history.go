package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

// shellHistory is the editor's history and the file that keeps it. Entries are appended one
// by one, so that several shells can share the file and a killed one loses none.
type shellHistory struct {
	editor lineEditor
	path   string // or "", for no file
	note   func(string)
}

// maxHistoryEntryLen keeps pasted data out of the history.
const maxHistoryEntryLen = 16 << 10

func openShellHistory(editor lineEditor, note func(string)) *shellHistory {
	path, set := os.LookupEnv("RINGSTONE_HISTORY")
	if home, err := os.UserHomeDir(); !set && err == nil {
		path = filepath.Join(home, ".ringstone_history")
	}
	h := &shellHistory{editor: editor, path: path, note: note}
	data, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return h
	}
	entries := slices.Collect(strings.Lines(string(data)))
	kept := entries[max(len(entries)-liner.HistoryLimit, 0):]
	for _, entry := range kept {
		editor.AppendHistory(strings.TrimSuffix(entry, "\n"))
	}
	if len(entries) > 2*liner.HistoryLimit {
		err = os.WriteFile(path, []byte(strings.Join(kept, "")), 0o600)
	}
	h.check(err)
	return h
}

// check gives up the file after an error. The shell is of use without it.
func (h *shellHistory) check(err error) {
	if err != nil {
		h.path = ""
		h.note("the history will not be kept: " + err.Error())
	}
}

func (h *shellHistory) add(lines []string) {
	for _, entry := range historyEntries(lines) {
		h.editor.AppendHistory(entry)
		if h.path == "" {
			continue
		}
		f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err == nil {
			_, err = f.WriteString(entry + "\n")
			err = errors.Join(err, f.Close())
		}
		h.check(err)
	}
}

// historyEntries makes one line of a statement's several, where that is possible.
func historyEntries(lines []string) []string {
	if line, ok := syntax.OneLine(strings.Join(lines, "\n")); ok {
		lines = []string{line}
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return strings.TrimSpace(line) == "" || len(line) > maxHistoryEntryLen
	})
}
