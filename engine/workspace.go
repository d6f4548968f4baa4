package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
)

// workspace holds the buffers and the reader that one call needs. Workspaces are pooled, so
// that calls do not allocate. One is used by one goroutine at a time, and its bytes are valid
// until it is released.
type workspace struct {
	table *boundTable
	plan  *columnPlan // set by beginRead or beginWrite
	// closedBefore is what databasesClosed was when the workspace was made.
	closedBefore uint64

	// values is one row, in the order of table.columns. A scan decodes more rows into its spare capacity.
	values Row
	// key is an encoded key, whose first partitionLen bytes are the partition key.
	key          []byte
	partitionLen int
	// keyValues holds key columns on their way into or out of the key codec.
	keyValues []keycodec.Value
	// These back the values that were converted from arguments, or decoded from stored keys.
	argBytes, partitionBytes, clusteringBytes []byte

	// body is the encoded cells of the row that is being written.
	body []byte
	// batch collects a write that has no scope, and so is its own commit.
	batch batch.Batch
	// large backs body and batch during a large write; see writeOp.reserveBuffers.
	large memory.Large
	// committedInTx is set if a write without a scope ran as a transaction, leaving nothing to commit.
	committedInTx bool

	reader  read.Reader
	reading bool       // reader is open
	lease   read.Lease // held only by a Cursor
	query   read.Query
	scan    scanState
	// vectors has the rows that a scan decoded last, and keyBuffers backs those of the key columns.
	vectors    []bind.Vector
	keyBuffers []*keyBuffer
	group      *keyGroup // made by the first GetMany
}

// maxPooledBytes is the largest row buffer that a workspace keeps when it returns to the pool.
const maxPooledBytes = 1 << 20

// idleWorkspaces is shared by all databases. The runtime holds on to every sync.Pool through one
// collection, so a pool for each database would keep all the closed ones alive that long. They
// would count as live and put off the next collection, without bound if GOGC is high.
var idleWorkspaces sync.Pool

// databasesClosed counts the calls of DB.Close. A workspace keeps pointers into the databases
// that it has served, so it is not reused once any has been closed.
var databasesClosed atomic.Uint64

// getWorkspace takes a workspace from the pool. The caller must release it.
func (bt *boundTable) getWorkspace() *workspace {
	closed := databasesClosed.Load()
	w, ok := idleWorkspaces.Get().(*workspace)
	if !ok || w.closedBefore != closed {
		w = &workspace{closedBefore: closed}
	}
	w.bindTo(bt)
	return w
}

// bindTo prepares w for a call on the given table.
func (w *workspace) bindTo(bt *boundTable) {
	w.argBytes = w.argBytes[:0]
	if w.table != bt {
		w.table = bt
		w.values = slices.Grow(w.values[:0], len(bt.columns))[:len(bt.columns)]
	}
}

// endRead unpins the memtables and files of w's read, if it has one.
func (w *workspace) endRead() {
	if w.reading {
		w.reader.Close()
		w.reading = false
	}
}

// release ends w's read and returns w to the pool.
func (w *workspace) release() {
	w.endRead()
	if w.large.Bytes != nil {
		w.body = nil
		w.batch = batch.Batch{}
		w.large.Release()
	}
	if cap(w.body) > maxPooledBytes {
		w.body = nil
	}
	idleWorkspaces.Put(w)
}

// convertKeyArgs converts the caller's Go values for some key columns into w.keyValues.
func (w *workspace) convertKeyArgs(columns []schema.Column, kinds []keycodec.Kind, given []any) error {
	w.keyValues = w.keyValues[:0]
	for i, v := range given {
		if w.table.mayMarshal(&columns[i]) {
			var err error
			if v, err = w.table.converter(&columns[i]).Key(v); err != nil {
				return w.table.badKeyValue(&columns[i], err)
			}
		}
		value, buf, err := keycodec.AppendValue(w.argBytes, kinds[i], v)
		if err != nil {
			return w.table.badKeyValue(&columns[i], err)
		}
		w.keyValues = append(w.keyValues, value)
		w.argBytes = buf
	}
	return nil
}

// badKeyValue is the error for a Go value that does not suit the key column c.
func (bt *boundTable) badKeyValue(c *schema.Column, cause error) error {
	return inColumn(bt.name, c.Name, fmt.Errorf("%w: %w", ErrBadKey, cause))
}

// wrongCount is the error for a key of too many or too few values.
func (bt *boundTable) wrongCount(got int, what string, columns []schema.Column) error {
	return inTable(bt.name, fmt.Errorf("%w: got %d values for the %s %q", ErrBadKey, got, what, namesOf(columns)))
}

// keyError adds the table's name to an error of the key codec. It returns nil for nil.
func (bt *boundTable) keyError(err error) error {
	if errors.Is(err, keycodec.ErrKeyTooLong) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return inTable(bt.name, err)
}

// keyExtent says how much of the primary key the caller's arguments must give.
type keyExtent bool

const (
	fullKey   keyExtent = true  // every key column
	keyPrefix keyExtent = false // the partition key, and any prefix of the clustering key
)

// encodeKeyArgs encodes the caller's Go values for the key columns into w.key.
func (w *workspace) encodeKeyArgs(args []any, extent keyExtent) error {
	bt := w.table
	minArgs := len(bt.keySchema.Partition)
	if extent == fullKey {
		minArgs = len(bt.keyKinds)
	}
	if len(args) < minArgs || len(args) > len(bt.keyKinds) {
		return bt.wrongCount(len(args), "primary key", bt.keySchema.Key)
	}
	if err := w.convertKeyArgs(bt.keySchema.Key, bt.keyKinds, args); err != nil {
		return err
	}
	return w.encodeKey(w.keyValues)
}

// encodeRowKey encodes the key columns of w.values into w.key.
func (w *workspace) encodeRowKey() error {
	if w.table.keyFirst {
		return w.encodeKey(w.values[:len(w.table.keyIndexes)])
	}
	w.keyValues = w.keyValues[:0]
	for i, index := range w.table.keyIndexes {
		if index < 0 {
			return inTable(w.table.name, fmt.Errorf("%w: the row lacks the key column %q", ErrBadKey, w.table.keySchema.Key[i].Name))
		}
		w.keyValues = append(w.keyValues, w.values[index])
	}
	return w.encodeKey(w.keyValues)
}

// encodeKey sets w.key and w.partitionLen from a partition key followed by any clustering values.
func (w *workspace) encodeKey(values []keycodec.Value) error {
	t := w.table.keySchema
	n := len(t.Partition)
	key, err := t.Codec.AppendPartition(w.key[:0], values[:n])
	w.partitionLen = len(key)
	if err == nil && len(values) > n {
		key, err = t.Codec.AppendClustering(key, 0, values[n:])
	}
	w.key = key
	if err != nil {
		return w.table.keyError(err)
	}
	return nil
}
