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
	*run
	tables map[string]*table
	opened map[*table]*engine.Table[engine.Row]
	// keys counts the keys that the statements touch.
	keys int

	checks []check
	edits  []*edit
	// The steps run in this order. The commit's timestamp is above any that is given, so an
	// edit builds on the stamped writes. It ties with the plain ones, and must not read them.
	stamped, reading, plain []step
}

// step is a write to the engine. It may run more than once.
type step func(context.Context) error

// add adds a step that reads nothing.
func (w *write) add(s step) {
	steps := &w.stamped
	if w.stamp.timestamp.IsNull() {
		steps = &w.plain
	}
	*steps = append(*steps, func(ctx context.Context) error { return w.source.At.Wrap(s(ctx)) })
}

// write runs a batch, or a statement as a batch of one.
func (r *run) write(b *syntax.Batch, isBatch bool) error {
	if b.Using.TTL != nil {
		return b.Using.TTL.At.Errorf("a batch takes no TTL: give one to each of its statements")
	}
	c := &commit{run: r, tables: map[string]*table{}, opened: map[*table]*engine.Table[engine.Row]{}}
	for _, w := range b.Writes {
		if b.Using.Timestamp != nil && w.Using.Timestamp != nil {
			return w.Using.Timestamp.At.Errorf("the batch has a timestamp already")
		} else if b.Using.Timestamp != nil {
			w.Using.Timestamp = b.Using.Timestamp
		}
		if err := c.statement(w); err != nil {
			return w.At.Wrap(err)
		}
	}
	if err := c.combineEdits(); err != nil {
		return err
	}
	steps := slices.Concat(c.stamped, c.reading, c.plain)

	var verdict verdict
	err := r.db.Transact(r.ctx, func(ctx context.Context) (err error) {
		verdict, err = c.judge(ctx, isBatch)
		for i := 0; i < len(steps) && verdict.applied && err == nil; i++ {
			err = steps[i](ctx)
		}
		return err
	}, engine.Tied())
	if err != nil || c.checks == nil {
		return err
	}
	return verdict.report(r.out)
}

// table returns the same table for each statement that names it.
func (c *commit) table(name syntax.TableName) (t *table, err error) {
	if t = c.tables[c.stored(name)]; t == nil {
		if t, err = c.Session.table(name); err == nil {
			c.tables[t.name] = t
		}
	}
	return t, err
}

// open returns t with rows of its key. The statements of a batch share one handle, which
// takes far more memory than each of them.
func (c *commit) open(t *table) (_ *engine.Table[engine.Row], err error) {
	if c.opened[t] == nil {
		c.opened[t], err = t.open(c.db, t.key)
	}
	return c.opened[t], err
}

// stamp is a USING clause.
type stamp struct {
	options   []engine.WriteOption
	timestamp keycodec.Value // null for the commit's own
	ttl       time.Duration  // the table's, if none is given
}

func (s *Session) stamp(w *syntax.Write, defaultTTL time.Duration) (st stamp, err error) {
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
		st.timestamp, err = s.present(*t, keycodec.Bigint, "a timestamp")
		st.options = append(st.options, engine.Timestamp(time.UnixMicro(st.timestamp.Int64())))
	}
	return st, err
}
