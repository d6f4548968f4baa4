package engine

import (
	"errors"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// Errors returned by this package. Test for them with [errors.Is], since they are usually
// wrapped with the table, column, file or offset concerned.
var (
	// ErrNotFound means that no row is visible at a key.
	ErrNotFound = errors.New("row not found")

	// ErrBadKey means that a key has the wrong number of values, or a value that is null or of the
	// wrong type.
	ErrBadKey = keycodec.ErrBadKey
	// ErrBadValue means that a column or a field cannot hold a value exactly.
	ErrBadValue = keycodec.ErrBadValue
	// ErrLimit means that a key, row, batch, TTL, timestamp or table exceeds a limit, which the
	// error's text names.
	ErrLimit = errs.ErrLimit
	// ErrInvalid means that a call is not valid, such as a read in a Batch.
	ErrInvalid = errs.ErrInvalid

	// ErrSchema means that a table definition is not valid, or that a struct, column name, parcel or
	// sealed batch does not match the stored table.
	ErrSchema = errs.ErrSchema
	// ErrNoTable means that a table does not exist or has been dropped.
	ErrNoTable = errs.ErrNoTable
	// ErrTableExists means that another table already has the name.
	ErrTableExists = errs.ErrTableExists

	// ErrConditionFailed means that a row did not meet a condition of [If] or [IfExists], and so the
	// write changed nothing.
	ErrConditionFailed = errors.New("condition not met")
	// ErrConflict means that a call conflicted with concurrent writes, and changed nothing. Either
	// [DB.Transact] ran out of attempts, the range of [DB.DropExported] may have been written since
	// its export, or another call created a table that [DB.ImportRange] was creating.
	ErrConflict = errs.ErrConflict
	// ErrTimestamp means that a write was rejected because of its [Timestamp], and changed nothing.
	// Either it is so old that it might bring back a row whose tombstone has been purged, which can
	// also be true of a parcel or a sealed batch (see [DB.ForgetDeletes]), or it would lose to an
	// earlier write that the engine had to timestamp ahead of the clock.
	ErrTimestamp = errs.ErrTimestamp
	// ErrOutcomeUnknown means that a commit failed after it reached the write-ahead log. It may still
	// become visible, and may or may not survive a crash. A write that fails with any other error has
	// had no effect.
	ErrOutcomeUnknown = errs.ErrOutcomeUnknown
	// ErrNoSpace means that the disk is full. Reads still work, and writes resume when there is space.
	ErrNoSpace = errs.ErrNoSpace
	// ErrCorrupt means that stored data, a parcel or a sealed batch is corrupt, or that a file is
	// missing.
	ErrCorrupt = errs.ErrCorrupt
	// ErrVersion means that data was written by a later release, in a format that this one cannot
	// read.
	ErrVersion = errs.ErrVersion

	// ErrNoDatabase means that a folder does not hold a database. It also matches [io/fs.ErrNotExist].
	ErrNoDatabase = errs.ErrNoDatabase
	// ErrLocked means that another writer has the database open.
	ErrLocked = errs.ErrLocked
	// ErrReadOnly means that a write was made to a Snapshot, or to a database opened read-only.
	ErrReadOnly = errs.ErrReadOnly
	// ErrClosed means that a database or snapshot has been closed, or a transaction has ended.
	ErrClosed = errs.ErrClosed
)
