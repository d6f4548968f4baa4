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
	// Problems are what no crash can explain.
	Problems []Problem
	// Doubts are what is most likely damage, though a rare kind of crash leaves the same.
	Doubts []Problem
	// Errors kept some of it from being judged.
	Errors []error
	// Notes tell of what is odd and harmless.
	Notes []string

	files, commits int
	bytes          int64
	entries        [sstable.Streams]int64
}

// Problem is damage, and what it bears on.
type Problem struct {
	errs.Damage
	Effect string
}

// Verify checks an SSTable, or a database's folder.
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
	f := &File{Path: path, Clips: dump.Everything.Ranges}
	v := &Verdict{Path: path}
	f.examine(fileCache, &meter{progress: progress})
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
	if damage, ok := errors.AsType[*errs.Damage](folder.ManifestErr); ok {
		v.Problems = append(v.Problems, Problem{*damage, "affects every table"})
	} else if folder.ManifestErr != nil {
		return nil, folder.ManifestErr
	}
	fileCache, err := dump.NewFileCache(folder.Env)
	if err != nil {
		return nil, err
	}
	defer fileCache.Close()
	for _, f := range Audit(folder, fileCache, progress) {
		v.addFile(f)
	}
	for _, name := range folder.Unused {
		v.Notes = append(v.Notes, fmt.Sprintf("%s is not in the %s: it is being written, or was left by a crash", filepath.Join(dir, name), manifest.Name))
	}
	v.addLog(folder)
	return v, nil
}

func (v *Verdict) addFile(f *File) {
	if f.Err != nil {
		v.Errors = append(v.Errors, f.Err)
		return
	}
	v.files, v.bytes = v.files+1, v.bytes+f.Size
	for s, n := range f.Entries {
		v.entries[s] += n
	}
	for _, corruption := range f.Corruptions {
		effect := f.Affects(corruption)
		switch {
		case f.Table == nil:
			effect = "may lose " + effect
		case effect == "":
			effect = "affects only keys that the database no longer uses"
		case corruption.Loss == sstable.LostNothing:
			effect = "affects " + effect
		default:
			effect = "loses " + effect
		}
		v.Problems = append(v.Problems, Problem{errs.Damage{File: f.Path, Offset: corruption.Offset, Cause: corruption.Cause}, effect})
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
		if !g.Torn {
			v.Problems = append(v.Problems, Problem{g.Damage, "loses " + g.Commits(dump.Times{})})
		} else if g.Cut {
			torn = true
			doubt := Problem{g.Damage, "may lose " + g.Commits(dump.Times{})}
			doubt.Cause = g.CutEnd()
			v.Doubts = append(v.Doubts, doubt)
		} else if !torn {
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
	p := newPage(w)
	for _, problem := range slices.Concat(v.Problems, v.Doubts) {
		p.line("%s: offset %d: %s", problem.File, problem.Offset, problem.Cause)
		p.line("  %s", problem.Effect)
	}
	for _, note := range v.Notes {
		p.line("note: %s", note)
	}
	state := "sound"
	if len(v.Problems) > 0 {
		state = "damaged, with " + humanize.Count(len(v.Problems), "problem")
	} else if len(v.Doubts) > 0 {
		state = "probably cut short"
	} else if len(v.Errors) > 0 {
		state = "not wholly checked"
	}
	read := fmt.Sprintf("%s (%s), %s", humanize.Count(v.files, "file"), humanize.Size(v.bytes), Entries(v.entries))
	if v.commits > 0 {
		read += ", " + humanize.Count(v.commits, "commit") + " in the log"
	}
	p.line("%s: %s; read %s", v.Path, state, read)
	return p.w.Flush()
}
