package engine

import (
	"errors"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

// The kinds of failure. Test for them with [errors.Is]: an error's text adds the
// table, column, file or offset.
var (
	// ErrNotFound means that no row is visible at a key.
	ErrNotFound = errors.New("row not found")

	// ErrBadKey means a wrong count of key values, or one that is null or of the wrong
	// type.
	ErrBadKey = keycodec.ErrBadKey
	// ErrBadValue means a value that its column, or its field, cannot hold exactly.
	ErrBadValue = keycodec.ErrBadValue
	// ErrLimit means that a key, row, batch, TTL, timestamp or table is over a limit,
	// which the text names.
	ErrLimit = errs.ErrLimit
	// ErrInvalid means a call that makes no sense, such as a read in a Batch.
	ErrInvalid = errs.ErrInvalid

	// ErrSchema means a table definition that is not valid, or a struct, column name,
	// parcel or sealed batch that does not fit the stored table.
	ErrSchema = errs.ErrSchema
	// ErrNoTable means a table that does not exist, or has been dropped.
	ErrNoTable = errs.ErrNoTable
	// ErrTableExists means a name that another table has.
	ErrTableExists = errs.ErrTableExists

	// ErrConflict means that other writes got in the way, and nothing was changed:
	// [DB.Transact] gave up, the range of [DB.DropExported] may have been written since its
	// export, or a table that [DB.ImportRange] was creating was created by another call.
	ErrConflict = errs.ErrConflict
	// ErrTimestamp means a write that its [Timestamp] would make wrong, and nothing was changed.
	// It is so old that it may bring back a row whose tombstone has been purged, as a parcel or
	// a sealed batch can be too; see [DB.ForgetDeletes]. Or it would lose to an earlier write,
	// which the engine had to stamp ahead of the clock.
	ErrTimestamp = errs.ErrTimestamp
	// ErrOutcomeUnknown means a commit that failed after it reached the log. It may yet
	// become visible, and may or may not survive a crash. After any other error, nothing of a
	// write has happened.
	ErrOutcomeUnknown = errs.ErrOutcomeUnknown
	// ErrNoSpace means a full disk. Reads go on, and writes resume when there is room.
	ErrNoSpace = errs.ErrNoSpace
	// ErrCorrupt means that stored bytes, a parcel or a sealed batch are damaged, or that a
	// file is missing.
	ErrCorrupt = errs.ErrCorrupt
	// ErrVersion means data from a later release, which this one cannot read.
	ErrVersion = errs.ErrVersion

	// ErrNoDatabase means that a folder which must hold a database does not. It also
	// matches [io/fs.ErrNotExist].
	ErrNoDatabase = errs.ErrNoDatabase
	// ErrLocked means that another writer has the database open.
	ErrLocked = errs.ErrLocked
	// ErrReadOnly means a write to a Snapshot, or to a database opened read-only.
	ErrReadOnly = errs.ErrReadOnly
	// ErrClosed means a database, snapshot or transaction that has ended.
	ErrClosed = errs.ErrClosed
)
