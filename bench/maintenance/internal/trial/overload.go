package trial

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// Overload writes 8 million rows over and over, in no order and as fast as they are taken,
// with little memory. That lasts five minutes, or one for a peer. It returns the seconds,
// the rows in the median second, the slowest second over that, and the most runs.
func (t *Trial) Overload() ([]float64, error) {
	seconds := max(3, int(300*t.Scale))
	if !t.ours() {
		seconds = max(3, seconds/5)
	}
	const rows = 8_000_000
	if err := t.open(data.Profiles(rows, 0), tightMemory); err != nil {
		return nil, err
	}
	errTimeUp := errors.New("time is up")
	rates := make([]float64, seconds)
	start := time.Now()
	maxRuns := 0
	put := func(s driver.Session, batch []data.Row) error {
		if err := s.Put(batch); err != nil {
			return err
		}
		second := int(time.Since(start) / time.Second)
		if second >= seconds {
			return errTimeUp
		}
		rates[second] += float64(len(batch))
		return nil
	}
	sample := func() error {
		runs, err := t.runs()
		maxRuns = max(maxRuns, runs)
		return err
	}
	err := watch(100*time.Millisecond, sample, func() (err error) {
		for version := 0; err == nil; version++ {
			set := data.Profiles(rows, version)
			err = t.commit(set, set.Arrival(), put)
		}
		if errors.Is(err, errTimeUp) {
			return nil
		}
		return err
	})
	slices.Sort(rates)
	median := max(1, rates[seconds/2])
	return []float64{float64(seconds), median, rates[0] / median, float64(maxRuns)}, err
}

// runs returns how many sorted runs a scan would have to merge.
func (t *Trial) runs() (int, error) {
	if db, ok := t.db.(interface{ Stats() engine.Stats }); ok {
		return db.Stats().Tables[0].Runs, nil
	}
	if runs, ok := t.PeerRuns(t.db); ok {
		return runs, nil
	}
	return 0, fmt.Errorf("%s does not tell its runs", t.Engine.Name)
}
