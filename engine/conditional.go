package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// If returns an option that makes [Table.Put], [RowRef.Set], [RowRef.Delete] or
// [Partition.SetStatics] write only if the stored row meets a condition, as in If("version", "=", 3).
// The arguments are those of [Query.Where], for a regular or static column. SetStatics takes only
// static ones. A row that does not exist has null in every regular column.
//
// The check and the write are atomic. If any of the call's conditions is not met, it writes nothing and
// fails with [ErrConditionFailed]. Unlike other failed writes, that does not fail a transaction.
// Outside a transaction, a conditional write without an [Edit] never fails with [ErrConflict].
//
// A conditional write does not accept a [Timestamp], and cannot be part of a [Batch] or a [BulkLoad].
func If(column, operator string, value any) WriteOption {
	return ifOption{column: column, operator: operator, value: value}
}

// IfExists is like [If], for the condition that the row exists or, with SetStatics, that the partition
// has a static value. For the opposite, use [Table.PutIfAbsent].
func IfExists() WriteOption { return ifExistsOption{} }

type (
	ifOption struct {
		column, operator string
		value            any
	}
	ifExistsOption struct{}
)

func (ifOption) writeOption()       {}
func (ifExistsOption) writeOption() {}

var (
	errTakesNoCondition = fmt.Errorf("%w: only Put, Set, SetStatics and Delete take a condition", ErrInvalid)
	errConditionInBatch = fmt.Errorf("%w: a conditional write reads, which a batch or a bulk load cannot; use Transact", ErrInvalid)
	errConditionTime    = fmt.Errorf("%w: a conditional write takes no timestamp", ErrInvalid)
)

func hasCondition(opts []WriteOption) bool {
	for _, option := range opts {
		switch option.(type) {
		case ifOption, ifExistsOption:
			return true
		}
	}
	return false
}

// conditionalWrite is a write to one row, or static row, that must first check it.
type conditionalWrite struct {
	section      row.Section
	key          []byte
	partitionLen int

	mustExist, mustBeAbsent bool
	conditions              []read.Condition
	// options are the call's options that are not conditions.
	options []WriteOption

	// write makes the write, in a transaction. hasEdit is set if it calls an Edit.
	write   func(scoped scopedTable, opts []WriteOption) error
	hasEdit bool
}

// takeOptions sets c's conditions and options. It copies each option, because to keep one of opts
// would make the options of every Put escape to the heap.
func (c *conditionalWrite) takeOptions(st scopedTable, opts []WriteOption) error {
	for _, option := range opts {
		switch o := option.(type) {
		case ifOption:
			if err := c.addCondition(st, o); err != nil {
				return err
			}
		case ifExistsOption:
			c.mustExist = true
		case timestampOption:
			return errConditionTime
		case ttlOption:
			c.options = append(c.options, o)
		case Durability:
			c.options = append(c.options, o)
		case apartOption:
			c.options = append(c.options, o)
		case tiedOption:
			return errTiedWrite
		case nil:
		default:
			return errIndirectOption
		}
	}
	return nil
}

func (c *conditionalWrite) addCondition(st scopedTable, o ifOption) error {
	condition, err := st.newCondition(o.column, o.operator, o.value)
	switch {
	case err != nil:
		return err
	case condition.Column.Role.IsKey():
		return inColumn(st.name, o.column, fmt.Errorf("%w: If takes no key column, since the write gives its value", ErrInvalid))
	case c.section == row.Statics && condition.Column.Section() != row.Statics:
		return inColumn(st.name, o.column, fmt.Errorf("%w: SetStatics takes conditions only on static columns", ErrInvalid))
	}
	c.conditions = append(c.conditions, condition)
	return nil
}

// writeIf performs c with the given options, in st's transaction or in one of its own.
func (st scopedTable) writeIf(ctx context.Context, c *conditionalWrite, opts []WriteOption) error {
	if _, inBatch := st.scope.(*Batch); inBatch {
		return st.recordFailure(errConditionInBatch)
	}
	if err := c.takeOptions(st, opts); err != nil {
		return st.recordFailure(err)
	}
	attempt := func() error {
		return st.inTransaction(ctx, c.options, func(scoped scopedTable, opts []WriteOption) error {
			return c.checkAndWrite(ctx, scoped, opts)
		})
	}
	if st.scope != nil || c.hasEdit {
		return attempt()
	}
	return retryOnConflict(attempt)
}

// checkAndWrite performs c in the transaction of scoped.
func (c *conditionalWrite) checkAndWrite(ctx context.Context, scoped scopedTable, opts []WriteOption) error {
	if tx, ok := scoped.scope.(*Tx); ok && tx != nil && !c.hasEdit {
		tx.conditionMu.Lock()
		defer tx.conditionMu.Unlock()
	}
	// A failed condition is returned outside withEditor, where it would fail the transaction.
	var failed error
	err := scoped.withEditor(ctx, func(e *rowEditor) error {
		err := c.check(e)
		if errors.Is(err, ErrConditionFailed) {
			failed = err
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if failed != nil {
		// An empty write validates the options, as the real one would have.
		return cmp.Or(scoped.runWrite(ctx, opts, func(writeOp) error { return nil }), failed)
	}
	return c.write(scoped, opts)
}

// check reads the row, and fails with ErrConditionFailed unless it meets all of c's conditions.
func (c *conditionalWrite) check(e *rowEditor) error {
	if err := e.table.checkConditions(c.conditions, e.plan.schema); err != nil {
		return err
	}
	if err := e.read(c.section, c.key, c.partitionLen); err != nil {
		return err
	}
	if c.mustExist && e.stored.Empty() {
		return inTable(e.table.name, fmt.Errorf("%w: the row does not exist", ErrConditionFailed))
	}
	if c.mustBeAbsent && !e.stored.Empty() {
		return ErrConditionFailed
	}
	for i := range c.conditions {
		if err := c.checkColumn(e, &c.conditions[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *conditionalWrite) checkColumn(e *rowEditor, condition *read.Condition) error {
	if section := condition.Column.Section(); section != e.section {
		key := c.key
		if section == row.Statics {
			key = key[:c.partitionLen]
		}
		if err := e.read(section, key, c.partitionLen); err != nil {
			return err
		}
	}
	var value keycodec.Value
	if stored := e.liveCell(condition.Column.ID); stored != nil {
		value = e.valueOf(stored)
	}
	if !condition.Accepts(value) {
		return inColumn(e.table.name, condition.Column.Name, ErrConditionFailed)
	}
	return nil
}

// putIf puts the row that load copies, under the conditions in c and in opts.
func (st scopedTable) putIf(ctx context.Context, c *conditionalWrite, load rowLoader, opts []WriteOption) error {
	given := st.getWorkspace()
	defer given.release()
	buf := st.getStructBuffer()
	defer buf.release()
	if err := buf.toValues(given, load); err != nil {
		return st.recordFailure(err)
	}
	if err := given.encodeRowKey(); err != nil {
		return st.recordFailure(err)
	}
	c.section = row.Rows
	c.key = given.key
	c.partitionLen = given.partitionLen
	c.write = func(scoped scopedTable, opts []WriteOption) error {
		return scoped.runWrite(ctx, opts, func(op writeOp) error {
			copy(op.values, given.values)
			buf.clearZeroFields(op.workspace)
			return op.put()
		})
	}
	return st.writeIf(ctx, c, opts)
}

// setIf sets columns of the row that c names, under the conditions in opts.
func (st scopedTable) setIf(ctx context.Context, c *conditionalWrite, columns Columns, opts []WriteOption) error {
	// A copy, so that the map of a Set without a condition can stay on its caller's stack.
	kept := make(Columns, len(columns))
	maps.Copy(kept, columns)
	c.hasEdit = kept.hasEdit()
	c.write = func(scoped scopedTable, opts []WriteOption) error {
		return scoped.set(ctx, c.section, c.key, c.partitionLen, kept, opts)
	}
	return st.writeIf(ctx, c, opts)
}
