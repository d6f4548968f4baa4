package workload

import "github.com/ringstone/ringstone/bench/internal/data"

// An action is one kind of step in a YCSB workload. Writes are of a whole row, and each is a commit.
type action uint8

const (
	get       action = iota // a row of Zipfian rank
	getLatest               // a row of Zipfian age
	shortScan               // the newest 1 to 100 rows of the partition of a row of Zipfian rank
	update
	insert
	readModifyWrite
)

// A mix is a YCSB workload: percent of its steps are the other action, and the rest the usual one.
type mix struct {
	usual, other action
	percent      int
}

type step struct {
	action action
	limit  uint8 // of a shortScan
}

// prepare plays the steps on the model, which gives their rows and the answers to their reads.
func (m mix) prepare(t turn, n int) slice {
	rows := t.keys.take(n)
	steps := make([]step, n)
	var want data.Tally
	for i := range steps {
		steps[i] = step{action: m.usual, limit: uint8(1 + t.rng.IntN(100))}
		if t.rng.IntN(100) < m.percent {
			steps[i].action = m.other
		}
		t.play(steps[i], &rows[i], &want)
	}
	return tallied(n, want, func(got *data.Tally) error {
		for i, s := range steps {
			if err := t.take(s, rows[i:i+1], got); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t turn) play(s step, r *data.Row, want *data.Tally) {
	rank := t.zipfian().Rank(t.rng.Float64())
	at := t.live.Scattered(rank)
	if s.action == getLatest {
		at = t.live.Latest(rank)
	}
	switch s.action {
	case get, getLatest, readModifyWrite:
		t.live.Read(r, at)
		want.Add(t.set.Shape.Digest(r))
	case shortScan:
		want.Append(t.live.Head(r, at.Partition, int(s.limit)))
	case insert:
		t.live.Insert(r)
	}
	if s.action == update || s.action == readModifyWrite {
		t.live.Update(r, at)
	}
}

// take does one step, with one row, in the engine.
func (t turn) take(s step, row []data.Row, got *data.Tally) error {
	switch s.action {
	case get, getLatest:
		return t.session.Get(&row[0], got)
	case shortScan:
		return t.session.Scan(&row[0], int(s.limit), false, got)
	case readModifyWrite:
		if err := t.session.Get(&row[0], got); err != nil {
			return err
		}
	}
	return t.session.Put(row)
}
