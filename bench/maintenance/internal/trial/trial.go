// Package trial holds what one child process of the maintenance benchmark does: it puts one
// engine through one scenario and returns a few figures. Every read is checked.
//
// Start with [Trial], then any exported method.
package trial

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// Never is the figure for something that did not happen in time.
const Never = -1

const mib = 1 << 20

var ctx = context.Background()

// A Trial is one engine and an empty directory. A method that fails may leave the
// database open, since the process ends with it.
type Trial struct {
	Engine driver.Engine
	Dir    string
	// Scale multiplies the sizes of the data and the lengths of sustained loads.
	Scale float64
	// PeerRuns returns how many sorted runs a peer has, if it tells.
	PeerRuns func(driver.DB) (int, bool)

	config driver.Config
	db     driver.DB
}

func (t *Trial) ours() bool { return t.Engine.Name == driver.Ringstone }

func (t *Trial) scaled(full int) int { return max(10, int(float64(full)*t.Scale)) }

func (t *Trial) open(set *data.Set, memory int64) (err error) {
	t.config = driver.Config{Dir: t.Dir, Set: set, Memory: memory, Writers: 1, OpenFiles: t.config.OpenFiles}
	t.db, err = t.Engine.Open(t.config)
	return err
}

// openNamed opens a database for a data set of the given size at full scale.
func (t *Trial) openNamed(name string, size float64, memory int64) (*data.Set, error) {
	set, err := data.New(name, size*t.Scale)
	if err != nil {
		return nil, err
	}
	return set, t.open(set, memory)
}

// openNative is for what the drivers' contract cannot ask of Ringstone.
func (t *Trial) openNative(memory int64, clock func() time.Time) (*engine.DB, error) {
	return engine.Open(t.Dir, &engine.Options{Memory: memory, Durability: engine.Buffered, Clock: clock})
}

func (t *Trial) reopen() (err error) {
	if err = t.db.Close(); err == nil {
		t.db, err = t.Engine.Open(t.config)
	}
	return err
}

// waitUntilIdle reopens, so that every engine has flushed, and waits for compaction to finish.
func (t *Trial) waitUntilIdle() error {
	if err := t.reopen(); err != nil {
		return err
	}
	for idleSince := time.Now(); time.Since(idleSince) < 500*time.Millisecond; time.Sleep(10 * time.Millisecond) {
		if t.db.Busy() {
			idleSince = time.Now()
		}
	}
	return nil
}

func (t *Trial) session(hint driver.Hint, use func(driver.Session) error) error {
	s, err := t.db.Session(hint)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// commit writes some of a set's rows, a batch at a time.
func (t *Trial) commit(set *data.Set, rows iter.Seq2[int, int], write func(driver.Session, []data.Row) error) error {
	return t.session(driver.Hint{}, func(s driver.Session) error {
		batch := make([]data.Row, set.Batch)
		n := 0
		for p, i := range rows {
			set.Fill(&batch[n], p, i)
			n = (n + 1) % len(batch)
			if n == 0 {
				if err := write(s, batch); err != nil {
					return err
				}
			}
		}
		if n == 0 {
			return nil
		}
		return write(s, batch[:n])
	})
}

func (t *Trial) load(set *data.Set) error { return t.commit(set, set.Arrival(), driver.Session.Put) }

// verify reads the whole table.
func (t *Trial) verify(want data.Tally) error {
	return t.session(driver.Hint{}, func(s driver.Session) error {
		var got data.Tally
		if err := s.ScanAll(&got); err != nil {
			return err
		}
		return compare(got.Unordered(), want.Unordered())
	})
}

// get reads one row, which must be there.
func get(s driver.Session, shape data.Shape, r *data.Row) error {
	var got, want data.Tally
	want.Add(shape.Digest(r))
	if err := s.Get(r, &got); err != nil {
		return err
	}
	return compare(got, want)
}

func compare(got, want data.Tally) error {
	if got != want {
		return fmt.Errorf("read %d rows with checksum %x, and expected %d with %x", got.Rows, got.Sum, want.Rows, want.Sum)
	}
	return nil
}

// line is a row of the tables that are used without a driver.
type line struct {
	Name     string `ringstone:"name,partition"`
	Position int64  `ringstone:"position,clustering"`
	Body     string
}

func lineOf(r *data.Row) line { return line{Name: r.Name, Position: r.Clustering, Body: r.Text} }

func (l line) digest() uint64 {
	return data.LinesDigest(data.String(l.Name), l.Position, data.String(l.Body))
}

// inBatches calls add for each number below n, and commits after every hundred.
func inBatches(b *engine.Batch, n int, add func(i int) error) error {
	for i := range n {
		err := add(i)
		if err == nil && (i%100 == 99 || i == n-1) {
			err = b.Commit(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
