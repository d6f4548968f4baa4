package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// damageTry opens an image, reads it and, unless it is read-only, compacts it and
// reads again. It returns the rounds of answers, and every error on the way.
func damageTry(t testing.TB, image damageImage, readOnly bool) (rounds [][]damageAnswer, errs []error) {
	db, err := damageOpen(image.mount(t), engine.Options{ReadOnly: readOnly})
	if err != nil {
		return nil, []error{err}
	}
	table, err := engine.OpenTable[damageRow](db, "t", nil)
	damageMust(t, err)
	rounds = append(rounds, damageRead(table))
	if !readOnly {
		errs = append(errs, db.Compact(context.Background()))
		rounds = append(rounds, damageRead(table))
	}
	for _, a := range slices.Concat(rounds...) {
		errs = append(errs, a.err)
	}
	return rounds, slices.DeleteFunc(append(errs, db.Close()), func(err error) bool { return err == nil })
}

// damageAgrees reports whether each read failed or gave the rows wanted.
func damageAgrees(rounds [][]damageAnswer, want []damageAnswer) bool {
	return !slices.ContainsFunc(rounds, func(got []damageAnswer) bool {
		return !slices.EqualFunc(got, want, func(g, w damageAnswer) bool { return g.err != nil || slices.Equal(g.rows, w.rows) })
	})
}

// damageCheck requires every answer to be that of one of the given states, and every
// error to name the damaged file. It reports whether there was an error.
func damageCheck(t *testing.T, what string, image damageImage, name string, readOnly bool, states ...[]damageAnswer) bool {
	t.Helper()
	rounds, errs := damageTry(t, image, readOnly)
	for _, err := range errs {
		if !errors.Is(err, engine.ErrCorrupt) || !strings.Contains(err.Error(), name) {
			t.Fatalf("%s, %s: want ErrCorrupt with the file's name, got: %v", name, what, err)
		}
	}
	if !slices.ContainsFunc(states, func(want []damageAnswer) bool { return damageAgrees(rounds, want) }) {
		t.Fatalf("%s, %s: wrong rows: %.600s", name, what, fmt.Sprint(rounds))
	}
	return len(errs) > 0
}

func damageFlip(content []byte, at int) []byte {
	content = bytes.Clone(content)
	content[at] ^= 1 << (at % 8)
	return content
}

func damageSound(t *testing.T, image damageImage) []damageAnswer {
	rounds, errs := damageTry(t, image, true)
	damageMust(t, errors.Join(errs...))
	// Ten rows are put and not deleted: nine in one partition, and the large one.
	if n := len(rounds[0][0].rows); n != 10 {
		t.Fatalf("the sound database has %d rows, want 10", n)
	}
	return rounds[0]
}

func TestDamagedTableOrManifest(t *testing.T) {
	image := damageFiles(t, engine.Options{})
	want := damageSound(t, image)
	files := image.names(".sst")
	if len(files) != 2 {
		t.Fatalf("files: %q, want two", files)
	}
	for _, name := range []string{files[1], manifest.Name} {
		content := image[name]
		for at := range content {
			flip := fmt.Sprint("flip at ", at)
			cut := fmt.Sprint("cut at ", at)
			// The reads between them need every page, so no flip may go unseen.
			if !damageCheck(t, flip, image.with(name, damageFlip(content, at)), name, false, want) {
				t.Errorf("%s, %s: no error", name, flip)
			}
			if !damageCheck(t, cut, image.with(name, content[:at]), name, at%2 == 0, want) {
				t.Errorf("%s, %s: no error", name, cut)
			}
		}
	}
}

// damageLog returns a database as a killed process leaves it, with its log's name, the
// log's length without the zeros, and the answers after each number of commits.
func damageLog(t *testing.T) (image damageImage, name string, used int, states [][]damageAnswer) {
	fs, db, table := damageCreate(t, engine.Options{})
	states = append(states, damageRead(table))
	for _, commit := range damageCommits(db, table, 2) {
		damageMust(t, commit())
		states = append(states, damageRead(table))
	}
	image = damageCapture(t, fs)
	name = image.names(".log")[0]
	used = len(bytes.TrimRight(image[name], "\x00"))
	return image.with(name, image[name][:used+40]), name, used, states
}

func TestDamagedLog(t *testing.T) {
	image, name, used, states := damageLog(t)
	damageSound(t, image)
	content, last := image[name], len(states)-1
	for at := range content {
		// Each commit was synced, so a later record proves that all but the last were durable.
		allowed := states[last-1:]
		if at >= used {
			allowed = states[last:]
		}
		damageCheck(t, fmt.Sprint("flip at ", at), image.with(name, damageFlip(content, at)), name, at%2 == 0, allowed...)
	}
	reached := 0
	for at := range content {
		// A byte more brings back at most one commit more, and takes none away.
		cut := image.with(name, content[:at])
		what := fmt.Sprint("cut at ", at)
		if damageCheck(t, what, cut, name, at%4 != 0, states[reached:min(reached+2, len(states))]...) {
			if reached > 0 {
				t.Fatalf("%s: a cut tail is an error", what)
			}
		} else if rounds, _ := damageTry(t, cut, true); !damageAgrees(rounds, states[reached]) {
			reached++
		}
	}
	if reached != last {
		t.Errorf("the whole log gave %d commits, want %d", reached, last)
	}
}

func TestRemovedFile(t *testing.T) {
	logged, _, _, _ := damageLog(t)
	for _, image := range []damageImage{damageFiles(t, engine.Options{}), logged} {
		want := damageSound(t, image)
		for name := range image {
			needed := name != manifest.ReserveName && name != "LOCK"
			for _, readOnly := range []bool{false, true} {
				if failed := damageCheck(t, "removed", image.with(name, nil), name, readOnly, want); failed != needed {
					t.Errorf("%s removed, read-only %v: failed is %v", name, readOnly, failed)
				}
			}
		}
	}
}

func TestExchangedFiles(t *testing.T) {
	image := damageFiles(t, engine.Options{})
	files := image.names(".sst")
	if !damageCheck(t, "replaced by another", image.with(files[1], image[files[0]]), files[1], false, damageSound(t, image)) {
		t.Error("no error")
	}
}
