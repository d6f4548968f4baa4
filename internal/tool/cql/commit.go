package cql

import (
	"context"
	"slices"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// commit gathers what a write, or the writes of a batch, will do in one transaction.
type commit struct {
	*execution
	tables map[string]*table
	opened map[*table]*engine.Table[engine.Row]
	// keys counts the keys that the statements touch.
	keys int

	checks []check
	edits  []*edit
	// The steps run in the order of these fields. The commit's own timestamp is above any
	// USING TIMESTAMP, so an edit must see the timestamped writes. It ties with the plain
	// writes, so it must not see those.
	timestamped []step // writes with USING TIMESTAMP
	reading     []step // edits, which read the cell's old value
	plain       []step // all other writes
}

// step is a write to the engine. It runs again if the transaction is retried.
type step func(context.Context) error

// add adds a step that reads nothing.
func (w *write) add(s step) {
	steps := &w.timestamped
	if w.using.timestamp.IsNull() {
		steps = &w.plain
	}
	*steps = append(*steps, func(ctx context.Context) error { return w.source.At.Wrap(s(ctx)) })
}

// write runs a batch, or a statement as a batch of one.
func (r *execution) write(b *syntax.Batch, isBatch bool) error {
	if b.Using.TTL != nil {
		return b.Using.TTL.At.Errorf("a batch takes no TTL: give one to each of its statements")
	}
	c := &commit{execution: r, tables: map[string]*table{}, opened: map[*table]*engine.Table[engine.Row]{}}
	for _, w := range b.Writes {
		if b.Using.Timestamp != nil {
			if w.Using.Timestamp != nil {
				return w.Using.Timestamp.At.Errorf("the batch has a timestamp already")
			}
			w.Using.Timestamp = b.Using.Timestamp
		}
		if err := c.statement(w); err != nil {
			return w.At.Wrap(err)
		}
	}
	if err := c.combineEdits(); err != nil {
		return err
	}
	steps := slices.Concat(c.timestamped, c.reading, c.plain)

	var result conditionResult
	err := r.db.Transact(r.ctx, func(ctx context.Context) (err error) {
		result, err = c.checkConditions(ctx, isBatch)
		if err != nil || !result.applied {
			return err
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	}, engine.Tied())
	if err != nil || c.checks == nil {
		return err
	}
	return result.report(r.out)
}

// table returns the same table for each statement that names it.
func (c *commit) table(name syntax.TableName) (*table, error) {
	if t := c.tables[c.stored(name)]; t != nil {
		return t, nil
	}
	t, err := c.Session.table(name)
	if err != nil {
		return nil, err
	}
	c.tables[t.name] = t
	return t, nil
}

// open returns a handle on t whose rows are its key columns. The statements of a batch share
// one handle, because a handle takes far more memory than a statement.
func (c *commit) open(t *table) (_ *engine.Table[engine.Row], err error) {
	if c.opened[t] == nil {
		c.opened[t], err = t.open(c.db, t.key)
	}
	return c.opened[t], err
}

// usingClause is the TTL and timestamp of a write.
type usingClause struct {
	options   []engine.WriteOption
	timestamp keycodec.Value // null for the commit's own
	ttl       time.Duration  // the table's, if none is given
}

func (s *Session) usingClause(w *syntax.Write, defaultTTL time.Duration) (st usingClause, err error) {
	st.ttl = defaultTTL
	st.options = []engine.WriteOption{engine.ExpireApart()}
	if t := w.Using.TTL; t != nil {
		if w.Verb == syntax.Delete {
			return st, t.At.Errorf("a DELETE takes no TTL")
		}
		if st.ttl, err = seconds(*t); err != nil {
			return st, err
		}
		st.options = append(st.options, engine.TTL(st.ttl))
	}
	if t := w.Using.Timestamp; t != nil {
		if isConditional(w) {
			return st, t.At.Errorf("a conditional write takes no timestamp")
		}
		st.timestamp, err = s.nonNullValue(*t, keycodec.Bigint, "a timestamp")
		st.options = append(st.options, engine.Timestamp(time.UnixMicro(st.timestamp.Int64())))
	}
	return st, err
}
