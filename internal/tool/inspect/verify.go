package inspect

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/sstable"
)

// Verdict is what Verify found.
type Verdict struct {
	Path string
	// Problems are corruption that no crash can explain.
	Problems []Problem
	// Doubts are what is most likely corruption, though a rare kind of crash leaves the same.
	Doubts []Problem
	// Errors kept some of it from being judged.
	Errors []error
	// Notes tell of what is odd and harmless.
	Notes []string

	files, commits int
	bytes          int64
	entries        [sstable.Streams]int64
}

// Problem is one corruption, and the data that it affects.
type Problem struct {
	errs.Corruption
	Effect string
}

// Verify checks an SSTable, or a database's directory.
func Verify(e env.Env, path string, progress Progress) (*Verdict, error) {
	if dump.IsFolder(e, path) {
		return verifyFolder(e, path, progress)
	}
	if err := dump.CheckName(path); err != nil {
		return nil, err
	}
	fileCache, err := dump.NewFileCache(e)
	if err != nil {
		return nil, err
	}
	defer fileCache.Close()
	f := &File{Path: path, Ranges: dump.Everything.Ranges}
	v := &Verdict{Path: path}
	f.examine(fileCache, &progressMeter{progress: progress})
	if f.Err != nil {
		return nil, f.Err
	}
	v.addFile(f)
	return v, nil
}

func verifyFolder(e env.Env, dir string, progress Progress) (*Verdict, error) {
	folder, err := dump.Pin(e, dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	v := &Verdict{Path: dir}
	if damage, ok := errors.AsType[*errs.Corruption](folder.ManifestErr); ok {
		v.Problems = append(v.Problems, Problem{Corruption: *damage, Effect: "affects every table"})
	} else if folder.ManifestErr != nil {
		return nil, folder.ManifestErr
	}
	fileCache, err := folder.NewFileCache()
	if err != nil {
		return nil, err
	}
	defer fileCache.Close()
	for _, f := range Audit(folder, fileCache, progress) {
		v.addFile(f)
	}
	for _, name := range folder.Unused {
		path := filepath.Join(dir, name)
		v.Notes = append(v.Notes, fmt.Sprintf("%s is not in the %s: it is being written, or was left by a crash", path, manifest.Name))
	}
	v.addLog(folder)
	return v, nil
}

func (v *Verdict) addFile(f *File) {
	if f.Err != nil {
		v.Errors = append(v.Errors, f.Err)
		return
	}
	v.files++
	v.bytes += f.Size
	for s, n := range f.Entries {
		if !f.Retired {
			v.entries[s] += n
		}
	}
	for _, corruption := range f.Corruptions {
		effect := f.Affects(corruption)
		switch {
		case f.Retired:
			effect = "affects a value file; any rows that lose a value are listed under the file that has them"
		case f.Table == nil:
			effect = "may lose " + effect
		case effect == "":
			effect = "affects only keys that the database no longer uses"
		case corruption.Loss == sstable.LostNothing:
			effect = "affects " + effect
		default:
			effect = "loses " + effect
		}
		damage := errs.Corruption{File: f.Path, Offset: corruption.Offset, Cause: corruption.Cause}
		v.Problems = append(v.Problems, Problem{Corruption: damage, Effect: effect})
	}
}

func (v *Verdict) addLog(f *dump.Folder) {
	torn := false
	err := f.Commits(f.Tables(), func(*dump.Commit) error {
		if !torn {
			v.commits++
		}
		return nil
	}, func(g *dump.Gap) error {
		switch {
		case !g.Torn:
			v.Problems = append(v.Problems, Problem{Corruption: g.Corruption, Effect: "loses " + g.Commits(dump.Times{})})
		case g.Cut:
			torn = true
			doubt := Problem{Corruption: g.Corruption, Effect: "may lose " + g.Commits(dump.Times{})}
			doubt.Cause = g.CutEnd()
			v.Doubts = append(v.Doubts, doubt)
		case !torn:
			torn = true
			v.Notes = append(v.Notes, g.TornEnd())
		}
		return nil
	})
	if err != nil {
		v.Errors = append(v.Errors, err)
	}
}

// Failed reports whether anything is damaged, or in doubt.
func (v *Verdict) Failed() bool { return len(v.Problems)+len(v.Doubts) > 0 }

// Print writes the verdict for people, less its Errors.
func (v *Verdict) Print(w io.Writer) error {
	p := newPrinter(w)
	for _, problem := range slices.Concat(v.Problems, v.Doubts) {
		p.line("%s: offset %d: %s", problem.File, problem.Offset, problem.Cause)
		p.line("  %s", problem.Effect)
	}
	for _, note := range v.Notes {
		p.line("note: %s", note)
	}
	state := "sound"
	switch {
	case len(v.Problems) > 0:
		state = "damaged, with " + humanize.Count(len(v.Problems), "problem")
	case len(v.Doubts) > 0:
		state = "probably cut short"
	case len(v.Errors) > 0:
		state = "not wholly checked"
	}
	read := fmt.Sprintf("%s (%s), %s", humanize.Count(v.files, "file"), humanize.Size(v.bytes), Entries(v.entries))
	if v.commits > 0 {
		read += ", " + humanize.Count(v.commits, "commit") + " in the log"
	}
	p.line("%s: %s; read %s", v.Path, state, read)
	return p.w.Flush()
}
